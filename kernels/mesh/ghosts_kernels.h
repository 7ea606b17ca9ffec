// Turning global vertex ids into local indices.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"

enum { MP_ID_BATCH = 8 }; // Ids per thread. Counting by batch shortens the scan.

typedef struct {
  const mp_gid *ids;
  mp_off count;
  mp_gid first;
  mp_lid owned;
} mp_id_list;

MP_INLINE bool mp_id_is_remote(const mp_id_list *list, mp_off at) {
  return (uint64_t)(list->ids[at] - list->first) >= (uint64_t)list->owned;
}

typedef struct {
  mp_id_list list;
  int32_t *counts;
} mp_count_remote_ids_args;

MP_KERNEL(mp_count_remote_ids, batch) {
  int32_t count = 0;
  for (mp_off at = batch * MP_ID_BATCH; at < MP_MIN((batch + 1) * MP_ID_BATCH, a->list.count); at++)
    count += mp_id_is_remote(&a->list, at);
  a->counts[batch] = count;
}

typedef struct {
  mp_id_list list;
  const mp_lid *batch_starts;
  uint64_t *remote_ids;
  mp_off *remote_to_place;
} mp_list_remote_ids_args;

MP_KERNEL(mp_list_remote_ids, batch) {
  mp_lid remote = a->batch_starts[batch];
  for (mp_off at = batch * MP_ID_BATCH; at < MP_MIN((batch + 1) * MP_ID_BATCH, a->list.count); at++)
    if (mp_id_is_remote(&a->list, at)) {
      a->remote_ids[remote] = (uint64_t)a->list.ids[at];
      a->remote_to_place[remote++] = at;
    }
}

typedef struct {
  const uint64_t *sorted;
  int32_t *is_first;
} mp_flag_first_ids_args;

MP_KERNEL(mp_flag_first_ids, at) {
  a->is_first[at] = at == 0 || a->sorted[at] != a->sorted[at - 1];
}

typedef struct {
  const uint64_t *sorted;
  const mp_lid *firsts_before, *sorted_to_remote;
  const mp_off *remote_to_place;
  mp_lid owned;
  mp_gid *ghost_ids;
  mp_lid *verts;
} mp_number_ghosts_args;

// Makes a ghost of each distinct remote id, and writes its local index wherever the id was listed.
MP_KERNEL(mp_number_ghosts, at) {
  const mp_lid ghost = a->firsts_before[at + 1] - 1;
  if (ghost == a->firsts_before[at])
    a->ghost_ids[ghost] = (mp_gid)a->sorted[at];
  a->verts[a->remote_to_place[a->sorted_to_remote[at]]] = a->owned + ghost;
}
