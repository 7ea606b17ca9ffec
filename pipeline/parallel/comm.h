// The ranks, and all traffic between them. Only comm.c, mpi_io.c and the command line call MPI.
//
// Every collective call starts by agreeing on whether any rank has failed, and if one has, does
// nothing and gives zeros. So a rank that fails may skip ahead to its next collective call,
// whichever that is: the others meet it there, and all end with the same message.
#pragma once

#include "kernels/base/status.h"

int mp_rank(void);
int mp_ranks(void);

// Otherwise there is one rank, and MPI need not be running.
bool mp_comm_is_attached(void);

// What this rank has sent to others so far, and how long it has spent in MPI, waiting included.
typedef struct {
  int64_t bytes;
  double seconds;
} mp_traffic;
mp_traffic mp_comm_traffic(void);

// Collective. False if any rank has failed; all then hold the lowest such rank's failure.
bool mp_agree(void);

// Collective reductions, whose result all ranks get. After a failure it is the op's identity.
uint64_t mp_comm_reduce(mp_op op, uint64_t value);
void mp_comm_reduce_each(mp_op op, MP_HOST uint64_t *values, int count);
int64_t mp_comm_sum(int64_t value);

// Collective. Whether all ranks give the same value, or any has failed.
bool mp_comm_all_equal(uint64_t value);

// Collective. From rank 0.
void mp_comm_broadcast(MP_HOST void *data, size_t bytes);

// Collective. A copy of rank 0's text, with a NUL after it. Only rank 0's arguments are read.
char *mp_comm_broadcast_text(const char *text, size_t *bytes);

// Collective. The exclusive scan of the ranks' counts, then their total: ranks + 1 values.
MP_HOST int64_t *mp_comm_starts(int64_t count);

// Collective. For each of this rank's `counts`, `firsts` gets the sum over the lower ranks. The
// counts become the sums over all.
void mp_comm_scan_each(MP_HOST int64_t *counts, MP_HOST int64_t *firsts, int count);

// Collective. Every rank's items in rank order.
MP_HOST void *mp_comm_gather_all(MP_HOST const void *items, int count, size_t item_bytes,
                                 int *total);

// Collective. One item from each rank of this node, in rank order.
MP_HOST void *mp_comm_gather_node(const void *item, size_t item_bytes, int *node_rank,
                                  int *node_ranks);

// Collective. Turns the offsets of the rows sent to each rank into those of the rows received.
MP_HOST int64_t *mp_comm_transpose_starts(MP_HOST const int64_t *sent_starts);

// Longer messages are split, as some MPIs fail near 2 GiB. The default is 512 MiB.
void mp_comm_limit_messages(size_t bytes);

// Whether MPI says that it takes pointers to a GPU's memory.
bool mp_comm_reaches_gpu(void);

// Rows in memory that MPI reaches, grouped by rank.
typedef struct {
  void *rows;
  MP_HOST const int64_t *starts;
} mp_message_buffers;

// Starts sending and receiving all but a rank's own rows. Neither this nor mp_comm_end_exchange,
// which waits for them, agrees first: every rank must call both, even after a failure of its own.
void mp_comm_begin_exchange(mp_message_buffers sent, mp_message_buffers received, size_t row_bytes);
void mp_comm_end_exchange(void);
