#include "pipeline/groups.h"

#include "kernels/primitives.h"
#include "pipeline/first_copies.h"

mp_groups mp_groups_create(mp_lid own_labels, const mp_gid *labels, mp_lid rows) {
  mp_groups groups = {.labels.own = mp_blocks_from_count(own_labels), .rows = rows};
  groups.row_to_label = mp_verts_localize(&groups.labels, labels, rows);
  return groups;
}

mp_groups mp_groups_of_equal(const mp_row_keys *keys) {
  mp_groups groups = {.labels.own = mp_blocks_from_count(keys->layout.rows),
                      .rows = keys->layout.rows};
  MP_SCRATCH mp_gid *firsts = mp_first_copies(keys, groups.labels.own.first);
  groups.row_to_label = mp_verts_localize(&groups.labels, firsts, groups.rows);
  return groups;
}

void mp_groups_free(mp_groups *groups) {
  mp_verts_free(&groups->labels);
  MP_FREE(groups->row_to_label);
}

int64_t *mp_groups_sum(const mp_groups *groups, const int64_t *values) {
  int64_t *sums = MP_NEW_ZEROED(int64_t, mp_verts_count(&groups->labels));
  MP_LAUNCH(mp_tally_rows, ((int64_t)groups->rows + MP_TALLY_BATCH - 1) / MP_TALLY_BATCH, values,
            groups->row_to_label, groups->rows, sums);
  mp_verts_pool(&groups->labels, sums, 1, MP_ADD);
  return sums;
}

int64_t *mp_groups_share_sum(const mp_groups *groups, const int64_t *values) {
  MP_SCRATCH int64_t *sums = mp_groups_sum(groups, values);
  return mp_gather(sums, sizeof *sums, groups->row_to_label, groups->rows);
}
