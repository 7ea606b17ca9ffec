// An Abaqus or CalculiX deck with nodes, elements, sets and surfaces, for a model's own to include.
#include "io/text/decimal.h"
#include "kernels/base/host.h"
#include "pipeline/export/element_sides.h"
#include "pipeline/export/losses.h"
#include "pipeline/export/spelling.h"
#include "pipeline/export/user_numbers.h"
#include "pipeline/files/output_options.h"
#include "pipeline/files/record_file.h"
#include "pipeline/parallel/comm.h"

#include <inttypes.h>

enum { LARGEST_NUMBER = 999999999, ENTRIES_IN_A_LINE = 10, ENTRY_BYTES = MP_DECIMAL_BYTES + 3 };

typedef struct {
  mp_model *model;
  mp_cell_groups groups;
  mp_user_numbers numbers[2];
  bool is_planar;
  mp_record_file file;
} deck;

static const char *element_type(const deck *d, int type) {
  static const char *const names[][2] = {[MP_LINE] = {"B31", "B21"},
                                         [MP_LINE3] = {"B32", "B22"},
                                         [MP_TRIANGLE] = {"S3", "CPS3"},
                                         [MP_TRIANGLE6] = {"S6", "CPS6"},
                                         [MP_QUAD] = {"S4", "CPS4"},
                                         [MP_QUAD8] = {"S8R", "CPS8"},
                                         [MP_TET] = {"C3D4"},
                                         [MP_TET10] = {"C3D10"},
                                         [MP_HEX] = {"C3D8"},
                                         [MP_HEX20] = {"C3D20"},
                                         [MP_WEDGE] = {"C3D6"},
                                         [MP_WEDGE15] = {"C3D15"},
                                         [MP_PYRAMID] = {"C3D5"}};
  return type < MP_COUNT_OF(names) ? names[type][d->is_planar] : NULL;
}

static int64_t key_of_class(const mp_model *model, const mp_cell_class *class, const void *d) {
  return class->is_element && element_type(d, class->type) ? mp_key_of_block_and_type(model, class)
                                                           : MP_NO_GROUP;
}

static int64_t number_of(const deck *d, mp_association association, mp_lid row) {
  if (d->numbers[association].numbers)
    return d->numbers[association].numbers[row];
  return 1 + (association == MP_ON_POINTS ? mp_row_id(&d->model->verts, row)
                                          : mp_place_of_cell(&d->groups, row));
}

// CalculiX reads 20 characters of a number, and ignores the rest, exponent and all.
static char *print_coordinate(char *out, double value) {
  enum { MOST_BYTES = 20 };
  char *end = mp_print_real(out, value);
  for (int digits = 16; end - out > MOST_BYTES; digits--)
    end = out + snprintf(out, ENTRY_BYTES, "%.*g", digits, value);
  return end;
}

typedef struct {
  const deck *d;
  mp_association association;
  mp_row_list list;
} listed_rows;

static char *print_node(const void *context, int64_t row, char *out) {
  const deck *d = ((const listed_rows *)context)->d;
  out = mp_print_integer(out, number_of(d, MP_ON_POINTS, (mp_lid)row));
  for (int axis = 0; axis < (d->is_planar ? 2 : 3); axis++)
    out = print_coordinate(stpcpy(out, ", "), d->model->points[3 * row + axis]);
  return stpcpy(out, "\n");
}

static char *print_element(const void *context, int64_t row, char *out) {
  static const int of_line3[] = {0, 2, 1};
  const listed_rows *rows = context;
  const mp_cells *cells = &rows->d->model->cells;
  const mp_lid cell = rows->list.rows[row], *verts = mp_cell_verts(cells, cell);
  out = mp_print_integer(out, number_of(rows->d, MP_ON_CELLS, cell));
  for (int node = 0; node < mp_ragged_length(&cells->layout, cell); node++) {
    const mp_lid vert = verts[cells->types[cell] == MP_LINE3 ? of_line3[node] : node];
    out = stpcpy(out, node % (ENTRIES_IN_A_LINE + 1) == ENTRIES_IN_A_LINE ? ",\n" : ", ");
    out = mp_print_integer(out, number_of(rows->d, MP_ON_POINTS, vert));
  }
  return stpcpy(out, "\n");
}

static char *print_member(const void *context, int64_t row, char *out) {
  const listed_rows *rows = context;
  const mp_gid listed = rows->list.first + row + 1;
  out = mp_print_integer(out, number_of(rows->d, rows->association, rows->list.rows[row]));
  return stpcpy(out, listed % ENTRIES_IN_A_LINE == 0 || listed == rows->list.total ? "\n" : ", ");
}

typedef struct {
  const deck *d;
  mp_side_set set;
} listed_sides;

// NULL for the sides of beams and the edges of shells, which the two solvers label differently.
static const char *label_of(const deck *d, const mp_element_side *side) {
  static const char *const labels[] = {"S1", "S2", "S3", "S4", "S5", "S6", "SPOS", "SNEG"};
  const int dimension = mp_group_at_place(&d->groups, side->place)->class->dimension;
  const bool is_own_face = side->side >= MP_FRONT;
  return dimension == 3 || (dimension == 2 && is_own_face != d->is_planar) ? labels[side->side]
                                                                           : NULL;
}

static char *print_side(const void *context, int64_t row, char *out) {
  const listed_sides *sides = context;
  const mp_element_side *side = &sides->set.sides[row];
  const char *label = label_of(sides->d, side);
  return label ? stpcpy(stpcpy(stpcpy(mp_print_integer(out, side->number), ", "), label), "\n")
               : out;
}

static void add_members(deck *d, const char *name, mp_association association, mp_row_list list) {
  const char *keyword = association == MP_ON_POINTS ? "NSET" : "ELSET";
  if (list.total == 0) {
    mp_warn("the set \"%s\" is left out of the deck, as it is empty", name);
    return;
  }
  mp_record_file_print(&d->file, "*%s, %s=%s\n", keyword, keyword, name);
  mp_record_file_add_rows(&d->file, list.count, ENTRY_BYTES, print_member,
                          MP_CONTEXT((listed_rows){d, association, list}));
}

static void add_surface(deck *d, const char *name, mp_side_set set) {
  int64_t labelled = 0;
  for (mp_lid at = 0; at < set.count && !mp_failed(); at++)
    labelled += label_of(d, &set.sides[at]) != NULL;
  labelled = mp_comm_sum(labelled);
  if (labelled < set.total + set.strays)
    mp_warn("%" PRId64 " facets of the set \"%s\" are only in its *NSET: a *SURFACE holds faces of "
            "solids and shells, and edges of planar elements",
            set.total + set.strays - labelled, name);
  if (labelled == 0)
    return;
  mp_record_file_print(&d->file, "*SURFACE, NAME=%s, TYPE=ELEMENT\n", name);
  mp_record_file_add_rows(&d->file, set.count, (size_t)2 * ENTRY_BYTES, print_side,
                          MP_CONTEXT((listed_sides){d, set}));
}

static void add_nodes_and_elements(deck *d, const char *all_nodes, const char *all_elements) {
  mp_record_file_print(&d->file, "** Written by meshpipe. Take it into a model with *INCLUDE.\n");
  mp_record_file_print(&d->file, "*NODE, NSET=%s\n", all_nodes);
  mp_record_file_add_rows(&d->file, d->model->mesh->verts.own.count, (size_t)4 * ENTRY_BYTES,
                          print_node, MP_CONTEXT((listed_rows){.d = d}));
  for (const mp_cell_group *group = d->groups.groups; group < d->groups.groups + d->groups.count;
       group++) {
    mp_record_file_print(&d->file, "*ELEMENT, TYPE=%s, ELSET=%s\n",
                         element_type(d, group->class->type), all_elements);
    mp_record_file_add_rows(&d->file, group->cells.count,
                            (size_t)(group->class->length + 1) * ENTRY_BYTES, print_element,
                            MP_CONTEXT((listed_rows){d, MP_ON_CELLS, group->cells}));
  }
}

static void add_all(deck *d) {
  mp_model *model = d->model;
  const mp_name_space rules = {model->format, 80, .ignores_case = true,
                               .starts_with_a_letter = true};
  mp_name_space of_nodes = rules; // A facet set's name is that of an *NSET too.
  mp_name_space of_elements = rules;
  MP_HOST_SCRATCH const char **names = MP_HOST_NEW(const char *, model->set_count);
  for (int at = 0; at < model->set_count; at++)
    names[at] = mp_name_space_spell_set(
        model->sets[at]->kind < MP_FACET_SET ? &of_elements : &of_nodes, model->sets[at]);
  add_nodes_and_elements(d, mp_name_space_spell(&of_nodes, "NALL", NULL),
                         mp_name_space_spell(&of_elements, "EALL", NULL));
  const mp_facet_matches matches =
      mp_model_match_facets(model, &d->groups, d->numbers[MP_ON_CELLS].numbers);
  for (int at = 0; at < model->set_count; at++) {
    const mp_set *set = model->sets[at];
    if (set->kind < MP_FACET_SET)
      add_members(d, names[at], MP_ON_CELLS, mp_groups_list_members(model, &d->groups, set));
    else
      add_members(d, names[at], MP_ON_POINTS, mp_model_list_nodes(model, set));
    if (set->kind == MP_FACET_SET)
      add_surface(d, names[at], mp_model_list_sides(model, &matches, set));
  }
  mp_name_space_free(&of_nodes);
  mp_name_space_free(&of_elements);
}

void mp_mesh_save_abaqus(const mp_mesh *mesh, const mp_output_options *output,
                         mp_atomic_batch *pending_files) {
  mp_model model = mp_model_create(mesh, "Abaqus");
  const mp_box box = mp_mesh_box(mesh);
  deck d = {&model, .is_planar = model.dimension == 2 && box.low.z == 0 && box.high.z == 0};
  d.groups = mp_model_group_cells(&model, key_of_class, &d);
  mp_model_check_left_cells(&model, &d.groups, true);
  if (MP_MAX(mesh->verts.own.total, d.groups.total) > LARGEST_NUMBER)
    mp_fail(MP_BAD_INPUT, "%s: a deck holds at most %d nodes and elements", output->path,
            LARGEST_NUMBER);
  MP_HOST_SCRATCH bool *holds_field = MP_HOST_NEW(bool, mesh->schema.field_count);
  for (mp_association association = MP_ON_POINTS; association <= MP_ON_CELLS; association++) {
    const mp_user_numbers numbers = mp_model_user_numbers(&model, association);
    if (numbers.field < 0 || numbers.largest > LARGEST_NUMBER)
      continue;
    d.numbers[association] = numbers;
    holds_field[numbers.field] = true;
  }
  // A deck knows sets only by name, so their ids mean nothing in it.
  mp_model_warn_of_losses(
      &model, &(mp_holdings){{true, true, true, true}, .set_ids = true, .fields = holds_field});
  if (mp_agree())
    add_all(&d);
  mp_record_file_write(&d.file, output->path, NULL, NULL, pending_files);
  mp_model_free(&model);
}
