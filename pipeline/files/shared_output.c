#include "pipeline/files/shared_output.h"

#include "io/file/writer.h"
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "kernels/base/progress.h"
#include "pipeline/files/mpi_io.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>

char *mp_shared_output_open(mp_atomic_file *pending, const char *final_path) {
  *pending = (mp_atomic_file){0};
  if (mp_agree() && mp_rank() == 0)
    mp_atomic_file_create(pending, final_path);
  size_t bytes = pending->path ? strlen(pending->path) : 0;
  char *path = mp_comm_broadcast_text(pending->path, &bytes);
  mp_atomic_file_watch(path, true);
  return path;
}

void mp_shared_output_close(char *path) {
  mp_agree();
  mp_atomic_file_watch(path, false);
  free(path);
}

int64_t *mp_shared_output_lay_out(const mp_atomic_file *pending, const char *label,
                                  mp_lay_out *lay_out, const void *context, int count) {
  int64_t *addresses = MP_HOST_NEW(int64_t, count);
  if (mp_agree() && mp_rank() == 0) {
    if (mp_io()->hints)
      mp_mpi_file_recreate(pending->path, label);
    if (!mp_failed() && lay_out(pending->path, context, addresses))
      mp_atomic_file_reserve(pending);
  }
  mp_comm_broadcast(addresses, (size_t)count * sizeof *addresses);
  return addresses;
}

typedef struct {
  mp_writer writer;
  mp_mpi_file *mpi_file; // Or NULL.
  int64_t address, windows;
  char *made; // A window for the bytes that are made on the host.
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

static void write_span(destination *to, const mp_file_span *span) {
  enum { PIECE_BYTES = 1 << 18 };
  to->address = span->address;
  if (!span->make) {
    mp_stream_out((const char *)span->source + span->offset, span->bytes, 1, write_window, to);
    return;
  }
  to->made = to->made ? to->made : mp_host_alloc_unset(MP_STREAM_WINDOW_BYTES);
  for (int64_t first = 0; first < span->bytes && !mp_failed(); first += MP_STREAM_WINDOW_BYTES) {
    const int64_t bytes = MP_MIN(span->bytes - first, MP_STREAM_WINDOW_BYTES);
#pragma omp parallel for schedule(dynamic) if (bytes > PIECE_BYTES)
    for (int64_t at = 0; at < bytes; at += PIECE_BYTES)
      span->make(span->source, span->offset + first + at, MP_MIN(bytes - at, PIECE_BYTES),
                 to->made + at);
    write_window(to, first, bytes, to->made);
  }
}

void mp_shared_output_write(const char *path, const char *label, mp_file_span *spans, int count) {
  const bool uses_mpi_io = mp_io()->is_collective || mp_io()->hints;
  mp_page_parts parts = mp_hand_over_partial_pages(spans, count);
  int64_t windows = parts.count;
  for (int at = 0; at < count; at++)
    windows += mp_stream_windows(spans[at].bytes, 1);
  if (uses_mpi_io) // All ranks must write equally often.
    windows = (int64_t)mp_comm_reduce(MP_OP_MAX, (uint64_t)windows);
  destination to = {.writer.descriptor = -1};
  if (uses_mpi_io) {
    to.mpi_file = mp_mpi_file_open(path, label);
  } else {
    to.writer = mp_writer_open(path, label);
    mp_writer_map(&to.writer);
  }
  for (int at = 0; at < count && !mp_failed(); at++)
    write_span(&to, &spans[at]);
  for (int at = 0; at < parts.count && !mp_failed(); at++) {
    to.address = parts.spans[at].address;
    write_window(&to, 0, parts.spans[at].bytes, (void *)parts.spans[at].source);
  }
  mp_page_parts_free(&parts);
  while (to.mpi_file && to.windows < windows)
    write_window(&to, 0, 0, &to);
  if (to.mpi_file)
    mp_mpi_file_close(to.mpi_file);
  mp_writer_close(&to.writer);
  free(to.made);
}
