#include "pipeline/export/exodus_writer.h"

#include "kernels/base/host.h"
#include "pipeline/export/losses.h"
#include "pipeline/parallel/comm.h"

#include <inttypes.h>
#include <stdlib.h>

enum { OWN_FACES = 1 << MP_FRONT | 1 << MP_BACK };

// The row of each class's first cell.
static uint64_t *find_first_cells(const mp_model *model) {
  uint64_t *firsts = MP_HOST_NEW(uint64_t, model->class_count);
  memset(firsts, 0xff, (size_t)model->class_count * sizeof *firsts);
  for (mp_lid cell = model->cells.layout.rows - 1; cell >= 0; cell--)
    firsts[model->cell_to_class[cell]] = (uint64_t)(model->mesh->own_cells.first + cell);
  mp_comm_reduce_each(MP_OP_MIN, firsts, model->class_count);
  return firsts;
}

// Blocks are sorted by their first cells, so an Exodus input's blocks and elements keep their
// order.
static int64_t key_of_class(const mp_model *model, const mp_cell_class *class,
                            const void *first_cells) {
  MP_HOST_SCRATCH char *spelling = mp_exodus_spell(class->type, true);
  if (!class->is_element || !spelling)
    return MP_NO_GROUP;
  uint64_t first = MP_NOTHING;
  for (int at = 0; at < model->class_count; at++) {
    const mp_cell_class *other = &model->classes[at];
    if (other->is_element && other->block == class->block && other->type == class->type)
      first = MP_MIN(first, ((const uint64_t *)first_cells)[at]);
  }
  return (int64_t)first;
}

// Returns for each group a bit for each side that a set names.
static uint64_t *find_side_sets(mp_exodus_writer *writer) {
  mp_model *model = &writer->model;
  const mp_cell_groups *groups = &writer->groups;
  const mp_facet_matches matches = mp_model_match_facets(model, groups, NULL);
  uint64_t *used = MP_HOST_NEW(uint64_t, groups->count);
  for (int at = 0; at < model->set_count; at++) {
    if (model->sets[at]->kind != MP_FACET_SET)
      continue;
    const mp_side_set set = mp_model_list_sides(model, &matches, model->sets[at]);
    for (mp_lid row = 0; row < set.count && !mp_failed(); row++)
      used[mp_group_at_place(groups, set.sides[row].place) - groups->groups] |=
          1U << set.sides[row].side;
    writer->side_sets[at] = set;
    MP_HOST_SCRATCH char *label = mp_set_label(model->sets[at]);
    if (set.strays > 0)
      mp_warn(set.total > 0 ? "the set \"%s\" loses the facets that lie on no element (%" PRId64 ")"
                            : "the set \"%s\" becomes a node set, as its facets (%" PRId64
                              ") are no sides of elements",
              label, set.strays);
  }
  mp_comm_reduce_each(MP_OP_OR, used, groups->count);
  return used;
}

static const char *given_spelling(const mp_cell_class *class) {
  const char *spelling = class->block ? class->block->type : NULL;
  return spelling && mp_exodus_is_spelling_of(spelling, class->type) ? spelling : NULL;
}

// A mesh in the plane z = 0 gets two coordinates, unless it is one of shells.
static int choose_axes(const mp_exodus_writer *writer, const uint64_t *used_sides) {
  const mp_model *model = &writer->model;
  const bool had_two = model->mesh->schema.has_two_coordinates;
  bool needs_three = model->dimension == 3 || (model->dimension < 2 && !had_two);
  for (int at = 0; at < writer->groups.count; at++) {
    const mp_cell_class *class = writer->groups.groups[at].class;
    const char *spelling = given_spelling(class);
    needs_three |= class->dimension == 2 && used_sides[at] & OWN_FACES;
    needs_three |= !had_two && spelling && mp_exodus_identify(spelling, class->length, 2).is_shell;
  }
  for (mp_lid node = 0; node < model->mesh->verts.own.count && !needs_three; node++)
    needs_three = model->points[3 * (int64_t)node + 2] != 0;
  return mp_comm_reduce(MP_OP_OR, needs_three) ? 3 : 2;
}

// Takes the spelling if it has a number for each of those sides.
static bool try_spelling(mp_exodus_block *block, MP_TAKES char *spelling, int length, int axes,
                         uint64_t used_sides) {
  free(block->spelling);
  block->spelling = spelling;
  if (!spelling)
    return false;
  block->element = mp_exodus_identify(spelling, length, axes);
  for (int at = 0; at < block->element.side_count; at++)
    used_sides &= ~((uint64_t)1 << block->element.sides[at]);
  return used_sides == 0;
}

static void choose_spelling(mp_exodus_block *block, const mp_cell_class *class, int axes,
                            uint64_t used_sides) {
  const char *given = given_spelling(class);
  if (try_spelling(block, mp_text_copy(given), class->length, axes, used_sides))
    return;
  const bool has_own_faces = class->dimension < axes;
  if (!try_spelling(block, mp_exodus_spell(class->type, has_own_faces), class->length, axes,
                    used_sides) &&
      !try_spelling(block, mp_exodus_spell(class->type, !has_own_faces), class->length, axes,
                    used_sides))
    mp_fail(MP_BAD_INPUT, "an Exodus file cannot have both the lines of one block and their ends "
                          "in side sets; write .hdf or .xdmf instead");
  if (given)
    mp_warn("%s elements become %s in the Exodus file, as a side set names sides that they lack",
            given, block->spelling);
}

void mp_exodus_choose_blocks(mp_exodus_writer *writer) {
  mp_model *model = &writer->model;
  MP_HOST_SCRATCH uint64_t *first_cells = find_first_cells(model);
  writer->groups = mp_model_group_cells(model, key_of_class, first_cells);
  writer->blocks = MP_HOST_NEW(mp_exodus_block, writer->groups.count);
  mp_model_check_left_cells(model, &writer->groups, true);
  MP_HOST_SCRATCH uint64_t *used_sides = find_side_sets(writer);
  if (!mp_agree())
    return;
  writer->axes = choose_axes(writer, used_sides);
  for (int at = 0; at < writer->groups.count; at++)
    choose_spelling(&writer->blocks[at], writer->groups.groups[at].class, writer->axes,
                    used_sides[at]);
}

typedef struct {
  const mp_model *model;
  const mp_lid *cells;
  mp_exodus_element element;
  mp_number_type type;
} connectivity;

static void make_connectivity(const void *context, int64_t first, int64_t count, void *out) {
  const connectivity c = *(const connectivity *)context;
  const mp_cells cells = c.model->cells;
  const mp_row_ids verts = c.model->verts;
  const int length = c.element.length, *order = c.element.order;
  for (int64_t row = 0; row < count; row++) {
    const mp_lid *nodes = mp_cell_verts(&cells, c.cells[first + row]);
    for (int node = 0; node < length; node++)
      mp_exodus_store_integer(out, row * length + (order ? order[node] : node), c.type,
                              mp_row_id(&verts, nodes[node]) + 1);
  }
}

static void put_block(mp_exodus_writer *writer, int at) {
  mp_netcdf_plan *plan = &writer->plan;
  mp_exodus_block *block = &writer->blocks[at];
  const mp_row_list *cells = &writer->groups.groups[at].cells;
  block->rows = mp_plan_add_dimension(
      plan, MP_EXODUS_NAME("%s%d", mp_exodus_sets[MP_BLOCK].size, at + 1), cells->total);
  const int width = mp_plan_add_dimension(plan, MP_EXODUS_NAME("num_nod_per_el%d", at + 1),
                                          block->element.length);
  mp_exodus_put_array(
      writer,
      mp_plan_add_variable(plan, MP_EXODUS_NAME("connect%d", at + 1), writer->place_type,
                           block->rows, width),
      cells->count, block->element.length, make_connectivity,
      MP_CONTEXT((connectivity){&writer->model, cells->rows, block->element, writer->place_type}));
  mp_plan_add_attribute(plan, (mp_planned_attribute){plan->variable_count - 1, "elem_type",
                                                     .text = mp_text_copy(block->spelling)});
}

// Empty blocks come last.
void mp_exodus_put_blocks(mp_exodus_writer *writer) {
  const mp_cell_groups *groups = &writer->groups;
  const int most = groups->count + writer->model.set_count;
  MP_HOST_SCRATCH const mp_set **sets = MP_HOST_NEW(const mp_set *, most);
  MP_HOST_SCRATCH int64_t *sizes = MP_HOST_NEW(int64_t, most);
  int count = 0;
  for (; count < groups->count; count++) {
    sets[count] = groups->groups[count].class->block;
    sizes[count] = groups->groups[count].cells.total;
  }
  for (const mp_set **set = writer->model.sets; *set && (*set)->kind == MP_BLOCK; set++) {
    bool is_empty = true;
    for (int at = 0; at < groups->count; at++)
      is_empty &= sets[at] != *set;
    if (is_empty)
      sets[count++] = *set;
  }
  writer->block_rows = mp_exodus_put_directory(writer, MP_BLOCK, sets, sizes, count);
  for (int at = 0; at < groups->count; at++)
    put_block(writer, at);
}
