// A model's cells in the order that a format lists them: in groups, such as one for each block and
// type. Within a group they keep their order, so nothing depends on the ranks. The model owns the
// arrays.
#pragma once

#include "pipeline/export/model.h"

enum { MP_NO_GROUP = -1 };

typedef struct {
  const mp_cell_class *class; // Its first.
  mp_gid start;               // The place of its first cell, among those of all groups.
  mp_row_list cells;
} mp_cell_group;

typedef struct {
  const mp_model *model;
  mp_cell_group *groups;
  int count;
  mp_gid total;
  int *class_to_group;
  mp_lid *cell_to_row; // In its group's list.
} mp_cell_groups;

// Classes with equal keys make a group, and groups are in the order of their keys. A negative key
// leaves a class out.
typedef int64_t mp_group_key(const mp_model *model, const mp_cell_class *class,
                             const void *context);

// Collective.
mp_cell_groups mp_model_group_cells(mp_model *model, mp_group_key *key, const void *context);

// A key that orders classes by block, with those in none last, and then by type and length.
int64_t mp_key_of_block_and_type(const mp_model *model, const mp_cell_class *class);

static inline int mp_group_of_cell(const mp_cell_groups *groups, int64_t cell) {
  return groups->class_to_group[groups->model->cell_to_class[cell]];
}

// From 0. The cell must be in a group.
static inline mp_gid mp_place_of_cell(const mp_cell_groups *groups, int64_t cell) {
  const mp_cell_group *group = &groups->groups[mp_group_of_cell(groups, cell)];
  return group->start + group->cells.first + groups->cell_to_row[cell];
}

const mp_cell_group *mp_group_at_place(const mp_cell_groups *groups, mp_gid place);

// Collective. The cells in a group that are members of a block, a set of cells or a set of facets.
mp_row_list mp_groups_list_members(mp_model *model, const mp_cell_groups *groups,
                                   const mp_set *set);
