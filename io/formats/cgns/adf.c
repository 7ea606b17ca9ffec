// The tree of an ADF file, through the CGNS library's lowest layer, which opens any version.
#include "io/formats/cgns/tree.h"

#include "kernels/base/host.h"

#ifndef MP_WITH_CGNS

mp_cgns_node *mp_cgns_open_adf(mp_source *source) {
  mp_fail(MP_BAD_INPUT,
          "%s: this build reads CGNS only in HDF5, and the file is ADF; install libcgns-dev and "
          "build meshpipe again, or convert the file with cgnsconvert -h",
          source->options->path);
  return NULL;
}

#else

#include <cgns_io.h>
#include <inttypes.h>

static bool succeeds(int status, const char *place) {
  if (status == CGIO_ERR_NONE)
    return true;
  char reason[CGIO_MAX_ERROR_LENGTH + 1] = "";
  cgio_error_message(reason);
  return mp_fail(MP_BAD_INPUT, "%s: the ADF file is damaged or incomplete (%s)", place, reason);
}

typedef struct {
  mp_dataset dataset;
  int file;
  double id;
} adf_dataset;

static bool read_values(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  const adf_dataset *self = (const adf_dataset *)dataset;
  bool is_read;
#pragma omp critical(adf)
  is_read = succeeds(cgio_read_block_data(self->file, self->id, (cgsize_t)(first + 1),
                                          (cgsize_t)(first + count), out),
                     dataset->label);
  return is_read;
}

static bool find_number_type(const char *code, mp_number_type *type) {
  static const char *const codes[] = {[MP_INT8] = "C1",    [MP_UINT8] = "B1",  [MP_INT32] = "I4",
                                      [MP_UINT32] = "U4",  [MP_INT64] = "I8",  [MP_UINT64] = "U8",
                                      [MP_FLOAT32] = "R4", [MP_FLOAT64] = "R8"};
  for (*type = MP_INT8; *type < MP_FLOAT64 && !(codes[*type] && strcmp(codes[*type], code) == 0);)
    ++*type;
  return strcmp(codes[*type], code) == 0;
}

// Reading the last value shows that the file is as long as the node says.
static void check_length(const mp_dataset *dataset) {
  const int64_t size = mp_dataset_size(dataset);
  if (size >= MP_ABSURD_COUNT || (cgsize_t)size != size)
    mp_fail(MP_BAD_INPUT, "%s: %" PRId64 " values are more than the CGNS library can count",
            dataset->label, size);
  else if (size > 0 && dataset->is_numeric)
    read_values(dataset, size - 1, 1, &(double){0});
}

static const mp_dataset *open_array(const mp_cgns_node *node) {
  static const mp_dataset_kind kind = {.read_values = read_values};
  const int file = node->tree->adf_file;
  char code[CGIO_MAX_NAME_LENGTH + 1] = "";
  cgsize_t sizes[CGIO_MAX_DIMENSIONS];
  int rank = 0;
  if (!succeeds(cgio_get_data_type(file, node->adf_id, code), node->place) ||
      !succeeds(cgio_get_dimensions(file, node->adf_id, &rank, sizes), node->place) || rank < 1 ||
      strcmp(code, "MT") == 0)
    return NULL;
  adf_dataset *self = mp_dataset_new(&node->tree->source->pool, &kind, sizeof *self, node->place);
  *self = (adf_dataset){self->dataset, file, node->adf_id};
  int64_t extents[CGIO_MAX_DIMENSIONS];
  for (int axis = 0; axis < rank; axis++)
    extents[axis] = MP_MAX(sizes[rank - 1 - axis], 0);
  mp_dataset_set_shape(&self->dataset, rank, extents);
  self->dataset.is_numeric = find_number_type(code, &self->dataset.type);
  check_length(&self->dataset);
  return mp_failed() ? NULL : &self->dataset;
}

// The library follows links by itself.
static void protect_linked_file(const mp_cgns_tree *tree, double id) {
  char file[CGIO_MAX_FILE_LENGTH + CGIO_MAX_LINK_LENGTH + 2] = "", target[sizeof file];
  int length = 0;
  if (cgio_is_link(tree->adf_file, id, &length) == CGIO_ERR_NONE && length > 0 &&
      length < (int)sizeof file &&
      cgio_get_link(tree->adf_file, id, file, target) == CGIO_ERR_NONE && file[0] &&
      cgio_find_file(tree->source->options->path, file, CGIO_FILE_ADF, sizeof target, target) ==
          CGIO_ERR_NONE)
    mp_input_files_protect(&tree->source->pool.files, target);
}

static void list_nodes(mp_cgns_node *node) {
  const int file = node->tree->adf_file;
  int count = 0;
  succeeds(cgio_number_children(file, node->adf_id, &count), node->place);
  mp_cgns_node *child = NULL;
  for (int at = 1; at <= count && !mp_failed(); at++) {
    char name[CGIO_MAX_NAME_LENGTH + 1], label[CGIO_MAX_LABEL_LENGTH + 1];
    double id = 0;
    if (!succeeds(cgio_children_ids(file, node->adf_id, at, 1, &(int){0}, &id), node->place) ||
        !succeeds(cgio_get_name(file, id, name), node->place) ||
        !succeeds(cgio_get_label(file, id, label), node->place))
      return;
    protect_linked_file(node->tree, id);
    child = mp_cgns_add_child(node, child, name, label);
    child->adf_id = id;
  }
}

static void close_file(mp_dataset *dataset) {
  cgio_close_file(((adf_dataset *)dataset)->file);
}

mp_cgns_node *mp_cgns_open_adf(mp_source *source) {
  static const mp_dataset_kind closer = {.release = close_file};
  const char *path = source->options->path;
  int file;
  if (!succeeds(cgio_open_file(path, CGIO_MODE_READ, CGIO_FILE_ADF, &file), path))
    return NULL;
  // An empty dataset keeps the file open for as long as the pool's others may be read.
  ((adf_dataset *)mp_dataset_new(&source->pool, &closer, sizeof(adf_dataset), path))->file = file;
  mp_cgns_node *root =
      mp_cgns_new_root((mp_cgns_tree){source, list_nodes, open_array, .adf_file = file});
  return succeeds(cgio_get_root_id(file, &root->adf_id), path) ? root : NULL;
}

#endif
