// The faces or edges of the own cells, matched with their copies in all other cells.
// All calls are collective.
#pragma once

#include "kernels/bodies/sides.h"
#include "kernels/compact.h"
#include "pipeline/groups.h"
#include "pipeline/mesh.h"

typedef struct {
  mp_row_map of_cells; // A cell's sides are adjacent, and in their order within it.
  mp_side_list list;
  uint8_t *senses;
  mp_groups copies;
} mp_sides;

mp_sides mp_sides_create(const mp_mesh *mesh, mp_side_choice choice);
void mp_sides_free(mp_sides *sides);

// Faces as cells of their own, which point out of the solids that they come from.
typedef struct {
  mp_cells cells; // They use the mesh's vertices.
  mp_lid *face_to_cell;
} mp_facets;

mp_facets mp_facets_choose(const mp_sides *faces, const int32_t *is_chosen,
                           const int32_t *is_mirrored);
mp_facets mp_mesh_outer_faces(const mp_mesh *mesh);
void mp_facets_free(mp_facets *facets);
