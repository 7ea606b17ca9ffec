#include "io/source/format.h"
#include "io/dataset/kinds.h"
#include "io/file/paths.h"
#include "io/formats/stl/stl.h"
#include "kernels/mesh/cell_types.h"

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
static const mp_dataset *open_coordinates(mp_source *source, mp_text_file file) {
  char head[MP_HEAD_BYTES];
  const size_t bytes = mp_file_read_head(source->options->path, head);
  const bool is_binary =
      has_declared_size(head, file.end) ||
      memchr(head, 0, MP_MIN(bytes, MP_STL_HEADER_BYTES + MP_STL_TRIANGLE_BYTES));
  return is_binary ? mp_stl_open_binary(file, declared_triangles(head))
                   : mp_stl_open_text(source, file);
}

static void describe(mp_source *source, hid_t hdf5) {
  (void)hdf5;
  const mp_text_file file = mp_text_file_open(&source->pool, source->options->path);
  const mp_dataset *coordinates =
      mp_source_choose_step(source) ? open_coordinates(source, file) : NULL;
  if (!coordinates)
    return;
  const int64_t points = mp_dataset_size(coordinates) / 3;
  mp_source_add_points(source, (mp_segment){.rows = points, .dataset = coordinates, .limit = 3}, 0,
                       -1);
  const mp_dataset *ids = mp_dataset_of_sequence(&source->pool, coordinates->label, points);
  mp_source_add_uniform_cells(source, MP_TRIANGLE, 3,
                              (mp_segment){.dataset = ids, .limit = points});
  source->joins_coincident_points = true;
}

const mp_mesh_format mp_stl_format = {.name = "STL",
                                      .probe = probe,
                                      .describe = describe,
                                      .suffixes = {".stl"},
                                      .output_keys = MP_TAKES_ASCII};
