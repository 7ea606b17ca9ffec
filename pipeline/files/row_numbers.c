#include "pipeline/files/row_numbers.h"

#include "kernels/array/primitives.h"
#include "kernels/files/numbers_kernels.h"
#include "pipeline/files/load.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/duplicates.h"

#include <inttypes.h>

// Whether the numbers are consecutive. `*lead` is then the first.
static bool are_consecutive(const int64_t *numbers, const mp_distribution *own, uint64_t *lead) {
  uint64_t extremes[] = {MP_LAUNCH(mp_least_number_lead, own->count, numbers, own->first, 0),
                         MP_LAUNCH(mp_least_number_lead, own->count, numbers, own->first, ~0ULL)};
  mp_comm_reduce_each(MP_OP_MIN, extremes, MP_COUNT_OF(extremes));
  *lead = extremes[0];
  return own->total == 0 || extremes[0] == ~extremes[1];
}

static void refuse_least(const mp_source *source, mp_association association, uint64_t own_key,
                         const char *fault) {
  const uint64_t key = mp_comm_reduce(MP_OP_MIN, own_key);
  if (key != MP_NOTHING)
    mp_fail(MP_BAD_INPUT, "%s: %s %" PRId64 " is %s", source->options->path,
            association == MP_ON_POINTS ? "node" : "element", (int64_t)(key ^ MP_SIGN_BIT), fault);
}

static const char undefined[] = "used, but never defined";

// Each distinct number meets the row that has it, on the rank that its hash names.
static void match_numbers(const mp_source *source, mp_association association,
                          const mp_distribution *own, const int64_t *own_numbers, int64_t *numbers,
                          mp_lid count) {
  MP_SCRATCH mp_lid *to_first =
      mp_row_keys_match(&(mp_row_keys){mp_ragged_uniform(count, 1), .words = numbers});
  mp_row_map distinct = mp_row_map_of_firsts(to_first, count);
  MP_SCRATCH int64_t *asked =
      mp_gather(numbers, sizeof *numbers, distinct.new_to_old, distinct.new_rows);
  const mp_lid all = mp_narrow((int64_t)own->count + distinct.new_rows);
  MP_SCRATCH int64_t *words =
      mp_join(own_numbers, own->count, asked, distinct.new_rows, sizeof *words);
  MP_SCRATCH mp_gid *expected = MP_NEW(mp_gid, all);
  MP_LAUNCH(mp_rank_named_rows, all, own->count, own->first, expected);
  const mp_row_keys keys = {mp_ragged_uniform(all, 1), words, .ids = expected};
  MP_SCRATCH mp_gid *found = mp_find_duplicates_at(
      &keys, mp_duplicate(expected, all, sizeof *expected), mp_row_keys_bucket(&keys, mp_ranks()));
  refuse_least(source, association, MP_LAUNCH(mp_find_misnamed, all, words, expected, found, true),
               "defined twice");
  refuse_least(source, association, MP_LAUNCH(mp_find_misnamed, all, words, expected, found, false),
               undefined);
  mp_corners_rewrite(to_first, count, distinct.old_to_new, NULL, to_first);
  if (!mp_failed())
    mp_gather_into(numbers, found + own->count, sizeof *numbers, to_first, count);
  mp_row_map_free(&distinct);
}

void mp_source_find_rows(const mp_source *source, mp_association association, int64_t *numbers,
                         int64_t count) {
  if (!source->names_rows_by_number)
    return;
  const mp_column *column = &source->numbers[association];
  mp_distribution own = mp_distribution_even(column->rows);
  MP_SCRATCH int64_t *own_numbers = mp_column_load(column, own.first, own.count);
  uint64_t lead;
  if (are_consecutive(own_numbers, &own, &lead))
    refuse_least(source, association, MP_LAUNCH(mp_subtract_lead, count, numbers, lead, own.total),
                 undefined);
  else
    match_numbers(source, association, &own, own_numbers, numbers, mp_narrow(count));
  mp_distribution_free(&own);
}

void mp_mesh_drop_plain_numbers(mp_mesh *mesh, const mp_source *source) {
  for (mp_association association = MP_ON_POINTS; association <= MP_ON_CELLS; association++) {
    const int at = mp_schema_find(&mesh->schema, association, mp_number_fields[association]);
    uint64_t lead;
    if (at >= 0 && source->numbers[association].rows > 0 &&
        mesh->schema.fields[at].type == MP_INT64 &&
        are_consecutive(mesh->field_values[at], mp_mesh_rows(mesh, association), &lead) &&
        lead == 1)
      mp_mesh_remove_field(mesh, at);
  }
}
