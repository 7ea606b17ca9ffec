// A CGNS file is a tree of nodes, each with a name, a label that says what it is, and perhaps an
// array. HDF5 and ADF hold the same tree. Nodes are loaded as they are asked for, and the source
// owns them. A NULL node has no children and no array.
#pragma once

#include "io/hdf5/h5.h"
#include "io/source/source.h"

typedef struct mp_cgns_node mp_cgns_node;

typedef struct {
  mp_source *source;
  void (*list)(mp_cgns_node *node);                    // Calls mp_cgns_add_child for each.
  const mp_dataset *(*open)(const mp_cgns_node *node); // NULL if the node has no array.
  hid_t hdf5_file;
  int adf_file;
} mp_cgns_tree;

struct mp_cgns_node {
  const mp_cgns_tree *tree;
  char *name, *label;
  char *place; // "file: /path", for messages.
  char *hdf5_path;
  double adf_id;
  mp_cgns_node *children, *next;
  bool is_listed, is_opened;
  const mp_dataset *array;
};

// The root of a file in HDF5.
mp_cgns_node *mp_cgns_open_hdf5(mp_source *source, hid_t file);

// The root of a file in ADF, or NULL on failure. It needs the CGNS library.
mp_cgns_node *mp_cgns_open_adf(mp_source *source);

// A root whose nodes the tree loads.
mp_cgns_node *mp_cgns_new_root(mp_cgns_tree tree);

// Adds a child after `previous`, which is NULL for the first.
mp_cgns_node *mp_cgns_add_child(mp_cgns_node *parent, mp_cgns_node *previous, const char *name,
                                const char *label);

// The first child with this label. NULL if there is none, or after a failure.
mp_cgns_node *mp_cgns_first(mp_cgns_node *parent, const char *label);

// The next sibling with the same label, or NULL likewise.
mp_cgns_node *mp_cgns_next(const mp_cgns_node *child);

// NOLINTBEGIN(bugprone-macro-parentheses): it declares `child`.
#define MP_CGNS_EACH(child, parent, label)                                                         \
  for (mp_cgns_node *child = mp_cgns_first(parent, label); child; child = mp_cgns_next(child))
// NOLINTEND(bugprone-macro-parentheses)

// The child of this name, or NULL.
mp_cgns_node *mp_cgns_child(mp_cgns_node *parent, const char *name);

// As mp_cgns_child, but fails if there is none.
mp_cgns_node *mp_cgns_require_child(mp_cgns_node *parent, const char *name);

// The node's array, with its slowest axis first. Fails if there is none.
const mp_dataset *mp_cgns_array(mp_cgns_node *node);

// Fails unless the array is `count` integers, none of them absurd.
bool mp_cgns_read_integers(mp_cgns_node *node, int count, int64_t *out);

// The array as text, without the spaces that pad it. Empty if there is none.
const char *mp_cgns_text(mp_cgns_node *node);

// The text of the first child with this label.
static inline const char *mp_cgns_text_of(mp_cgns_node *parent, const char *label) {
  return mp_cgns_text(mp_cgns_first(parent, label));
}

// Fails, as bad input, at the node. Returns false.
bool mp_cgns_refuse(const mp_cgns_node *node, const char *format, ...) MP_PRINTF(2);
