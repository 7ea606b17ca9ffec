// The CUDA back end's entries. mp_backend_table says what each does.
#pragma once

#include "kernels/backend/cuda_stream.cuh"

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
