// A mesh in file order as the writers of solvers' formats need it: on the host, and with its cells
// in classes. Every array here is on the host, and the model owns it. Calls are collective unless
// they are inline or say otherwise. After a failure the arrays may be NULL, so call mp_agree before
// using one.
#pragma once

#include "kernels/mesh/sets_kernels.h"
#include "kernels/mesh/side_nodes.h"
#include "pipeline/export/distinct.h"
#include "pipeline/mesh/mesh.h"

// Cells of one type and length that are in the same sets. Those in the same sets are a family.
typedef struct {
  int type, length, dimension;
  // A solver computes on it. Other cells, such as tagged facets, only mark the sides of elements:
  // they are below the mesh's dimension, in no block or set of cells, and have only elements'
  // vertices.
  bool is_element;
  const mp_set *block; // Or NULL.
  const uint32_t *family;
} mp_cell_class;

typedef struct {
  const mp_mesh *mesh;
  const char *format;  // For warnings.
  const mp_set **sets; // By kind, id and name.
  int set_count, dimension;
  mp_cells cells;
  mp_row_ids verts; // Each local vertex's row in the file.
  const double *points;
  mp_memberships node_sets;

  mp_cell_class *classes; // The same on all ranks: by falling dimension, and elements first.
  int class_count;
  int32_t *cell_to_class;

  void **allocations;
  int allocation_count;
} mp_model;

mp_model mp_model_create(const mp_mesh *mesh, const char *format);
void mp_model_free(mp_model *model);

// Not collective. An uninitialised array, which may be as large as a share of the mesh.
void *mp_model_alloc(mp_model *model, int64_t count, size_t item_bytes);
#define MP_MODEL_NEW(model, type, count) ((type *)mp_model_alloc(model, count, sizeof(type)))

// Not collective. A copy on the host of an array of the back end.
void *mp_model_download(mp_model *model, const void *array, int64_t count, size_t item_bytes);

// Not collective. The own rows of one of the mesh's fields.
mp_stored_field mp_model_field(mp_model *model, int at);

// The bits that the largest magnitude in a field of 64-bit integers needs, without a sign.
int mp_model_integer_bits(const mp_model *model, mp_association association,
                          const mp_stored_field *field);

// Not collective. Any type of value as a double, which rounds integers past 2^53.
double mp_field_value(const mp_stored_field *field, int64_t row, int component);

static inline const mp_cell_class *mp_class_of_cell(const mp_model *model, int64_t cell) {
  return &model->classes[model->cell_to_class[cell]];
}

// The row in the file, from 0, of one of a cell's nodes.
static inline mp_gid mp_model_node(const mp_model *model, int64_t cell, int node) {
  return mp_row_id(&model->verts, mp_cell_verts(&model->cells, cell)[node]);
}

// `family` is one row's words of membership.
static inline uint32_t mp_family_sides_in(const uint32_t *family, const mp_set *set) {
  return mp_sides_in_set(&(mp_memberships){(uint32_t *)family, 0}, 0, set->slot);
}

// 0 outside a set of cells or facets. Inside a set of facets, the sides as in sets_kernels.h.
static inline uint32_t mp_class_sides_in(const mp_cell_class *class, const mp_set *set) {
  return set->kind == MP_NODE_SET ? 0 : mp_family_sides_in(class->family, set);
}

// The families of nodes, as keys of `node_sets.width` words. There are none without node sets.
// `node_to_family` gets a new array of the model's, with the family of each own node.
mp_distinct_keys mp_model_find_node_families(mp_model *model, const int32_t **node_to_family);

// Not collective. Whether the class is in any set of this kind.
bool mp_class_is_in_any(const mp_model *model, const mp_cell_class *class, mp_set_kind kind);

// Not collective. The own cells of the flagged classes, in ascending order.
mp_lid *mp_model_cells_of_classes(mp_model *model, const bool *is_chosen, mp_lid *count);

// This rank's share of a list that the ranks make together.
typedef struct {
  mp_gid total, first;
  mp_lid count;
  const mp_lid *rows; // Ascending.
} mp_row_list;

// A node set's members, or the nodes of any other set's.
mp_row_list mp_model_list_nodes(mp_model *model, const mp_set *set);
