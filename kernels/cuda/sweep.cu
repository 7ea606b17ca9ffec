// The sweep of sweep_kernels.h with a warp on each slice, and a batch of neighbours' indices loaded
// before any of their positions. The L1 cache's rate for scattered loads is what limits it.
#include "kernels/cuda/cuda.cuh"
#include "kernels/smooth/sweep_kernels.h"

namespace {

constexpr int BATCH = 8; // Most slices of a triangle mesh are this wide.

template <bool has_source_term>
__global__ void __launch_bounds__(MP_BLOCK) sweep_kernel(mp_lid slices, mp_sweep_args a) {
  const unsigned at = blockIdx.x * (MP_BLOCK / MP_SLICE) + threadIdx.x / MP_SLICE;
  if (at >= static_cast<unsigned>(slices))
    return;
  const mp_lid slice = a.slices ? __ldg(a.slices + at) : static_cast<mp_lid>(at);
  const int lane = static_cast<int>(threadIdx.x % MP_SLICE);
  const mp_lid vert = slice * MP_SLICE + lane;
  if (vert >= a.graph.verts)
    return;
  const mp_off start = __ldg(a.graph.slice_starts + slice);
  const auto width = static_cast<int>(
      static_cast<unsigned>(__ldg(a.graph.slice_starts + slice + 1) - start) / MP_SLICE);
  const mp_lid *column = a.graph.neighbours + start + lane;

  double own[3], sum[3] = {0, 0, 0};
  for (int axis = 0; axis < 3; axis++)
    own[axis] = __ldg(a.from + 3 * int64_t{vert} + axis);
  int degree = 0;
#pragma unroll 1
  for (int left = width; left > 0; left -= BATCH, column += BATCH * MP_SLICE) {
    mp_lid neighbours[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++)
      neighbours[k] = k < left ? __ldg(column + k * MP_SLICE) : vert;
#pragma unroll
    for (const mp_lid neighbour : neighbours)
      if (neighbour != vert) {
        degree++;
        for (int axis = 0; axis < 3; axis++)
          sum[axis] += __ldg(a.from + 3 * int64_t{neighbour} + axis) - own[axis];
      }
  }
  mp_sweep_store(&a, has_source_term, vert, own, sum, degree, 1);
}

} // namespace

void mp_cuda_sweep(mp_lid slices, const mp_sweep_args *args) {
  mp_cuda_launch("a sweep", args->source_term ? sweep_kernel<true> : sweep_kernel<false>,
                 mp_cuda_blocks(int64_t{slices} * MP_SLICE), MP_BLOCK, slices, *args);
}
