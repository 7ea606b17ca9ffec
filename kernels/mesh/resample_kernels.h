// The values of rows that are made anew, from several old ones.
#pragma once

#include "kernels/array/ragged.h"
#include "kernels/mesh/fields_kernels.h"

// For each new row, old ones with weights that sum to 1. A row with none takes the value of the old
// row `nearest`.
typedef struct {
  mp_ragged layout;
  mp_lid *rows;
  double *weights;
  mp_lid *nearest;
} mp_stencils;

typedef struct {
  mp_stencils stencils;
  mp_stored_field field;
  const double *old_measures, *new_measures; // If given, the values are blended as densities.
  void *blended;
} mp_apply_stencils_args;

// Works on differences, so that equal values stay as they are. As in mp_blend_reals, a NaN is only
// ever copied.
MP_INLINE void mp_apply_to_reals(const mp_apply_stencils_args *a, int64_t row, int component) {
  const mp_stencils *stencils = &a->stencils;
  const int width = a->field.components, bytes = a->field.bytes;
  const int64_t nearest = (int64_t)stencils->nearest[row] * width + component;
  const double base = a->old_measures ? 0 : mp_stored_real(a->field.values, nearest, bytes);
  double sum = 0;
  bool has_sources = false;
  for (mp_off at = mp_ragged_start(&stencils->layout, row);
       at < mp_ragged_start(&stencils->layout, row + 1); at++) {
    const mp_lid source = stencils->rows[at];
    if (stencils->weights[at] == 0)
      continue;
    const double value =
        mp_stored_real(a->field.values, (int64_t)source * width + component, bytes);
    sum +=
        stencils->weights[at] *
        (a->old_measures ? value * (a->new_measures[row] / a->old_measures[source]) : value - base);
    has_sources = true;
  }
  if (has_sources && fabs(sum) < (double)INFINITY && (sum != 0 || a->old_measures))
    mp_store_real(a->blended, row * width + component, bytes, base + sum);
  else
    mp_store_bits(a->blended, row * width + component, bytes,
                  mp_stored_bits(a->field.values, nearest, bytes));
}

// The result stays within the range of its sources' values.
MP_INLINE void mp_apply_to_integers(const mp_apply_stencils_args *a, int64_t row, int component) {
  const mp_stencils *stencils = &a->stencils;
  const mp_stored_field *field = &a->field;
  const int width = field->components;
  const int64_t nearest = (int64_t)stencils->nearest[row] * width + component;
  double sum = 0, low = 0, high = 0;
  for (mp_off at = mp_ragged_start(&stencils->layout, row);
       at < mp_ragged_start(&stencils->layout, row + 1); at++) {
    const double step = mp_stored_value(field, (int64_t)stencils->rows[at] * width + component) -
                        mp_stored_value(field, nearest);
    sum += stencils->weights[at] * step;
    low = MP_MIN(low, step);
    high = MP_MAX(high, step);
  }
  const double step = floor(MP_MIN(MP_MAX(sum, low), high) + 0.5);
  mp_store_bits(a->blended, row * width + component, field->bytes,
                mp_stored_bits(field->values, nearest, field->bytes) +
                    (fabs(step) < 0x1p53 ? (uint64_t)(int64_t)step : 0));
}

MP_KERNEL(mp_apply_stencils, at) {
  if (a->field.is_real)
    mp_apply_to_reals(a, at / a->field.components, (int)(at % a->field.components));
  else
    mp_apply_to_integers(a, at / a->field.components, (int)(at % a->field.components));
}

typedef struct {
  const int32_t *is_new;
  int64_t *original_ids;
} mp_clear_original_ids_args;

MP_KERNEL(mp_clear_original_ids, row) {
  if (a->is_new[row])
    a->original_ids[row] = -1;
}
