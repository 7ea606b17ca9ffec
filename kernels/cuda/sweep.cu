// The sweep of bodies/sweep.h with a warp on each slice, and several neighbours' loads in flight.
#include "kernels/bodies/sweep.h"

namespace {

template <bool has_drive, int IN_FLIGHT>
__global__ void __launch_bounds__(MP_BLOCK) sweep_kernel(mp_lid slices, mp_sweep_args a) {
  const int64_t at = (int64_t{blockIdx.x} * MP_BLOCK + threadIdx.x) / MP_SLICE;
  if (at >= slices)
    return;
  const mp_lid slice = a.slices ? a.slices[at] : static_cast<mp_lid>(at);
  const int lane = static_cast<int>(threadIdx.x % MP_SLICE);
  const int64_t vert = int64_t{slice} * MP_SLICE + lane;
  if (vert >= a.graph.verts)
    return;
  const mp_off start = __ldg(a.graph.slice_starts + slice);
  const int width = static_cast<int>((__ldg(a.graph.slice_starts + slice + 1) - start) / MP_SLICE);
  const mp_lid *column = a.graph.neighbours + start + lane;

  double own[3], sum[3] = {0, 0, 0};
  for (int axis = 0; axis < 3; axis++)
    own[axis] = __ldg(a.from + 3 * vert + axis);
  int degree = 0;
  for (int first = 0; first < width; first += IN_FLIGHT) {
    mp_lid neighbours[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
      neighbours[k] = first + k < width ? __ldcs(column + int64_t{first + k} * MP_SLICE)
                                        : static_cast<mp_lid>(vert);
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
      if (neighbours[k] != vert) {
        degree++;
        for (int axis = 0; axis < 3; axis++)
          sum[axis] += __ldg(a.from + 3 * int64_t{neighbours[k]} + axis) - own[axis];
      }
  }
  if (!has_drive)
    a.drive = nullptr;
  for (int axis = 0; axis < 3; axis++)
    mp_sweep_store(&a, 3 * vert + axis, own[axis], sum[axis], degree);
}

} // namespace

void mp_cuda_sweep(mp_lid slices, const mp_sweep_args *args) {
  mp_cuda_launch("a sweep", args->drive ? sweep_kernel<true, 8> : sweep_kernel<false, 8>,
                 mp_cuda_blocks(int64_t{slices} * MP_SLICE), MP_BLOCK, slices, *args);
}
