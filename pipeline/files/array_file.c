#include "pipeline/files/array_file.h"

#include "io/file/writer.h"
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "kernels/base/progress.h"
#include "pipeline/files/shared_output.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>

int mp_array_file_declare(mp_array_file *file, mp_array_spec spec) {
  *MP_APPEND(file->arrays, file->array_count) = spec;
  return file->array_count - 1;
}

void mp_array_file_append(mp_array_file *file, int64_t total, mp_array_run run) {
  run.first += file->arrays[run.array].rows;
  file->arrays[run.array].rows += total;
  *MP_APPEND(file->runs, file->run_count) = run;
}

void mp_array_file_append_shares(mp_array_file *file, int array, int64_t rows, const void *values,
                                 bool is_owned) {
  MP_HOST_SCRATCH int64_t *starts = mp_comm_starts(rows);
  mp_array_file_append(
      file, starts[mp_ranks()],
      (mp_array_run){array, starts[mp_rank()], rows, values, .is_owned = is_owned});
}

void mp_array_file_free(mp_array_file *file) {
  for (int at = file->run_count - 1; at >= 0; at--)
    if (file->runs[at].is_owned)
      mp_free(file->runs[at].values);
  for (int at = 0; at < file->array_count; at++)
    free(file->arrays[at].name);
  free(file->arrays);
  free(file->runs);
}

static void expect_bytes(const char *part, const mp_file_spec *spec) {
  int64_t bytes = 0;
  for (int at = 0; at < spec->array_count; at++)
    bytes += spec->arrays[at].rows * (int64_t)mp_array_row_bytes(&spec->arrays[at]);
  mp_progress_part(part, NULL);
  mp_progress_expect_bytes((double)bytes, mp_ranks());
}

void mp_array_file_store(const mp_array_file *file, const int64_t *addresses, const char *path,
                         const char *label) {
  MP_HOST_SCRATCH mp_file_span *spans = MP_HOST_NEW(mp_file_span, file->run_count);
  int count = 0;
  for (const mp_array_run *run = file->runs; run < file->runs + file->run_count; run++) {
    const mp_array_spec *array = &file->arrays[run->array];
    const int64_t row_bytes = (int64_t)mp_array_row_bytes(array), start = addresses[run->array];
    if (start >= 0)
      spans[count++] =
          (mp_file_span){start + run->first * row_bytes,  run->rows * row_bytes, run->values, start,
                         start + array->rows * row_bytes, .make = run->make};
  }
  mp_shared_output_write(path, label, spans, count);
}

static bool lay_out(const char *path, const void *spec, int64_t *addresses) {
  return mp_h5_create_empty(path, spec, addresses);
}

// Replaces the pending file by a deflated copy. The ranks share the chunks, and rank 0 joins them.
static void deflate(const mp_file_spec *spec, const char *plain_path, const int64_t *addresses,
                    int level, mp_atomic_file *pending) {
  const int64_t count = mp_h5_count_chunks(spec);
  MP_HOST_SCRATCH uint64_t *sizes = MP_HOST_NEW(uint64_t, count);
  mp_atomic_file chunk_file;
  char *chunk_path = mp_shared_output_open(&chunk_file, spec->label);
  const mp_deflated_chunks chunks = {chunk_path, mp_page_bytes(), level, sizes};
  expect_bytes("deflated", spec);
  mp_h5_deflate_chunks(plain_path, spec, addresses, mp_rank(), mp_ranks(), &chunks);
  mp_comm_reduce_each(MP_OP_SUM, sizes, (int)count);
  mp_atomic_file_discard(pending);
  if (mp_rank() == 0 && mp_atomic_file_create(pending, spec->label) &&
      mp_h5_create_deflated(pending->path, spec, &chunks)) {
    mp_writer writer = mp_writer_open(pending->path, spec->label);
    mp_writer_close(&writer);
  }
  mp_atomic_file_discard(&chunk_file);
  mp_shared_output_close(chunk_path);
}

void mp_array_file_write(const mp_array_file *file, mp_file_spec spec, int level,
                         mp_atomic_batch *batch) {
  spec.arrays = file->arrays;
  spec.array_count = file->array_count;
  mp_atomic_file pending;
  char *path = mp_shared_output_open(&pending, spec.label);
  MP_HOST_SCRATCH int64_t *addresses =
      mp_shared_output_lay_out(&pending, spec.label, lay_out, &spec, file->array_count);
  expect_bytes(NULL, &spec);
  mp_array_file_store(file, addresses, path, spec.label);
  if (mp_agree() && level > 0)
    deflate(&spec, path, addresses, level, &pending);
  mp_shared_output_close(path);
  mp_atomic_batch_add(batch, pending);
}
