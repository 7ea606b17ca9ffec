#include "pipeline/array_file.h"

#include "kernels/host.h"
#include "kernels/memory.h"
#include "kernels/progress.h"
#include "pipeline/comm.h"
#include "pipeline/mpi_io.h"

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
  size_t row_bytes;
} destination;

static void write_window(void *context, int64_t first, int64_t rows, void *window) {
  destination *to = context;
  const int64_t address = to->address + first * (int64_t)to->row_bytes;
  if (to->mpi_file)
    mp_mpi_file_put(to->mpi_file, address, window, (size_t)rows * to->row_bytes);
  else
    mp_writer_put(&to->writer, address, window, (size_t)rows * to->row_bytes);
  to->windows++;
  mp_progress_add(rows * (int64_t)to->row_bytes);
}

static bool uses_mpi_io(void) {
  return mp_io.is_collective || mp_io.hints;
}

static void expect_bytes(const char *part, const mp_file_spec *spec) {
  int64_t bytes = 0;
  for (int at = 0; at < spec->array_count; at++)
    bytes += spec->arrays[at].rows * (int64_t)mp_array_row_bytes(&spec->arrays[at]);
  mp_progress_part(part, NULL);
  mp_progress_expect_bytes((double)bytes, mp_ranks());
}

static int64_t most_windows_of_a_rank(const mp_array_file *file) {
  int64_t windows = 0;
  for (int at = 0; at < file->run_count; at++)
    windows += mp_stream_windows(file->runs[at].rows,
                                 mp_array_row_bytes(&file->arrays[file->runs[at].array]));
  return (int64_t)mp_comm_reduce(MP_GREATEST, (uint64_t)windows);
}

static void write_runs(const mp_array_file *file, const char *path, const char *label,
                       const int64_t *addresses) {
  const int64_t windows = uses_mpi_io() ? most_windows_of_a_rank(file) : 0;
  destination to = {.writer.descriptor = -1};
  if (uses_mpi_io()) {
    to.mpi_file = mp_mpi_file_open(path, label);
  } else {
    to.writer = mp_writer_open(path, label);
    mp_writer_map(&to.writer);
  }
  for (const mp_array_run *run = file->runs; run < file->runs + file->run_count; run++) {
    to.row_bytes = mp_array_row_bytes(&file->arrays[run->array]);
    to.address = addresses[run->array] + run->first * (int64_t)to.row_bytes;
    mp_stream_out(run->values, run->rows, to.row_bytes, write_window, &to);
  }
  while (to.mpi_file && to.windows < windows)
    write_window(&to, 0, 0, &to);
  if (to.mpi_file)
    mp_mpi_file_close(to.mpi_file);
  mp_writer_close(&to.writer);
}

static void lay_out(const mp_file_spec *spec, const mp_draft *draft, int64_t *addresses) {
  if (mp_io.hints)
    mp_mpi_file_recreate(draft->path, spec->label);
  if (!mp_failed() && mp_h5_create_empty(draft->path, spec, addresses))
    mp_draft_reserve(draft);
}

// Replaces the draft by a deflated one.
static void deflate(const mp_file_spec *spec, const char *plain_path, const int64_t *addresses,
                    int level, mp_draft *draft) {
  const int64_t chunks = mp_h5_count_chunks(spec);
  MP_HOST_SCRATCH uint64_t *sizes = MP_HOST_NEW(uint64_t, chunks);
  expect_bytes("deflated", spec);
  mp_h5_deflate_chunks(plain_path, spec, addresses, level, mp_rank(), mp_ranks(), sizes);
  mp_comm_reduce_each(MP_SUM, sizes, (int)chunks);
  if (mp_rank() != 0)
    return;
  mp_draft plain = *draft;
  if (mp_draft_create(draft, spec->label) &&
      mp_h5_create_deflated(draft->path, spec, plain_path, addresses, level, sizes)) {
    mp_writer writer = mp_writer_open(draft->path, spec->label);
    mp_writer_close(&writer);
  }
  mp_draft_discard(&plain);
}

void mp_array_file_write(const mp_array_file *file, mp_file_spec spec, int level, mp_draft *draft) {
  spec.arrays = file->arrays;
  spec.array_count = file->array_count;
  MP_HOST_SCRATCH int64_t *addresses = MP_HOST_NEW(int64_t, file->array_count);
  *draft = (mp_draft){0};
  if (mp_agree() && mp_rank() == 0)
    mp_draft_create(draft, spec.label);
  size_t path_bytes = draft->path ? strlen(draft->path) : 0;
  MP_HOST_SCRATCH char *path = mp_comm_broadcast_text(draft->path, &path_bytes);
  mp_draft_watch(path, true);
  if (mp_agree() && mp_rank() == 0)
    lay_out(&spec, draft, addresses);
  mp_comm_broadcast(addresses, (size_t)file->array_count * sizeof *addresses);

  expect_bytes(NULL, &spec);
  write_runs(file, path, spec.label, addresses);
  if (mp_agree() && level > 0)
    deflate(&spec, path, addresses, level, draft);
  mp_agree();
  mp_draft_watch(path, false);
}
