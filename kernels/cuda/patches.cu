// Several sweeps for one pass over memory. A patch is a stretch of the curve with four rings of its
// neighbours. A block holds it in shared memory, and each sweep leaves one ring fewer up to date.
// Sums run in the graph's order, so the bits are the plain body's.
#include "kernels/bodies/sweep.h"

namespace {

constexpr int RINGS = MP_PATCH_SWEEPS, CORE = 1024, LEAST_CORE = 128, ROOM = 2304;
constexpr int THREADS = 576, EACH = ROOM / THREADS, SLOTS = 4096, MOST_EXTRAS = 384;

// Eight places in the patch. The last may instead name a further row.
struct alignas(16) row {
  uint16_t places[8];
};
constexpr uint16_t NONE = 0xffff, FURTHER = 0x8000;

struct patch {
  mp_lid first;
  int ends[RINGS + 1]; // Of the core, and of each ring.
  mp_lid verts[ROOM];
  row rows[ROOM + MOST_EXTRAS];
};

struct tally {
  int patches, has_failed;
};

// One block's view of the patch that it is making.
struct draft {
  mp_lid first, keys[SLOTS], verts[ROOM];
  uint16_t places[SLOTS];
  int ends[RINGS + 1], count, extras, number;

  __device__ bool is_in_core(mp_lid vert) const {
    return static_cast<unsigned>(vert - first) < static_cast<unsigned>(ends[0]);
  }

  static __device__ unsigned slot_of(mp_lid vert) {
    return static_cast<unsigned>(vert) * 0x9e3779b1U >> 20;
  }

  __device__ void add(mp_lid vert) {
    for (unsigned slot = slot_of(vert); mp_atomic_load(&count) <= ROOM; slot = (slot + 1) % SLOTS) {
      const mp_lid holder = atomicCAS(&keys[slot], -1, vert);
      if (holder == -1) {
        const int place = atomicAdd(&count, 1);
        places[slot] = static_cast<uint16_t>(place);
        if (place < ROOM)
          verts[place] = vert;
      }
      if (holder == -1 || holder == vert)
        return;
    }
  }

  __device__ uint16_t place_of(mp_lid vert) const {
    if (is_in_core(vert))
      return static_cast<uint16_t>(vert - first);
    unsigned slot = slot_of(vert);
    while (keys[slot] != vert)
      slot = (slot + 1) % SLOTS;
    return places[slot];
  }
};
static_assert(SLOTS == 1 << 12);

template <typename Visit>
__device__ void each_neighbour(const mp_graph &graph, mp_lid vert, Visit visit) {
  const mp_off *slice = graph.slice_starts + vert / MP_SLICE;
  for (mp_off at = slice[0] + vert % MP_SLICE; at < slice[1] && graph.neighbours[at] != vert;
       at += MP_SLICE)
    visit(graph.neighbours[at]);
}

// Returns false if the rings do not fit.
__device__ bool grow(draft &d, const mp_graph &graph, mp_lid first, int size) {
  const int thread = static_cast<int>(threadIdx.x);
  __syncthreads();
  for (int slot = thread; slot < SLOTS; slot += THREADS)
    d.keys[slot] = -1;
  for (int place = thread; place < size; place += THREADS)
    d.verts[place] = first + place; // NOLINT(clang-analyzer-security.ArrayBound): size <= CORE.
  if (thread == 0) {
    d.first = first;
    d.ends[0] = d.count = size;
    d.extras = 0;
  }
  __syncthreads();
  for (int ring = 0, begin = 0; ring < RINGS; begin = d.ends[ring++]) {
    for (int place = begin + thread; place < d.ends[ring]; place += THREADS)
      // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): a ring past ROOM has ended the loop.
      each_neighbour(graph, d.verts[place], [&](mp_lid neighbour) {
        if (!d.is_in_core(neighbour))
          d.add(neighbour);
      });
    __syncthreads();
    if (thread == 0)
      d.ends[ring + 1] = d.count;
    __syncthreads();
    if (d.ends[ring + 1] > ROOM)
      return false;
  }
  return true;
}

__device__ void write_rows(draft &d, const mp_graph &graph, int place, patch &out) {
  const row empty = {{NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE}};
  row filling = empty;
  int at = place, used = 0;
  each_neighbour(graph, d.verts[place], [&](mp_lid neighbour) {
    if (used == 8) {
      const int further = ROOM + min(atomicAdd(&d.extras, 1), MOST_EXTRAS - 1);
      const uint16_t displaced = filling.places[7];
      filling.places[7] = static_cast<uint16_t>(FURTHER | further);
      out.rows[at] = filling;
      filling = empty;
      filling.places[0] = displaced;
      at = further;
      used = 1;
    }
    filling.places[used++] = d.place_of(neighbour);
  });
  out.rows[at] = filling;
}

// A stretch whose rings do not fit is halved.
__global__ void __launch_bounds__(THREADS)
    make_patches(mp_graph graph, patch *patches, int most, tally *made) {
  __shared__ draft d;
  const int thread = static_cast<int>(threadIdx.x);
  mp_lid first = static_cast<mp_lid>(blockIdx.x) * CORE;
  const mp_lid end = first + min(CORE, graph.verts - first);
  for (int size = CORE; first < end;) {
    const bool fits = grow(d, graph, first, min(size, end - first));
    if (!fits && size > LEAST_CORE) {
      size /= 2;
      continue;
    }
    if (thread == 0)
      d.number = fits ? atomicAdd(&made->patches, 1) : most;
    __syncthreads();
    if (d.number >= most) {
      made->has_failed = true;
      return;
    }
    patch &out = patches[d.number];
    out.first = first;
    if (thread <= RINGS)
      out.ends[thread] = d.ends[thread];
    for (int place = thread; place < d.ends[RINGS]; place += THREADS) {
      out.verts[place] = d.verts[place];
      if (place < d.ends[RINGS - 1])
        write_rows(d, graph, place, out);
    }
    __syncthreads();
    if (d.extras > MOST_EXTRAS)
      made->has_failed = true;
    first += d.ends[0];
  }
}

constexpr int TABLED_DEGREES = 16;

template <typename Real> struct workspace {
  Real values[2][3][ROOM];
  Real weights[RINGS][TABLED_DEGREES];
};

template <typename Real>
__device__ __forceinline__ void sweep_vertex(const Real (&from)[3][ROOM], Real (&to)[3][ROOM],
                                             int place, uint4 words, const patch &own_patch,
                                             const Real *weights, double step_weight) {
  Real own[3], sum[3] = {0, 0, 0};
  for (int axis = 0; axis < 3; axis++)
    own[axis] = from[axis][place];
  int degree = 0;
  for (;;) {
    const unsigned pairs[4] = {words.x, words.y, words.z, words.w};
#pragma unroll
    for (int k = 0; k < 8; k++) {
      const unsigned neighbour = k % 2 ? pairs[k / 2] >> 16 : pairs[k / 2] & 0xffff;
      if (neighbour < FURTHER) {
        degree++;
        for (int axis = 0; axis < 3; axis++)
          sum[axis] += from[axis][neighbour] - own[axis];
      }
    }
    const unsigned last = words.w >> 16;
    if (last < FURTHER || last == NONE)
      break;
    words = *reinterpret_cast<const uint4 *>(&own_patch.rows[last - FURTHER]);
  }
  const Real weight =
      degree < TABLED_DEGREES ? weights[degree] : static_cast<Real>(step_weight / degree);
  for (int axis = 0; axis < 3; axis++)
    to[axis][place] = degree > 0 ? own[axis] + weight * sum[axis] : own[axis];
}

template <typename Real>
__global__ void __launch_bounds__(THREADS, 2)
    sweep_patches(const patch *patches, mp_patch_sweeps a) {
  extern __shared__ double shared[];
  auto &space = *reinterpret_cast<workspace<Real> *>(shared);
  const patch &own = patches[blockIdx.x];
  const int thread = static_cast<int>(threadIdx.x), core = own.ends[0], all = own.ends[RINGS];
  const mp_lid first = own.first;
  uint4 rows[EACH];
#pragma unroll
  for (int turn = 0; turn < EACH; turn++)
    if (thread + turn * THREADS < own.ends[RINGS - 1])
      rows[turn] = __ldcs(reinterpret_cast<const uint4 *>(&own.rows[thread + turn * THREADS]));
#pragma unroll
  for (int turn = 0; turn < EACH; turn++) {
    const int place = thread + turn * THREADS;
    if (place < all) {
      const int64_t vert = place < core ? first + place : __ldcs(&own.verts[place]);
      for (int axis = 0; axis < 3; axis++)
        space.values[0][axis][place] = static_cast<Real>(__ldg(a.from + 3 * vert + axis));
    }
  }
  if (thread < RINGS * TABLED_DEGREES)
    space.weights[thread / TABLED_DEGREES][thread % TABLED_DEGREES] = static_cast<Real>(
        a.step_weights[thread / TABLED_DEGREES % 2] / max(thread % TABLED_DEGREES, 1));
#pragma unroll
  for (int sweep = 0; sweep < RINGS; sweep++) {
    const int end = own.ends[RINGS - 1 - sweep];
    __syncthreads();
#pragma unroll
    for (int turn = 0; turn < EACH; turn++)
      if (thread + turn * THREADS < end)
        sweep_vertex(space.values[sweep % 2], space.values[1 - sweep % 2], thread + turn * THREADS,
                     rows[turn], own, space.weights[sweep], a.step_weights[sweep % 2]);
  }
  __syncthreads();
  for (int at = thread; at < 3 * core; at += THREADS)
    a.to[3 * int64_t{first} + at] = space.values[RINGS % 2][at % 3][at / 3];
}

template <typename Real> void launch(const mp_patches *patches, const mp_patch_sweeps *sweeps) {
  cudaFuncSetAttribute(sweep_patches<Real>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                       sizeof(workspace<Real>));
  sweep_patches<Real>
      <<<static_cast<unsigned>(patches->count), THREADS, sizeof(workspace<Real>), mp_cuda_stream>>>(
          static_cast<const patch *>(patches->data), *sweeps);
  mp_cuda_check(cudaGetLastError(), "a sweep");
}

} // namespace

void mp_cuda_make_patches(const mp_graph *graph, mp_patches *patches) {
  const unsigned stretches = mp_cuda_blocks(graph->verts, CORE);
  const auto most = static_cast<int>(stretches + stretches / 2 + CORE / LEAST_CORE);
  patch *data = MP_NEW(patch, most);
  MP_SCRATCH tally *made = MP_NEW_ZEROED(tally, 1);
  if (!mp_failed())
    mp_cuda_launch("making patches", make_patches, stretches, THREADS, *graph, data, most, made);
  tally result;
  mp_download(&result, made, sizeof result);
  if (result.has_failed || mp_failed())
    mp_free(data);
  else
    *patches = {data, result.patches};
}

void mp_cuda_sweep_patches(const mp_patches *patches, const mp_patch_sweeps *sweeps) {
  if (sweeps->is_single)
    launch<float>(patches, sweeps);
  else
    launch<double>(patches, sweeps);
}
