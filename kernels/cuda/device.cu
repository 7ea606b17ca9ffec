// Finding and opening a GPU, and its memory and queue.
#include "kernels/cuda/device.h"

#include "kernels/cuda/cuda.cuh"
#include "kernels/cuda/patch.cuh"

#include <cstdio>
#include <cstdlib>
#include <nvtx3/nvToolsExt.h>

namespace {

void *alloc(size_t bytes) {
  void *memory = nullptr;
  const cudaError_t result =
      cudaMallocFromPoolAsync(&memory, bytes, mp_cuda()->pool, mp_cuda()->stream);
  if (result == cudaErrorMemoryAllocation) {
    cudaGetLastError(); // The caller reports it, with sizes.
    return nullptr;
  }
  return mp_cuda_check(result, "an allocation") ? memory : nullptr;
}

void release(void *memory, size_t /*bytes*/) {
  mp_cuda_check(cudaFreeAsync(memory, mp_cuda()->stream), "a release");
}

void fill(void *memory, int byte, size_t bytes) {
  mp_cuda_check(cudaMemsetAsync(memory, byte, bytes, mp_cuda()->stream), "a fill");
}

void copy(void *to, const void *from, size_t bytes) {
  mp_cuda_check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, mp_cuda()->stream), "a copy");
}

void wait_for_queue() {
  mp_cuda_check(cudaStreamSynchronize(mp_cuda()->stream), "queued work");
}

// What is kept lets a small mesh do without the driver.
void trim() {
  constexpr size_t kept_bytes = 64 << 20;
  wait_for_queue();
  mp_cuda_check(cudaMemPoolTrimTo(mp_cuda()->pool, kept_bytes), "a release");
}

cudaMemoryType type_of(const void *memory) {
  cudaPointerAttributes attributes{};
  cudaPointerGetAttributes(&attributes, memory);
  return attributes.type;
}

bool is_on_a_device(const void *memory) {
  const cudaMemoryType type = type_of(memory);
  return type == cudaMemoryTypeDevice || type == cudaMemoryTypeManaged;
}

void *alloc_pinned(size_t bytes) {
  void *memory = nullptr;
  const cudaError_t result = cudaMallocHost(&memory, MP_MAX(bytes, 1));
  return mp_cuda_check(result, "pinning host memory") ? memory : nullptr;
}

// CUDA's IPC handles, which MPI uses within a node, cannot name memory from a pool.
void *alloc_shareable(size_t bytes) {
  void *memory = nullptr;
  const cudaError_t result = cudaMalloc(&memory, MP_MAX(bytes, 1));
  return mp_cuda_check(result, "allocating memory for MPI") ? memory : nullptr;
}

void release_outside_pool(void *memory) {
  mp_cuda_check(type_of(memory) == cudaMemoryTypeHost ? cudaFreeHost(memory) : cudaFree(memory),
                "a release");
}

void record_event(int event) {
  mp_cuda_check(cudaEventRecord(mp_cuda()->events[event], mp_cuda()->stream), "queued work");
}

void wait_for_event(int event) {
  mp_cuda_check(cudaEventSynchronize(mp_cuda()->events[event]), "queued work");
}

// All files are built for the same architectures, so if this kernel loads, the others do.
__global__ void probe() {}

// By default the pool hands freed memory back to the driver at every wait.
cudaError_t open_pool(int device) {
  cudaMemPool_t &pool = mp_cuda()->pool;
  cudaMemPoolProps place{};
  place.allocType = cudaMemAllocationTypePinned;
  place.location.type = cudaMemLocationTypeDevice;
  place.location.id = device;
  uint64_t threshold = UINT64_MAX;
  void *trial = nullptr;
  cudaError_t result = cudaMemPoolCreate(&pool, &place);
  if (result == cudaSuccess)
    result = cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold);
  if (result == cudaSuccess)
    result = cudaMallocFromPoolAsync(&trial, 1, pool, mp_cuda()->stream);
  return result == cudaSuccess ? cudaFreeAsync(trial, mp_cuda()->stream) : result;
}

cudaError_t open_context(int device) {
  mp_context_reset_part(MP_PART_CUDA);
  mp_cuda()->device = device;
  cudaError_t result = cudaSetDevice(device);
  if (result == cudaSuccess)
    result = cudaGetDeviceProperties(&mp_cuda()->properties, device);
  if (result == cudaSuccess)
    result = cudaStreamCreateWithFlags(&mp_cuda()->stream, cudaStreamNonBlocking);
  for (cudaEvent_t &event : mp_cuda()->events)
    if (result == cudaSuccess)
      result = cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  return result;
}

// NULL if the call succeeded; otherwise a description, which the context owns.
const char *explain(const char *problem, cudaError_t result) {
  if (result == cudaSuccess)
    return nullptr;
  cudaGetLastError();
  snprintf(mp_cuda()->reason, MP_REASON_BYTES, "%s: %s", problem, cudaGetErrorString(result));
  return mp_cuda()->reason;
}

// The most shared memory that a block may ask for. Tests lower it, to act as a smaller card.
size_t shared_bytes_of(int device) {
  int bytes = 0;
  mp_cuda_check(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
                "start-up");
  const char *text = getenv("MESHPIPE_GPU_SHARED_BYTES");
  if (!text || !text[0])
    return static_cast<size_t>(bytes);
  if (strspn(text, "0123456789") != strlen(text))
    mp_fail(MP_BAD_INPUT, "MESHPIPE_GPU_SHARED_BYTES must be a number of bytes, not \"%s\"", text);
  const size_t lowered = strtoul(text, nullptr, 10);
  return MP_MIN(static_cast<size_t>(bytes), lowered);
}

bool is_built_for(int device) {
  int major = 0, minor = 0;
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device);
  cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device);
  constexpr int built[] = {__CUDA_ARCH_LIST__};
  return 100 * major + 10 * minor >= built[0];
}

} // namespace

int mp_cuda_count_devices(const char **why_none) {
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result != cudaSuccess) {
    cudaGetLastError();
    *why_none = result == cudaErrorInsufficientDriver
                    ? "the NVIDIA driver is missing, or too old for this build"
                    : cudaGetErrorString(result);
    return 0;
  }
  *why_none = "a visible GPU is older than this build's CMAKE_CUDA_ARCHITECTURES";
  for (int device = 0; device < count; device++)
    if (!is_built_for(device))
      return 0;
  return count;
}

const char *mp_cuda_open(int device, mp_backend_table *table) {
  cudaFuncAttributes attributes;
  if (const char *why = explain("the device does not open", open_context(device)))
    return why;
  if (const char *why = explain("the device or its driver cannot load this build's kernels",
                                cudaFuncGetAttributes(&attributes, probe)))
    return why;
  if (const char *why = explain("the device has no usable memory pool", open_pool(device)))
    return why;

  *table = {};
  table->name = "cuda";
  table->device_name = mp_cuda()->properties.name;
  table->device_bytes = mp_cuda()->properties.totalGlobalMem;
  table->shared_bytes = shared_bytes_of(device);
  table->alloc = alloc;
  table->release = release;
  table->trim = trim;
  table->fill = fill;
  table->copy = copy;
  table->wait = wait_for_queue;
  table->alloc_pinned = alloc_pinned;
  table->alloc_shareable = alloc_shareable;
  table->release_outside_pool = release_outside_pool;
  table->record_event = record_event;
  table->wait_for_event = wait_for_event;
  table->is_on_a_device = is_on_a_device;
  table->scan_offsets = mp_cuda_scan_offsets;
  table->scan_rows = mp_cuda_scan_rows;
  table->sort_pairs = mp_cuda_sort_pairs;
  table->gather = mp_cuda_gather;
  table->map_rows = mp_cuda_map_rows;
  table->rewrite_corners = mp_cuda_rewrite_corners;
  table->sweep = mp_cuda_sweep;
  if (table->shared_bytes >= mp_cuda_patch_shared_bytes())
    table->make_patches = mp_cuda_make_patches;
  table->sweep_patches = mp_cuda_sweep_patches;
  table->patch_rings = MP_CUDA_RINGS; // Even without patches: all ranks' halos must be as deep.
  table->begin_range = [](const char *name) { nvtxRangePushA(name); };
  table->end_range = [] { nvtxRangePop(); };
  return nullptr;
}

void mp_cuda_resume() {
  if (mp_cuda_check(cudaSetDevice(mp_cuda()->device), "start-up"))
    mp_cuda_check(cudaDeviceSynchronize(), "the caller's queued work");
}

uint64_t mp_cuda_identify(int device) {
  cudaDeviceProp of_device{};
  cudaGetDeviceProperties(&of_device, device);
  uint64_t halves[2];
  memcpy(halves, &of_device.uuid, sizeof halves);
  return halves[0] ^ halves[1];
}
