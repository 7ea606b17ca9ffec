#include "pipeline/export/gmsh_layout.h"

#include "kernels/base/host.h"
#include "pipeline/export/losses.h"
#include "pipeline/files/set_ids.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>

static int family_width(const mp_model *model) {
  return mp_mesh_memberships(model->mesh, MP_ON_CELLS).width;
}

// gmsh takes all of an entity's cells of one shape to have the first's number of nodes.
static uint32_t variant_of(int type) {
  return type == MP_QUAD9 || type == MP_HEX27 || type == MP_WEDGE18 ? 2
                                                                    : mp_type_is_quadratic(type);
}

// A physical group has no sides, so facets that differ only in their sides share an entity.
static void key_class(const void *context, int64_t at, uint32_t *key) {
  const mp_model *model = context;
  const mp_cell_class *class = &model->classes[at];
  key[0] = (uint32_t)(3 - class->dimension) << 2 | variant_of(class->type);
  for (int word = 0, width = family_width(model); word < width; word++)
    key[1 + word] = class->family[word] | mp_swap_sides(class->family[word]);
}

static int64_t key_of_entity_and_type(const mp_model *model, const mp_cell_class *class,
                                      const void *class_to_entity) {
  const int64_t entity = ((const int32_t *)class_to_entity)[class - model->classes];
  return mp_gmsh_type_of_cell(class->type) ? entity << 8 | class->type : MP_NO_GROUP;
}

// The own nodes of each family.
static mp_row_list *list_nodes(mp_model *model, const int32_t *node_to_family, int families) {
  const mp_lid nodes = families > 0 ? model->mesh->verts.own.count : 0;
  mp_lid *rows = MP_MODEL_NEW(model, mp_lid, nodes);
  mp_row_list *lists = MP_HOST_NEW(mp_row_list, families);
  MP_HOST_SCRATCH int64_t *totals = MP_HOST_NEW(int64_t, families),
                          *firsts = MP_HOST_NEW(int64_t, families);
  if (!mp_agree())
    return lists;
  for (mp_lid node = 0; node < nodes; node++)
    totals[node_to_family[node]]++;
  for (int at = 0; at < families; rows += totals[at++])
    lists[at].rows = rows;
  for (mp_lid node = 0; node < nodes; node++) {
    mp_row_list *list = &lists[node_to_family[node]];
    ((mp_lid *)list->rows)[list->count++] = node;
  }
  mp_comm_scan_each(totals, firsts, families);
  for (int at = 0; at < families; at++) {
    lists[at].first = firsts[at];
    lists[at].total = totals[at];
  }
  return lists;
}

static bool is_in(const mp_gmsh_family *entity, const mp_set *set) {
  return entity->family && entity->is_of_nodes == (set->kind == MP_NODE_SET) &&
         mp_family_sides_in(entity->family, set);
}

static bool is_in_any(const mp_model *model, const mp_gmsh_family *entity) {
  for (const mp_set **set = model->sets; *set; set++)
    if (is_in(entity, *set))
      return true;
  return false;
}

static const mp_gmsh_family *add_entity(mp_gmsh_layout *layout, mp_gmsh_family entity) {
  entity.tag = ++layout->last_entity_tags[entity.dimension];
  layout->entities[layout->entity_count] = entity;
  return &layout->entities[layout->entity_count++];
}

static void add_block(mp_gmsh_layout *layout, const mp_gmsh_family *entity, int type,
                      mp_row_list rows) {
  layout->blocks[layout->block_count++] =
      (mp_gmsh_element_block){entity, mp_gmsh_type_of_cell(type), rows, .entity_tag = entity->tag};
}

static void add_cells(mp_gmsh_layout *layout, const mp_cell_groups *cells,
                      const int32_t *class_to_entity) {
  const mp_gmsh_family *entity = NULL;
  for (int at = 0, last = 0; at < cells->count; at++) {
    const mp_cell_class *class = cells->groups[at].class;
    if (!entity || class_to_entity[class - layout->model->classes] != last)
      entity = add_entity(layout, (mp_gmsh_family){class->dimension, .family = class->family});
    last = class_to_entity[class - layout->model->classes];
    add_block(layout, entity, class->type, cells->groups[at].cells);
  }
  if (!entity) // The nodes need one.
    add_entity(layout, (mp_gmsh_family){0});
}

static void add_points(mp_gmsh_layout *layout, const mp_row_list *lists,
                       const mp_distinct_keys *families) {
  const int width = layout->model->node_sets.width;
  uint32_t *keys = MP_MODEL_NEW(layout->model, uint32_t, (int64_t)families->count *width);
  for (ptrdiff_t at = 0; at < families->count && keys; at++) {
    const mp_gmsh_family entity = {.family = memcpy(keys + at * width, families->keys + at * width,
                                                    (size_t)width * sizeof *keys),
                                   .is_of_nodes = true};
    if (is_in_any(layout->model, &entity))
      add_block(layout, add_entity(layout, entity), MP_VERTEX, lists[at]);
  }
}

static void find_entities(mp_gmsh_layout *layout) {
  mp_model *model = layout->model;
  MP_HOST_SCRATCH int32_t *class_to_entity = MP_HOST_NEW(int32_t, model->class_count);
  free(mp_find_distinct_keys(key_class, model, 1 + family_width(model), model->class_count,
                             class_to_entity)
           .keys);
  const mp_cell_groups cells = mp_model_group_cells(model, key_of_entity_and_type, class_to_entity);
  mp_model_check_left_cells(model, &cells, false);

  const int32_t *node_to_family;
  const mp_distinct_keys families = mp_model_find_node_families(model, &node_to_family);
  MP_HOST_SCRATCH mp_row_list *lists = list_nodes(model, node_to_family, families.count);
  layout->entities = MP_MODEL_NEW(model, mp_gmsh_family, cells.count + families.count + 1);
  layout->blocks = MP_MODEL_NEW(model, mp_gmsh_element_block, cells.count + families.count);
  if (mp_agree()) {
    add_cells(layout, &cells, class_to_entity);
    add_points(layout, lists, &families);
  }
  free(families.keys);
}

// A bit for each dimension in which it has members. An empty set gets that of its kind.
static unsigned dimensions_of(const mp_gmsh_layout *layout, const mp_set *set) {
  unsigned dimensions = 0;
  for (int at = 0; at < layout->entity_count; at++)
    dimensions |= (unsigned)is_in(&layout->entities[at], set) << layout->entities[at].dimension;
  const int usual =
      set->kind == MP_NODE_SET ? 0 : layout->model->dimension - (set->kind == MP_FACET_SET);
  return dimensions ? dimensions : 1U << MP_MIN(MP_MAX(usual, 0), 3);
}

static void choose_groups(mp_gmsh_layout *layout) {
  mp_model *model = layout->model;
  MP_HOST_SCRATCH unsigned *dimensions = MP_HOST_NEW(unsigned, model->set_count);
  for (int at = 0; at < model->set_count; at++)
    dimensions[at] = dimensions_of(layout, model->sets[at]);
  MP_HOST_SCRATCH const mp_set **sets = MP_HOST_NEW(const mp_set *, model->set_count);
  layout->groups = MP_MODEL_NEW(model, mp_gmsh_physical, 4 * (int64_t)model->set_count);
  for (int dimension = 0; dimension < 4 && layout->groups; dimension++) {
    int count = 0;
    for (int at = 0; at < model->set_count; at++)
      if (dimensions[at] >> dimension & 1)
        sets[count++] = model->sets[at];
    MP_HOST_SCRATCH int64_t *tags = mp_choose_ids(sets, count, 1, INT32_MAX, model->format);
    for (int at = 0; at < count; at++)
      layout->groups[layout->group_count++] = (mp_gmsh_physical){sets[at], dimension, tags[at]};
  }
}

static void list_groups(const mp_gmsh_layout *layout, mp_gmsh_family *entity, int64_t *room) {
  for (const mp_gmsh_physical *group = layout->groups; group < layout->groups + layout->group_count;
       group++)
    if (group->dimension == entity->dimension && is_in(entity, group->set))
      room[entity->group_count++] = group->tag;
  entity->groups = MP_MODEL_NEW(layout->model, int64_t, entity->group_count);
  if (entity->groups)
    memcpy(entity->groups, room, (size_t)entity->group_count * sizeof *room);
}

// The copies follow all others, so that they change no cell's tag. They get entities of their own,
// or gmsh would count each element twice in both groups.
static void repeat_blocks(mp_gmsh_layout *layout) {
  const mp_gmsh_element_block *firsts = layout->blocks;
  const int count = layout->block_count;
  int64_t all = 0;
  for (int at = 0; at < count; at++)
    all += MP_MAX(firsts[at].entity->group_count, 1);
  layout->blocks = MP_MODEL_NEW(layout->model, mp_gmsh_element_block, all);
  for (int at = 0; at < count && layout->blocks; at++)
    for (int group = 0; group < MP_MAX(firsts[at].entity->group_count, 1); group++) {
      mp_gmsh_element_block *block = &layout->blocks[group == 0 ? at : layout->block_count++];
      *block = firsts[at];
      block->group = block->entity->group_count > 0 ? block->entity->groups[group] : 0;
      if (group > 0)
        block->entity_tag = ++layout->last_entity_tags[block->entity->dimension];
    }
}

// Views, and all of version 2.2, hold a tag in an int. Larger numbers are written as a field.
static mp_user_numbers choose_numbers(mp_model *model, mp_association association, int64_t added) {
  const mp_user_numbers numbers = mp_model_user_numbers(model, association);
  return numbers.largest + added <= INT32_MAX ? numbers : (mp_user_numbers){.field = -1};
}

// The first `originals` blocks hold each cell once.
static void give_tags(mp_gmsh_layout *layout, int originals) {
  mp_model *model = layout->model;
  for (int at = 0; at < layout->block_count && !mp_failed(); at++)
    layout->element_count += layout->blocks[at].rows.total;
  layout->numbers[MP_ON_POINTS] = choose_numbers(model, MP_ON_POINTS, 0);
  layout->numbers[MP_ON_CELLS] = choose_numbers(
      model, MP_ON_CELLS, MP_MAX(layout->element_count - model->mesh->own_cells.total, 0));
  layout->largest_tags[MP_ON_POINTS] =
      MP_MAX(layout->numbers[MP_ON_POINTS].largest, model->mesh->verts.own.total);
  int64_t last = layout->numbers[MP_ON_CELLS].largest;
  for (int at = 0; at < layout->block_count && !mp_failed(); at++) {
    mp_gmsh_element_block *block = &layout->blocks[at];
    if (at < originals && !block->entity->is_of_nodes && layout->numbers[MP_ON_CELLS].field >= 0)
      continue;
    block->first_tag = last + 1;
    last += block->rows.total;
  }
  layout->largest_tags[MP_ON_CELLS] = last;
}

mp_gmsh_layout mp_gmsh_lay_out(mp_model *model, bool repeats_elements) {
  mp_gmsh_layout layout = {.model = model};
  if (mp_agree())
    find_entities(&layout);
  if (!mp_agree())
    return layout;
  choose_groups(&layout);
  MP_HOST_SCRATCH int64_t *room = MP_HOST_NEW(int64_t, model->set_count);
  for (int at = 0; at < layout.entity_count && !mp_failed(); at++)
    list_groups(&layout, &layout.entities[at], room);
  const int originals = layout.block_count;
  if (repeats_elements && !mp_failed())
    repeat_blocks(&layout);
  give_tags(&layout, originals);
  return layout;
}
