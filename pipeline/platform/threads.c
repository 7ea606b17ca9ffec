#include "pipeline/platform/threads.h"

#include "kernels/base/host.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/platform/call.h"

#include <math.h>
#include <omp.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

static cpu_set_t cores_of_process(pid_t process) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  sched_getaffinity(process, sizeof cores, &cores);
  return cores;
}

static cpu_set_t cores_of_place(int place) {
  const int count = omp_get_place_num_procs(place);
  MP_HOST_SCRATCH int *ids = MP_HOST_NEW(int, count);
  omp_get_place_proc_ids(place, ids);
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (int at = 0; at < count; at++)
    CPU_SET((size_t)ids[at], &cores);
  return cores;
}

static int count_bound_places(void) {
  return omp_get_proc_bind() == omp_proc_bind_false ? 0 : omp_get_num_places();
}

// If OpenMP binds threads, it has bound this one to its first place before main. The rank's cores
// are then those of all the places.
static cpu_set_t cores_of_rank(void) {
  const cpu_set_t own = cores_of_process(0);
  if (count_bound_places() == 0)
    return own;
  cpu_set_t places, allowed;
  CPU_ZERO(&places);
  memset(&allowed, 0xff, sizeof allowed);
  sched_setaffinity(0, sizeof allowed, &allowed); // The kernel keeps those that the cpuset allows.
  allowed = cores_of_process(0);
  sched_setaffinity(0, sizeof own, &own);
  for (int place = 0; place < count_bound_places(); place++) {
    cpu_set_t cores = cores_of_place(place);
    CPU_AND(&cores, &cores, &allowed);
    // GOMP_CPU_AFFINITY may name a core that we cannot have, and libgomp exits if a thread is due
    // there. Threads take the places in order, unless they are spread.
    if (CPU_COUNT(&cores) == 0)
      return place == 0 || omp_get_proc_bind() == omp_proc_bind_spread ? own : places;
    CPU_OR(&places, &places, &cores);
  }
  return places;
}

// A core that several ranks may run on counts in part for each.
static double share_of_cores(const cpu_set_t *node_masks, int node_rank, int node_ranks) {
  double share = 0;
  for (size_t core = 0; core < CPU_SETSIZE; core++) {
    int users = 0;
    for (int rank = 0; rank < node_ranks; rank++)
      users += CPU_ISSET(core, &node_masks[rank]) != 0;
    if (CPU_ISSET(core, &node_masks[node_rank]))
      share += 1.0 / users;
  }
  return share;
}

// The launcher, which started this rank, still has all the cores that it was given.
static int count_idle_cores(const cpu_set_t *node_masks, int node_ranks, double cores_of_quota) {
  if (!getenv("PMIX_RANK"))
    return 0;
  cpu_set_t used, given = cores_of_process(getppid());
  CPU_ZERO(&used);
  for (int rank = 0; rank < node_ranks; rank++)
    CPU_OR(&used, &used, &node_masks[rank]);
  const char *allocated = getenv("SLURM_CPUS_ON_NODE");
  const double cores = fmin(fmin(CPU_COUNT(&given), round(cores_of_quota)),
                            allocated ? strtod(allocated, NULL) : INFINITY);
  return (int)fmax(0, cores - CPU_COUNT(&used));
}

// Ranks that share cores all start from the same place, and the "primary" policy puts all of a
// rank's threads on one.
static bool binding_piles_threads(bool shares_cores) {
  enum { PRIMARY = 2 }; // OpenMP 5.1 renamed omp_proc_bind_master.
  return count_bound_places() > 1 &&
         (shares_cores || ((int)omp_get_proc_bind() == PRIMARY && omp_get_max_threads() > 1));
}

mp_threads mp_threads_start(int wanted, const mp_quotas *quotas) {
  const cpu_set_t cores = cores_of_rank();
  int node_rank, node_ranks;
  MP_HOST_SCRATCH cpu_set_t *node_masks =
      mp_comm_gather_node(&cores, sizeof cores, &node_rank, &node_ranks);
  const double share = share_of_cores(node_masks, node_rank, node_ranks), rounding_slack = 1e-6;
  if (wanted > 0)
    omp_set_num_threads(wanted);
  else if (getenv("OMP_NUM_THREADS"))
    omp_set_num_threads(mp_call_threads_of_program());
  else
    omp_set_num_threads((int)fmax(1, fmin(share, quotas->cores_for_a_rank) + rounding_slack));
  const bool unbinds =
      mp_current->hooks.may_unbind_threads && binding_piles_threads(share < CPU_COUNT(&cores));
  if (unbinds) {
    // OpenMP binds a thread as it starts it, and keeps these threads for all later loops.
#pragma omp parallel
    sched_setaffinity(0, sizeof cores, &cores);
  }
  return (mp_threads){omp_get_max_threads(),
                      count_idle_cores(node_masks, node_ranks, quotas->cores_for_the_node),
                      unbinds};
}
