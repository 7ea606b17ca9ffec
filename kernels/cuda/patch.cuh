// A patch (kernels/smooth/patches.h) as the GPU holds it. A vertex's place is its index in it: the
// core first, then ring by ring. A block keeps the values in shared memory, the rows in registers.
#pragma once

#include "kernels/smooth/patches.h"

constexpr int MP_CUDA_RINGS = 4;

// A vertex's neighbours in 16 bits each, as place times 4, padded with its own place. The two low
// bits of entries 0 and 2 together hold the degree, or LONG. In a long row, the last entry is an
// index into the patch's `rest`, which holds the degree and the remaining neighbours.
struct alignas(16) mp_patch_row {
  static constexpr int WIDTH = 8, LONG = WIDTH + 1;
  uint32_t pairs[WIDTH / 2];

  __device__ unsigned entry(int k) const {
    return k % 2 ? pairs[k / 2] >> 16 : pairs[k / 2] & 0xfffc;
  }

  __device__ int degree() const {
    return static_cast<int>((pairs[0] & 3) | (pairs[1] & 3) << 2);
  }
};

// The limits, for one precision, on the vertices in the core, in all but the last ring, and in all.
template <typename Number, int core, int rows, int room> struct mp_cuda_patch {
  using real = Number;
  static constexpr int CORE = core, ROWS = rows, ROOM = room, REST = rows;

  mp_lid first;
  int ends[MP_CUDA_RINGS + 1]; // Where the places of the core, and of each ring, end.
  mp_lid verts[ROOM];
  mp_patch_row links[ROWS];
  uint16_t rest[REST];
};

// Two blocks of either fill a multiprocessor's shared memory and registers.
using mp_double_patch = mp_cuda_patch<double, 1024, 2048, 2304>;
using mp_single_patch = mp_cuda_patch<float, 2560, 4096, 4736>;
