#include "pipeline/topology/triangulate.h"

#include "kernels/topology/triangulate_kernels.h"
#include "pipeline/mesh/mesh.h"

// The cut cells, with their corners allocated but not yet written.
static mp_cells lay_out(const mp_cells *cells, mp_type_set cut_types, mp_row_map *map) {
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, cells->layout.rows);
  MP_LAUNCH(mp_count_triangles, cells->layout.rows, *cells, cut_types, counts);
  *map = mp_row_map_create(counts, NULL, cells->layout.rows);
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, map->new_rows);
  mp_cells cut = {.types = MP_NEW(uint8_t, map->new_rows)};
  MP_LAUNCH(mp_measure_triangulated, map->new_rows, .cells = *cells, .cut_types = cut_types,
            .new_to_old = map->new_to_old, .lengths = lengths, .types = cut.types);
  cut.layout = mp_common_layout(lengths, map->new_rows);
  cut.corner_to_vert = MP_NEW(mp_lid, cut.layout.items);
  return cut;
}

mp_cells mp_cells_triangulate(const mp_cells *cells, const double *points, mp_row_map *map) {
  const mp_cells cut = lay_out(cells, MP_POLYGON_TYPES, map);
  MP_SCRATCH mp_lid *rings =
      mp_duplicate(cells->corner_to_vert, cells->layout.items, sizeof *rings);
  MP_LAUNCH(mp_triangulate, cells->layout.rows, {cells->layout, cells->types, rings}, points,
            map->old_to_new, cut);
  return cut;
}

mp_cells mp_cells_cut_strips(const mp_cells *cells, mp_row_map *map) {
  const mp_cells cut = lay_out(cells, MP_TYPE_BIT(MP_STRIP), map);
  MP_LAUNCH(mp_cut_strips, map->new_rows, *cells, map->old_to_new, map->new_to_old, cut);
  return cut;
}
