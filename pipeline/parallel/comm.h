// The ranks, and all traffic between them. Only this, mpi_io.h and the command line call MPI.
//
// Every collective call starts by agreeing on whether any rank has failed, and if one has, does
// nothing and gives zeros. So a rank that fails may skip ahead to its next collective call,
// whichever that is: the others meet it there, and all end with the same message.
#pragma once

#include "kernels/base/status.h"

int mp_rank(void);
int mp_ranks(void);

// Collective. False if any rank has failed; all then hold the lowest such rank's failure.
bool mp_agree(void);

// Collective, on host memory. After a failure a reduction gives its identity.
uint64_t mp_comm_reduce(mp_op op, uint64_t value);
void mp_comm_reduce_each(mp_op op, uint64_t *values, int count);
int64_t mp_comm_sum(int64_t value);
void mp_comm_broadcast(void *data, size_t bytes);

// Collective. Rank 0's bytes, with a NUL after them, for free(). Only its arguments are read.
char *mp_comm_broadcast_text(const char *text, size_t *bytes);

// Collective. The sums of the ranks' counts before each rank: ranks + 1 values, for free().
int64_t *mp_comm_starts(int64_t count);

// Collective. Every rank's items in rank order, for free().
void *mp_comm_gather_all(const void *items, int count, size_t item_bytes, int *total);

// Collective. The same among the ranks of this node, one item each.
void *mp_comm_gather_node(const void *item, size_t item_bytes, int *node_rank, int *node_ranks);

// Collective. From where this rank's rows for each rank start, where each rank's for it do.
int64_t *mp_comm_transpose_starts(const int64_t *sent_starts);

// Longer messages go in pieces: MPI counts are ints, and some stacks fail near 2 GiB. The
// limit starts at 512 MiB.
void mp_comm_limit_messages(size_t bytes);

// Whether MPI says that it takes pointers to a GPU's memory.
bool mp_comm_reaches_gpu(void);

// Rows in memory that MPI reaches, grouped by rank.
typedef struct {
  void *rows;
  const int64_t *starts;
} mp_message_buffers;

// Sends and receives all but a rank's own rows. These two do not agree first, so every rank must
// make both calls even after a failure of its own.
void mp_comm_begin_exchange(mp_message_buffers sent, mp_message_buffers received, size_t row_bytes);
void mp_comm_end_exchange(void);
