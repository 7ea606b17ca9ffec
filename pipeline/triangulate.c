#include "pipeline/triangulate.h"

#include "kernels/bodies/triangulate.h"
#include "pipeline/mesh.h"

mp_cells mp_cells_triangulate(const mp_cells *cells, const double *points, mp_row_map *map) {
  const mp_lid count = cells->layout.rows;
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_count_triangles, count, *cells, counts);
  *map = mp_row_map_create(counts, NULL, count);
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, map->new_rows);
  mp_cells cut = {.types = MP_NEW(uint8_t, map->new_rows)};
  MP_LAUNCH(mp_measure_triangulated, map->new_rows, *cells, map->new_to_old, lengths, cut.types);
  cut.layout = mp_common_layout(lengths, map->new_rows);
  cut.corner_to_vert = MP_NEW(mp_lid, cut.layout.items);
  MP_SCRATCH mp_lid *rings =
      mp_duplicate(cells->corner_to_vert, cells->layout.items, sizeof *rings);
  MP_LAUNCH(mp_triangulate, count, {cells->layout, cells->types, rings}, points, map->old_to_new,
            cut);
  return cut;
}
