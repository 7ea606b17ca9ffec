// meshpipe_bench [VERTICES]: the GPU kernels beside their floors and baselines. Needs one GPU.
#include "tests/bench/bench.h"

#include "kernels/base/host.h"
#include "kernels/mesh/generate_kernels.h"

#include <stdio.h>
#include <stdlib.h>

void bench_require(bool holds, const char *what) {
  if (holds && !mp_failed())
    return;
  fprintf(stderr, "check failed: %s\n%s\n", what, mp_current->failure.message);
  exit(1);
}

void *bench_fetch(const void *array, size_t bytes) {
  void *host = mp_host_alloc(bytes, 1);
  mp_download(host, array, bytes);
  return host;
}

static void copy_once(const void *context) {
  const mp_move *move = context;
  mp_copy(move->to, move->from, move->row_bytes);
}

// Bytes read and written, a millisecond. The floors move their bytes at this rate.
static double measure_copy_rate(void) {
  const size_t bytes = (size_t)1 << 30;
  MP_SCRATCH mp_gid *from = mp_sequence(0, (int64_t)(bytes / sizeof *from));
  MP_SCRATCH void *to = mp_alloc(1, bytes);
  return 2.0 * (double)bytes / bench_time(copy_once, &(mp_move){from, to, bytes});
}

int main(int argc, char **argv) {
  const int64_t verts = argc > 1 ? strtoll(argv[1], NULL, 10) : 6000000;
  bench_require(verts >= 1000 && verts <= 50000000, "VERTICES is between 1000 and 50000000");
  const char *why_none = "";
  const int gpus = mp_backend_count_gpus(&why_none);
  bench_require(gpus > 0, why_none);
  bench_run_setup(verts); // First, so that it pays for loading kernels and growing the pool.
  const double rate = measure_copy_rate();
  printf("%s, copy %.0f GB/s, medians in ms\n", mp_backend()->device_name, rate / 1e6);
  bench_run_sweep(MP_TERRAIN, verts, rate);
  bench_run_sweep(MP_TETS, verts, rate);
  bench_run_compaction(verts, rate);
  return 0;
}
