// The kernel benchmark. Every timed result is checked, and a wrong one ends the run.
#pragma once

#include "kernels/array/primitives.h"
#include "kernels/select_backend.h"

MP_BEGIN_C

// The median, in ms, of several runs of `work`, timed by events on the back end's stream.
double bench_time(void (*work)(const void *context), const void *context);

void bench_require(bool holds, const char *what);

// A host copy of a back-end array, for free().
void *bench_fetch(const void *array, size_t bytes);

// A graph in 32-bit CSR on the GPU, with three doubles a vertex in `from` and `to`.
typedef struct {
  int32_t verts, entries;
  int32_t *starts, *neighbours;
  double *from, *to;
  double lambda;
} bench_csr;

// A thread per vertex.
void bench_textbook_sweep(const void *csr);

// The time of cuSPARSE's fastest way to the neighbours' mean, which is less work than a sweep.
// Each way must give the host's `means`.
double bench_cusparse_best(const bench_csr *csr, const double *means, const char **way);

enum { BENCH_ARRAYS = 5 };

typedef struct {
  mp_lid verts;
  mp_off corners;
  int32_t *counts;
  mp_lid *vert_to_kept, *old_corners, *new_corners;
  mp_move moves[BENCH_ARRAYS];
  mp_lid *scratch; // verts + 1 of them
  bool scans;      // Otherwise the map is given.
  const mp_lid *new_to_old;
  mp_lid new_verts;
} bench_compaction;

// A scan, a thread per vertex that moves its rows, and a thread per corner. Without `scans`,
// `scratch` must hold the finished old_to_new.
void bench_thread_per_vertex_compaction(const void *compaction);

void bench_run_setup(int64_t verts);
void bench_run_sweep(int shape, int64_t verts, double bytes_per_ms);
void bench_run_compaction(int64_t verts, double bytes_per_ms);

MP_END_C
