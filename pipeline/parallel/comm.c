#include "pipeline/parallel/comm.h"

#include "kernels/base/host.h"

#include <mpi.h>
#include <stdlib.h>

size_t mp_max_message_bytes = 1 << 29;

static int rank, ranks = 1;
static bool all_know_of_failure;
static MPI_Request *requests;
static int request_count;

static bool is_set_to(const char *name, const char *value) {
  const char *text = getenv(name);
  return text && strcmp(text, value) == 0;
}

// These settings beat a site's parameter file, so only a rank that has no peers may have them. None
// replaces one from the user's environment.
static void skip_needless_start_up(void) {
  const bool is_launched =
      getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || getenv("PMI_RANK") ||
      (getenv("SLURM_STEP_NUM_TASKS") && !is_set_to("SLURM_STEP_NUM_TASKS", "1"));
  if (is_launched && !is_set_to("OMPI_COMM_WORLD_SIZE", "1"))
    return;
  if (!getenv("OMPI_MCA_pml")) { // Otherwise Open MPI probes every network.
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", "self", 0);
  }
  if (is_launched)
    return;
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0); // Otherwise it forks a daemon.
  if (!is_set_to("OMPI_MCA_ess_singleton_isolated", "1"))
    return;
  // Isolated runs all name their session folder alike, and one would remove it under another. Only
  // MPI-IO's "sm" file pointers need it. Without both there is nothing to share or to clean up.
  setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
  setenv("OMPI_MCA_sharedfp", "^sm", 0);
}

void mp_comm_start(void) {
  skip_needless_start_up();
  int provided;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
}

void mp_comm_stop(void) {
  MPI_Barrier(MPI_COMM_WORLD); // The first rank to exit with an error gets the others killed.
  MPI_Finalize();
}

int mp_rank(void) {
  return rank;
}

int mp_ranks(void) {
  return ranks;
}

bool mp_agree(void) {
  if (ranks == 1 || all_know_of_failure)
    return !mp_failed();
  int lowest_failed = mp_failed() ? rank : ranks;
  MPI_Allreduce(MPI_IN_PLACE, &lowest_failed, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  if (lowest_failed == ranks)
    return true;
  MPI_Bcast(&mp_first_failure, sizeof mp_first_failure, MPI_BYTE, lowest_failed, MPI_COMM_WORLD);
  all_know_of_failure = true;
  return false;
}

bool mp_all_have_failed(void) {
  return all_know_of_failure;
}

void mp_comm_forget_failure(void) {
  all_know_of_failure = false;
  mp_first_failure.status = MP_OK;
}

void mp_comm_reduce_each(mp_op op, uint64_t *values, int count) {
  if (!mp_agree()) {
    for (int at = 0; at < count; at++)
      values[at] = MP_IDENTITY(op);
    return;
  }
  if (ranks == 1)
    return;
  // Extremes travel as signed numbers, so as not to rest on an MPI's unsigned comparisons.
  const bool is_extreme = op == MP_OP_MIN || op == MP_OP_MAX;
  const uint64_t sign = is_extreme ? MP_SIGN_BIT : 0;
  MPI_Op ops[] = {[MP_OP_SUM] = MPI_SUM,
                  [MP_OP_MIN] = MPI_MIN,
                  [MP_OP_MAX] = MPI_MAX,
                  [MP_OP_OR] = MPI_BOR,
                  [MP_OP_XOR] = MPI_BXOR};
  for (int at = 0; at < count; at++)
    values[at] ^= sign;
  MPI_Allreduce(MPI_IN_PLACE, values, count, is_extreme ? MPI_INT64_T : MPI_UINT64_T, ops[op],
                MPI_COMM_WORLD);
  for (int at = 0; at < count; at++)
    values[at] ^= sign;
}

uint64_t mp_comm_reduce(mp_op op, uint64_t value) {
  mp_comm_reduce_each(op, &value, 1);
  return value;
}

int64_t mp_comm_sum(int64_t value) {
  return (int64_t)mp_comm_reduce(MP_OP_SUM, (uint64_t)value);
}

void mp_comm_broadcast(void *data, size_t bytes) {
  if (!mp_agree())
    memset(data, 0, bytes);
  else if (ranks > 1)
    MPI_Bcast(data, (int)bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
}

char *mp_comm_broadcast_text(const char *text, size_t *bytes) {
  mp_comm_broadcast(bytes, sizeof *bytes);
  char *copy = MP_HOST_NEW(char, *bytes + 1);
  if (rank == 0 && *bytes > 0)
    memcpy(copy, text, *bytes);
  mp_comm_broadcast(copy, *bytes);
  return copy;
}

static void accumulate(int64_t *starts) {
  for (int at = 0; at < ranks; at++)
    starts[at + 1] += starts[at];
}

int64_t *mp_comm_starts(int64_t count) {
  int64_t *starts = MP_HOST_NEW(int64_t, ranks + 1);
  if (!mp_agree())
    return starts;
  starts[1] = count;
  if (ranks > 1)
    MPI_Allgather(&count, 1, MPI_INT64_T, starts + 1, 1, MPI_INT64_T, MPI_COMM_WORLD);
  accumulate(starts);
  return starts;
}

void *mp_comm_gather_all(const void *items, int count, size_t item_bytes, int *total) {
  MP_HOST_SCRATCH int64_t *starts = mp_comm_starts(count);
  *total = (int)starts[ranks];
  void *all = mp_host_alloc((size_t)*total, item_bytes);
  if (mp_failed())
    return all;
  if (ranks == 1)
    return memcpy(all, items, (size_t)count * item_bytes);
  MP_HOST_SCRATCH int *bytes = MP_HOST_NEW(int, ranks);
  MP_HOST_SCRATCH int *places = MP_HOST_NEW(int, ranks);
  for (int at = 0; at < ranks; at++) {
    places[at] = (int)starts[at] * (int)item_bytes;
    bytes[at] = (int)(starts[at + 1] - starts[at]) * (int)item_bytes;
  }
  MPI_Allgatherv(items, bytes[rank], MPI_BYTE, all, bytes, places, MPI_BYTE, MPI_COMM_WORLD);
  return all;
}

void *mp_comm_gather_node(const void *item, size_t item_bytes, int *node_rank, int *node_ranks) {
  *node_rank = 0;
  *node_ranks = 1;
  if (!mp_agree() || ranks == 1)
    return memcpy(mp_host_alloc(1, item_bytes), item, item_bytes);
  MPI_Comm node;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, node_rank);
  MPI_Comm_size(node, node_ranks);
  void *all = mp_host_alloc((size_t)*node_ranks, item_bytes);
  MPI_Allgather(item, (int)item_bytes, MPI_BYTE, all, (int)item_bytes, MPI_BYTE, node);
  MPI_Comm_free(&node);
  return all;
}

int64_t *mp_comm_transpose_starts(const int64_t *sent_starts) {
  int64_t *starts = MP_HOST_NEW(int64_t, ranks + 1);
  if (!mp_agree())
    return starts;
  for (int at = 0; at < ranks; at++)
    starts[at + 1] = sent_starts[at + 1] - sent_starts[at];
  if (ranks > 1)
    MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT64_T, starts + 1, 1, MPI_INT64_T, MPI_COMM_WORLD);
  accumulate(starts);
  return starts;
}

// Weak, as the MPI at run time may have what the one at build time lacked.
int MPIX_Query_cuda_support(void) __attribute__((weak));

bool mp_comm_reaches_gpu(void) {
  return MPIX_Query_cuda_support && MPIX_Query_cuda_support() == 1;
}

// Messages between two ranks arrive in the order sent, so the pieces need no tags.
static void post(mp_message_buffers buffers, int peer, size_t row_bytes, bool is_send) {
  const size_t end = (size_t)buffers.starts[peer + 1] * row_bytes;
  for (size_t at = (size_t)buffers.starts[peer] * row_bytes; at < end; at += mp_max_message_bytes) {
    const int bytes = (int)MP_MIN(end - at, mp_max_message_bytes);
    MPI_Request *request = mp_host_append(&requests, &request_count, sizeof(MPI_Request));
    if (is_send)
      MPI_Isend((char *)buffers.rows + at, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, request);
    else
      MPI_Irecv((char *)buffers.rows + at, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, request);
  }
}

void mp_comm_begin_exchange(mp_message_buffers sent, mp_message_buffers received,
                            size_t row_bytes) {
  if (all_know_of_failure)
    return;
  for (int step = 1; step < ranks; step++)
    post(received, (rank + ranks - step) % ranks, row_bytes, false);
  for (int step = 1; step < ranks; step++)
    post(sent, (rank + step) % ranks, row_bytes, true);
}

void mp_comm_end_exchange(void) {
  if (request_count > 0)
    MPI_Waitall(request_count, requests, MPI_STATUSES_IGNORE);
  request_count = 0;
}
