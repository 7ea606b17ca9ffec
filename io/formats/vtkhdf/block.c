#include "io/formats/vtkhdf/block.h"

#include <inttypes.h>

bool mp_vtkhdf_check_rows(const mp_vtkhdf_block *block, const mp_dataset *dataset, int64_t first,
                          int64_t rows, const char *why) {
  if (block->steps >= 0 ? dataset->rows >= first + rows : dataset->rows == first + rows)
    return true;
  return mp_fail(MP_BAD_INPUT, "%s has %" PRId64 " rows, but needs %" PRId64 " to agree with %s",
                 dataset->label, dataset->rows, first + rows, why);
}

bool mp_vtkhdf_check_count(const mp_dataset *dataset, int64_t row, int64_t count,
                           int64_t sum_before) {
  return (count >= 0 && count < MP_ABSURD_COUNT - sum_before) ||
         mp_fail(MP_BAD_INPUT, "%s, row %" PRId64 ": %" PRId64 " is not a possible count",
                 dataset->label, row, count);
}

int64_t mp_vtkhdf_step_value(const mp_vtkhdf_block *block, const char *name, int column,
                             int64_t default_value) {
  if (block->steps < 0 || !mp_h5_has(block->steps, name))
    return default_value;
  const mp_dataset *dataset = mp_h5_dataset_open(&block->source->pool, block->steps, name);
  const int64_t step = block->step;
  int64_t value = 0;
  if (!dataset || !mp_vtkhdf_check_rows(block, dataset, step, 1, "NSteps"))
    return 0;
  if (column >= dataset->components)
    return default_value;
  mp_dataset_read_values(dataset, step * dataset->components + column, 1, MP_INT64, &value);
  return mp_vtkhdf_check_count(dataset, step, value, 0) ? value : 0;
}
