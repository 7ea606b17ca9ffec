// The faces on a volume's boundary. All calls are collective.
#pragma once

#include "pipeline/topology/clean.h"
#include "pipeline/topology/sides.h"

// Nonzero for the vertices, own and ghost, on outer faces, between `regions` (which may be NULL)
// and of cells that are no solids. Only the faces among those need to be matched to find a
// boundary.
int64_t *mp_mesh_mark_boundary(const mp_mesh *mesh, const uint64_t *regions);

// Faces as cells of their own, which point out of the solids that they come from.
typedef struct {
  mp_cells cells; // They use the mesh's vertices.
  mp_lid *face_to_cell;
  uint64_t *labels;
} mp_facets;

mp_facets mp_facets_choose(const mp_sides *faces, const int32_t *is_chosen, const void *labels,
                           const int32_t *is_mirrored);

// A face's label is the id of the one tagged facet that lies on it, or -1.
mp_facets mp_mesh_outer_faces(const mp_mesh *mesh);
void mp_facets_free(mp_facets *facets);

// Replaces a volume by its outer faces, each with its cell's fields. The cells that count as
// removed are those of lower dimension. Any other mesh stays as it is.
mp_removal mp_mesh_extract_surface(mp_mesh *mesh);
