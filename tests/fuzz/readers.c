// A libFuzzer target for the job reader or, with FUZZ_MESH defined, the readers of meshes, which
// tell a format by its content. It works in the current folder.
#include "kernels/backend/memory.h"
#include "kernels/select_backend.h"
#include "pipeline/files/load.h"
#include "pipeline/job/job.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/platform/call.h"

#include <stdio.h>
#include <stdlib.h>

#ifdef FUZZ_MESH
static const char path[] = "fuzzed";

static void read_it(void) {
  const mp_input_options options = mp_input_defaults(path);
  mp_source source;
  mp_mesh mesh = {0};
  if (mp_input_open(&source, &options, true))
    mp_mesh_load(&mesh, &source, true);
  mp_source_close(&source);
  mp_mesh_free(&mesh);
}
#else
static const char path[] = "fuzzed.toml";

static void read_it(void) {
  mp_job job;
  mp_job_read(&job, path, NULL, 0);
  mp_job_free(&job);
}
#endif

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (!mp_backend()->name) {
    mp_backend_use_cpu(true);
    mp_current->budget.bytes_for_a_rank = 1 << 24;
  }
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
    abort();
  mp_call_begin(mp_current);
  read_it();
  if (mp_live_bytes() > 0 || (mp_failed() && !mp_current->failure.message[0]))
    abort();
  mp_call_end();
  return 0;
}
