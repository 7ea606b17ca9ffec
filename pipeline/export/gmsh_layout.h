// A model in gmsh's terms: physical groups, an entity for each family of cells or nodes, and blocks
// of elements. The model owns the arrays.
#pragma once

#include "io/formats/gmsh/element_types.h"
#include "pipeline/export/groups.h"
#include "pipeline/export/user_numbers.h"

// A set has a group in each dimension that it has members in.
typedef struct {
  const mp_set *set;
  int dimension;
  int64_t tag;
} mp_gmsh_physical;

typedef struct {
  int dimension, tag;
  const uint32_t *family;
  bool is_of_nodes; // Its elements are points that only put nodes into sets.
  int64_t *groups;  // Their tags.
  int group_count;
} mp_gmsh_family;

// Elements of one entity and type.
typedef struct {
  const mp_gmsh_family *entity;
  const mp_gmsh_type *type;
  mp_row_list rows; // Cells, or nodes.
  int64_t group;    // In version 2.2, the one that these copies are in; 0 for none.
  int entity_tag;
  int64_t first_tag; // Or 0, if they have their users' numbers.
} mp_gmsh_element_block;

typedef struct {
  mp_model *model;
  mp_user_numbers numbers[2];
  mp_gmsh_physical *groups;
  mp_gmsh_family *entities; // At least one. Those of cells come first, by falling dimension.
  mp_gmsh_element_block *blocks;
  int group_count, entity_count, block_count;
  int last_entity_tags[4];
  int64_t element_count, largest_tags[2];
} mp_gmsh_layout;

// Collective. With `repeats_elements`, as in version 2.2, a block is in one group at most.
mp_gmsh_layout mp_gmsh_lay_out(mp_model *model, bool repeats_elements);

// Of a local vertex.
static inline int64_t mp_gmsh_node_tag(const mp_gmsh_layout *layout, mp_lid vert) {
  const int64_t *numbers = layout->numbers[MP_ON_POINTS].numbers;
  return numbers ? numbers[vert] : mp_row_id(&layout->model->verts, vert) + 1;
}

// Of one of this rank's rows of a block.
static inline int64_t mp_gmsh_element_tag(const mp_gmsh_layout *layout,
                                          const mp_gmsh_element_block *block, int64_t row) {
  return block->first_tag ? block->first_tag + block->rows.first + row
                          : layout->numbers[MP_ON_CELLS].numbers[block->rows.rows[row]];
}
