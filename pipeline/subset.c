#include "pipeline/subset.h"

static mp_subset choose(const int32_t *is_chosen, mp_lid rows) {
  mp_subset subset = {.map = mp_row_map_create(is_chosen, NULL, rows)};
  subset.own = mp_blocks_from_count(subset.map.new_rows);
  return subset;
}

mp_subset mp_subset_of_verts(const mp_mesh *mesh, const int32_t *is_chosen) {
  return choose(is_chosen, mesh->verts.own.count);
}

mp_subset mp_subset_of_cells(const mp_mesh *mesh, const int32_t *is_chosen) {
  mp_subset subset = choose(is_chosen, mesh->own_cells.count);
  subset.cells = mp_cells_gather(&mesh->cells, subset.map.new_to_old, subset.map.new_rows);
  return subset;
}

void mp_subset_free(mp_subset *subset) {
  mp_row_map_free(&subset->map);
  mp_blocks_free(&subset->own);
  mp_cells_free(&subset->cells);
}
