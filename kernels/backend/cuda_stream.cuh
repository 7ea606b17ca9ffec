// What the CUDA back end's files share. mp_backend_table says what each entry does.
#pragma once

#include "kernels/backend/backend.h"

#include <cuda_runtime.h>

constexpr int MP_BLOCK = 256;

extern cudaStream_t mp_cuda_stream; // All work is queued here.

// Records a failed call. Returns whether it succeeded.
bool mp_cuda_check(cudaError_t result, const char *what);

inline unsigned mp_cuda_blocks(int64_t count, int per_block = MP_BLOCK) {
  return static_cast<unsigned>((count + per_block - 1) / per_block);
}

template <typename... Parameters, typename... Arguments>
void mp_cuda_launch(const char *name, void (*kernel)(Parameters...), unsigned blocks, int threads,
                    const Arguments &...arguments) {
  kernel<<<blocks, static_cast<unsigned>(threads), 0, mp_cuda_stream>>>(arguments...);
  mp_cuda_check(cudaGetLastError(), name);
}

void mp_cuda_scan_offsets(const int32_t *values, mp_lid count, mp_off *sums);
void mp_cuda_scan_rows(const int32_t *values, mp_lid count, mp_lid *sums);
int mp_cuda_sort_pairs(uint64_t *const keys[2], mp_lid *const values[2], mp_lid count,
                       int key_bits);
void mp_cuda_gather(const mp_move *moves, int move_count, const mp_lid *new_to_old, mp_lid rows);
void mp_cuda_map_rows(const int32_t *counts, const mp_lid *row_to_kept, mp_row_map *map);
void mp_cuda_rewrite_corners(mp_off corners, const mp_rewrite_corners_args *args);
void mp_cuda_sweep(mp_lid slices, const mp_sweep_args *args);
void mp_cuda_make_patches(const mp_graph *graph, mp_lid verts, mp_patches *patches);
void mp_cuda_sweep_patches(const mp_patches *patches, const mp_patch_sweeps *sweeps);

// The shared memory that a block of mp_cuda_sweep_patches needs. All other kernels declare theirs
// statically, which the compiler holds to the 48 KiB that every card has.
size_t mp_cuda_patch_shared_bytes();
