#include "pipeline/platform/quotas.h"

#include "kernels/base/host.h"
#include "kernels/base/host_limit.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/platform/cgroup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
  mp_cgroup_limits of[MP_CGROUP_RESOURCES];
  uint64_t token; // That of the node's first rank names the shared memory of the accounts.
} rank_limits;

typedef struct {
  const rank_limits *limits;
  int rank, ranks;
} node_limits;

// Counts the ranks under a cgroup's limit, and lists them if `list` is not NULL.
static int ranks_under(const node_limits *node, mp_cgroup_resource resource, uint64_t id,
                       int *list) {
  int count = 0;
  for (int rank = 0; rank < node->ranks; rank++) {
    const mp_cgroup_limits *limits = &node->limits[rank].of[resource];
    bool is_under = false;
    for (int at = 0; at < limits->count; at++)
      is_under |= limits->ids[at] == id;
    if (is_under && list)
      list[count] = rank;
    count += is_under;
  }
  return count;
}

static double share_of(const node_limits *node, mp_cgroup_resource resource, int rank) {
  const mp_cgroup_limits *limits = &node->limits[rank].of[resource];
  double share = INFINITY;
  for (int at = 0; at < limits->count; at++)
    share = fmin(share, limits->amounts[at] / ranks_under(node, resource, limits->ids[at], NULL));
  return share;
}

// POSIX shared memory, since a site's choice of MPI components can rule out MPI's shared windows.
static void *map_shared(const char *name, size_t bytes) {
  const int descriptor = shm_open(name, O_RDWR | O_CREAT, 0600);
  if (descriptor < 0)
    return NULL;
  void *memory = posix_fallocate(descriptor, 0, (off_t)bytes) == 0
                     ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                     : MAP_FAILED;
  close(descriptor);
  return memory == MAP_FAILED ? NULL : memory;
}

// Collective. A rank that cannot share the accounts is held to each limit as if it were alone.
static void hold_memory(const node_limits *node) {
  const mp_cgroup_limits *limits = &node->limits[node->rank].of[MP_CGROUP_BYTES];
  const bool shares = limits->count > 0 && node->ranks > 1;
  MP_HOST_SCRATCH char *name = mp_format("/meshpipe-%016" PRIx64, node->limits[0].token);
  const size_t bytes = (size_t)node->ranks * sizeof(mp_host_account);
  mp_host_account *accounts = shares ? map_shared(name, bytes) : NULL;
  mp_agree(); // Every rank must open the name before it is unlinked.
  if (shares)
    shm_unlink(name);
  if (limits->count > 0 && !accounts) {
    accounts = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mp_require_memory(accounts == MAP_FAILED ? NULL : accounts);
  }
  mp_host_limit_start(accounts, node->rank, node->ranks);
  for (int at = 0; at < limits->count; at++) {
    int *ranks = MP_HOST_NEW(int, node->ranks);
    mp_host_limit_add(limits->amounts[at], ranks,
                      ranks_under(node, MP_CGROUP_BYTES, limits->ids[at], ranks));
  }
}

mp_quotas mp_quotas_apply(void) {
  const rank_limits own = {
      {mp_cgroup_read_limits(MP_CGROUP_BYTES), mp_cgroup_read_limits(MP_CGROUP_CORES)},
      mp_hash_pair((uint64_t)getpid(), mp_bits_of(mp_seconds()))};
  node_limits node;
  MP_HOST_SCRATCH rank_limits *all = mp_comm_gather_node(&own, sizeof own, &node.rank, &node.ranks);
  node.limits = all;
  hold_memory(&node);
  const double machine_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  mp_quotas quotas = {fmin(machine_bytes / node.ranks, share_of(&node, MP_CGROUP_BYTES, node.rank)),
                      share_of(&node, MP_CGROUP_CORES, node.rank), 0};
  for (int rank = 0; rank < node.ranks; rank++)
    quotas.cores_for_the_node += share_of(&node, MP_CGROUP_CORES, rank);
  return quotas;
}
