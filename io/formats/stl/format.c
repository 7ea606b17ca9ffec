#include "io/source/format.h"

#include "io/file/paths.h"
#include "io/formats/stl/stl.h"

#include <strings.h>

static uint32_t declared_triangles(const char *head) {
  uint32_t triangles;
  memcpy(&triangles, head + MP_STL_TITLE_BYTES, sizeof triangles);
  return triangles;
}

static bool has_declared_size(const char *head, int64_t size) {
  return size == MP_STL_HEADER_BYTES + (int64_t)declared_triangles(head) * MP_STL_TRIANGLE_BYTES;
}

// A damaged file is taken by its name, so that its refusal can say what is wrong. OBJ, which is
// probed later, keeps its own files.
static bool probe(const mp_input_options *options, hid_t file) {
  char head[MP_HEAD_BYTES];
  struct stat status;
  if (file >= 0 || stat(options->path, &status) != 0)
    return false;
  mp_file_read_head(options->path, head);
  return has_declared_size(head, status.st_size) ||
         strncasecmp(head + strspn(head, " \t\r\n\xef\xbb\xbf"), "solid", 5) == 0 ||
         (mp_path_has_suffix(options->path, ".stl") && !strstr(head, "\nv "));
}

// A binary title may begin with "solid" too. In a file of the wrong size, the count or the first
// triangle has a NUL.
static bool is_binary(const char *head, int64_t size) {
  return has_declared_size(head, size) ||
         memchr(head, 0, (size_t)MP_MIN(size, MP_STL_HEADER_BYTES + MP_STL_TRIANGLE_BYTES));
}

static void describe(mp_source *source, hid_t hdf5) {
  (void)hdf5;
  const mp_text_file file = mp_text_file_open(&source->pool, source->options->path);
  if (!mp_source_choose_step(source))
    return;
  char head[MP_HEAD_BYTES];
  mp_file_read_head(source->options->path, head);
  if (is_binary(head, file.end))
    mp_stl_describe_binary(source, file, declared_triangles(head));
  else
    mp_stl_describe_text(source, file);
  source->joins_coincident_points = true;
}

const mp_mesh_format mp_stl_format = {.name = "STL",
                                      .probe = probe,
                                      .describe = describe,
                                      .suffixes = {".stl"},
                                      .output_keys = MP_TAKES_ASCII};
