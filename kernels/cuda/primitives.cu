// Scans and the sort, from CUB.
#include "kernels/backend/memory.h"
#include "kernels/cuda/cuda.cuh"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

namespace {

// CUB is called twice: once to size its workspace, once to run.
template <typename Call> void with_workspace(const char *what, Call call) {
  size_t bytes = 0;
  mp_cuda_check(call(nullptr, bytes), what);
  MP_SCRATCH void *workspace = mp_alloc(1, bytes);
  if (!mp_failed())
    mp_cuda_check(call(workspace, bytes), what);
}

// The values with a zero after them, so that an exclusive scan ends with the total.
template <typename Sum> struct padded {
  const int32_t *values;
  mp_lid count;
  __host__ __device__ Sum operator()(mp_lid at) const {
    return at < count ? values[at] : 0;
  }
};

struct add_offsets {
  __host__ __device__ mp_off operator()(mp_off a, mp_off b) const {
    return a + b;
  }
};

struct add_rows {
  __host__ __device__ mp_lid operator()(mp_lid a, mp_lid b) const {
    const uint32_t sum = static_cast<uint32_t>(a) + static_cast<uint32_t>(b);
    return sum < INT32_MAX ? static_cast<mp_lid>(sum) : INT32_MAX;
  }
};

template <typename Sum, typename Add>
void scan(const int32_t *values, mp_lid count, Sum *sums, Add add) {
  const auto input = thrust::make_transform_iterator(thrust::counting_iterator<mp_lid>(0),
                                                     padded<Sum>{values, count});
  with_workspace("a scan", [&](void *workspace, size_t &bytes) {
    return cub::DeviceScan::ExclusiveScan(workspace, bytes, input, sums, add, Sum{0}, count + 1,
                                          mp_cuda()->stream);
  });
}

} // namespace

void mp_cuda_scan_offsets(const int32_t *values, mp_lid count, mp_off *sums) {
  scan(values, count, sums, add_offsets{});
}

void mp_cuda_scan_rows(const int32_t *values, mp_lid count, mp_lid *sums) {
  scan(values, count, sums, add_rows{});
}

int mp_cuda_sort_pairs(uint64_t *const keys[2], mp_lid *const values[2], mp_lid count,
                       int key_bits) {
  cub::DoubleBuffer<uint64_t> key_buffers(keys[0], keys[1]);
  cub::DoubleBuffer<mp_lid> value_buffers(values[0], values[1]);
  with_workspace("a sort", [&](void *workspace, size_t &bytes) {
    return cub::DeviceRadixSort::SortPairs(workspace, bytes, key_buffers, value_buffers, count, 0,
                                           key_bits, mp_cuda()->stream);
  });
  return key_buffers.selector;
}
