#include "io/formats/cgns/tree.h"

#include "io/hdf5/dataset.h"
#include "kernels/base/host.h"

#include <inttypes.h>

mp_cgns_node *mp_cgns_new_root(mp_cgns_tree tree) {
  mp_source *source = tree.source;
  mp_cgns_tree *kept = mp_source_keep(source, MP_HOST_NEW(mp_cgns_tree, 1));
  mp_cgns_node *root = mp_source_keep(source, MP_HOST_NEW(mp_cgns_node, 1));
  *kept = tree;
  root->tree = kept;
  root->place = mp_source_keep(source, mp_format("%s: ", source->options->path));
  return root;
}

mp_cgns_node *mp_cgns_add_child(mp_cgns_node *parent, mp_cgns_node *previous, const char *name,
                                const char *label) {
  mp_source *source = parent->tree->source;
  mp_cgns_node *child = mp_source_keep(source, MP_HOST_NEW(mp_cgns_node, 1));
  *child = (mp_cgns_node){parent->tree, mp_source_keep(source, mp_text_copy(name)),
                          mp_source_keep(source, mp_text_copy(label)),
                          .place = mp_source_keep(source, mp_format("%s/%s", parent->place, name))};
  return *(previous ? &previous->next : &parent->children) = child;
}

// In HDF5 a node is a group. Members whose names start with a space are its parts.
static void list_groups(mp_cgns_node *node) {
  mp_source *source = node->tree->source;
  MP_H5_SCRATCH const hid_t group = mp_h5_require_group(&source->pool, node->tree->hdf5_file,
                                                        node->hdf5_path[0] ? node->hdf5_path : "/");
  mp_h5_names members = group < 0 ? (mp_h5_names){0} : mp_h5_list_as_created(group);
  mp_cgns_node *child = NULL;
  for (int at = 0; at < members.count && !mp_failed(); at++) {
    const char *name = members.names[at];
    if (name[0] == ' ')
      continue;
    MP_HOST_SCRATCH char *link = mp_format("%s/ link", name);
    const char *target = mp_h5_has(group, link) ? link : name;
    MP_H5_SCRATCH const hid_t member = mp_h5_require_group(&source->pool, group, target);
    MP_HOST_SCRATCH char *label = mp_h5_read_text(member, "label");
    child = mp_cgns_add_child(node, child, name, label ? label : "");
    child->hdf5_path = mp_source_keep(source, mp_format("%s/%s", node->hdf5_path, target));
  }
  mp_h5_names_free(&members);
}

static const mp_dataset *open_dataset(const mp_cgns_node *node) {
  MP_HOST_SCRATCH char *path = mp_format("%s/ data", node->hdf5_path);
  const hid_t file = node->tree->hdf5_file;
  return mp_h5_has(file, path) ? mp_h5_dataset_open(&node->tree->source->pool, file, path) : NULL;
}

mp_cgns_node *mp_cgns_open_hdf5(mp_source *source, hid_t file) {
  mp_cgns_node *root =
      mp_cgns_new_root((mp_cgns_tree){source, list_groups, open_dataset, .hdf5_file = file});
  root->hdf5_path = "";
  return root;
}

static mp_cgns_node *children_of(mp_cgns_node *parent) {
  if (!parent || mp_failed())
    return NULL;
  if (!parent->is_listed)
    parent->tree->list(parent);
  parent->is_listed = true;
  return parent->children;
}

static mp_cgns_node *find_label(mp_cgns_node *node, const char *label) {
  while (node && strcmp(node->label, label) != 0)
    node = node->next;
  return mp_failed() ? NULL : node;
}

mp_cgns_node *mp_cgns_first(mp_cgns_node *parent, const char *label) {
  return find_label(children_of(parent), label);
}

mp_cgns_node *mp_cgns_next(const mp_cgns_node *child) {
  return find_label(child->next, child->label);
}

mp_cgns_node *mp_cgns_child(mp_cgns_node *parent, const char *name) {
  mp_cgns_node *child = children_of(parent);
  while (child && strcmp(child->name, name) != 0)
    child = child->next;
  return child;
}

mp_cgns_node *mp_cgns_require_child(mp_cgns_node *parent, const char *name) {
  mp_cgns_node *child = mp_cgns_child(parent, name);
  if (parent && !child)
    mp_cgns_refuse(parent, "%s is missing", name);
  return child;
}

static const mp_dataset *array_if_any(mp_cgns_node *node) {
  if (!node || mp_failed())
    return NULL;
  if (!node->is_opened)
    node->array = node->tree->open(node);
  node->is_opened = !mp_failed();
  return node->array;
}

const mp_dataset *mp_cgns_array(mp_cgns_node *node) {
  const mp_dataset *array = array_if_any(node);
  if (node && (!array || !array->is_numeric))
    mp_cgns_refuse(node, "it has no array of numbers");
  else if (array && (array->is_unwritten || mp_dataset_size(array) >= MP_ABSURD_COUNT))
    mp_cgns_refuse(node, "its %" PRId64 " values were never written", mp_dataset_size(array));
  return mp_failed() ? NULL : array;
}

bool mp_cgns_read_integers(mp_cgns_node *node, int count, int64_t *out) {
  const mp_dataset *array = mp_cgns_array(node);
  if (!array)
    return false;
  if (mp_dataset_size(array) != count)
    return mp_cgns_refuse(node, "it has %" PRId64 " values, and must have %d",
                          mp_dataset_size(array), count);
  mp_dataset_read_values(array, 0, count, MP_INT64, out);
  for (int at = 0; at < count && !mp_failed(); at++)
    if (out[at] <= -MP_ABSURD_COUNT || out[at] >= MP_ABSURD_COUNT)
      mp_cgns_refuse(node, "%" PRId64 " is beyond any mesh", out[at]);
  return !mp_failed();
}

const char *mp_cgns_text(mp_cgns_node *node) {
  enum { LONGEST_TEXT = 1 << 24 };
  const mp_dataset *array = array_if_any(node);
  if (!array)
    return "";
  int64_t length = mp_dataset_size(array);
  if (array->type > MP_UINT8 || length > LONGEST_TEXT) {
    mp_cgns_refuse(node, "it must hold a text");
    return "";
  }
  char *text = mp_source_keep(node->tree->source, MP_HOST_NEW(char, length + 1));
  mp_dataset_read_values(array, 0, length, array->type, text);
  while (length > 0 && (text[length - 1] == ' ' || !text[length - 1]))
    text[--length] = '\0';
  return text;
}

bool mp_cgns_refuse(const mp_cgns_node *node, const char *format, ...) {
  char cause[512];
  MP_FORMAT_INTO(cause, format);
  return mp_fail(MP_BAD_INPUT, "%s: %s", node->place, cause);
}
