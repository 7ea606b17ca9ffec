// Compaction's map and corner rewrite, shaped for memory bandwidth.
//
// A scan and a separate linking pass would each stream the map through memory, and the GPU would
// idle between them while the host learns the total. Here a first pass only sums tiles, and a
// second scans and links each tile in shared memory while the host reads the total.
#include "kernels/array/compact.h"
#include "kernels/array/compact_kernels.h"
#include "kernels/cuda/cuda.cuh"

#include <cub/block/block_scan.cuh>

namespace {

constexpr int WARP = 32;
constexpr int ROWS_PER_THREAD = 8;
constexpr int TILE_ROWS = MP_BLOCK * ROWS_PER_THREAD;

struct tiled_rows {
  mp_lid rows;
  mp_link_rows_args links;
  int64_t *tile_starts; // First each tile's sum, then the sums before it.
  uint8_t *far_rows;    // For each thread, a bit for each row whose kept row is in another tile.
};

// A thread's rows are MP_BLOCK apart, so that a warp's accesses are contiguous.
__device__ int place_in_tile(int k) {
  return k * MP_BLOCK + static_cast<int>(threadIdx.x);
}

__device__ int64_t tile_row(int place) {
  return int64_t{blockIdx.x} * TILE_ROWS + place;
}

__device__ void scan_tile_sums(int64_t *sums, unsigned tiles, int64_t *total) {
  using block_scan = cub::BlockScan<int64_t, MP_BLOCK, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ block_scan::TempStorage storage;
  int64_t carried = 0;
  for (unsigned batch = 0; batch < tiles; batch += TILE_ROWS) {
    const unsigned first = batch + threadIdx.x * ROWS_PER_THREAD;
    int64_t own[ROWS_PER_THREAD], batch_sum;
    for (unsigned k = 0; k < ROWS_PER_THREAD; k++)
      own[k] = first + k < tiles ? __ldcg(sums + first + k) : 0;
    block_scan(storage).ExclusiveSum(own, own, batch_sum);
    for (unsigned k = 0; k < ROWS_PER_THREAD; k++)
      if (first + k < tiles)
        sums[first + k] = carried + own[k];
    carried += batch_sum;
    __syncthreads();
  }
  if (threadIdx.x == 0)
    *total = carried;
}

__device__ unsigned finished_blocks; // Wraps to 0 as the last block finishes.

// Sums each tile's counts, with a warp for each tile. The last block to finish scans the sums.
__global__ void __launch_bounds__(MP_BLOCK)
    sum_tiles_kernel(tiled_rows t, unsigned tiles, int64_t *total) {
  const unsigned tile = (blockIdx.x * MP_BLOCK + threadIdx.x) / WARP, lane = threadIdx.x % WARP;
  const int64_t first = int64_t{tile} * TILE_ROWS + lane;
  int64_t sum = 0;
  if (tile + 1 < tiles) {
#pragma unroll 32
    for (int place = 0; place < TILE_ROWS; place += WARP)
      sum += __ldg(t.links.counts + first + place);
  } else {
#pragma unroll 8
    for (int64_t row = first; row < t.rows; row += WARP)
      sum += __ldg(t.links.counts + row);
  }
  for (int distance = WARP / 2; distance > 0; distance /= 2)
    sum += __shfl_down_sync(~0U, sum, distance);
  if (lane == 0 && tile < tiles) {
    t.tile_starts[tile] = sum;
    __threadfence();
  }
  __syncthreads();
  if (__syncthreads_or(threadIdx.x == 0 &&
                       atomicInc(&finished_blocks, gridDim.x - 1) == gridDim.x - 1))
    scan_tile_sums(t.tile_starts, tiles, total);
}

// Scans a tile's counts and fills both maps, but writes nothing in new_to_old past `room`. Sums are
// unsigned, as they wrap if the total is too large, which the host then reports.
__global__ void __launch_bounds__(MP_BLOCK) link_tiles_kernel(tiled_rows t, uint32_t room) {
  using block_scan = cub::BlockScan<uint32_t, MP_BLOCK, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ block_scan::TempStorage storage;
  __shared__ alignas(16) uint32_t firsts[TILE_ROWS];
  const mp_link_rows_args &a = t.links;
  const auto tile_start = static_cast<uint32_t>(t.tile_starts[blockIdx.x]);
  uint32_t counts[ROWS_PER_THREAD];
  mp_lid kept_rows[ROWS_PER_THREAD];
#pragma unroll
  for (int k = 0; k < ROWS_PER_THREAD; k++) {
    const int64_t row = tile_row(place_in_tile(k));
    counts[k] = row < t.rows ? static_cast<uint32_t>(__ldcs(a.counts + row)) : 0;
    kept_rows[k] =
        row < t.rows && a.row_to_kept ? __ldcs(a.row_to_kept + row) : static_cast<mp_lid>(row);
  }
#pragma unroll
  for (int k = 0; k < ROWS_PER_THREAD; k++)
    firsts[place_in_tile(k)] = counts[k];
  __syncthreads();
  auto &adjacent =
      reinterpret_cast<uint32_t (&)[ROWS_PER_THREAD]>(firsts[threadIdx.x * ROWS_PER_THREAD]);
  block_scan(storage).ExclusiveSum(adjacent, adjacent);
  __syncthreads();

  unsigned far_rows = 0;
#pragma unroll
  for (int k = 0; k < ROWS_PER_THREAD; k++) {
    const int64_t row = tile_row(place_in_tile(k));
    if (row >= t.rows)
      break;
    const auto place =
        static_cast<uint32_t>(counts[k] > 0 ? place_in_tile(k) : kept_rows[k] - tile_row(0));
    far_rows |= (place >= TILE_ROWS ? 1U : 0U) << k;
    const uint32_t first = tile_start + firsts[place % TILE_ROWS];
    a.old_to_new[row] = static_cast<mp_lid>(first);
#pragma unroll 1
    for (uint32_t copy = first; copy < min(first + counts[k], room); copy++)
      a.new_to_old[copy] = static_cast<mp_lid>(row);
  }
  t.far_rows[blockIdx.x * MP_BLOCK + threadIdx.x] = static_cast<uint8_t>(far_rows);
}

// Links the removed rows whose kept row is in another tile. A thread reads four bytes of far_rows.
__global__ void __launch_bounds__(MP_BLOCK) link_far_kept_kernel(tiled_rows t, unsigned words) {
  const unsigned word = blockIdx.x * MP_BLOCK + threadIdx.x;
  uint32_t far = word < words ? reinterpret_cast<const uint32_t *>(t.far_rows)[word] : 0;
  for (; far != 0; far &= far - 1) {
    const auto bit = static_cast<unsigned>(__ffs(static_cast<int>(far)) - 1);
    const unsigned thread = 4 * word + bit / ROWS_PER_THREAD;
    const unsigned row =
        thread / MP_BLOCK * TILE_ROWS + bit % ROWS_PER_THREAD * MP_BLOCK + thread % MP_BLOCK;
    t.links.old_to_new[row] = t.links.old_to_new[t.links.row_to_kept[row]];
  }
}

void link_tiles(tiled_rows t, mp_lid room, mp_row_map *map) {
  mp_free(map->new_to_old);
  t.links.new_to_old = map->new_to_old = MP_NEW(mp_lid, room);
  if (mp_failed())
    return;
  const unsigned tiles = mp_cuda_blocks(t.rows, TILE_ROWS);
  mp_cuda_launch("linking rows", link_tiles_kernel, tiles, MP_BLOCK, t,
                 static_cast<uint32_t>(room));
  const unsigned far_words = tiles * (MP_BLOCK / 4);
  if (t.links.row_to_kept)
    mp_cuda_launch("linking rows", link_far_kept_kernel, mp_cuda_blocks(far_words), MP_BLOCK, t,
                   far_words);
}

constexpr int QUADS_PER_THREAD = 2;

// mp_rewrite_corners for four corners at a time, in 16-byte loads and stores.
__global__ void __launch_bounds__(MP_BLOCK)
    rewrite_kernel(mp_off corners, mp_rewrite_corners_args a) {
  const int64_t quads = corners / 4;
  const int64_t first = int64_t{blockIdx.x} * MP_BLOCK * QUADS_PER_THREAD + threadIdx.x;
  if (first < corners % 4)
    mp_rewrite_corners_body(&a, 4 * quads + first);
  int4 verts[QUADS_PER_THREAD] = {};
#pragma unroll
  for (int k = 0; k < QUADS_PER_THREAD; k++)
    if (first + k * MP_BLOCK < quads)
      verts[k] = reinterpret_cast<const int4 *>(a.from)[first + k * MP_BLOCK];
#pragma unroll
  for (int4 &v : verts)
    v = {__ldg(a.old_to_new + v.x), __ldg(a.old_to_new + v.y), __ldg(a.old_to_new + v.z),
         __ldg(a.old_to_new + v.w)};
#pragma unroll
  for (int k = 0; k < QUADS_PER_THREAD; k++) {
    const int64_t quad = first + k * MP_BLOCK;
    if (quad >= quads)
      break;
    const int4 v = verts[k];
    const int4 copies =
        a.corner_to_copy ? reinterpret_cast<const int4 *>(a.corner_to_copy)[quad] : int4{};
    reinterpret_cast<int4 *>(a.to)[quad] = {v.x + copies.x, v.y + copies.y, v.z + copies.z,
                                            v.w + copies.w};
  }
}

} // namespace

void mp_cuda_map_rows(const int32_t *counts, const mp_lid *row_to_kept, mp_row_map *map) {
  int64_t *&total = mp_cuda()->row_total;
  if (!total)
    total = static_cast<int64_t *>(mp_backend()->alloc_pinned(sizeof *total));
  const mp_lid rows = map->old_rows;
  const unsigned tiles = mp_cuda_blocks(rows, TILE_ROWS);
  MP_SCRATCH int64_t *tile_starts = MP_NEW(int64_t, tiles);
  MP_SCRATCH uint8_t *far_rows = MP_NEW(uint8_t, int64_t{tiles} * MP_BLOCK);
  map->old_to_new = MP_NEW(mp_lid, rows);
  if (mp_failed())
    return;
  const tiled_rows t = {
      rows, {counts, row_to_kept, map->old_to_new, nullptr}, tile_starts, far_rows};
  mp_cuda_launch("summing counts", sum_tiles_kernel, mp_cuda_blocks(int64_t{tiles} * WARP),
                 MP_BLOCK, t, tiles, total);
  mp_backend()->record_event(MP_EVENT_ROW_TOTAL);

  link_tiles(t, rows, map); // On the guess that the rows do not grow.
  mp_backend()->wait_for_event(MP_EVENT_ROW_TOTAL);
  map->new_rows = mp_failed() ? 0 : mp_narrow(*total);
  if (map->new_rows > rows)
    link_tiles(t, map->new_rows, map);
}

void mp_cuda_rewrite_corners(mp_off corners, const mp_rewrite_corners_args *args) {
  mp_cuda_launch("a corner rewrite", rewrite_kernel,
                 mp_cuda_blocks(corners, 4 * QUADS_PER_THREAD * MP_BLOCK), MP_BLOCK, corners,
                 *args);
}
