#include "pipeline/parallel/duplicates.h"

#include "kernels/array/primitives.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/route.h"

// Equal keys arrive in id order, so the first arrival is the lowest id.
mp_gid *mp_find_duplicates_at(const mp_row_keys *keys, mp_gid first, uint64_t *row_to_rank) {
  mp_route route = mp_route_create(row_to_rank, keys->layout.rows);
  mp_row_keys arrived = {.are_reals = keys->are_reals};
  arrived.words =
      mp_route_send_ragged(&route, &keys->layout, keys->words, sizeof(uint64_t), &arrived.layout);
  MP_SCRATCH mp_lid *arrival_to_lowest = mp_row_keys_match(&arrived);
  mp_free(arrived.words);
  mp_ragged_free(&arrived.layout);

  MP_SCRATCH mp_gid *arrived_ids =
      mp_route_move(&route, mp_sequence(first, keys->layout.rows), sizeof(mp_gid));
  MP_SCRATCH mp_gid *answers =
      mp_gather(arrived_ids, sizeof *answers, arrival_to_lowest, (mp_lid)route.arrived);
  MP_FREE(arrived_ids);
  mp_gid *lowest_ids = MP_NEW(mp_gid, keys->layout.rows);
  mp_route_answer(&route, answers, sizeof *answers, lowest_ids);
  mp_route_free(&route);
  return lowest_ids;
}

mp_gid *mp_find_duplicates(const mp_row_keys *keys, mp_gid first) {
  if (mp_ranks() > 1)
    return mp_find_duplicates_at(keys, first, mp_row_keys_bucket(keys, mp_ranks()));
  MP_SCRATCH mp_lid *row_to_lowest = mp_row_keys_match(keys);
  mp_gid *lowest_ids = MP_NEW(mp_gid, keys->layout.rows);
  MP_LAUNCH(mp_rows_to_ids, keys->layout.rows, row_to_lowest, first, lowest_ids);
  return lowest_ids;
}

mp_gid mp_count_distinct_values(const uint64_t *values, const mp_distribution *own) {
  MP_SCRATCH mp_gid *firsts = mp_find_duplicates(
      &(mp_row_keys){mp_ragged_uniform(own->count, 1), values, false}, own->first);
  return own->total -
         mp_comm_sum((int64_t)MP_LAUNCH(mp_count_redirected, own->count, firsts, own->first));
}
