#include "io/dataset/arithmetic.h"

#include "io/dataset/derived.h"
#include "kernels/base/host.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
  mp_derived_dataset derived;
  char operation;
  double (*function)(double);
} computed_dataset;

// An operand with a single value is broadcast.
static bool read_operand(const mp_dataset *dataset, int part, int64_t first, int64_t count,
                         void *out) {
  const mp_dataset *operand = ((const mp_derived_dataset *)dataset)->parts[part];
  const bool is_single = mp_dataset_size(operand) == 1;
  if (!mp_dataset_read_values(operand, is_single ? 0 : first, is_single ? 1 : count, dataset->type,
                              out))
    return false;
  for (int64_t at = 1; is_single && at < count; at++)
    memcpy((uint64_t *)out + at, out, sizeof(uint64_t));
  return true;
}

static bool refuse_overflow(const mp_dataset *dataset, int64_t at) {
  return mp_fail(MP_BAD_INPUT, "%s: value %" PRId64 " does not fit 64 bits", dataset->label, at);
}

// Returns false on overflow.
static bool combine_integers(char operation, int64_t *left, int64_t right) {
  return !(operation == '+'   ? __builtin_add_overflow(*left, right, left)
           : operation == '-' ? __builtin_sub_overflow(*left, right, left)
                              : __builtin_mul_overflow(*left, right, left));
}

// Adding 0 turns -0 into 0: "0*$0" is how writers make a column of zeros.
static double combine_reals(char operation, double left, double right) {
  return (operation == '+'   ? left + right
          : operation == '-' ? left - right
          : operation == '*' ? left * right
                             : left / right) +
         0.0;
}

static bool read_combined(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  const char operation = ((const computed_dataset *)dataset)->operation;
  MP_HOST_SCRATCH void *right = mp_host_alloc_unset((size_t)count * sizeof(double));
  if (!read_operand(dataset, 0, first, count, out) ||
      !read_operand(dataset, 1, first, count, right))
    return false;
  for (int64_t at = 0; at < count; at++)
    if (dataset->type == MP_FLOAT64)
      ((double *)out)[at] = combine_reals(operation, ((double *)out)[at], ((double *)right)[at]);
    else if (!combine_integers(operation, (int64_t *)out + at, ((int64_t *)right)[at]))
      return refuse_overflow(dataset, first + at);
  return true;
}

static bool read_applied(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  if (!read_operand(dataset, 0, first, count, out))
    return false;
  for (int64_t at = 0; at < count; at++)
    if (dataset->type == MP_FLOAT64)
      ((double *)out)[at] = ((const computed_dataset *)dataset)->function(((double *)out)[at]);
    else if (((int64_t *)out)[at] < 0 && !combine_integers('*', (int64_t *)out + at, -1))
      return refuse_overflow(dataset, first + at);
  return true;
}

static const mp_dataset *finish(computed_dataset *self, const mp_dataset *shaped_like,
                                bool keeps_integers) {
  mp_dataset *dataset = &self->derived.dataset;
  dataset->type = keeps_integers && !mp_number_is_real(dataset->type) ? MP_INT64 : MP_FLOAT64;
  mp_dataset_set_shape(dataset, shaped_like->rank, shaped_like->extents);
  dataset->rows = shaped_like->rows;
  dataset->components = shaped_like->components;
  return dataset;
}

const mp_dataset *mp_dataset_combine(const char *label, char operation, const mp_dataset *left,
                                     const mp_dataset *right) {
  static const mp_dataset_kind kind = {
      .read_values = read_combined, .release = mp_derived_release, .needs_buffers = true};
  computed_dataset *self = mp_derived_new(&kind, sizeof *self, label, (uint64_t)operation,
                                          (const mp_dataset *[]){left, right}, 2);
  if (!self)
    return NULL;
  self->operation = operation;
  const int64_t left_size = mp_dataset_size(left), right_size = mp_dataset_size(right);
  if (left_size == right_size || left_size == 1 || right_size == 1)
    return finish(self, left_size == 1 ? right : left, operation != '/');
  mp_fail(MP_BAD_INPUT, "%s: the two sides of %c have %" PRId64 " and %" PRId64 " values", label,
          operation, left_size, right_size);
  return NULL;
}

const mp_dataset *mp_dataset_apply(const char *label, double (*function)(double),
                                   const mp_dataset *argument) {
  static const mp_dataset_kind kind = {.read_values = read_applied, .release = mp_derived_release};
  computed_dataset *self =
      mp_derived_new(&kind, sizeof *self, label, (uint64_t)(uintptr_t)function, &argument, 1);
  if (!self)
    return NULL;
  self->function = function;
  return finish(self, argument, function == fabs);
}
