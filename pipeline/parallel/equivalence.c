#include "pipeline/parallel/equivalence.h"

#include "kernels/array/primitives.h"
#include "pipeline/parallel/duplicates.h"

mp_equivalence mp_equivalence_create(mp_lid own_labels, const mp_gid *labels, mp_lid rows) {
  mp_equivalence classes = {.labels.own = mp_distribution_from_count(own_labels), .rows = rows};
  classes.row_to_label = mp_index_map_set_ghosts(&classes.labels, labels, rows);
  return classes;
}

mp_equivalence mp_equivalence_of_equal(const mp_row_keys *keys) {
  mp_equivalence classes = {.labels.own = mp_distribution_from_count(keys->layout.rows),
                            .rows = keys->layout.rows};
  MP_SCRATCH mp_gid *firsts = mp_find_duplicates(keys, classes.labels.own.first);
  classes.row_to_label = mp_index_map_set_ghosts(&classes.labels, firsts, classes.rows);
  return classes;
}

void mp_equivalence_free(mp_equivalence *classes) {
  mp_index_map_free(&classes->labels);
  MP_FREE(classes->row_to_label);
}

int64_t *mp_equivalence_sum(const mp_equivalence *classes, const int64_t *values) {
  int64_t *sums = MP_NEW_ZEROED(int64_t, mp_index_map_count(&classes->labels));
  MP_LAUNCH(mp_tally_rows, ((int64_t)classes->rows + MP_TALLY_BATCH - 1) / MP_TALLY_BATCH, values,
            classes->row_to_label, classes->rows, sums);
  mp_index_map_allreduce(&classes->labels, sums, 1, MP_OP_SUM);
  return sums;
}

int64_t *mp_equivalence_share_sum(const mp_equivalence *classes, const int64_t *values) {
  MP_SCRATCH int64_t *sums = mp_equivalence_sum(classes, values);
  return mp_gather(sums, sizeof *sums, classes->row_to_label, classes->rows);
}
