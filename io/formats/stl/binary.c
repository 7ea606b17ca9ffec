#include "io/formats/stl/stl.h"

#include "kernels/base/host.h"

#include <inttypes.h>

enum { NORMAL_BYTES = 12, ATTRIBUTE_PLACE = 48 };

typedef struct {
  mp_dataset dataset;
  mp_text_file file;
} triangle_dataset;

static char *load_triangles(mp_cursor *records, const mp_text_file *file, int64_t first,
                            int64_t end) {
  return mp_cursor_load(records, file, MP_STL_HEADER_BYTES + first * MP_STL_TRIANGLE_BYTES,
                        MP_STL_HEADER_BYTES + end * MP_STL_TRIANGLE_BYTES);
}

static bool read_coordinates(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  mp_cursor records;
  MP_HOST_SCRATCH char *buffer = load_triangles(
      &records, &((const triangle_dataset *)dataset)->file, first / 9, (first + count + 8) / 9);
  const char *record = buffer;
  for (int64_t done = 0, skipped = first % 9; done < count && record < records.end; skipped = 0) {
    const int64_t taken = MP_MIN(9 - skipped, count - done);
    memcpy((float *)out + done, record + NORMAL_BYTES + skipped * (int64_t)sizeof(float),
           (size_t)taken * sizeof(float));
    done += taken;
    record += MP_STL_TRIANGLE_BYTES;
  }
  return !mp_failed();
}

// A few stray bytes may follow the triangles. Whole triangles mean that the count is wrong.
static bool check_size(const mp_text_file *file, int64_t triangles) {
  const char *path = file->file->path;
  const int64_t room = file->end - MP_STL_HEADER_BYTES;
  const int64_t spare = room - triangles * MP_STL_TRIANGLE_BYTES;
  if (room < 0)
    return mp_fail(MP_BAD_INPUT, "%s: the binary STL file ends within its header of %d bytes", path,
                   MP_STL_HEADER_BYTES);
  if (spare < 0 || (spare > 0 && (spare % MP_STL_TRIANGLE_BYTES == 0 || triangles == 0)))
    return mp_fail(MP_BAD_INPUT,
                   "%s, byte %d: the binary STL file declares %" PRId64
                   " triangles, but its size is that of %" PRId64 "; %s",
                   path, MP_STL_TITLE_BYTES, triangles, room / MP_STL_TRIANGLE_BYTES,
                   spare < 0 ? "it is cut short, or is no STL file" : "write it again");
  if (spare > 0)
    mp_warn("%s: %" PRId64 " bytes after the last triangle are left out", path, spare);
  return true;
}

// A program that uses the attribute bytes fills them throughout, so the first triangles tell.
static void warn_of_attributes(const mp_text_file *file, int64_t triangles) {
  enum { SAMPLE = 1024 };
  mp_cursor records;
  MP_HOST_SCRATCH char *buffer = load_triangles(&records, file, 0, MP_MIN(triangles, SAMPLE));
  bool are_used = false;
  for (const char *record = buffer; record < records.end; record += MP_STL_TRIANGLE_BYTES)
    are_used |= record[ATTRIBUTE_PLACE] || record[ATTRIBUTE_PLACE + 1];
  if (are_used)
    mp_warn("%s: the triangles' attribute bytes, which may be colours, are left out",
            file->file->path);
}

const mp_dataset *mp_stl_open_binary(mp_text_file file, uint32_t triangles) {
  static const mp_dataset_kind kind = {.read_values = read_coordinates, .needs_buffers = true};
  if (!check_size(&file, triangles))
    return NULL;
  warn_of_attributes(&file, triangles);
  MP_HOST_SCRATCH char *label = mp_format("%s: the STL vertices", file.file->path);
  triangle_dataset *self = mp_dataset_new(file.pool, &kind, sizeof *self, label);
  self->file = file;
  self->dataset.type = MP_FLOAT32;
  self->dataset.is_parallel = true;
  mp_dataset_set_shape(&self->dataset, 2, (int64_t[]){3 * (int64_t)triangles, 3});
  return &self->dataset;
}
