#include "io/formats/stl/stl.h"

#include "kernels/base/host.h"

#include <inttypes.h>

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
  enum { SAMPLE = 1024, ATTRIBUTE_PLACE = 48 };
  mp_cursor records;
  MP_HOST_SCRATCH char *buffer =
      mp_stl_load_triangles(&records, file, 0, MP_MIN(triangles, SAMPLE));
  bool are_used = false;
  for (const char *record = buffer; record < records.end; record += MP_STL_TRIANGLE_BYTES)
    are_used |= record[ATTRIBUTE_PLACE] || record[ATTRIBUTE_PLACE + 1];
  if (are_used)
    mp_warn("%s: the triangles' attribute bytes, which may be colours, are left out",
            file->file->path);
}

void mp_stl_describe_binary(mp_source *source, mp_text_file file, int64_t triangles) {
  if (!check_size(&file, triangles))
    return;
  warn_of_attributes(&file, triangles);
  mp_stl_add_triangles(source, file, triangles);
}
