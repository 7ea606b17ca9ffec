// The fields of a vertex that is made on an edge, by a split or a collapse.
#pragma once

#include "kernels/array/typed_values.h"
#include "kernels/backend/launch.h"

typedef struct {
  mp_lid from, toward;
  double part; // 0 at `from`, 1 at `toward`.
} mp_edge_point;

typedef struct {
  const mp_edge_point *sources;
  const void *values;
  int bytes, components;
  void *blended; // A row for each source; or `values` itself, to overwrite each row `from`.
} mp_blend_values_args;

// Interpolates linearly. If one end is NaN, the other is used. A NaN is only ever copied, never
// computed, because processors differ in the NaNs that they make.
MP_KERNEL(mp_blend_values, at) {
  const mp_edge_point source = a->sources[at / a->components];
  const int64_t from = (int64_t)source.from * a->components + at % a->components;
  const int64_t toward = from + ((int64_t)source.toward - source.from) * a->components;
  const double start = mp_stored_real(a->values, from, a->bytes),
               end = mp_stored_real(a->values, toward, a->bytes);
  const double mean = (1 - source.part) * start + source.part * end;
  const int64_t to = a->blended == a->values ? from : at;
  if (mean == mean && start != end && source.part > 0) {
    mp_store_real(a->blended, to, a->bytes, mean);
    return;
  }
  const bool takes_end = start != start && end == end && source.part > 0;
  const uint64_t bits = mp_stored_bits(a->values, takes_end ? toward : from, a->bytes);
  if (a->bytes == 4)
    ((uint32_t *)a->blended)[to] = (uint32_t)bits;
  else
    ((uint64_t *)a->blended)[to] = bits;
}
