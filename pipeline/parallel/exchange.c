// A GPU's rows pass through two buffers that MPI reaches. They last, as pinning memory is slow, and
// they are small: long messages go in rounds, each with the next slice for every rank.
#include "pipeline/parallel/exchange.h"

#include "kernels/backend/backend.h"
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"

#include <stdlib.h>

enum { ROUND_BYTES = 16 << 20, LEAST_SLICE_BYTES = 256 << 10, LEAST_BUFFER_BYTES = 1 << 20 };
typedef enum { SENT, RECEIVED, DIRECTIONS } direction;

typedef struct {
  char *buffers[DIRECTIONS];
  int64_t capacities[DIRECTIONS];
} staging_area;

static void free_staging(void *part) {
  for (direction way = SENT; way < DIRECTIONS; way++)
    mp_comm_buffer_free(((staging_area *)part)->buffers[way]);
}

MP_DEFINE_PART(staging_area, staging, MP_PART_EXCHANGE, free_staging)

typedef struct {
  char *start;
  int64_t bytes;
} message;

static message message_of(const mp_exchanged_rows *transfer, direction way, int rank) {
  const mp_message_buffers *side = way == SENT ? &transfer->sent : &transfer->received;
  // NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): without rows, all starts are 0.
  return (message){(char *)side->rows + (size_t)side->starts[rank] * transfer->row_bytes,
                   (side->starts[rank + 1] - side->starts[rank]) * (int64_t)transfer->row_bytes};
}

// Bytes [first, first + slice) of all that goes to or comes from each rank, transfer by transfer.
typedef struct {
  const mp_exchanged_rows *transfers;
  int count;
  int64_t first, slice;
} exchange_round;

// Lays out the round's slices in a buffer. With `buffer`, also copies them into it or out of it.
static int64_t *walk_slices(const exchange_round *round, direction way, char *buffer) {
  int64_t *starts = MP_HOST_NEW(int64_t, mp_ranks() + 1);
  for (int rank = 0; rank < mp_ranks(); rank++) {
    int64_t place = starts[rank], before = 0;
    for (int at = 0; at < round->count && rank != mp_rank(); at++) {
      const message whole = message_of(&round->transfers[at], way, rank);
      const int64_t begin = MP_MAX(round->first - before, 0),
                    bytes = MP_MIN(round->first + round->slice - before, whole.bytes) - begin;
      before += whole.bytes;
      if (bytes <= 0)
        continue;
      if (buffer && way == SENT)
        mp_copy(buffer + place, whole.start + begin, (size_t)bytes);
      else if (buffer)
        mp_copy(whole.start + begin, buffer + place, (size_t)bytes);
      place += bytes;
    }
    starts[rank + 1] = place;
  }
  return starts;
}

static void make_room(const exchange_round *largest, direction way) {
  MP_HOST_SCRATCH int64_t *starts = walk_slices(largest, way, NULL);
  if (starts[mp_ranks()] <= staging()->capacities[way])
    return;
  const int64_t bytes = MP_MAX((int64_t)1 << mp_bits_below(starts[mp_ranks()]), LEAST_BUFFER_BYTES);
  mp_comm_buffer_free(staging()->buffers[way]);
  staging()->buffers[way] = mp_comm_buffer_alloc((size_t)bytes, mp_backend()->halos_stay_on_gpu);
  staging()->capacities[way] = staging()->buffers[way] ? bytes : 0;
}

// Once the ranks have agreed, each makes all its rounds, even after a failure of its own.
static void exchange_in_rounds(const mp_exchanged_rows *transfers, int count) {
  exchange_round round = {transfers, count, 0,
                          MP_MAX(ROUND_BYTES / (mp_ranks() - 1), LEAST_SLICE_BYTES)};
  make_room(&round, SENT);
  make_room(&round, RECEIVED);
  if (!mp_agree())
    return;
  char *const *buffers = staging()->buffers;
  for (;; round.first += round.slice) {
    MP_HOST_SCRATCH int64_t *sent = walk_slices(&round, SENT, buffers[SENT]);
    MP_HOST_SCRATCH int64_t *received = walk_slices(&round, RECEIVED, NULL);
    if (sent[mp_ranks()] == 0 && received[mp_ranks()] == 0)
      return;
    mp_backend_wait(); // This also shows that the receive buffer is free again.
    mp_comm_begin_exchange((mp_message_buffers){buffers[SENT], sent},
                           (mp_message_buffers){buffers[RECEIVED], received}, 1);
    mp_comm_end_exchange();
    free(walk_slices(&round, RECEIVED, buffers[RECEIVED]));
  }
}

void mp_exchange(const mp_exchanged_rows *transfers, int count) {
  if (mp_failed())
    return;
  for (const mp_exchanged_rows *transfer = transfers; transfer < transfers + count; transfer++) {
    const message own = message_of(transfer, SENT, mp_rank());
    mp_copy(message_of(transfer, RECEIVED, mp_rank()).start, own.start, (size_t)own.bytes);
  }
  if (mp_ranks() == 1)
    return;
  if (!mp_backend()->is_host) {
    exchange_in_rounds(transfers, count);
  } else if (mp_agree()) {
    for (const mp_exchanged_rows *transfer = transfers; transfer < transfers + count; transfer++)
      mp_comm_begin_exchange(transfer->sent, transfer->received, transfer->row_bytes);
    mp_comm_end_exchange();
  }
}

void *mp_exchange_with_all(const void *rows, mp_lid *count, size_t row_bytes) {
  const size_t bytes = (size_t)*count * row_bytes;
  MP_HOST_SCRATCH int64_t *arrived_starts = mp_comm_starts(*count);
  MP_HOST_SCRATCH int64_t *sent_starts = MP_HOST_NEW(int64_t, mp_ranks() + 1);
  MP_SCRATCH char *copies = mp_alloc(mp_ranks(), bytes);
  for (int rank = 0; rank < mp_ranks() && copies; rank++) {
    mp_copy(copies + (size_t)rank * bytes, rows, bytes);
    sent_starts[rank + 1] = sent_starts[rank] + *count;
  }
  *count = mp_narrow(arrived_starts[mp_ranks()]);
  void *all = mp_alloc(*count, row_bytes);
  mp_exchange(&(mp_exchanged_rows){{copies, sent_starts}, {all, arrived_starts}, row_bytes}, 1);
  return all;
}
