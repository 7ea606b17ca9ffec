// The faces on a volume's boundary. All calls are collective.
#pragma once

#include "pipeline/topology/clean.h"
#include "pipeline/topology/sides.h"

// Nonzero for each vertex, own and ghost, on an outer face, between `regions` (may be NULL) or in a
// cell that is not a solid. Only faces of such vertices need matching to find the boundary.
int64_t *mp_mesh_mark_boundary(const mp_mesh *mesh, const uint64_t *regions);

// A volume's boundary marks, without regions. In any other mesh, nonzero for each vertex on a rim.
int64_t *mp_mesh_mark_outline(const mp_mesh *mesh);

// Faces as cells of their own, which point out of the solids that they come from.
typedef struct {
  mp_cells cells; // They use the mesh's vertices.
  mp_lid *face_to_cell;
  uint64_t *labels;
} mp_facets;

// The flagged faces, or edges, with their 64-bit `labels`. Those of a cell that `is_mirrored` are
// reversed. `labels` and `is_mirrored` may be NULL.
mp_facets mp_facets_choose(const mp_sides *faces, const int32_t *is_chosen, const void *labels,
                           const int32_t *is_mirrored);

// The faces of just one solid. A label is the global index of the tagged facet on that face; or -1
// if there is none, and -2 if there are several.
mp_facets mp_mesh_outer_faces(mp_mesh *mesh);
void mp_facets_free(mp_facets *facets);

// The faces of just one solid, or without solids the edges of just one polygon. Only those whose
// vertices are all marked count.
mp_facets mp_mesh_lone_sides(const mp_mesh *mesh, const int64_t *marks);

// Adds the facets to the mesh, and to a set on the side that they face. Where the mesh has such a
// facet already, that one joins the set instead.
void mp_mesh_add_facets(mp_mesh *mesh, const mp_facets *facets, int set);

// Merges the own cells from `first_added` on into any earlier copies.
void mp_mesh_merge_added_facets(mp_mesh *mesh, mp_lid first_added);
