#include "pipeline/files/set_ids.h"

#include "kernels/base/host.h"

#include <inttypes.h>

static bool is_used(const int64_t *ids, const bool *is_chosen, int count, int64_t id) {
  for (int at = 0; at < count; at++)
    if (is_chosen[at] && ids[at] == id)
      return true;
  return false;
}

int64_t *mp_choose_ids(const mp_set *const *sets, int count, int64_t least, int64_t most,
                       const char *format) {
  int64_t *ids = MP_HOST_NEW(int64_t, count), next = MP_MAX(least, 1);
  MP_HOST_SCRATCH bool *is_chosen = MP_HOST_NEW(bool, count);
  for (int at = 0; at < count; at++) {
    const mp_set *set = sets[at];
    ids[at] = set ? set->id : 0;
    is_chosen[at] = set && set->has_id && set->id >= least && set->id <= most &&
                    !is_used(ids, is_chosen, at, set->id);
  }
  for (int at = 0; at < count; at++) {
    if (is_chosen[at])
      continue;
    while (is_used(ids, is_chosen, count, next))
      next++;
    if (next > most)
      mp_fail(MP_BAD_INPUT, "the %s file holds at most %" PRId64 " such sets", format, most);
    ids[at] = next++;
    if (!sets[at] || !sets[at]->has_id)
      continue;
    MP_HOST_SCRATCH char *name = mp_set_full_name(sets[at]);
    mp_warn("the set \"%s\" with the id %" PRId64 " has the id %" PRId64 " in the %s file", name,
            sets[at]->id, ids[at], format);
  }
  return ids;
}
