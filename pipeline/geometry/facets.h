// The faces on a volume's boundary. All calls are collective.
#pragma once

#include "pipeline/topology/clean.h"
#include "pipeline/topology/sides.h"

// Nonzero for each vertex, own and ghost, on an outer face, between `regions` (may be NULL) or in a
// cell that is not a solid. Only faces of such vertices need matching to find the boundary.
int64_t *mp_mesh_mark_boundary(const mp_mesh *mesh, const uint64_t *regions);

// Faces as cells of their own, which point out of the solids that they come from.
typedef struct {
  mp_cells cells; // They use the mesh's vertices.
  mp_lid *face_to_cell;
  uint64_t *labels;
} mp_facets;

// The flagged faces, with their 64-bit `labels`. `is_mirrored` (may be NULL) reverses a cell's.
mp_facets mp_facets_choose(const mp_sides *faces, const int32_t *is_chosen, const void *labels,
                           const int32_t *is_mirrored);

// The faces of just one solid. A label is the global index of the one tagged facet on that face, or
// -1.
mp_facets mp_mesh_outer_faces(mp_mesh *mesh);
void mp_facets_free(mp_facets *facets);

// Replaces a volume by its outer faces, each with its cell's fields. The cells that count as
// removed are those of lower dimension. Any other mesh stays as it is.
mp_removal mp_mesh_extract_surface(mp_mesh *mesh);
