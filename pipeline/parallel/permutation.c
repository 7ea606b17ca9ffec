#include "pipeline/parallel/permutation.h"

#include "kernels/array/primitives.h"
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "kernels/mesh/ids_kernels.h"
#include "kernels/mesh/order_kernels.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/selection.h"

// Ids lie in [least, end).
typedef struct {
  mp_gid least, end, count;
} id_range;

static id_range measure_ids(const mp_gid *ids, mp_lid count) {
  return (id_range){(mp_gid)MP_LAUNCH(mp_least_id, count, ids),
                    (mp_gid)MP_LAUNCH(mp_end_of_ids, count, ids), mp_failed() ? 0 : count};
}

static bool ascend(const mp_gid *ids, mp_lid count) {
  return !MP_LAUNCH(mp_has_descent, (int64_t)count - 1, ids);
}

mp_lid *mp_order_ids(const mp_gid *ids, mp_lid count) {
  if (ascend(ids, count))
    return NULL;
  const id_range range = measure_ids(ids, count);
  if (range.end - range.least == count) {
    mp_lid *sorted_to_old = MP_NEW(mp_lid, count);
    MP_LAUNCH(mp_order_dense_ids, count, ids, range.least, sorted_to_old);
    return sorted_to_old;
  }
  MP_SCRATCH uint64_t *keys = MP_NEW(uint64_t, count);
  MP_LAUNCH(mp_shift_ids, count, ids, -range.least, (mp_gid *)keys);
  return mp_sort(&keys, count, mp_bits_below(range.end - range.least));
}

// The range of all ranks' ids. Returns whether any rank's lie among or below an earlier rank's.
static bool ranks_interleave(const mp_gid *ids, mp_lid count, id_range *all) {
  const id_range own = measure_ids(ids, count);
  int ranks;
  MP_HOST_SCRATCH id_range *each = mp_comm_gather_all(&own, 1, sizeof own, &ranks);
  *all = (id_range){.least = INT64_MAX};
  bool interleave = false;
  for (const id_range *range = each; range < each + ranks; range++)
    if (range->count > 0) {
      interleave |= range->least < all->end;
      *all = (id_range){MP_MIN(all->least, range->least), MP_MAX(all->end, range->end),
                        all->count + range->count};
    }
  return interleave;
}

// The first id that each rank gets, and then the end.
static int64_t *split_ids(const mp_gid *ids, mp_lid count, id_range all) {
  int64_t *starts = MP_HOST_NEW(int64_t, mp_ranks() + 1);
  starts[mp_ranks()] = all.end;
  if (all.end - all.least == all.count) {
    for (int rank = 0; rank < mp_ranks(); rank++)
      starts[rank] = all.least + all.count * rank / mp_ranks();
    return starts;
  }
  mp_lid samples;
  MP_SCRATCH mp_lid *rows =
      mp_sample_rows(mp_rank(), count, mp_sampling_stride(all.count), &samples);
  MP_HOST_SCRATCH int64_t *firsts = mp_find_splitters(mp_gather(ids, sizeof *ids, rows, samples),
                                                      samples, mp_bits_below(all.end));
  memcpy(starts + 1, firsts, (size_t)(mp_ranks() - 1) * sizeof *starts);
  return starts;
}

static mp_route route_by_ids(const mp_gid *ids, mp_lid count, id_range all) {
  MP_HOST_SCRATCH int64_t *starts = split_ids(ids, count, all);
  if (!ascend(ids, count))
    return mp_route_create(
        mp_distribution_find_owners(&(mp_distribution){.starts = starts}, ids, count), count);
  mp_route route = mp_route_from_starts(mp_count_below(ids, count, starts, mp_ranks() + 1));
  route.arrived = mp_narrow(route.arrived);
  return route;
}

mp_permutation mp_permutation_by_route(mp_route route, mp_lid old_rows) {
  return (mp_permutation){
      route, NULL, old_rows,
      mp_distribution_from_count(route.sent_starts ? mp_narrow(route.arrived) : old_rows)};
}

mp_permutation mp_permutation_by_ids(const mp_gid *ids, mp_lid rows) {
  id_range all;
  const bool moves = ids && mp_ranks() > 1 && ranks_interleave(ids, rows, &all);
  mp_permutation permutation =
      mp_permutation_by_route(moves ? route_by_ids(ids, rows, all) : (mp_route){0}, rows);
  MP_SCRATCH mp_gid *arrived =
      moves ? mp_route_send_ids(&permutation.route, mp_listed_ids(ids), all.end) : NULL;
  if (ids)
    permutation.row_to_arrival = mp_order_ids(moves ? arrived : ids, permutation.own.count);
  return permutation;
}

void mp_permutation_free(mp_permutation *permutation) {
  mp_route_free(&permutation->route);
  MP_FREE(permutation->row_to_arrival);
  mp_distribution_free(&permutation->own);
}

void *mp_permutation_send(const mp_permutation *permutation, void *rows, size_t row_bytes) {
  return mp_permutation_changes_ranks(permutation)
             ? mp_route_move(&permutation->route, rows, row_bytes)
             : rows;
}

void *mp_permutation_arrange(const mp_permutation *permutation, void *arrived, size_t row_bytes) {
  if (!permutation->row_to_arrival)
    return arrived;
  void *rows = mp_gather(arrived, row_bytes, permutation->row_to_arrival, permutation->own.count);
  mp_free(arrived);
  return rows;
}

void *mp_permute(const mp_permutation *permutation, void *rows, size_t row_bytes) {
  return mp_permutation_arrange(permutation, mp_permutation_send(permutation, rows, row_bytes),
                                row_bytes);
}

void mp_permutation_find_indices(const mp_permutation *permutation, mp_gid *indices) {
  const mp_distribution *own = &permutation->own;
  MP_SCRATCH mp_lid *arrival_to_row = permutation->row_to_arrival
                                          ? mp_invert(permutation->row_to_arrival, own->count)
                                          : mp_row_numbers(own->count);
  const bool moves = mp_permutation_changes_ranks(permutation);
  MP_SCRATCH mp_gid *answers = moves ? MP_NEW(mp_gid, own->count) : NULL;
  MP_LAUNCH(mp_rows_to_ids, own->count, arrival_to_row, own->first, moves ? answers : indices);
  if (moves)
    mp_route_answer(&permutation->route, answers, sizeof *answers, indices);
}
