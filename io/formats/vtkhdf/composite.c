// A MultiBlockDataSet or PartitionedDataSetCollection: its blocks, and their names in the Assembly.
#include "io/formats/vtkhdf/block.h"

#include "kernels/base/host.h"

#include <stdlib.h>

enum { MAX_ASSEMBLY_DEPTH = 32 };

// The names of blocks in a composite's Assembly: those of their links, and of the groups above.
typedef struct {
  struct {
    const char *block, *name;
    bool is_link;
  } *entries;
  int count;
} assembly_names;

static void add_assembly_name(assembly_names *list, const char *block, const char *name,
                              bool is_link) {
  __typeof__(list->entries) entry = MP_APPEND(list->entries, list->count);
  entry->block = block;
  entry->name = name;
  entry->is_link = is_link;
}

static void list_assembly_names(mp_source *source, hid_t node, int depth, assembly_names *list) {
  mp_h5_names members = mp_h5_list(node);
  for (int at = 0; at < members.count && depth < MAX_ASSEMBLY_DEPTH; at++) {
    const char *name = mp_source_keep(source, mp_text_copy(members.names[at]));
    char target[4096] = "";
    if (H5Lget_val(node, name, target, sizeof target - 1, H5P_DEFAULT) >= 0) {
      if (strncmp(target, "/VTKHDF/", 8) == 0)
        add_assembly_name(list, mp_source_keep(source, mp_text_copy(target + 8)), name, true);
      continue;
    }
    MP_H5_SCRATCH const hid_t group = mp_h5_require_group(&source->pool, node, name);
    const int first = list->count;
    if (group >= 0)
      list_assembly_names(source, group, depth + 1, list);
    for (int below = first, end = list->count; below < end; below++)
      if (list->entries[below].is_link)
        add_assembly_name(list, list->entries[below].block, name, false);
  }
  mp_h5_names_free(&members);
}

static void add_block_field(mp_source *source, const mp_column *numbers) {
  MP_HOST_SCRATCH char *name = mp_text_copy("block");
  while (mp_schema_find(&source->schema, MP_ON_CELLS, name) >= 0) {
    MP_HOST_SCRATCH char *taken = name;
    name = mp_format("%s_", taken);
  }
  if (strcmp(name, "block") != 0)
    mp_warn("%s has a cell field named block, so its blocks are numbered in %s",
            source->options->path, name);
  const mp_field field = {
      .name = name, .association = MP_ON_CELLS, .type = MP_INT32, .components = 1};
  for (int at = 0; at < numbers->segment_count; at++)
    mp_source_add_field(source, field, numbers->segments[at].column_row, numbers->segments[at]);
}

// Whether the job wants the block, by its own name or one in the Assembly.
static bool offer_block(mp_source *source, const assembly_names *assembly, const char *name) {
  bool is_named = false, is_wanted = false;
  for (int at = 0; at < assembly->count; at++)
    if (strcmp(assembly->entries[at].block, name) == 0) {
      is_named = true;
      is_wanted |= mp_source_offer_grid(source, assembly->entries[at].name);
    }
  if (!is_named || (source->options->grid && strcmp(source->options->grid, name) == 0))
    is_wanted |= mp_source_offer_grid(source, name);
  return is_wanted;
}

// Adds a block to the timeline. Returns its series, or -1 if it is empty or not wanted.
static int add_block_series(mp_source *source, hid_t root, const assembly_names *assembly,
                            const char *name) {
  if (!offer_block(source, assembly, name)) {
    source->pool.files.purpose = MP_FOR_PROTECTION;
    MP_H5_SCRATCH const hid_t unwanted = mp_h5_open_input_group(&source->pool, root, name);
    source->pool.files.purpose = MP_FOR_MESH;
    return -1;
  }
  MP_H5_SCRATCH const hid_t block = mp_h5_require_group(&source->pool, root, name);
  const bool is_empty = block < 0 || (H5Aexists(block, "Type") <= 0 && !mp_h5_has(block, "Points"));
  return is_empty ? -1 : mp_vtkhdf_add_series(source, block);
}

// A block is named by its link in the Assembly. Each group above it there is a set of cells.
static void add_block_sets(mp_source *source, const assembly_names *assembly, const char *block,
                           int number, int64_t first_cell) {
  const int64_t cells = source->types.rows - first_cell;
  const char *name = NULL;
  for (int at = 0; at < assembly->count && !name; at++)
    if (assembly->entries[at].is_link && strcmp(assembly->entries[at].block, block) == 0)
      name = assembly->entries[at].name;
  const mp_set set = {(char *)(name ? name : block), MP_BLOCK, true, .id = number};
  mp_source_set_mark_all(
      mp_source_sets_open(&source->sets, (mp_source_set){set, .is_implied = true}), first_cell,
      cells);
  for (int at = 0; at < assembly->count; at++)
    if (assembly->entries[at].name != name && strcmp(assembly->entries[at].block, block) == 0) {
      const mp_set group = {(char *)assembly->entries[at].name, .kind = MP_CELL_SET};
      mp_source_set_mark_all(
          mp_source_sets_open(&source->sets, (mp_source_set){group, .is_implied = true}),
          first_cell, cells);
    }
}

void mp_vtkhdf_describe_composite(mp_source *source, hid_t root) {
  MP_H5_SCRATCH const hid_t assembly_group = H5Gopen2(root, "Assembly", H5P_DEFAULT);
  assembly_names assembly = {0};
  if (assembly_group >= 0)
    list_assembly_names(source, assembly_group, 0, &assembly);
  mp_h5_names members = mp_h5_list_as_created(root);
  MP_HOST_SCRATCH int *series = MP_HOST_NEW(int, members.count);
  for (int at = 0; at < members.count && !mp_failed(); at++)
    if (strcmp(members.names[at], "Assembly") != 0)
      series[at] = add_block_series(source, root, &assembly, members.names[at]);

  mp_source_choose_step(source);
  mp_column numbers = {0};
  for (int at = 0, number = -1; at < members.count && !mp_failed(); at++) {
    const bool is_block = strcmp(members.names[at], "Assembly") != 0;
    number += is_block;
    if (!is_block || series[at] < 0)
      continue;
    MP_H5_SCRATCH const hid_t block = mp_h5_require_group(&source->pool, root, members.names[at]);
    const int64_t first_cell = source->types.rows;
    mp_vtkhdf_describe_block(source, block, series[at], number);
    if (!source->options->grid && source->types.rows > first_cell)
      add_block_sets(source, &assembly, members.names[at], number, first_cell);
    mp_column_append(&numbers, (mp_segment){.read = mp_read_constant,
                                            .rows = source->types.rows - first_cell,
                                            .shift = number});
  }
  if (!source->options->grid)
    add_block_field(source, &numbers);
  mp_column_free(&numbers);
  free(assembly.entries);
  mp_h5_names_free(&members);
}
