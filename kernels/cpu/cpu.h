// The CPU back end's entries. mp_backend_table says what each does.
#pragma once

#include "kernels/backend/backend.h"

#include <omp.h>

mp_backend_table mp_cpu_table(void);

void *mp_cpu_alloc(size_t bytes);
void mp_cpu_release(void *memory, size_t bytes);
void mp_cpu_trim(void);
void mp_cpu_scan_offsets(const int32_t *values, mp_lid count, mp_off *sums);
void mp_cpu_scan_rows(const int32_t *values, mp_lid count, mp_lid *sums);
int mp_cpu_sort_pairs(uint64_t *const keys[2], mp_lid *const values[2], mp_lid count, int key_bits);
void mp_cpu_gather(MP_HOST const struct mp_move *moves, int move_count, const mp_lid *new_to_old,
                   mp_lid rows);
void mp_cpu_sweep(mp_lid slices, const struct mp_sweep_args *args);
void mp_cpu_make_patches(const struct mp_graph *graph, mp_lid verts, struct mp_patches *patches);
void mp_cpu_sweep_patches(const struct mp_patches *patches, const struct mp_patch_sweeps *sweeps);

// The part of [0, count) that the calling OpenMP thread takes.
typedef struct {
  int64_t begin, end;
} mp_span;

static inline mp_span mp_cpu_thread_span(int64_t count) {
  const int64_t thread = omp_get_thread_num(), threads = omp_get_num_threads();
  return (mp_span){count * thread / threads, count * (thread + 1) / threads};
}
