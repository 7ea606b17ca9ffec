// The fields of a vertex that is made on an edge, by a split or a collapse.
#pragma once

#include "kernels/array/typed_values.h"
#include "kernels/backend/launch.h"

#include <math.h>

typedef struct {
  mp_lid from, toward;
  double part; // 0 at `from`, 1 at `toward`.
} mp_edge_point;

// A NaN is only ever copied, never computed, because processors differ in the NaNs that they make.
MP_INLINE void mp_blend_reals(const mp_stored_field *field, int64_t from, int64_t toward,
                              double part, void *out, int64_t to) {
  const double start = mp_stored_real(field->values, from, field->bytes),
               end = mp_stored_real(field->values, toward, field->bytes);
  const double mean = (1 - part) * start + part * end;
  const bool takes_end = start != start && end == end && part > 0;
  if (mean == mean && start != end && part > 0)
    mp_store_real(out, to, field->bytes, mean);
  else
    mp_store_bits(out, to, field->bytes,
                  mp_stored_bits(field->values, takes_end ? toward : from, field->bytes));
}

// Works on the difference, so that integers too large for a double stay between their ends.
MP_INLINE uint64_t mp_blend_integers(const mp_stored_field *field, int64_t from, int64_t toward,
                                     double part) {
  const uint64_t bias = field->is_signed ? MP_SIGN_BIT : 0;
  const uint64_t start =
                     mp_stored_integer(field->values, from, field->bytes, field->is_signed) + bias,
                 end = mp_stored_integer(field->values, toward, field->bytes, field->is_signed) +
                       bias;
  const uint64_t low = MP_MIN(start, end), span = MP_MAX(start, end) - low;
  const double step = (start < end ? part : 1 - part) * (double)span + 0.5;
  return low + (step < (double)span ? (uint64_t)step : span) - bias;
}

typedef struct {
  const mp_edge_point *sources;
  mp_stored_field field;
  void *blended; // A row for each source; or the field's own values, to overwrite each row `from`.
} mp_blend_values_args;

// Interpolates linearly. If one end is NaN, the other is used.
MP_KERNEL(mp_blend_values, at) {
  const mp_stored_field *field = &a->field;
  const mp_edge_point source = a->sources[at / field->components];
  const int64_t from = (int64_t)source.from * field->components + at % field->components;
  const int64_t toward = from + ((int64_t)source.toward - source.from) * field->components;
  const int64_t to = a->blended == field->values ? from : at;
  if (field->is_real)
    mp_blend_reals(field, from, toward, source.part, a->blended, to);
  else
    mp_store_bits(a->blended, to, field->bytes,
                  mp_blend_integers(field, from, toward, source.part));
}
