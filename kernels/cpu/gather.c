#include "kernels/cpu/cpu.h"

#include "kernels/array/primitives.h"

enum { TILE_ROWS = 4096 }; // This much of the map stays in the L1 cache while all arrays use it.

static inline void gather_rows(const mp_move *move, const mp_lid *new_to_old, mp_span tile,
                               size_t row_bytes) {
  const char *from = move->from;
  char *to = move->to;
  for (int64_t row = tile.begin; row < tile.end; row++)
    memcpy(to + (size_t)row * row_bytes, from + (size_t)new_to_old[row] * row_bytes, row_bytes);
}

// With a constant length, the copy of a common row becomes one or two moves.
#define GATHER_CASE(bytes)                                                                         \
  case bytes:                                                                                      \
    gather_rows(move, new_to_old, tile, bytes);                                                    \
    break

static void gather_tile(const mp_move *move, const mp_lid *new_to_old, mp_span tile) {
  switch (move->row_bytes) {
    GATHER_CASE(1);
    GATHER_CASE(4);
    GATHER_CASE(8);
    GATHER_CASE(12);
    GATHER_CASE(16);
    GATHER_CASE(24);
    GATHER_CASE(32);
  default:
    gather_rows(move, new_to_old, tile, move->row_bytes);
  }
}

void mp_cpu_gather(const mp_move *moves, int move_count, const mp_lid *new_to_old, mp_lid rows) {
#pragma omp parallel for if (rows > TILE_ROWS)
  for (int64_t first = 0; first < rows; first += TILE_ROWS)
    for (int at = 0; at < move_count; at++)
      gather_tile(&moves[at], new_to_old, (mp_span){first, MP_MIN(first + TILE_ROWS, rows)});
}
