// Cuts a graph into the patches of patch.cuh, a block for each stretch of the Hilbert curve.
#include "kernels/cuda/cuda.cuh"
#include "kernels/cuda/patch.cuh"

#include "kernels/backend/launch.h"
#include "kernels/backend/memory.h"

namespace {

constexpr int RINGS = MP_CUDA_RINGS, THREADS = 512, MIN_CORE = 16, SLOT_BITS = 12;
constexpr int SLOTS = 1 << SLOT_BITS;

struct tally {
  int patches, has_failed;
};

// The patch that one block is building. A hash table gives the places of the rings' vertices.
template <typename Patch> struct builder {
  static constexpr int MAX_IN_RINGS = MP_MIN(Patch::ROOM, SLOTS - 2 * THREADS);
  mp_lid first, keys[SLOTS], ring_verts[MAX_IN_RINGS];
  uint16_t places[SLOTS], ring_slots[MAX_IN_RINGS];
  int ends[RINGS + 1], found, rest, number;

  __device__ bool is_in_core(mp_lid vert) const {
    return static_cast<unsigned>(vert - first) < static_cast<unsigned>(ends[0]);
  }

  static __device__ unsigned slot_of(mp_lid vert) {
    return static_cast<unsigned>(vert) * 0x9e3779b1U >> (32 - SLOT_BITS);
  }

  __device__ void add(mp_lid vert) {
    for (unsigned slot = slot_of(vert); mp_atomic_load(&found) <= MAX_IN_RINGS;
         slot = (slot + 1) % SLOTS) {
      const mp_lid holder = atomicCAS(&keys[slot], -1, vert);
      const int at = holder == -1 ? atomicAdd(&found, 1) : MAX_IN_RINGS;
      if (at < MAX_IN_RINGS) {
        ring_verts[at] = vert;
        ring_slots[at] = static_cast<uint16_t>(slot);
      }
      if (holder == -1 || holder == vert)
        return;
    }
  }

  // `at` counts the vertices in the order that they were found.
  __device__ mp_lid vert_at(int at) const {
    return at < ends[0] ? first + at : ring_verts[at - ends[0]];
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

template <typename Visit>
__device__ void each_neighbour(const mp_graph &graph, mp_lid vert, Visit visit) {
  mp_places left = mp_places_of(&graph, vert);
  for (mp_lid neighbour; mp_next_neighbour(&graph, vert, &left, &neighbour);)
    visit(neighbour);
}

// Returns false if the rings do not fit.
template <typename Patch>
__device__ bool grow(builder<Patch> &d, const mp_graph &graph, mp_lid first, int core) {
  const int thread = static_cast<int>(threadIdx.x);
  __syncthreads();
  for (int slot = thread; slot < SLOTS; slot += THREADS)
    d.keys[slot] = -1;
  if (thread == 0) {
    d.first = first;
    d.ends[0] = core;
    d.found = d.rest = 0;
  }
  __syncthreads();
  for (int ring = 0, begin = 0; ring < RINGS; begin = d.ends[ring++]) {
    for (int at = begin + thread; at < d.ends[ring]; at += THREADS)
      each_neighbour(graph, d.vert_at(at), [&](mp_lid neighbour) {
        if (!d.is_in_core(neighbour))
          d.add(neighbour);
      });
    __syncthreads();
    if (thread == 0)
      d.ends[ring + 1] = core + d.found;
    __syncthreads();
    const int room = ring + 1 < RINGS ? Patch::ROWS : Patch::ROOM;
    if (d.ends[ring + 1] > min(room, core + d.MAX_IN_RINGS))
      return false;
  }
  return true;
}

// Sorts each ring along the Hilbert curve, so that a warp's loads lie together.
template <typename Patch> __device__ void place_rings(builder<Patch> &d) {
  const int core = d.ends[0];
  for (int at = core + static_cast<int>(threadIdx.x), ring = 0; at < d.ends[RINGS]; at += THREADS) {
    while (at >= d.ends[ring + 1])
      ring++;
    const mp_lid vert = d.ring_verts[at - core];
    int place = d.ends[ring];
    for (int other = d.ends[ring]; other < d.ends[ring + 1]; other++)
      place += d.ring_verts[other - core] < vert;
    d.places[d.ring_slots[at - core]] = static_cast<uint16_t>(place);
  }
}

template <typename Patch>
__device__ mp_patch_row make_row(builder<Patch> &d, const mp_graph &graph, mp_lid vert,
                                 Patch &out) {
  constexpr int WIDTH = mp_patch_row::WIDTH;
  int degree = 0;
  each_neighbour(graph, vert, [&](mp_lid /*neighbour*/) { degree++; });
  const mp_lid *column = graph.neighbours + mp_places_of(&graph, vert).first;
  const auto entry = [&](int k) -> unsigned {
    return 4U * d.place_of(k < degree ? column[k * MP_SLICE] : vert);
  };
  unsigned last = entry(WIDTH - 1);
  if (degree > WIDTH) {
    const int length = degree - WIDTH + 2, start = atomicAdd(&d.rest, length);
    for (int at = 0; at < length && start + length <= Patch::REST; at++)
      out.rest[start + at] = static_cast<uint16_t>(at ? entry(WIDTH - 2 + at) : degree);
    last = static_cast<unsigned>(start);
  }
  const auto code = static_cast<unsigned>(min(degree, mp_patch_row::LONG));
  return {{entry(0) | entry(1) << 16 | (code & 3), entry(2) | entry(3) << 16 | code >> 2,
           entry(4) | entry(5) << 16, entry(6) | last << 16}};
}

template <typename Patch>
__device__ void write_patch(builder<Patch> &d, const mp_graph &graph, Patch &out) {
  const int thread = static_cast<int>(threadIdx.x);
  out.first = d.first;
  if (thread <= RINGS)
    out.ends[thread] = d.ends[thread];
  for (int at = thread; at < d.ends[RINGS]; at += THREADS) {
    const mp_lid vert = d.vert_at(at);
    const int place = d.place_of(vert);
    out.verts[place] = vert;
    if (place < d.ends[RINGS - 1])
      out.links[place] = make_row(d, graph, vert, out);
  }
}

// A core is halved until its rings fit, and the next core starts at twice that size.
template <typename Patch>
__global__ void __launch_bounds__(THREADS)
    make_patches(mp_graph graph, mp_lid verts, Patch *patches, int most, tally *made) {
  __shared__ builder<Patch> d;
  mp_lid first = static_cast<mp_lid>(blockIdx.x) * Patch::CORE;
  const mp_lid end = first + min(Patch::CORE, verts - first);
  for (int core = Patch::CORE; first < end;) {
    const bool fits = grow(d, graph, first, min(core, end - first));
    if (!fits && core > MIN_CORE) {
      core /= 2;
      continue;
    }
    if (threadIdx.x == 0)
      d.number = fits ? atomicAdd(&made->patches, 1) : most;
    if (fits)
      place_rings(d);
    __syncthreads();
    if (d.number >= most) {
      made->has_failed = true;
      return;
    }
    write_patch(d, graph, patches[d.number]);
    __syncthreads();
    if (d.rest > Patch::REST)
      made->has_failed = true;
    first += d.ends[0];
    core = min(2 * core, Patch::CORE);
  }
}

template <typename Patch> void make(const mp_graph &graph, mp_lid verts, mp_patches &patches) {
  const unsigned stretches = mp_cuda_blocks(verts, Patch::CORE);
  const auto most = static_cast<int>(stretches + stretches / 2 + 16);
  Patch *all = MP_NEW(Patch, most);
  MP_SCRATCH tally *made = MP_NEW_ZEROED(tally, 1);
  if (!mp_failed())
    mp_cuda_launch("making patches", make_patches<Patch>, stretches, THREADS, graph, verts, all,
                   most, made);
  tally result;
  mp_download(&result, made, sizeof result);
  patches.headers = all;
  patches.count = result.has_failed ? 0 : result.patches;
}

} // namespace

void mp_cuda_make_patches(const mp_graph *graph, mp_lid verts, mp_patches *patches) {
  if (patches->is_single)
    make<mp_single_patch>(*graph, verts, *patches);
  else
    make<mp_double_patch>(*graph, verts, *patches);
}
