#include "pipeline/files/array_file.h"

#include "io/file/writer.h"
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "kernels/base/progress.h"
#include "pipeline/files/file_pages.h"
#include "pipeline/files/mpi_io.h"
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

void mp_array_file_free(mp_array_file *file) {
  for (int at = file->run_count - 1; at >= 0; at--)
    if (file->runs[at].is_owned)
      mp_free(file->runs[at].values);
  for (int at = 0; at < file->array_count; at++)
    free(file->arrays[at].name);
  free(file->arrays);
  free(file->runs);
}

typedef struct {
  mp_writer writer;
  mp_mpi_file *mpi_file; // Or NULL.
  int64_t address, windows;
} destination;

static void write_window(void *context, int64_t first, int64_t bytes, void *window) {
  destination *to = context;
  if (to->mpi_file)
    mp_mpi_file_put(to->mpi_file, to->address + first, window, (size_t)bytes);
  else
    mp_writer_put(&to->writer, to->address + first, window, (size_t)bytes);
  to->windows++;
  mp_progress_add(bytes);
}

static bool uses_mpi_io(void) {
  return mp_io()->is_collective || mp_io()->hints;
}

static void expect_bytes(const char *part, const mp_file_spec *spec) {
  int64_t bytes = 0;
  for (int at = 0; at < spec->array_count; at++)
    bytes += spec->arrays[at].rows * (int64_t)mp_array_row_bytes(&spec->arrays[at]);
  mp_progress_part(part, NULL);
  mp_progress_expect_bytes((double)bytes, mp_ranks());
}

static mp_file_span *list_spans(const mp_array_file *file, const int64_t *addresses) {
  mp_file_span *spans = MP_HOST_NEW(mp_file_span, file->run_count);
  for (int at = 0; at < file->run_count; at++) {
    const mp_array_run *run = &file->runs[at];
    const mp_array_spec *array = &file->arrays[run->array];
    const int64_t row_bytes = (int64_t)mp_array_row_bytes(array), start = addresses[run->array];
    spans[at] = (mp_file_span){start + run->first * row_bytes, run->rows * row_bytes, run->values,
                               start, start + array->rows * row_bytes};
  }
  return spans;
}

static void write_runs(const mp_array_file *file, const char *path, const char *label,
                       const int64_t *addresses) {
  MP_HOST_SCRATCH mp_file_span *spans = list_spans(file, addresses);
  mp_page_parts parts = mp_hand_over_partial_pages(spans, file->run_count);
  int64_t windows = parts.count;
  for (int at = 0; at < file->run_count; at++)
    windows += mp_stream_windows(spans[at].bytes, 1);
  if (uses_mpi_io()) // All ranks must write equally often.
    windows = (int64_t)mp_comm_reduce(MP_OP_MAX, (uint64_t)windows);
  destination to = {.writer.descriptor = -1};
  if (uses_mpi_io()) {
    to.mpi_file = mp_mpi_file_open(path, label);
  } else {
    to.writer = mp_writer_open(path, label);
    mp_writer_map(&to.writer);
  }
  for (int at = 0; at < file->run_count; at++) {
    to.address = spans[at].address;
    mp_stream_out(spans[at].values, spans[at].bytes, 1, write_window, &to);
  }
  for (int at = 0; at < parts.count && !mp_failed(); at++) {
    to.address = parts.spans[at].address;
    write_window(&to, 0, parts.spans[at].bytes, (void *)parts.spans[at].values);
  }
  mp_page_parts_free(&parts);
  while (to.mpi_file && to.windows < windows)
    write_window(&to, 0, 0, &to);
  if (to.mpi_file)
    mp_mpi_file_close(to.mpi_file);
  mp_writer_close(&to.writer);
}

static void lay_out(const mp_file_spec *spec, const mp_atomic_file *pending, int64_t *addresses) {
  if (mp_io()->hints)
    mp_mpi_file_recreate(pending->path, spec->label);
  if (!mp_failed() && mp_h5_create_empty(pending->path, spec, addresses))
    mp_atomic_file_reserve(pending);
}

// Rank 0 creates a temporary file, and every rank gets its path. Until close_shared_pending, any
// rank that a signal ends removes the file.
static char *open_shared_pending(mp_atomic_file *pending, const char *final_path) {
  *pending = (mp_atomic_file){0};
  if (mp_agree() && mp_rank() == 0)
    mp_atomic_file_create(pending, final_path);
  size_t bytes = pending->path ? strlen(pending->path) : 0;
  char *path = mp_comm_broadcast_text(pending->path, &bytes);
  mp_atomic_file_watch(path, true);
  return path;
}

static void close_shared_pending(char *path) {
  mp_agree();
  mp_atomic_file_watch(path, false);
  free(path);
}

// Replaces the pending file by a deflated copy. The ranks share the chunks, and rank 0 joins them.
static void deflate(const mp_file_spec *spec, const char *plain_path, const int64_t *addresses,
                    int level, mp_atomic_file *pending) {
  const int64_t count = mp_h5_count_chunks(spec);
  MP_HOST_SCRATCH uint64_t *sizes = MP_HOST_NEW(uint64_t, count);
  mp_atomic_file chunk_file;
  char *chunk_path = open_shared_pending(&chunk_file, spec->label);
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
  close_shared_pending(chunk_path);
}

void mp_array_file_write(const mp_array_file *file, mp_file_spec spec, int level,
                         mp_atomic_batch *batch) {
  spec.arrays = file->arrays;
  spec.array_count = file->array_count;
  MP_HOST_SCRATCH int64_t *addresses = MP_HOST_NEW(int64_t, file->array_count);
  mp_atomic_file pending;
  char *path = open_shared_pending(&pending, spec.label);
  if (mp_agree() && mp_rank() == 0)
    lay_out(&spec, &pending, addresses);
  mp_comm_broadcast(addresses, (size_t)file->array_count * sizeof *addresses);

  expect_bytes(NULL, &spec);
  write_runs(file, path, spec.label, addresses);
  if (mp_agree() && level > 0)
    deflate(&spec, path, addresses, level, &pending);
  close_shared_pending(path);
  mp_atomic_batch_add(batch, pending);
}
