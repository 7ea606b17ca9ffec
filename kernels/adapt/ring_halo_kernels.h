// Renumbering the link edges that name other ranks' vertices, when the ghosts are found anew.
#pragma once

#include "kernels/backend/launch.h"

typedef struct {
  const mp_lid *ends;
  mp_lid owned;
  int32_t *is_named;
} mp_flag_outer_ends_args;

MP_KERNEL(mp_flag_outer_ends, at) {
  if (a->ends[at] >= a->owned)
    mp_atomic_raise(&a->is_named[a->ends[at] - a->owned]);
}

typedef struct {
  const mp_gid *ids;
  const int32_t *is_named;
  mp_gid own_id; // Stands in for the others, as it needs no ghost.
  mp_gid *kept;
} mp_keep_named_ids_args;

MP_KERNEL(mp_keep_named_ids, at) {
  a->kept[at] = a->is_named[at] ? a->ids[at] : a->own_id;
}

typedef struct {
  mp_lid *ends;
  mp_lid owned;
  const mp_lid *outer_to_vert;
} mp_renumber_outer_ends_args;

MP_KERNEL(mp_renumber_outer_ends, at) {
  if (a->ends[at] >= a->owned)
    a->ends[at] = a->outer_to_vert[a->ends[at] - a->owned];
}
