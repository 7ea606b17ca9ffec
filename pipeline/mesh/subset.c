#include "pipeline/mesh/subset.h"

#include "kernels/mesh/edit_kernels.h"
#include "pipeline/mesh/measure.h"

mp_subset mp_subset_of_cells(const mp_mesh *mesh, const int32_t *is_chosen) {
  mp_subset subset = {.map = mp_row_map_create(is_chosen, NULL, mesh->own_cells.count)};
  subset.own = mp_distribution_from_count(subset.map.new_rows);
  subset.cells = mp_cells_gather(&mesh->cells, subset.map.new_to_old, subset.map.new_rows);
  return subset;
}

mp_subset mp_subset_of_facets(const mp_mesh *mesh) {
  MP_SCRATCH int32_t *is_lower = MP_NEW(int32_t, mesh->own_cells.count);
  MP_LAUNCH(mp_flag_lower_cells, mesh->own_cells.count, mesh->cells.types, mp_mesh_dimension(mesh),
            is_lower);
  return mp_subset_of_cells(mesh, is_lower);
}

void mp_subset_free(mp_subset *subset) {
  mp_row_map_free(&subset->map);
  mp_distribution_free(&subset->own);
  mp_cells_free(&subset->cells);
}
