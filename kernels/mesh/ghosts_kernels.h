// Turning global vertex ids into local indices.
#pragma once

#include "kernels/array/indices.h"
#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"

enum { MP_ID_BATCH = 8 }; // Ids per thread. Counting by batch shortens the scan.

typedef struct {
  mp_stored_indices ids;
  mp_off count;
  mp_gid first;
  mp_lid owned;
} mp_id_list;

MP_INLINE bool mp_id_is_remote(const mp_id_list *list, mp_off at) {
  return (uint64_t)(mp_stored_index(list->ids, at) - list->first) >= (uint64_t)list->owned;
}

typedef struct {
  mp_id_list list;
  mp_lid *verts;
} mp_number_own_ids_args;

// Gives the own ids their local indices. What it writes for the others is overwritten later.
MP_KERNEL(mp_number_own_ids, at) {
  a->verts[at] = (mp_lid)(mp_stored_index(a->list.ids, at) - a->list.first);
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
      a->remote_ids[remote] = (uint64_t)mp_stored_index(a->list.ids, at);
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
  mp_id_list list;
  uint64_t no_ghost;
  uint64_t *ids;
} mp_mask_own_ids_args;

MP_KERNEL(mp_mask_own_ids, at) {
  a->ids[at] =
      mp_id_is_remote(&a->list, at) ? (uint64_t)mp_stored_index(a->list.ids, at) : a->no_ghost;
}

typedef struct {
  const uint64_t *sorted;
  uint64_t no_ghost; // Above all ids.
  const mp_lid *firsts_before, *sorted_to_listed;
  const mp_off *listed_to_place; // NULL if they are the same.
  mp_lid owned;
  mp_gid *ghost_ids;
  mp_lid *verts;
} mp_number_ghosts_args;

// Makes a ghost of each distinct remote id, and writes its local index wherever the id was listed.
MP_KERNEL(mp_number_ghosts, at) {
  if (a->sorted[at] == a->no_ghost)
    return;
  const mp_lid ghost = a->firsts_before[at + 1] - 1, listed = a->sorted_to_listed[at];
  if (ghost == a->firsts_before[at])
    a->ghost_ids[ghost] = (mp_gid)a->sorted[at];
  a->verts[a->listed_to_place ? a->listed_to_place[listed] : listed] = a->owned + ghost;
}

// Where many ids are remote, a table with an entry for each id from `lowest` on replaces the sort.
typedef struct {
  mp_id_list list;
  mp_gid lowest;
  int32_t *is_ghost;
} mp_flag_remote_ids_args;

MP_KERNEL(mp_flag_remote_ids, at) {
  if (mp_id_is_remote(&a->list, at))
    mp_atomic_raise(&a->is_ghost[mp_stored_index(a->list.ids, at) - a->lowest]);
}

typedef struct {
  mp_id_list list;
  mp_gid lowest;
  const mp_lid *ghosts_before;
  mp_lid *verts;
} mp_look_up_ghosts_args;

MP_KERNEL(mp_look_up_ghosts, at) {
  if (mp_id_is_remote(&a->list, at))
    a->verts[at] = a->list.owned + a->ghosts_before[mp_stored_index(a->list.ids, at) - a->lowest];
}

typedef struct {
  const mp_gid *ids, *starts;
  int ranges;
  mp_lid *rows;
} mp_find_rows_at_owners_args;

// Each id's row within the range that holds it.
MP_KERNEL(mp_find_rows_at_owners, at) {
  a->rows[at] =
      (mp_lid)(a->ids[at] - a->starts[mp_upper_bound(a->starts, a->ranges, a->ids[at]) - 1]);
}

typedef struct {
  const mp_lid *rows;
  const int32_t *row_to_group;
  int groups;
  const int64_t *rank_starts;
  int ranks;
  uint64_t *keys;
} mp_key_by_group_and_rank_args;

// Rows in no group get the last key.
MP_KERNEL(mp_key_by_group_and_rank, at) {
  const int64_t group = a->row_to_group ? MP_MIN(a->row_to_group[a->rows[at]], a->groups) : 0;
  const int64_t rank = group < a->groups ? mp_upper_bound(a->rank_starts, a->ranks, at) - 1 : 0;
  a->keys[at] = (uint64_t)(group * a->ranks + rank);
}

enum { MP_MAX_GHOST_LAYERS = 3 };

// Ghosts in layers, each of which ascends by id.
typedef struct {
  mp_row_ids all;
  mp_lid ghosts[MP_MAX_GHOST_LAYERS];
} mp_layered_ids;

// The local index of a global id, or MP_UNKNOWN_VERT.
MP_INLINE mp_lid mp_layered_vert_with_id(const mp_layered_ids *ids, mp_gid id) {
  mp_row_ids layer = ids->all;
  for (int at = 0, earlier = 0; at < MP_MAX_GHOST_LAYERS; earlier += ids->ghosts[at++]) {
    const mp_lid vert = mp_vert_with_id(&layer, ids->ghosts[at], id);
    if (vert != MP_UNKNOWN_VERT)
      return vert + earlier;
    if (ids->ghosts[at] > 0)
      layer.ghost_ids += ids->ghosts[at];
  }
  return MP_UNKNOWN_VERT;
}

typedef struct {
  mp_stored_indices ids;
  mp_layered_ids known;
  mp_lid *verts;
  mp_gid *unknown;
} mp_find_known_ids_args;

// Looks up each id. `unknown` gets those that are not found, and an own id in place of the others,
// so that they make no ghosts.
MP_KERNEL(mp_find_known_ids, at) {
  const mp_gid id = mp_stored_index(a->ids, at);
  a->verts[at] = mp_layered_vert_with_id(&a->known, id);
  a->unknown[at] = a->verts[at] == MP_UNKNOWN_VERT ? id : a->known.all.first;
}

typedef struct {
  const mp_lid *in_layer;
  mp_lid earlier_ghosts;
  mp_lid *verts;
} mp_take_new_ghosts_args;

MP_KERNEL(mp_take_new_ghosts, at) {
  if (a->verts[at] == MP_UNKNOWN_VERT)
    a->verts[at] = a->in_layer[at] + a->earlier_ghosts;
}
