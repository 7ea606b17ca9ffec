#include "pipeline/parallel/ids.h"

#include "kernels/array/primitives.h"
#include "kernels/backend/memory.h"
#include "kernels/mesh/order_kernels.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/permutation.h"

mp_gid mp_ids_limit(const mp_gid *ids, const mp_distribution *own) {
  return ids ? (mp_gid)mp_comm_reduce(MP_OP_MAX, MP_LAUNCH(mp_end_of_ids, own->count, ids))
             : own->total;
}

bool mp_ids_close_gaps(mp_gid *ids, const mp_distribution *own) {
  if (mp_ids_limit(ids, own) <= own->total)
    return false;
  mp_permutation sorting = mp_permutation_by_ids(ids, own->count);
  mp_permutation_find_indices(&sorting, ids);
  mp_permutation_free(&sorting);
  return true;
}

mp_gid mp_ids_count_below(const mp_gid *ids, const mp_distribution *own, mp_gid id) {
  return ids ? mp_comm_sum((int64_t)MP_LAUNCH(mp_count_lower_ids, own->count, ids, id)) : id;
}

mp_gid *mp_ids_of_children(mp_gid *parent_ids, const mp_distribution *parents,
                           const mp_lid *child_to_parent, mp_lid children) {
  if (!parent_ids) {
    mp_distribution own = mp_distribution_from_count(children);
    mp_gid *ids = mp_sequence(own.first, children);
    mp_distribution_free(&own);
    return ids;
  }
  mp_gid *ids = MP_NEW(mp_gid, children);
  const int64_t most = (int64_t)mp_comm_reduce(
      MP_OP_MAX, MP_LAUNCH(mp_count_elder_siblings, children, child_to_parent, ids));
  const mp_gid room = ((mp_gid)1 << 48) / MP_MAX(most, 1);
  if (most > 1 && mp_ids_limit(parent_ids, parents) > room)
    mp_ids_close_gaps(parent_ids, parents);
  MP_LAUNCH(mp_derive_child_ids, children, child_to_parent, parent_ids, most, ids);
  return ids;
}
