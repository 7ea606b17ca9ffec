// Choosing connected components ("parts") by their size.
#pragma once

#include "kernels/backend/launch.h"

// A part is kept if it is larger than `size`, or as large with a label of at most `last_label`.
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

// Flags the parts that are kept, and counts them.
MP_REDUCER(mp_flag_parts, MP_OP_SUM, part) {
  const int64_t size = a->sizes[part];
  a->stays[part] =
      size > a->cut.size || (size == a->cut.size && a->first + part <= a->cut.last_label);
  return (uint64_t)a->stays[part];
}
