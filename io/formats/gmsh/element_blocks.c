#include "io/formats/gmsh/element_blocks.h"

#include "kernels/base/host.h"

#include <inttypes.h>

// Returns its number of elements.
static int64_t read_block(mp_gmsh_scanner *scanner, void *context) {
  mp_gmsh_blocks *all = context;
  const int64_t dimension = mp_gmsh_read_integer(scanner, MP_GMSH_INT);
  const int64_t entity = mp_gmsh_read_integer(scanner, MP_GMSH_INT);
  const int64_t number = mp_gmsh_read_integer(scanner, MP_GMSH_INT);
  const mp_gmsh_type *type = mp_gmsh_type_of_number(number);
  if (!type) {
    MP_HOST_SCRATCH char *cause = mp_gmsh_explain_other_type(number);
    return mp_gmsh_refuse(scanner, "%s", cause);
  }
  if (dimension != type->dimension)
    return mp_gmsh_refuse(scanner,
                          "an entity of dimension %" PRId64 " cannot hold elements of type %d, %s",
                          dimension, type->number, mp_type_name(type->cell_type));
  const int64_t stride = (1 + type->nodes) * mp_gmsh_width(scanner->encoding, MP_GMSH_SIZE);
  const int64_t rows = mp_gmsh_read_count(scanner, stride, "elements");
  const int64_t position = mp_gmsh_pass_rows(scanner, rows, stride, "elements");
  if (rows > 0)
    *MP_APPEND(all->blocks, all->count) =
        (mp_gmsh_block){type, {.tag = entity}, position, .rows = rows};
  return rows;
}

void mp_gmsh_read_element_blocks(mp_gmsh_scanner *scanner, mp_gmsh_blocks *all) {
  static const mp_gmsh_block_section section = {"$Elements", "elements", 2, read_block};
  mp_gmsh_read_blocks(scanner, &section, all);
}

static void add_tags(mp_gmsh_table *table, const mp_gmsh_block *block) {
  const int64_t size = mp_gmsh_width(table->encoding, MP_GMSH_SIZE);
  mp_gmsh_table_add(table, (mp_gmsh_piece){block->position, block->rows,
                                           (1 + block->type->nodes) * size, .columns = 1});
}

static void add_nodes(mp_gmsh_table *table, const mp_gmsh_block *block) {
  const int64_t size = mp_gmsh_width(table->encoding, MP_GMSH_SIZE), nodes = block->type->nodes;
  mp_gmsh_table_add(table, (mp_gmsh_piece){block->position + size, block->rows, (1 + nodes) * size,
                                           nodes, .places = block->type->places});
}

static void add_cells(mp_source *source, const mp_gmsh_block *block, mp_gmsh_table *tags,
                      mp_gmsh_table *corners) {
  mp_segment constant = {mp_read_constant, block->rows, &tags->dataset,
                         .shift = block->type->cell_type};
  mp_column_append(&source->types, constant);
  constant.shift = block->type->nodes;
  mp_column_append(&source->lengths, constant);
  add_tags(tags, block);
  add_nodes(corners, block);
}

// Marks the cells of the group with the dimension `base` and the tag `shift`. more[0] is the
// blocks.
static void read_marks(const mp_column *column, const mp_segment *segment, int64_t first,
                       int64_t rows, void *out) {
  (void)column;
  const mp_gmsh_blocks *all = segment->more[0];
  int32_t *marks = out;
  for (const mp_gmsh_block *block = all->blocks; block < all->blocks + all->count; block++) {
    const int64_t start = MP_MAX(block->first_cell, first),
                  end = MP_MIN(block->end_cell, first + rows);
    const int side = start < end && block->type->dimension == segment->base
                         ? mp_gmsh_side_in_group(&block->entity, segment->shift)
                         : 0;
    for (int64_t cell = start; cell < end; cell++)
      marks[cell - first] = side;
  }
}

static void list_points(mp_source *source, const mp_gmsh_blocks *all,
                        const mp_gmsh_groups *groups) {
  int64_t pieces = 0;
  for (const mp_gmsh_block *block = all->blocks; block < all->blocks + all->count; block++)
    for (int at = 0; block->type->dimension == 0 && at < block->entity.group_count; at++) {
      mp_gmsh_table *nodes =
          mp_gmsh_find_group(groups, 0, imaxabs(block->entity.groups[at]))->nodes;
      add_nodes(nodes, block);
      if (++pieces > nodes->encoding->file.end) {
        mp_fail(MP_BAD_INPUT, "%s: its points have too many blocks; set input.sets = false",
                source->options->path);
        return;
      }
    }
}

static void fill_sets(mp_source *source, const mp_gmsh_encoding *encoding,
                      const mp_gmsh_blocks *all, const mp_gmsh_groups *groups) {
  for (mp_gmsh_group *group = groups->groups; group < groups->groups + groups->count; group++)
    if (group->dimension == 0)
      group->nodes = mp_gmsh_table_new(encoding, "the points of $Elements", MP_GMSH_SIZE);
  list_points(source, all, groups);
  for (const mp_gmsh_group *group = groups->groups; group < groups->groups + groups->count;
       group++) {
    mp_source_set *set = &source->sets.sets[group->set];
    if (group->nodes)
      mp_column_append(&set->listed.rows, mp_segment_of(&group->nodes->dataset));
    else
      mp_source_set_mark(set, 0,
                         (mp_segment){read_marks, source->types.rows, .base = group->dimension,
                                      .shift = group->tag, .more = {all}});
  }
}

static void mention_groups(const mp_gmsh_entities *all, mp_gmsh_groups *groups) {
  for (int at = 0; at < all->count; at++)
    for (int group = 0; group < all->entities[at].group_count; group++)
      mp_gmsh_mention_group(groups, all->entities[at].dimension,
                            imaxabs(all->entities[at].groups[group]));
}

const mp_dataset *mp_gmsh_describe_blocks(mp_source *source, const mp_gmsh_encoding *encoding,
                                          const mp_gmsh_blocks *all, mp_gmsh_entities *entities,
                                          mp_gmsh_groups *groups) {
  mp_gmsh_table *tags = mp_gmsh_table_new(encoding, "$Elements", MP_GMSH_SIZE),
                *corners = mp_gmsh_table_new(encoding, "$Elements", MP_GMSH_SIZE),
                *other_tags = mp_gmsh_table_new(encoding, "$Elements", MP_GMSH_SIZE);
  mp_gmsh_sort_entities(entities);
  int dimension = 0;
  int64_t ungrouped_points = 0, of_partitioner = 0;
  for (int at = 0; at < all->count; at++) {
    mp_gmsh_block *block = &all->blocks[at];
    const mp_gmsh_entity entity = block->entity =
        mp_gmsh_find_entity(entities, block->type->dimension, block->entity.tag);
    block->first_cell = source->types.rows;
    if (entity.is_between_partitions || mp_gmsh_is_ghost(entities, entity.dimension, entity.tag))
      of_partitioner += block->rows;
    else if (entity.dimension == 0)
      ungrouped_points += entity.group_count == 0 ? block->rows : 0;
    else
      add_cells(source, block, tags, corners);
    block->end_cell = source->types.rows;
    if (block->end_cell == block->first_cell)
      add_tags(other_tags, block);
    dimension = MP_MAX(dimension, entity.dimension);
  }
  mp_column_append(&source->corners, mp_segment_of(&corners->dataset));
  mp_source_add_numbers(source, MP_ON_CELLS, 0, mp_segment_of(&tags->dataset));
  mp_gmsh_warn_of_ungrouped_points(ungrouped_points);
  if (of_partitioner > 0)
    mp_warn("%" PRId64 " elements are left out: they are ghosts, or only part the partitions",
            of_partitioner);
  mention_groups(entities, groups);
  if (mp_gmsh_open_sets(source, groups, dimension))
    fill_sets(source, encoding, all, groups);
  return &other_tags->dataset;
}
