#include "pipeline/parallel/comm.h"

#include "kernels/base/host.h"
#include "pipeline/parallel/communicator.h"

#include <stdlib.h>

typedef struct {
  MPI_Comm all;
  int rank, ranks; // No ranks until a communicator is attached.
  size_t max_message_bytes;
  MPI_Request *requests; // Of the exchange that is under way.
  int request_count;
  mp_traffic traffic;
} comm_state;

static void detach(void *part) {
  comm_state *state = part;
  int has_ended = false;
  if (state->ranks > 0 && MPI_Finalized(&has_ended) == MPI_SUCCESS && !has_ended)
    MPI_Comm_free(&state->all);
  free(state->requests);
}

MP_DEFINE_PART(comm_state, comm, MP_PART_COMM, detach)

void mp_comm_attach(MPI_Comm given) {
  comm_state *state = comm();
  MPI_Comm_dup(given, &state->all);
  // The caller's may return errors, as mpi4py's does, and nothing here could recover from one.
  MPI_Comm_set_errhandler(state->all, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(state->all, &state->rank);
  MPI_Comm_size(state->all, &state->ranks);
  state->max_message_bytes = 1 << 29;
}

bool mp_comm_check(MPI_Comm given) {
  int has_started, has_ended, joins_groups;
  MPI_Initialized(&has_started);
  MPI_Finalized(&has_ended);
  if (!has_started || has_ended)
    return mp_fail(MP_BAD_INPUT, "MPI is not running; start the MPI that meshpipe was built with, "
                                 "or give no communicator");
  MPI_Comm_test_inter(given, &joins_groups);
  return !joins_groups || mp_fail(MP_BAD_INPUT, "an intercommunicator cannot share a mesh");
}

bool mp_comm_is_attached(void) {
  return comm()->ranks > 0;
}

bool mp_comm_all_equal(uint64_t value) {
  uint64_t extremes[] = {value, ~value};
  mp_comm_reduce_each(MP_OP_MIN, extremes, MP_COUNT_OF(extremes));
  return mp_failed() || extremes[0] == ~extremes[1];
}

MPI_Comm mp_communicator(void) {
  return comm()->ranks > 0 ? comm()->all : MPI_COMM_SELF;
}

int mp_rank(void) {
  return comm()->rank;
}

int mp_ranks(void) {
  return MP_MAX(comm()->ranks, 1);
}

void mp_comm_limit_messages(size_t bytes) {
  comm()->max_message_bytes = bytes;
}

mp_traffic mp_comm_traffic(void) {
  return comm()->traffic;
}

// Makes an MPI call that sends this rank's `sent_bytes`, and adds both to the traffic.
#define COUNTED(sent_bytes, call)                                                                  \
  do {                                                                                             \
    const double start = MPI_Wtime();                                                              \
    call;                                                                                          \
    comm()->traffic.seconds += MPI_Wtime() - start;                                                \
    comm()->traffic.bytes += (int64_t)(sent_bytes);                                                \
  } while (false)

bool mp_agree(void) {
  if (mp_ranks() == 1 || mp_current->failure.is_agreed)
    return !mp_failed();
  int lowest_failed = mp_failed() ? mp_rank() : mp_ranks();
  COUNTED(sizeof lowest_failed,
          MPI_Allreduce(MPI_IN_PLACE, &lowest_failed, 1, MPI_INT, MPI_MIN, mp_communicator()));
  if (lowest_failed == mp_ranks())
    return true;
  MPI_Bcast(&mp_current->failure, sizeof mp_current->failure, MPI_BYTE, lowest_failed,
            mp_communicator());
  mp_current->failure.is_agreed = true;
  return false;
}

void mp_comm_reduce_each(mp_op op, uint64_t *values, int count) {
  if (!mp_agree()) {
    for (int at = 0; at < count; at++)
      values[at] = MP_IDENTITY(op);
    return;
  }
  if (mp_ranks() == 1)
    return;
  // Minima and maxima travel as signed numbers, so as not to rely on an MPI's unsigned comparisons.
  const bool is_extreme = op == MP_OP_MIN || op == MP_OP_MAX;
  const uint64_t sign = is_extreme ? MP_SIGN_BIT : 0;
  MPI_Op ops[] = {[MP_OP_SUM] = MPI_SUM,
                  [MP_OP_MIN] = MPI_MIN,
                  [MP_OP_MAX] = MPI_MAX,
                  [MP_OP_OR] = MPI_BOR,
                  [MP_OP_XOR] = MPI_BXOR};
  for (int at = 0; at < count; at++)
    values[at] ^= sign;
  COUNTED((size_t)count * sizeof *values,
          MPI_Allreduce(MPI_IN_PLACE, values, count, is_extreme ? MPI_INT64_T : MPI_UINT64_T,
                        ops[op], mp_communicator()));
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
  else if (mp_ranks() > 1)
    COUNTED(mp_rank() == 0 ? bytes : 0,
            MPI_Bcast(data, (int)bytes, MPI_BYTE, 0, mp_communicator()));
}

char *mp_comm_broadcast_text(const char *text, size_t *bytes) {
  mp_comm_broadcast(bytes, sizeof *bytes);
  char *copy = MP_HOST_NEW(char, *bytes + 1);
  if (mp_rank() == 0 && *bytes > 0)
    memcpy(copy, text, *bytes);
  mp_comm_broadcast(copy, *bytes);
  return copy;
}

static void accumulate(int64_t *starts) {
  for (int at = 0; at < mp_ranks(); at++)
    starts[at + 1] += starts[at];
}

int64_t *mp_comm_starts(int64_t count) {
  int64_t *starts = MP_HOST_NEW(int64_t, mp_ranks() + 1);
  if (!mp_agree())
    return starts;
  starts[1] = count;
  if (mp_ranks() > 1)
    COUNTED(sizeof count,
            MPI_Allgather(&count, 1, MPI_INT64_T, starts + 1, 1, MPI_INT64_T, mp_communicator()));
  accumulate(starts);
  return starts;
}

void mp_comm_scan_each(int64_t *counts, int64_t *firsts, int count) {
  if (mp_agree() && mp_ranks() > 1)
    COUNTED((size_t)count * sizeof *counts,
            MPI_Exscan(counts, firsts, count, MPI_INT64_T, MPI_SUM, mp_communicator()));
  if (mp_rank() == 0 || mp_failed())
    memset(firsts, 0, (size_t)count * sizeof *firsts);
  mp_comm_reduce_each(MP_OP_SUM, (uint64_t *)counts, count);
}

void *mp_comm_gather_all(const void *items, int count, size_t item_bytes, int *total) {
  MP_HOST_SCRATCH int64_t *starts = mp_comm_starts(count);
  *total = (int)starts[mp_ranks()];
  void *all = mp_host_alloc((size_t)*total, item_bytes);
  if (mp_failed() || *total == 0)
    return all;
  if (mp_ranks() == 1)
    return memcpy(all, items, (size_t)count * item_bytes);
  MP_HOST_SCRATCH int *bytes = MP_HOST_NEW(int, mp_ranks());
  MP_HOST_SCRATCH int *places = MP_HOST_NEW(int, mp_ranks());
  for (int at = 0; at < mp_ranks(); at++) {
    places[at] = (int)starts[at] * (int)item_bytes;
    bytes[at] = (int)(starts[at + 1] - starts[at]) * (int)item_bytes;
  }
  COUNTED((int64_t)bytes[mp_rank()] * (mp_ranks() - 1),
          MPI_Allgatherv(items, bytes[mp_rank()], MPI_BYTE, all, bytes, places, MPI_BYTE,
                         mp_communicator()));
  return all;
}

void *mp_comm_gather_node(const void *item, size_t item_bytes, int *node_rank, int *node_ranks) {
  *node_rank = 0;
  *node_ranks = 1;
  if (!mp_agree() || mp_ranks() == 1)
    return memcpy(mp_host_alloc(1, item_bytes), item, item_bytes);
  MPI_Comm node;
  MPI_Comm_split_type(mp_communicator(), MPI_COMM_TYPE_SHARED, mp_rank(), MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, node_rank);
  MPI_Comm_size(node, node_ranks);
  void *all = mp_host_alloc((size_t)*node_ranks, item_bytes);
  MPI_Allgather(item, (int)item_bytes, MPI_BYTE, all, (int)item_bytes, MPI_BYTE, node);
  MPI_Comm_free(&node);
  return all;
}

int64_t *mp_comm_transpose_starts(const int64_t *sent_starts) {
  int64_t *starts = MP_HOST_NEW(int64_t, mp_ranks() + 1);
  if (!mp_agree())
    return starts;
  // Not in place, which Open MPI does in ranks / 2 serial steps.
  MP_HOST_SCRATCH int64_t *counts = MP_HOST_NEW(int64_t, mp_ranks());
  for (int at = 0; at < mp_ranks(); at++)
    starts[at + 1] = counts[at] = sent_starts[at + 1] - sent_starts[at];
  if (mp_ranks() > 1)
    COUNTED((size_t)(mp_ranks() - 1) * sizeof *counts,
            MPI_Alltoall(counts, 1, MPI_INT64_T, starts + 1, 1, MPI_INT64_T, mp_communicator()));
  accumulate(starts);
  return starts;
}

// Weak, as the MPI at run time may have what the one at build time lacked.
int MPIX_Query_cuda_support(void) __attribute__((weak));

bool mp_comm_reaches_gpu(void) {
  return MPIX_Query_cuda_support && MPIX_Query_cuda_support() == 1;
}

// Messages between two ranks arrive in the order sent, so the parts of a long one need no tags.
static void post(mp_message_buffers buffers, int peer, size_t row_bytes, bool is_send) {
  const size_t end = (size_t)buffers.starts[peer + 1] * row_bytes;
  for (size_t at = (size_t)buffers.starts[peer] * row_bytes; at < end;
       at += comm()->max_message_bytes) {
    const int bytes = (int)MP_MIN(end - at, comm()->max_message_bytes);
    MPI_Request *request =
        mp_host_append(&comm()->requests, &comm()->request_count, sizeof(MPI_Request));
    if (is_send)
      COUNTED(bytes, MPI_Isend((char *)buffers.rows + at, bytes, MPI_BYTE, peer, 0,
                               mp_communicator(), request));
    else
      MPI_Irecv((char *)buffers.rows + at, bytes, MPI_BYTE, peer, 0, mp_communicator(), request);
  }
}

void mp_comm_begin_exchange(mp_message_buffers sent, mp_message_buffers received,
                            size_t row_bytes) {
  if (mp_current->failure.is_agreed)
    return;
  for (int step = 1; step < mp_ranks(); step++)
    post(received, (mp_rank() + mp_ranks() - step) % mp_ranks(), row_bytes, false);
  for (int step = 1; step < mp_ranks(); step++)
    post(sent, (mp_rank() + step) % mp_ranks(), row_bytes, true);
}

void mp_comm_end_exchange(void) {
  if (comm()->request_count > 0)
    COUNTED(0, MPI_Waitall(comm()->request_count, comm()->requests, MPI_STATUSES_IGNORE));
  comm()->request_count = 0;
}
