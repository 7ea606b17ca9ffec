#include "pipeline/platform/resources.h"

#include "kernels/base/host.h"
#include "kernels/select_backend.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/platform/call.h"
#include "pipeline/platform/threads.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static const char *const backend_names[] = {
    [MP_BACKEND_AUTO] = "auto", [MP_BACKEND_CUDA] = "cuda", [MP_BACKEND_CPU] = "cpu", NULL};

static const char *const io_names[] = {"independent", "collective", NULL};

const mp_key mp_run_keys[] = {
    {MP_KEY(mp_run_options, backend, MP_KEY_CHOICE), .choices = backend_names,
     .default_value = "auto", .help = "where the work runs; auto takes GPUs if every rank has one"},
    {MP_KEY(mp_run_options, threads, MP_KEY_INTEGER), .min = 1, .max = 1024,
     .help = "host threads for each rank; by default its share of its cores"},
    {MP_KEY(mp_run_options, checkpoint_seconds, MP_KEY_REAL), .max = INFINITY,
     .help = "how often to write a checkpoint, besides on SIGUSR1"},
    {MP_KEY(mp_run_options, io, MP_KEY_CHOICE), .choices = io_names, .default_value = "independent",
     .help = "how the ranks write: each by itself, or together through MPI-IO"},
    {MP_KEY(mp_run_options, io_hints, MP_KEY_TABLE),
     .help = "MPI-IO hints for the output, as in { striping_factor = \"16\" }"},
    {0},
};

void mp_run_options_check(const mp_run_options *options) {
  enum { LONGEST_NAME = 32, LONGEST_VALUE = 250 }; // MPI aborts beyond its own limits.
  if (!mp_comm_is_attached() && (options->io == MP_IO_COLLECTIVE || options->io_hints))
    mp_fail(MP_BAD_INPUT, "run.io and run.io_hints are for MPI-IO, which needs a communicator");
  for (int at = 0; options->io_hints && at < options->io_hints->child_count; at++) {
    const mp_setting *hint = &options->io_hints->children[at];
    if (!hint->text || !hint->text[0] || !hint->key[0] || strlen(hint->key) > LONGEST_NAME ||
        strlen(hint->text) > LONGEST_VALUE)
      mp_setting_refuse(hint, "a hint is a name of 1 to %d letters and a text in quotes of 1 to %d",
                        LONGEST_NAME, LONGEST_VALUE);
  }
}

static double share_of_host_memory(const mp_quotas *quotas) {
  struct rlimit limit;
  getrlimit(RLIMIT_AS, &limit);
  return fmin(quotas->bytes_for_a_rank, (double)limit.rlim_cur);
}

int mp_choose_gpu(const uint64_t *views, int node_rank, int gpus) {
  int earlier = 0;
  for (int rank = 0; rank < node_rank; rank++)
    earlier += views[rank] == views[node_rank];
  return earlier % gpus;
}

static double number_from_environment(const char *name, double default_value) {
  const char *text = getenv(name);
  return text ? strtod(text, NULL) : default_value;
}

// Only on request: an MPI may claim to be CUDA-aware with that support switched off, and its copies
// between GPUs fail where Slurm hides the other ranks' cards.
static bool keeps_halos_on_gpu(void) {
  const bool is_asked = number_from_environment("MESHPIPE_GPU_MPI", 0) > 0;
  if (is_asked && !mp_comm_reaches_gpu())
    mp_warn("MESHPIPE_GPU_MPI is set, but this MPI is not CUDA-aware; halos pass through the host");
  return mp_comm_sum(!is_asked || !mp_comm_reaches_gpu()) == 0; // All ranks must do alike.
}

// Collective. Returns whether every rank has a GPU. `why_none` is this rank's reason for having
// none, or NULL, and `first` gets the lowest rank's. A job that demands GPUs fails without them.
static bool all_have_gpus(const char *why_none, mp_backend_choice choice, char *first) {
  if (why_none && choice == MP_BACKEND_CUDA)
    mp_fail(MP_BAD_INPUT,
            "run.backend is \"cuda\", but rank %d has no GPU: %s; set it to \"auto\" or \"cpu\"",
            mp_rank(), why_none);
  if (why_none && mp_rank() == 0)
    snprintf(first, MP_REASON_BYTES, "%s", why_none);
  else if (why_none)
    snprintf(first, MP_REASON_BYTES, "on rank %d, %s", mp_rank(), why_none);
  int count;
  MP_HOST_SCRATCH char *all = mp_comm_gather_all(first, why_none != NULL, MP_REASON_BYTES, &count);
  if (count > 0)
    memcpy(first, all, MP_REASON_BYTES);
  return count == 0 && !mp_failed();
}

// Collective. Opens a GPU on every rank, or returns false and says why not.
static bool take_gpu(int gpus, mp_backend_choice choice, bool checking, char *why_not) {
  uint64_t view = 0;
  for (int gpu = 0; gpu < gpus; gpu++)
    view = mp_hash_pair(view, mp_backend_identify_gpu(gpu));
  int node_rank, node_ranks, sharers = 0;
  MP_HOST_SCRATCH uint64_t *views =
      mp_comm_gather_node(&view, sizeof view, &node_rank, &node_ranks);
  const int chosen = mp_call_gpu_of_program(),
            gpu = chosen >= 0 ? chosen : mp_choose_gpu(views, node_rank, gpus);
  if (!all_have_gpus(mp_backend_use_gpu(gpu, checking), choice, why_not))
    return false;
  const uint64_t identity = mp_backend_identify_gpu(gpu);
  MP_HOST_SCRATCH uint64_t *taken =
      mp_comm_gather_node(&identity, sizeof identity, &node_rank, &node_ranks);
  for (int rank = 0; rank < node_ranks; rank++)
    sharers += taken[rank] == identity;
  const uint64_t max_sharers = mp_comm_reduce(MP_OP_MAX, (uint64_t)sharers);
  if (max_sharers > 1)
    mp_warn(
        "%d ranks share one GPU, which is slower than one rank on it; start a rank for each GPU",
        (int)max_sharers);
  mp_backend()->ranks_share_gpus = max_sharers > 1;
  mp_backend()->halos_stay_on_gpu = mp_ranks() > 1 && keeps_halos_on_gpu();
  mp_current->budget.bytes_for_a_rank = (double)mp_backend()->device_bytes / MP_MAX(sharers, 1);
  return true;
}

static void select_backend(mp_backend_choice choice, char *why_no_gpu) {
  const char *checking_variable = getenv("MESHPIPE_CHECK");
  const bool checking = checking_variable && strcmp(checking_variable, "1") == 0;
  mp_context_reset_part(MP_PART_EXCHANGE); // Both have memory of the last back end.
  mp_context_reset_part(MP_PART_WINDOWS);
  mp_backend_use_cpu(checking);
  if (choice == MP_BACKEND_CPU)
    return;
  const char *why_none = NULL;
  const int gpus = mp_backend_count_gpus(&why_none);
  if (!all_have_gpus(gpus == 0 ? why_none : NULL, choice, why_no_gpu) || gpus == 0 ||
      !take_gpu(gpus, choice, checking, why_no_gpu))
    mp_backend_use_cpu(checking); // This rank may have opened its GPU where another could not.
}

void mp_resources_advise(const mp_run_options *options, const mp_resources *resources) {
  const uint64_t idle = mp_comm_reduce(MP_OP_MAX, (uint64_t)resources->idle_cores);
  if (idle > 0 && options->threads != 1)
    mp_warn("binding leaves %d of a node's cores idle; give mpirun --bind-to none, or srun "
            "--cpus-per-task",
            (int)idle);
  if (mp_comm_sum(resources->threads_were_unbound) > 0)
    mp_warn(
        "OpenMP's binding would pile threads onto the same cores, so they are left unbound; give "
        "each rank its own cores, and set OMP_PROC_BIND to close or spread");
  const double tasks = number_from_environment("SLURM_NTASKS", 1);
  if (mp_ranks() == 1 && tasks > 1)
    mp_warn("this is one rank in an allocation for %.0f; start it with srun --mpi=pmix or mpirun",
            tasks);
}

mp_resources mp_resources_acquire(const mp_run_options *options) {
  const mp_quotas quotas = mp_quotas_apply();
  const mp_threads threads = mp_threads_start((int)options->threads, &quotas);
  mp_current->budget = (mp_memory_budget){mp_ranks(), share_of_host_memory(&quotas), 0};
  mp_resources resources = {threads.count, threads.idle_cores, threads.were_unbound, ""};
  select_backend((mp_backend_choice)options->backend, resources.why_no_gpu);
  mp_agree();
  return resources;
}
