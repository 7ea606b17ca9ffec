#include "pipeline/parallel/equivalence.h"

#include "kernels/array/class_sums_kernels.h"
#include "kernels/array/primitives.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/duplicates.h"

mp_equivalence mp_equivalence_create(mp_lid own_labels, const mp_gid *labels, mp_lid rows) {
  mp_equivalence classes = {.labels.own = mp_distribution_from_count(own_labels), .rows = rows};
  classes.row_to_label = mp_index_map_set_ghosts(&classes.labels, labels, rows);
  return classes;
}

mp_equivalence mp_equivalence_of_equal(const mp_row_keys *keys) {
  return (mp_equivalence){.labels.own = mp_distribution_from_count(keys->layout.rows),
                          .rows = keys->layout.rows,
                          .row_to_label = mp_row_keys_match(keys)};
}

void mp_equivalence_join_ranks(mp_equivalence *classes, const mp_lid *key_to_row,
                               const mp_row_keys *keys, uint64_t *key_to_rank) {
  const mp_lid count = keys->layout.rows;
  MP_SCRATCH mp_gid *firsts = mp_find_duplicates_at(
      keys, mp_index_map_to_global(&classes->labels, key_to_row, count), key_to_rank);
  MP_SCRATCH mp_lid *labels = mp_index_map_set_ghosts(&classes->labels, firsts, count);
  mp_place_into(classes->row_to_label, labels, sizeof *labels, key_to_row, count);
  MP_LAUNCH(mp_follow_firsts, classes->rows, classes->rows, classes->row_to_label);
}

void mp_equivalence_free(mp_equivalence *classes) {
  mp_index_map_free(&classes->labels);
  MP_FREE(classes->row_to_label);
}

static int64_t *reduce(const mp_equivalence *classes, const int64_t *values, mp_op op,
                       int64_t *results) {
  MP_LAUNCH(mp_tally_rows, ((int64_t)classes->rows + MP_TALLY_BATCH - 1) / MP_TALLY_BATCH,
            .values = values, .row_to_class = classes->row_to_label, .rows = classes->rows,
            .op = op, .results = results);
  mp_index_map_allreduce(&classes->labels, results, 1, op);
  return results;
}

int64_t *mp_equivalence_sum(const mp_equivalence *classes, const int64_t *values) {
  return reduce(classes, values, MP_OP_SUM,
                MP_NEW_ZEROED(int64_t, mp_index_map_count(&classes->labels)));
}

int64_t *mp_equivalence_least(const mp_equivalence *classes, const int64_t *values) {
  return reduce(classes, values, MP_OP_MIN, mp_index_map_highest(&classes->labels));
}

mp_gid *mp_equivalence_find_firsts(const mp_equivalence *classes, const mp_gid *ids, mp_gid first) {
  MP_SCRATCH mp_gid *least_ids = mp_equivalence_least(classes, ids);
  MP_SCRATCH mp_gid *indices = mp_index_map_highest(&classes->labels);
  MP_LAUNCH(mp_name_first_rows, classes->rows, .ids = ids, .least_ids = least_ids,
            .row_to_label = classes->row_to_label, .first = first, .indices = indices);
  mp_index_map_allreduce(&classes->labels, indices, 1, MP_OP_MIN);
  return mp_gather(indices, sizeof *indices, classes->row_to_label, classes->rows);
}

int64_t *mp_equivalence_share_sum(const mp_equivalence *classes, const int64_t *values) {
  MP_SCRATCH int64_t *sums = mp_equivalence_sum(classes, values);
  return mp_gather(sums, sizeof *sums, classes->row_to_label, classes->rows);
}

double *mp_equivalence_sum_reals(const mp_equivalence *classes, const double *values) {
  MP_SCRATCH int64_t *terms = MP_NEW(int64_t, classes->rows);
  MP_LAUNCH(mp_rank_sizes, classes->rows, values, terms);
  MP_SCRATCH int64_t *largest = mp_equivalence_least(classes, terms),
                     *counts = mp_equivalence_sum(classes, NULL);
  const mp_class_units units = {largest, counts};
  MP_LAUNCH(mp_fix_terms, classes->rows, units, classes->row_to_label, values, terms);
  MP_SCRATCH int64_t *fixed = mp_equivalence_sum(classes, terms);
  double *sums = MP_NEW(double, mp_index_map_count(&classes->labels));
  MP_LAUNCH(mp_unfix_sums, mp_index_map_count(&classes->labels), units, fixed, sums);
  return sums;
}

int64_t *mp_count_equal_rows(const mp_row_keys *keys) {
  mp_distribution own = mp_distribution_from_count(keys->layout.rows);
  MP_SCRATCH mp_gid *firsts = mp_find_duplicates(keys, own.first);
  mp_equivalence equal = mp_equivalence_create(own.count, firsts, own.count);
  int64_t *copies = mp_equivalence_share_sum(&equal, NULL);
  mp_equivalence_free(&equal);
  mp_distribution_free(&own);
  return copies;
}
