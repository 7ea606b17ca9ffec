#include "pipeline/export/groups.h"

#include "kernels/base/host.h"
#include "kernels/base/search.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>

typedef struct {
  int64_t key;
  int class;
} keyed_class;

static int compare_classes(const void *one, const void *other) {
  const keyed_class *a = one, *b = other;
  return a->key != b->key ? (a->key < b->key ? -1 : 1) : a->class - b->class;
}

static void group_classes(mp_model *model, mp_group_key *key, const void *context,
                          mp_cell_groups *groups) {
  const int classes = model->class_count;
  MP_HOST_SCRATCH keyed_class *sorted = MP_HOST_NEW(keyed_class, classes);
  for (int at = 0; at < classes; at++)
    sorted[at] = (keyed_class){key(model, &model->classes[at], context), at};
  qsort(sorted, (size_t)classes, sizeof *sorted, compare_classes);
  groups->groups = MP_MODEL_NEW(model, mp_cell_group, classes);
  groups->class_to_group = MP_MODEL_NEW(model, int, classes);
  for (int at = 0; at < classes && !mp_failed(); at++) {
    if (sorted[at].key >= 0 && (at == 0 || sorted[at].key != sorted[at - 1].key))
      groups->groups[groups->count++] = (mp_cell_group){.class = &model->classes[sorted[at].class]};
    groups->class_to_group[sorted[at].class] = sorted[at].key < 0 ? MP_NO_GROUP : groups->count - 1;
  }
}

// A counting sort, by stretches of the cells so that threads can share it.
enum { STRETCHES = 64 };

static mp_lid stretch_start(const mp_model *model, int stretch) {
  return (mp_lid)((int64_t)model->cells.layout.rows * stretch / STRETCHES);
}

// Returns the row in each group at which each stretch starts.
static mp_lid *count_cells(const mp_cell_groups *groups, int64_t *totals) {
  const mp_model *model = groups->model;
  const ptrdiff_t width = groups->count + 16; // So that threads share no cache line.
  mp_lid *starts = MP_HOST_NEW(mp_lid, STRETCHES * width);
#pragma omp parallel for if (model->cells.layout.rows > MP_PARALLEL_GRAIN)
  for (int stretch = 0; stretch < STRETCHES; stretch++)
    for (mp_lid cell = stretch_start(model, stretch), end = stretch_start(model, stretch + 1);
         cell < end; cell++)
      if (mp_group_of_cell(groups, cell) != MP_NO_GROUP)
        starts[stretch * width + mp_group_of_cell(groups, cell)]++;
  for (int stretch = 0; stretch < STRETCHES; stretch++)
    for (int group = 0; group < groups->count; group++) {
      const mp_lid count = starts[stretch * width + group];
      starts[stretch * width + group] = (mp_lid)totals[group];
      totals[group] += count;
    }
  return starts;
}

static void place_cells(const mp_cell_groups *groups, mp_lid *starts) {
  const mp_model *model = groups->model;
  const ptrdiff_t width = groups->count + 16;
#pragma omp parallel for if (model->cells.layout.rows > MP_PARALLEL_GRAIN)
  for (int stretch = 0; stretch < STRETCHES; stretch++)
    for (mp_lid cell = stretch_start(model, stretch), end = stretch_start(model, stretch + 1);
         cell < end; cell++) {
      const int group = mp_group_of_cell(groups, cell);
      if (group == MP_NO_GROUP)
        continue;
      const mp_lid row = groups->cell_to_row[cell] = starts[stretch * width + group]++;
      ((mp_lid *)groups->groups[group].cells.rows)[row] = cell;
    }
}

mp_cell_groups mp_model_group_cells(mp_model *model, mp_group_key *key, const void *context) {
  mp_cell_groups groups = {.model = model};
  group_classes(model, key, context, &groups);
  mp_lid *rows = MP_MODEL_NEW(model, mp_lid, model->cells.layout.rows);
  groups.cell_to_row = MP_MODEL_NEW(model, mp_lid, model->cells.layout.rows);
  if (!mp_agree())
    return (mp_cell_groups){.model = model};
  MP_HOST_SCRATCH int64_t *totals = MP_HOST_NEW(int64_t, groups.count),
                          *firsts = MP_HOST_NEW(int64_t, groups.count);
  MP_HOST_SCRATCH mp_lid *starts = count_cells(&groups, totals);
  for (int at = 0; at < groups.count; rows += totals[at++])
    groups.groups[at].cells = (mp_row_list){.count = (mp_lid)totals[at], .rows = rows};
  place_cells(&groups, starts);
  mp_comm_scan_each(totals, firsts, groups.count);
  for (int at = 0; at < groups.count; groups.total += totals[at++]) {
    groups.groups[at].start = groups.total;
    groups.groups[at].cells.first = firsts[at];
    groups.groups[at].cells.total = totals[at];
  }
  return groups;
}

int64_t mp_key_of_block_and_type(const mp_model *model, const mp_cell_class *class) {
  int64_t block = 0;
  while (block < model->set_count && model->sets[block] != class->block)
    block++;
  return ((block * 4 + 3 - class->dimension) * 256 + class->type) << 32 | class->length;
}

const mp_cell_group *mp_group_at_place(const mp_cell_groups *groups, mp_gid place) {
  return MP_FIND_RUN(groups->groups, groups->count, start, place);
}

mp_row_list mp_groups_list_members(mp_model *model, const mp_cell_groups *groups,
                                   const mp_set *set) {
  MP_HOST_SCRATCH bool *is_member = MP_HOST_NEW(bool, model->class_count);
  for (int at = 0; at < model->class_count && !mp_failed(); at++)
    is_member[at] =
        groups->class_to_group[at] != MP_NO_GROUP && mp_class_sides_in(&model->classes[at], set);
  mp_lid count;
  const mp_lid *rows = mp_model_cells_of_classes(model, is_member, &count);
  MP_HOST_SCRATCH int64_t *starts = mp_comm_starts(count);
  return (mp_row_list){starts[mp_ranks()], starts[mp_rank()], count, rows};
}
