// Choosing connected parts by their size.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"

// The parts that stay: the larger ones, and those of exactly this size up to a label.
typedef struct {
  int64_t size;
  mp_gid last_label;
} mp_part_cut;

typedef struct {
  const int64_t *sizes;
  mp_gid first;
  mp_part_cut cut;
  int32_t *stays;
} mp_flag_parts_args;

MP_REDUCER(mp_flag_parts, MP_OP_SUM, part) {
  const int64_t size = a->sizes[part];
  a->stays[part] =
      size > a->cut.size || (size == a->cut.size && a->first + part <= a->cut.last_label);
  return (uint64_t)a->stays[part];
}
