// Some faces as a mesh of their own, which borrows another's vertices. It has no fields, and must
// not be edited or partitioned. All calls are collective.
#pragma once

#include "pipeline/geometry/boundary.h"

typedef struct {
  mp_mesh faces;
  mp_lid *face_to_cell; // Only of outer faces.
  bool is_of_volume, owns_cells;
} mp_skin;

// A volume's outer faces, or the cells of any other mesh.
mp_skin mp_skin_of(mp_mesh *mesh);

// As mp_skin_of, but with a volume's inner walls too. It borrows the boundary's cells.
mp_skin mp_skin_of_boundary(const mp_mesh *mesh, const mp_boundary *boundary);
void mp_skin_free(mp_skin *skin);

// The skin's polygons, cut as their points now suggest: three corners for each triangle.
typedef struct {
  mp_lid count;
  mp_lid *corners, *triangle_to_face;
} mp_skin_triangles;

// `cells` are the skin's, or those with other numbers for the same vertices.
mp_skin_triangles mp_cut_polygons(const mp_cells *cells, mp_type_set types, const double *points);
void mp_skin_triangles_reorder(mp_skin_triangles *triangles, const mp_lid *order);
void mp_skin_triangles_free(mp_skin_triangles *triangles);

// For each vertex, own and ghost, its name in the test for crossings (face_pairs.h).
mp_gid *mp_mesh_name_verts(const mp_mesh *mesh);
