#include "pipeline/files/record_file.h"

#include "io/file/writer.h"
#include "kernels/base/host.h"
#include "kernels/base/progress.h"
#include "pipeline/parallel/comm.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

// Rows of any size are measured and made in batches of so many.
enum { BATCH_ROWS = 256 };

// With no maker, the context is the section's bytes.
struct mp_record_section {
  mp_record_maker *make_records;
  mp_row_maker *make_row;
  char *context;
  int64_t rows, row_bytes, bytes;
  int64_t *batch_starts;
};

static int add_section(mp_record_file *file, mp_record_section section, mp_maker_context context) {
  section.context = memcpy(mp_host_alloc_unset(context.bytes), context.value, context.bytes);
  *MP_APPEND(file->sections, file->count) = section;
  return file->count - 1;
}

int mp_record_file_add_records(mp_record_file *file, int64_t rows, size_t record_bytes,
                               mp_record_maker *make, mp_maker_context context) {
  const int64_t size = (int64_t)record_bytes;
  return add_section(
      file, (mp_record_section){make, .rows = rows, .row_bytes = size, .bytes = rows * size},
      context);
}

int mp_record_file_add_rows(mp_record_file *file, int64_t rows, size_t most_row_bytes,
                            mp_row_maker *make, mp_maker_context context) {
  return add_section(
      file,
      (mp_record_section){.make_row = make, .rows = rows, .row_bytes = (int64_t)most_row_bytes},
      context);
}

void mp_record_file_put(mp_record_file *file, const void *data, size_t bytes) {
  mp_record_section *last = file->count > 0 ? &file->sections[file->count - 1] : NULL;
  if (!last || last->make_records || last->make_row)
    last = MP_APPEND(file->sections, file->count);
  if (mp_rank() > 0 || bytes == 0)
    return;
  last->context = mp_require_memory(realloc(last->context, (size_t)last->bytes + bytes));
  memcpy(last->context + last->bytes, data, bytes);
  last->bytes += (int64_t)bytes;
}

void mp_record_file_print(mp_record_file *file, const char *format, ...) {
  MP_HOST_SCRATCH char *text = NULL;
  va_list arguments;
  va_start(arguments, format);
  const int bytes = vasprintf(&text, format, arguments);
  va_end(arguments);
  mp_record_file_put(file, mp_require_memory(bytes < 0 ? NULL : text), (size_t)bytes);
}

static int64_t count_batches(const mp_record_section *section) {
  return (section->rows + BATCH_ROWS - 1) / BATCH_ROWS;
}

static char *room_for_a_batch(const mp_record_section *section) {
  return mp_host_alloc_unset((size_t)(MP_MIN(section->rows, BATCH_ROWS) * section->row_bytes) + 1);
}

static int64_t make_batch(const mp_record_section *section, int64_t batch, char *room) {
  char *end = room;
  for (int64_t row = batch * BATCH_ROWS; row < MP_MIN((batch + 1) * BATCH_ROWS, section->rows);
       row++)
    end = section->make_row(section->context, row, end);
  return end - room;
}

static void measure_rows(mp_record_section *section) {
  const int64_t batches = count_batches(section);
  int64_t *starts = section->batch_starts = MP_HOST_NEW(int64_t, batches + 1);
#pragma omp parallel if (batches > 16)
  {
    MP_HOST_SCRATCH char *room = room_for_a_batch(section);
#pragma omp for schedule(dynamic, 16)
    for (int64_t batch = 0; batch < batches; batch++)
      starts[batch + 1] = make_batch(section, batch, room);
  }
  for (int64_t batch = 0; batch < batches; batch++)
    starts[batch + 1] += starts[batch];
  section->bytes = starts[batches];
}

static void make_from_rows(const mp_record_section *section, int64_t offset, int64_t bytes,
                           char *out) {
  const int64_t *starts = section->batch_starts;
  MP_HOST_SCRATCH char *room = room_for_a_batch(section);
  for (int64_t batch = mp_upper_bound(starts, count_batches(section), offset) - 1, done = 0;
       done < bytes; batch++) {
    const int64_t skipped = offset + done - starts[batch];
    const int64_t taken = MP_MIN(make_batch(section, batch, room) - skipped, bytes - done);
    memcpy(out + done, room + skipped, (size_t)taken);
    done += taken;
  }
}

static void make_from_records(const mp_record_section *section, int64_t offset, int64_t bytes,
                              char *out) {
  const int64_t size = section->row_bytes, first = offset / size;
  const int64_t count = (offset + bytes + size - 1) / size - first;
  if (count * size == bytes && (uintptr_t)out % 8 == 0) {
    section->make_records(section->context, first, count, out);
    return;
  }
  MP_HOST_SCRATCH char *whole = mp_host_alloc_unset((size_t)(count * size));
  section->make_records(section->context, first, count, whole);
  memcpy(out, whole + offset % size, (size_t)bytes);
}

static void make_bytes(const void *source, int64_t offset, int64_t bytes, char *out) {
  const mp_record_section *section = source;
  if (section->make_records)
    make_from_records(section, offset, bytes, out);
  else if (section->make_row)
    make_from_rows(section, offset, bytes, out);
  else
    memcpy(out, section->context + offset, (size_t)bytes);
}

typedef struct {
  const char *label;
  const int64_t *sizes;
  int count;
} plain_layout;

static bool lay_end_to_end(const char *path, const void *context, int64_t *addresses) {
  const plain_layout *layout = context;
  int64_t end = 0;
  for (int at = 0; at < layout->count; at++) {
    addresses[at] = end;
    end += layout->sizes[at];
  }
  return truncate(path, end) == 0 || mp_fail_to_write(layout->label, strerror(errno));
}

// For each section, its bytes on all ranks, and then those on the ranks before this one.
static int64_t *measure_sections(mp_record_file *file, int count) {
  int64_t *sizes = MP_HOST_NEW(int64_t, 2 * count);
  for (int at = 0; at < count; at++) {
    if (file->sections[at].make_row)
      measure_rows(&file->sections[at]);
    sizes[at] = file->sections[at].bytes;
  }
  mp_comm_scan_each(sizes, sizes + count, count);
  return sizes;
}

static void free_sections(mp_record_file *file) {
  for (int at = 0; at < file->count; at++) {
    free(file->sections[at].context);
    free(file->sections[at].batch_starts);
  }
  free(file->sections);
  *file = (mp_record_file){0};
}

static void store_sections(MP_TAKES mp_record_file *file, int count, const int64_t *sizes,
                           const int64_t *addresses, const char *path, const char *label) {
  MP_HOST_SCRATCH mp_file_span *spans = MP_HOST_NEW(mp_file_span, count);
  double bytes = 0;
  int stored = 0;
  for (int at = 0; at < count; at++) {
    if (addresses[at] < 0)
      continue;
    spans[stored++] = (mp_file_span){addresses[at] + sizes[count + at],
                                     file->sections[at].bytes,
                                     &file->sections[at],
                                     addresses[at],
                                     addresses[at] + sizes[at],
                                     .make = make_bytes};
    bytes += (double)sizes[at];
  }
  mp_progress_expect_bytes(bytes, mp_ranks());
  mp_shared_output_write(path, label, spans, stored);
  free_sections(file);
}

void mp_record_file_store(mp_record_file *file, const int64_t *addresses, const char *path,
                          const char *label) {
  const int count = mp_agree() ? file->count : 0;
  MP_HOST_SCRATCH int64_t *sizes = measure_sections(file, count);
  store_sections(file, count, sizes, addresses, path, label);
}

void mp_record_file_write(mp_record_file *file, const char *path, mp_lay_out *lay_out,
                          const void *context, mp_atomic_batch *batch) {
  const int count = mp_agree() ? file->count : 0;
  MP_HOST_SCRATCH int64_t *sizes = measure_sections(file, count);
  mp_atomic_file pending;
  char *pending_path = mp_shared_output_open(&pending, path);
  const plain_layout plain = {path, sizes, count};
  MP_HOST_SCRATCH int64_t *addresses = mp_shared_output_lay_out(
      &pending, path, lay_out ? lay_out : lay_end_to_end, lay_out ? context : &plain, count);
  store_sections(file, count, sizes, addresses, pending_path, path);
  mp_shared_output_close(pending_path);
  mp_atomic_batch_add(batch, pending);
}
