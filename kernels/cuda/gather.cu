// Moving any number of arrays through one map, at memory bandwidth.
#include "kernels/array/primitives.h"
#include "kernels/cuda/cuda.cuh"

namespace {

constexpr int IN_FLIGHT = 4; // Loads that a thread issues before its first store.
constexpr int TILE_ROWS = MP_BLOCK * IN_FLIGHT;
constexpr int MOVES_PER_LAUNCH = 16;

struct word_move {
  const void *from;
  void *to;
  uint32_t word_bytes, row_words;
  uint32_t reciprocal; // word / row_words == word * reciprocal >> 32, for short rows of 2 or more
};

struct move_batch {
  word_move moves[MOVES_PER_LAUNCH];
  int count;
};

// The reciprocal is exact while word * row_words < 2^32.
constexpr uint32_t LONGEST_SHORT_ROW = 2048;

word_move in_widest_words(const mp_move &move) {
  const size_t alignment = reinterpret_cast<size_t>(move.from) | reinterpret_cast<size_t>(move.to) |
                           move.row_bytes | sizeof(uint4);
  const auto word_bytes = static_cast<uint32_t>(alignment & (~alignment + 1));
  const auto row_words = static_cast<uint32_t>(move.row_bytes / word_bytes);
  return {move.from, move.to, word_bytes, row_words, UINT32_MAX / row_words + 1};
}

// A thread per output word: stores are contiguous, and so are loads wherever the map is.
template <typename Word>
__device__ void gather_words(const word_move &move, const mp_lid *tile_to_old, int64_t first_row,
                             uint32_t rows) {
  const Word *from = static_cast<const Word *>(move.from);
  Word *to = static_cast<Word *>(move.to) + first_row * move.row_words;
  if (move.row_words > LONGEST_SHORT_ROW) {
    for (uint32_t row = 0; row < rows; row++)
      for (uint32_t word = threadIdx.x; word < move.row_words; word += MP_BLOCK)
        to[int64_t{row} * move.row_words + word] =
            from[int64_t{tile_to_old[row]} * move.row_words + word];
    return;
  }
  const uint32_t words = rows * move.row_words;
  for (uint32_t first = threadIdx.x; first < words; first += TILE_ROWS) {
    Word held[IN_FLIGHT];
#pragma unroll
    for (uint32_t k = 0; k < IN_FLIGHT; k++)
      if (const uint32_t word = first + k * MP_BLOCK; word < words) {
        const uint32_t row = move.row_words == 1 ? word : __umulhi(word, move.reciprocal);
        const uint64_t old_row = static_cast<uint32_t>(tile_to_old[row]);
        held[k] = __ldg(from + old_row * move.row_words + (word - row * move.row_words));
      }
#pragma unroll
    for (uint32_t k = 0; k < IN_FLIGHT; k++)
      if (first + k * MP_BLOCK < words)
        to[first + k * MP_BLOCK] = held[k];
  }
}

// A block reads its tile of the map once, for all the arrays.
__global__ void __launch_bounds__(MP_BLOCK)
    gather_kernel(const __grid_constant__ move_batch batch, const mp_lid *new_to_old,
                  mp_lid all_rows) {
  __shared__ mp_lid tile_to_old[TILE_ROWS];
  const int64_t first_row = int64_t{blockIdx.x} * TILE_ROWS;
  const auto rows = static_cast<uint32_t>(min(int64_t{TILE_ROWS}, all_rows - first_row));
#pragma unroll
  for (uint32_t k = 0; k < IN_FLIGHT; k++)
    if (const uint32_t row = threadIdx.x + k * MP_BLOCK; row < rows)
      tile_to_old[row] = __ldcs(new_to_old + first_row + row);
  __syncthreads();
  for (int at = 0; at < batch.count; at++) {
    const word_move &move = batch.moves[at];
    switch (move.word_bytes) {
    case 1:
      gather_words<uint8_t>(move, tile_to_old, first_row, rows);
      break;
    case 2:
      gather_words<uint16_t>(move, tile_to_old, first_row, rows);
      break;
    case 4:
      gather_words<uint32_t>(move, tile_to_old, first_row, rows);
      break;
    case 8:
      gather_words<uint2>(move, tile_to_old, first_row, rows);
      break;
    default:
      gather_words<uint4>(move, tile_to_old, first_row, rows);
    }
  }
}

} // namespace

void mp_cuda_gather(const mp_move *moves, int move_count, const mp_lid *new_to_old, mp_lid rows) {
  for (int first = 0; first < move_count; first += MOVES_PER_LAUNCH) {
    move_batch batch{};
    batch.count = MP_MIN(move_count - first, MOVES_PER_LAUNCH);
    for (int at = 0; at < batch.count; at++)
      batch.moves[at] = in_widest_words(moves[first + at]);
    mp_cuda_launch("a gather", gather_kernel, mp_cuda_blocks(rows, TILE_ROWS), MP_BLOCK, batch,
                   new_to_old, rows);
  }
}
