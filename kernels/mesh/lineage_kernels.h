// Tables with a value for each origin. Their row 0 stands for the origin -1, which new rows have.
#pragma once

#include "kernels/backend/launch.h"

typedef struct {
  const mp_lid *places;
  const mp_gid *origins, *values;
  mp_gid *table;
} mp_lower_by_origin_args;

MP_KERNEL(mp_lower_by_origin, at) {
  if (a->origins[at] >= 0 && a->values[at] >= 0)
    mp_atomic_lower(&a->table[a->places[at]], a->values[at]);
}

typedef struct {
  mp_gid unset;
  mp_gid *values;
} mp_mark_unset_args;

MP_KERNEL(mp_mark_unset, at) {
  if (a->values[at] == a->unset)
    a->values[at] = -1;
}
