#include "pipeline/parallel/distribution.h"

#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>

static mp_distribution from_starts(mp_gid *starts) {
  const mp_gid first = starts[mp_rank()];
  return (mp_distribution){starts, starts[mp_ranks()], first,
                           mp_narrow(starts[mp_rank() + 1] - first)};
}

mp_distribution mp_distribution_even(mp_gid total) {
  const int ranks = mp_ranks();
  mp_gid *starts = MP_HOST_NEW(mp_gid, ranks + 1);
  for (int rank = 0; rank <= ranks; rank++)
    starts[rank] = total / ranks * rank + MP_MIN(rank, total % ranks);
  return from_starts(starts);
}

mp_distribution mp_distribution_from_count(mp_lid count) {
  return from_starts(mp_comm_starts(count));
}

uint64_t *mp_distribution_find_owners(const mp_distribution *distribution, const mp_gid *ids,
                                      mp_lid count) {
  MP_SCRATCH mp_gid *starts = mp_alloc_from_host(distribution->starts, mp_ranks(), sizeof *starts);
  uint64_t *owners = MP_NEW(uint64_t, count);
  MP_LAUNCH(mp_find_owners, count, ids, starts, mp_ranks(), owners);
  return owners;
}

void mp_distribution_free(mp_distribution *distribution) {
  free(distribution->starts);
  *distribution = (mp_distribution){0};
}
