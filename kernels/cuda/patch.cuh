// A patch (kernels/smooth/patches.h) as the GPU holds it. Its vertices have places: the core first,
// then ring by ring. A block keeps their values in shared memory and their rows in registers.
#pragma once

#include "kernels/smooth/patches.h"

constexpr int MP_CUDA_RINGS = 4;

// A vertex's neighbours, each as its place times 4, padded with its own. The spare bits of the
// first and third hold the degree, or LONG. The last of a long row is instead where the patch's
// `rest` has the degree and the other neighbours.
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

// The sizes that suit one precision: the core at most, with all but the last ring, and with all.
template <typename Number, int core, int rows, int room> struct mp_cuda_patch {
  using real = Number;
  static constexpr int CORE = core, ROWS = rows, ROOM = room, REST = rows;

  mp_lid first;
  int ends[MP_CUDA_RINGS + 1]; // The places in the core, and up to each ring.
  mp_lid verts[ROOM];
  mp_patch_row links[ROWS];
  uint16_t rest[REST];
};

// Two blocks of either fill a multiprocessor's shared memory and registers.
using mp_double_patch = mp_cuda_patch<double, 1024, 2048, 2304>;
using mp_single_patch = mp_cuda_patch<float, 2560, 4096, 4736>;
