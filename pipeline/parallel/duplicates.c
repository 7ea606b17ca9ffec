#include "pipeline/parallel/duplicates.h"

#include "kernels/array/primitives.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/route.h"

mp_gid *mp_find_duplicates_at(const mp_row_keys *keys, mp_gid *indices, uint64_t *row_to_rank) {
  mp_route route = mp_route_create(row_to_rank, keys->layout.rows);
  mp_row_keys arrived = {.are_reals = keys->are_reals};
  arrived.words =
      mp_route_send_ragged(&route, &keys->layout, keys->words, sizeof(uint64_t), &arrived.layout);
  // Without ids, the first arrival is the first row, as rows arrive in the order of their indices.
  arrived.ids = keys->ids ? mp_route_send(&route, keys->ids, sizeof *keys->ids) : NULL;
  MP_SCRATCH mp_lid *arrival_to_first = mp_row_keys_match(&arrived);
  mp_free(arrived.words);
  mp_free(arrived.ids);
  mp_ragged_free(&arrived.layout);

  MP_SCRATCH mp_gid *arrived_indices = mp_route_send(&route, indices, sizeof *indices);
  MP_SCRATCH mp_gid *answers =
      mp_gather(arrived_indices, sizeof *answers, arrival_to_first, (mp_lid)route.arrived);
  MP_FREE(arrived_indices);
  mp_route_answer(&route, answers, sizeof *answers, indices);
  mp_route_free(&route);
  return indices;
}

mp_gid *mp_find_duplicates(const mp_row_keys *keys, mp_gid first) {
  if (mp_ranks() > 1)
    return mp_find_duplicates_at(keys, mp_sequence(first, keys->layout.rows),
                                 mp_row_keys_bucket(keys, mp_ranks()));
  MP_SCRATCH mp_lid *row_to_lowest = mp_row_keys_match(keys);
  mp_gid *lowest_ids = MP_NEW(mp_gid, keys->layout.rows);
  MP_LAUNCH(mp_rows_to_ids, keys->layout.rows, row_to_lowest, first, lowest_ids);
  return lowest_ids;
}

mp_gid mp_count_distinct_values(const uint64_t *values, const mp_distribution *own) {
  MP_SCRATCH mp_gid *firsts = mp_find_duplicates(
      &(mp_row_keys){mp_ragged_uniform(own->count, 1), .words = values}, own->first);
  return own->total -
         mp_comm_sum((int64_t)MP_LAUNCH(mp_count_redirected, own->count, firsts, own->first));
}

int32_t *mp_flag_values_on_several_ranks(const uint64_t *values, mp_lid count) {
  MP_SCRATCH mp_lid *row_to_first =
      mp_row_keys_match(&(mp_row_keys){mp_ragged_uniform(count, 1), .words = values});
  mp_row_map firsts = mp_row_map_of_firsts(row_to_first, count);
  MP_SCRATCH uint64_t *distinct =
      mp_gather(values, sizeof *values, firsts.new_to_old, firsts.new_rows);
  const mp_row_keys keys = {mp_ragged_uniform(firsts.new_rows, 1), .words = distinct};
  mp_route route = mp_route_create(mp_row_keys_bucket(&keys, mp_ranks()), firsts.new_rows);

  const mp_lid arrivals = (mp_lid)route.arrived;
  MP_SCRATCH uint64_t *arrived = mp_route_send(&route, distinct, sizeof *distinct);
  MP_SCRATCH mp_lid *arrival_to_first =
      mp_row_keys_match(&(mp_row_keys){mp_ragged_uniform(arrivals, 1), .words = arrived});
  MP_SCRATCH int32_t *is_repeated = MP_NEW_ZEROED(int32_t, arrivals);
  MP_LAUNCH(mp_flag_repeated_rows, arrivals, arrival_to_first, is_repeated);
  MP_SCRATCH int32_t *answers = MP_NEW(int32_t, firsts.new_rows);
  mp_route_answer(&route, is_repeated, sizeof *answers, answers);
  mp_route_free(&route);

  mp_corners_rewrite(row_to_first, count, firsts.old_to_new, NULL, row_to_first);
  mp_row_map_free(&firsts);
  return mp_gather(answers, sizeof *answers, row_to_first, count);
}
