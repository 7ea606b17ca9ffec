#include "pipeline/mesh/subset.h"

mp_subset mp_subset_of_cells(const mp_mesh *mesh, const int32_t *is_chosen) {
  mp_subset subset = {.map = mp_row_map_create(is_chosen, NULL, mesh->own_cells.count)};
  subset.own = mp_distribution_from_count(subset.map.new_rows);
  subset.cells = mp_cells_gather(&mesh->cells, subset.map.new_to_old, subset.map.new_rows);
  return subset;
}

void mp_subset_free(mp_subset *subset) {
  mp_row_map_free(&subset->map);
  mp_distribution_free(&subset->own);
  mp_cells_free(&subset->cells);
}
