#include "pipeline/resources.h"

#include "kernels/backend.h"
#include "kernels/host.h"
#include "pipeline/comm.h"

#include <math.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static const char *const backend_names[] = {
    [MP_BACKEND_AUTO] = "auto", [MP_BACKEND_CUDA] = "cuda", [MP_BACKEND_CPU] = "cpu", NULL};

const mp_key mp_run_keys[] = {
    {MP_KEY(mp_run_options, backend, MP_KEY_CHOICE), .choices = backend_names, .fallback = "auto",
     .help = "where the work runs; auto takes GPUs if every rank has one"},
    {MP_KEY(mp_run_options, threads, MP_KEY_INTEGER), .least = 1, .most = 1024,
     .help = "host threads for each rank; by default its share of its cores"},
    {0},
};

static int ranks_on_node = 1, ranks_on_gpu = 1;

// Reads a container's limit, which is one number or two. Those that it lacks stay 0.
static void read_limit(const char *path, double numbers[2]) {
  char line[64] = "";
  FILE *file = fopen(path, "r");
  if (!file)
    return;
  char *rest = fgets(line, sizeof line, file);
  fclose(file);
  for (int at = 0; rest && at < 2; at++)
    numbers[at] = strtod(rest, &rest);
}

// A container may see every core and be allowed the time of a few.
static double cores_of_quota(void) {
  double quota[2] = {0};
  read_limit("/sys/fs/cgroup/cpu.max", quota);
  return quota[0] > 0 && quota[1] > 0 ? ceil(quota[0] / quota[1]) : INFINITY;
}

double mp_memory_for_a_rank(void) {
  if (!mp_backend.is_host)
    return (double)mp_backend.device_bytes / ranks_on_gpu;
  double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE), quota[2] = {0};
  read_limit("/sys/fs/cgroup/memory.max", quota);
  if (quota[0] > 0)
    bytes = fmin(bytes, quota[0]);
  struct rlimit limit;
  getrlimit(RLIMIT_AS, &limit);
  return fmin(bytes / ranks_on_node, (double)limit.rlim_cur);
}

// A core that several ranks may run on counts in part for each.
static int share_of_cores(const cpu_set_t *node_masks, int node_rank, int node_ranks) {
  double share = 0;
  for (size_t core = 0; core < CPU_SETSIZE; core++) {
    int users = 0;
    for (int rank = 0; rank < node_ranks; rank++)
      users += CPU_ISSET(core, &node_masks[rank]) != 0;
    if (CPU_ISSET(core, &node_masks[node_rank]))
      share += 1.0 / users;
  }
  const double rounding_slack = 1e-6;
  return (int)fmax(1, fmin(share, cores_of_quota() / node_ranks) + rounding_slack);
}

static const char *select_backend(mp_backend_choice choice, int node_rank) {
  const char *checking_variable = getenv("MESHPIPE_CHECK");
  const bool checking = checking_variable && strcmp(checking_variable, "1") == 0;
  mp_backend_use_cpu(checking);
  if (choice == MP_BACKEND_CPU)
    return NULL;
  const char *why_none = NULL;
  const int gpus = mp_backend_count_gpus(&why_none);
  if (gpus == 0 && choice == MP_BACKEND_CUDA)
    mp_fail(MP_BAD_INPUT,
            "run.backend is \"cuda\", but rank %d has no GPU: %s; set it to \"auto\" or \"cpu\"",
            mp_rank(), why_none);
  if (mp_comm_sum(gpus == 0) > 0 || gpus == 0)
    return gpus == 0 ? why_none : "another rank has none";
  ranks_on_gpu = (ranks_on_node - node_rank % gpus + gpus - 1) / gpus;
  if (!mp_failed())
    mp_backend_use_gpu(node_rank % gpus, checking);
  return NULL;
}

mp_resources mp_resources_acquire(const mp_run_options *options) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  sched_getaffinity(0, sizeof mask, &mask);
  int node_rank, node_ranks;
  MP_HOST_SCRATCH cpu_set_t *node_masks =
      mp_comm_gather_node(&mask, sizeof mask, &node_rank, &node_ranks);
  ranks_on_node = MP_MAX(node_ranks, 1);
  if (options->threads > 0)
    omp_set_num_threads((int)options->threads);
  else if (!getenv("OMP_NUM_THREADS"))
    omp_set_num_threads(share_of_cores(node_masks, node_rank, node_ranks));
  const mp_resources resources = {omp_get_max_threads(),
                                  select_backend((mp_backend_choice)options->backend, node_rank)};
  mp_agree();
  return resources;
}
