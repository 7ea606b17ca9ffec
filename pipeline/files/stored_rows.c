#include "pipeline/files/stored_rows.h"

#include "kernels/backend/memory.h"
#include "kernels/files/output_kernels.h"
#include "kernels/mesh/ids_kernels.h"

mp_number_type mp_index_type_for(int64_t largest) {
  return largest <= INT32_MAX ? MP_INT32 : MP_INT64;
}

mp_stored_indices mp_indices_alloc(mp_number_type type, int64_t count) {
  return (mp_stored_indices){mp_alloc(count, mp_number_bytes(type)), type == MP_INT64};
}

const void *mp_points_as_stored(const mp_array_spec *array, const double *points, mp_lid rows) {
  if (array->type == MP_FLOAT64 && array->components == 3)
    return points;
  void *stored = mp_alloc(rows, mp_array_row_bytes(array));
  MP_LAUNCH(mp_store_points, (int64_t)rows * array->components, points, array->components,
            array->type == MP_FLOAT32, stored);
  return stored;
}

void *mp_corners_as_stored(const mp_array_spec *array, const mp_cells *cells, mp_row_ids ids) {
  const mp_stored_indices stored = mp_indices_alloc(array->type, cells->layout.items);
  MP_LAUNCH(mp_store_ids, cells->layout.items, cells->corner_to_vert, ids, stored);
  return stored.values;
}
