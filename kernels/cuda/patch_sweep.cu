// Sweeps over the patches of patch.cuh, a block for each.
#include "kernels/cuda/patch.cuh"

#include "kernels/cuda/cuda.cuh"

namespace {

constexpr int RINGS = MP_CUDA_RINGS, THREADS = 512, TABLED_DEGREES = 16;

// Entries read without a test: most vertices have this many, and padding is cheaper than a branch.
constexpr int UNTESTED = 6;

template <typename Patch> struct workspace {
  using real = typename Patch::real;
  static constexpr int STRIDE = Patch::ROOM + 11; // Keeps the three axes in different banks.
  real values[2][3 * STRIDE];
  real weights[RINGS][TABLED_DEGREES];
};

// Out of line, so that the sweep's loop stays in the instruction cache.
__device__ __noinline__ double divide(double weight, int degree) {
  return weight / degree;
}

template <typename Patch, typename Real>
__device__ __forceinline__ void sweep_vertex(const Real *from, Real *to, int place,
                                             const mp_patch_row &row, const Patch &patch,
                                             const Real *weights, const double &step_weight) {
  constexpr int STRIDE = workspace<Patch>::STRIDE, LAST = mp_patch_row::WIDTH - 1;
  Real own[3], sum[3] = {0, 0, 0};
  for (int axis = 0; axis < 3; axis++)
    own[axis] = from[axis * STRIDE + place];
  const auto add = [&](unsigned entry) {
    const auto *neighbour = reinterpret_cast<const Real *>(reinterpret_cast<const char *>(from) +
                                                           entry * (sizeof(Real) / 4));
    for (int axis = 0; axis < 3; axis++)
      sum[axis] += neighbour[axis * STRIDE] - own[axis];
  };
  int degree = row.degree();
  Real weight = weights[degree];
#pragma unroll
  for (int k = 0; k < LAST; k++)
    if (k < UNTESTED || k < degree)
      add(row.entry(k));
  if (degree == mp_patch_row::WIDTH) {
    add(row.entry(LAST));
  } else if (degree == mp_patch_row::LONG) {
    const uint16_t *rest = patch.rest + row.entry(LAST);
    degree = rest[0];
#pragma unroll 1
    for (int k = LAST; k < degree; k++)
      add(*++rest);
    weight =
        degree < TABLED_DEGREES ? weights[degree] : static_cast<Real>(divide(step_weight, degree));
  }
  for (int axis = 0; axis < 3; axis++)
    to[axis * STRIDE + place] = degree > 0 ? own[axis] + weight * sum[axis] : own[axis];
}

template <typename Patch, typename From, typename To>
__global__ void __launch_bounds__(THREADS, 2)
    sweep_patches(const Patch *patches, const __grid_constant__ mp_patch_sweeps a) {
  using Real = typename Patch::real;
  constexpr int TURNS = (Patch::ROWS + THREADS - 1) / THREADS;
  constexpr int STRIDE = workspace<Patch>::STRIDE;
  extern __shared__ double shared[];
  auto &space = *reinterpret_cast<workspace<Patch> *>(shared);
  const Patch &patch = patches[blockIdx.x];
  const int thread = static_cast<int>(threadIdx.x), core = patch.ends[0], all = patch.ends[a.count];
  const int64_t first = patch.first;
  const From *from = reinterpret_cast<const From *>(a.from);
#pragma unroll
  for (int turn = 0; turn < (Patch::ROOM + THREADS - 1) / THREADS; turn++) {
    const int place = thread + turn * THREADS;
    if (place < all) {
      const int64_t vert = place < core ? first + place : __ldcs(&patch.verts[place]);
      for (int axis = 0; axis < 3; axis++)
        space.values[0][axis * STRIDE + place] = static_cast<Real>(__ldg(from + 3 * vert + axis));
    }
  }
  uint4 rows[TURNS];
#pragma unroll
  for (int turn = 0; turn < TURNS; turn++)
    if (thread + turn * THREADS < patch.ends[a.count - 1])
      rows[turn] = __ldcs(reinterpret_cast<const uint4 *>(&patch.links[thread + turn * THREADS]));
  if (thread < a.count * TABLED_DEGREES)
    space.weights[thread / TABLED_DEGREES][thread % TABLED_DEGREES] = static_cast<Real>(
        a.weights[thread / TABLED_DEGREES].step / max(thread % TABLED_DEGREES, 1));
#pragma unroll 1
  for (int sweep = 0; sweep < a.count; sweep++) {
    const int end = patch.ends[a.count - 1 - sweep];
    __syncthreads();
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
      uint4 &row = rows[turn];
      if (thread + turn * THREADS >= end)
        break;
      // Otherwise the compiler unpacks every row before the loop, and runs out of registers.
      asm volatile("" : "+r"(row.x), "+r"(row.y), "+r"(row.z), "+r"(row.w));
      sweep_vertex(space.values[sweep % 2], space.values[1 - sweep % 2], thread + turn * THREADS,
                   {{row.x, row.y, row.z, row.w}}, patch, space.weights[sweep],
                   a.weights[sweep].step);
    }
  }
  __syncthreads();
  To *to = reinterpret_cast<To *>(a.to) + 3 * first;
  for (int at = thread; at < 3 * core; at += THREADS)
    to[at] = space.values[a.count % 2][at % 3 * STRIDE + at / 3];
}

template <typename Patch, typename From, typename To>
void launch(const mp_patches &patches, const mp_patch_sweeps &sweeps) {
  constexpr auto kernel = sweep_patches<Patch, From, To>;
  constexpr int bytes = sizeof(workspace<Patch>);
  if (!mp_cuda_check(
          cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
          "reserving shared memory"))
    return;
  kernel<<<static_cast<unsigned>(patches.count), THREADS, bytes, mp_cuda()->stream>>>(
      static_cast<const Patch *>(patches.headers), sweeps);
  mp_cuda_check(cudaGetLastError(), "a sweep");
}

template <typename From>
void launch_single(const mp_patches &patches, const mp_patch_sweeps &sweeps) {
  if (sweeps.is_resumed)
    launch<mp_single_patch, From, float>(patches, sweeps);
  else
    launch<mp_single_patch, From, double>(patches, sweeps);
}

} // namespace

size_t mp_cuda_patch_shared_bytes() {
  return MP_MAX(sizeof(workspace<mp_double_patch>), sizeof(workspace<mp_single_patch>));
}

void mp_cuda_sweep_patches(const mp_patches *patches, const mp_patch_sweeps *sweeps) {
  if (!patches->is_single)
    launch<mp_double_patch, double, double>(*patches, *sweeps);
  else if (sweeps->resumes)
    launch_single<float>(*patches, *sweeps);
  else
    launch_single<double>(*patches, *sweeps);
}
