#include "pipeline/first_copies.h"

#include "kernels/bodies/ids.h"
#include "kernels/primitives.h"
#include "pipeline/comm.h"
#include "pipeline/route.h"

// Equal keys hash to one rank and arrive in id order, so the first arrival is the lowest id.
static void match_by_hash(const mp_keys *keys, mp_gid first, mp_gid *lowest_ids) {
  mp_route route = mp_route_create(mp_keys_bucket(keys, mp_ranks()), keys->layout.rows);
  mp_keys arrived = {.are_reals = keys->are_reals};
  arrived.words =
      mp_route_send_ragged(&route, &keys->layout, keys->words, sizeof(uint64_t), &arrived.layout);
  MP_SCRATCH mp_lid *arrival_to_lowest = mp_keys_match(&arrived);
  mp_free(arrived.words);
  mp_ragged_free(&arrived.layout);

  MP_SCRATCH mp_gid *ids = mp_sequence(first, keys->layout.rows);
  MP_SCRATCH mp_gid *arrived_ids = mp_route_send(&route, ids, sizeof *ids);
  MP_SCRATCH mp_gid *answers =
      mp_gather(arrived_ids, sizeof *ids, arrival_to_lowest, (mp_lid)route.arrived);
  mp_route_answer(&route, answers, sizeof *answers, lowest_ids);
  mp_route_free(&route);
}

mp_gid *mp_first_copies(const mp_keys *keys, mp_gid first) {
  mp_gid *lowest_ids = MP_NEW(mp_gid, keys->layout.rows);
  if (mp_ranks() > 1) {
    match_by_hash(keys, first, lowest_ids);
  } else {
    MP_SCRATCH mp_lid *row_to_lowest = mp_keys_match(keys);
    MP_LAUNCH(mp_rows_to_ids, keys->layout.rows, row_to_lowest, first, lowest_ids);
  }
  return lowest_ids;
}
