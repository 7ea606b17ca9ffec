// A CGNS file has a section for each type of each block, and of each set of facets. It has no MIXED
// section, so it can say version 3.3, which old and new libraries read alike.
#include "pipeline/export/cgns_writer.h"

#include "kernels/base/host.h"
#include "pipeline/export/losses.h"
#include "pipeline/files/output_options.h"
#include "pipeline/files/stored_rows.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>

mp_name_space mp_cgns_name_space(const char *const *taken) {
  mp_name_space space = {"CGNS", MP_CGNS_LONGEST_NAME, .forbidden = "/"};
  while (*taken)
    mp_name_space_spell(&space, *taken++, NULL);
  return space;
}

// The library hides a name that starts with a space, and takes a dot for a path.
const char *mp_cgns_spell(mp_name_space *space, const char *name, const char *what) {
  space->starts_with_a_letter = name[0] == ' ' || name[0] == '.';
  return mp_name_space_spell(space, name, what);
}

// For each class, the place among the sets of the one that names its section, or their count. Of
// several sets of facets it is that with the fewest classes: a part, rather than a union of parts.
static int *choose_namesakes(const mp_model *model) {
  int *namesakes = MP_HOST_NEW(int, model->class_count);
  MP_HOST_SCRATCH int *sizes = MP_HOST_NEW(int, model->set_count);
  for (int set = 0; set < model->set_count; set++)
    for (int at = 0; at < model->class_count; at++)
      sizes[set] += mp_class_sides_in(&model->classes[at], model->sets[set]) != 0;
  for (int at = 0; at < model->class_count; at++) {
    const mp_cell_class *class = &model->classes[at];
    const bool is_facet = !class->block && class->dimension < model->dimension;
    int best = model->set_count;
    for (int set = 0; set < model->set_count; set++)
      if (model->sets[set] == class->block ||
          (is_facet && model->sets[set]->kind == MP_FACET_SET &&
           mp_class_sides_in(class, model->sets[set]) &&
           (best == model->set_count || sizes[set] < sizes[best])))
        best = set;
    namesakes[at] = best;
  }
  return namesakes;
}

static int64_t key_of_section(const mp_model *model, const mp_cell_class *class,
                              const void *context) {
  const int64_t code = mp_cgns_code_of(class->type);
  const int64_t namesake = ((const int *)context)[class - model->classes];
  return code == 0 ? -1 : (int64_t)(3 - class->dimension) << 40 | namesake << 8 | code;
}

typedef struct {
  const double *points;
  int axis;
  mp_number_type type;
} coordinate;

static void make_coordinates(const void *context, int64_t first, int64_t count, void *out) {
  const coordinate *c = context;
  const double *from = c->points + 3 * first + c->axis;
  for (int64_t at = 0; at < count; at++)
    if (c->type == MP_FLOAT32)
      ((float *)out)[at] = (float)from[3 * at];
    else
      ((double *)out)[at] = from[3 * at];
}

// Solvers of plane problems expect no z.
static int count_coordinates(const mp_model *model) {
  bool has_z = model->dimension == 3;
  for (int64_t point = 0; !has_z && point < model->mesh->verts.own.count; point++)
    has_z = model->points[3 * point + 2] != 0;
  return mp_comm_reduce(MP_OP_OR, has_z) ? 3 : 2;
}

static void add_zone(mp_cgns_writer *w) {
  static const char *const names[] = {"CoordinateX", "CoordinateY", "CoordinateZ"};
  mp_cgns_file *file = &w->file;
  const mp_distribution *points = &w->model.mesh->verts.own;
  const mp_number_type type = w->model.mesh->schema.point_type;
  const int axes = count_coordinates(&w->model);
  mp_cgns_add_array(file, MP_CGNS_ROOT, "CGNSLibraryVersion", "CGNSLibraryVersion_t",
                    (mp_cgns_shape){MP_FLOAT32, 1, 0}, &(float){3.3F});
  w->base =
      mp_cgns_add_integers(file, MP_CGNS_ROOT, "Base", "CGNSBase_t",
                           (mp_cgns_shape){MP_INT32, 2, 0}, (int64_t[]){w->model.dimension, axes});
  mp_cgns_add_text(file, w->base, MP_CGNS_WRITER_NOTE, "Descriptor_t", "Written by meshpipe");
  w->zone =
      mp_cgns_add_integers(file, w->base, "Zone", "Zone_t", (mp_cgns_shape){w->index_type, 3, 1},
                           (int64_t[]){points->total, w->cells, 0});
  mp_cgns_add_text(file, w->zone, "ZoneType", "ZoneType_t", "Unstructured");
  const int grid = mp_cgns_add_node(file, w->zone, "GridCoordinates", "GridCoordinates_t");
  for (int axis = 0; axis < axes; axis++) {
    const int array = mp_cgns_add_array(file, grid, names[axis], "DataArray_t",
                                        (mp_cgns_shape){type, points->total, 0}, NULL);
    mp_cgns_fill(file, array, 0, points->count, 1, make_coordinates,
                 MP_CONTEXT((coordinate){w->model.points, axis, type}));
  }
}

typedef struct {
  const mp_cgns_writer *writer;
  const mp_lid *cells;
  const mp_cgns_element *element;
} connectivity;

static void make_connectivity(const void *context, int64_t first, int64_t count, void *out) {
  const connectivity *c = context;
  const mp_model *model = &c->writer->model;
  const mp_number_type type = c->writer->index_type;
  const int length = c->element->length, *order = c->element->order;
  for (int64_t row = 0; row < count; row++) {
    const mp_lid *verts = mp_cell_verts(&model->cells, c->cells[first + row]);
    for (int node = 0; node < length; node++)
      mp_cgns_store_integer(out, row * length + (order ? order[node] : node), type,
                            mp_row_id(&model->verts, verts[node]) + 1);
  }
}

static int add_section(mp_cgns_writer *w, const mp_cell_group *group, const char *name) {
  mp_cgns_file *file = &w->file;
  const int code = mp_cgns_code_of(group->class->type), length = group->class->length;
  const int section = mp_cgns_add_integers(file, w->zone, name, "Elements_t",
                                           (mp_cgns_shape){MP_INT32, 2, 0}, (int64_t[]){code, 0});
  mp_cgns_add_integers(file, section, "ElementRange", "IndexRange_t",
                       (mp_cgns_shape){w->index_type, 2, 0},
                       (int64_t[]){group->start + 1, group->start + group->cells.total});
  const int array =
      mp_cgns_add_array(file, section, "ElementConnectivity", "DataArray_t",
                        (mp_cgns_shape){w->index_type, group->cells.total * length, 0}, NULL);
  mp_cgns_fill(file, array, 0, group->cells.count, length, make_connectivity,
               MP_CONTEXT((connectivity){w, group->cells.rows, mp_cgns_element_of(code)}));
  if (group->class->block)
    mp_cgns_add_set_note(w, section, group->class->block);
  return section;
}

// A set's only section has its name. If it has several, each has its type's too.
static void add_sections(mp_cgns_writer *w, const int *namesakes, mp_name_space *names) {
  const mp_model *model = &w->model;
  MP_HOST_SCRATCH int *counts = MP_HOST_NEW(int, model->set_count + 1);
  for (int at = 0; at < w->groups.count; at++)
    counts[namesakes[w->groups.groups[at].class - model->classes]]++;
  for (int at = 0; at < w->groups.count; at++) {
    const mp_cell_group *group = &w->groups.groups[at];
    const int set = namesakes[group->class - model->classes];
    const char *stem = set < model->set_count ? w->set_names[set] : "Elements";
    const char *type = mp_cgns_element_of(mp_cgns_code_of(group->class->type))->name;
    MP_HOST_SCRATCH char *long_name = mp_format("%s_%s", stem, type);
    const bool is_only = set < model->set_count && counts[set] == 1;
    w->sections[at] = add_section(w, group, is_only ? stem : mp_cgns_spell(names, long_name, NULL));
  }
}

static void count_rows(mp_cgns_writer *w) {
  int64_t largest = MP_MAX(w->model.mesh->verts.own.total, w->groups.total);
  for (const mp_cell_group *g = w->groups.groups; g < w->groups.groups + w->groups.count; g++) {
    w->cells += g->class->dimension == w->model.dimension ? g->cells.total : 0;
    largest = MP_MAX(largest, g->cells.total * g->class->length);
  }
  w->index_type = mp_index_type_for(largest);
}

static void warn_of_lines_in_a_volume(const mp_model *model) {
  const mp_schema *schema = &model->mesh->schema;
  bool has_lines = false, has_cell_fields = false;
  for (int at = 0; at < model->class_count; at++)
    has_lines |= model->classes[at].dimension == 1;
  for (const mp_field *field = schema->fields; field < schema->fields + schema->field_count;
       field++)
    has_cell_fields |= field->association == MP_ON_CELLS && !mp_field_is_hidden(field);
  if (model->dimension == 3 && has_lines && has_cell_fields)
    mp_warn("ParaView may skip the CGNS file's cell fields, as it takes the lines in a volume for "
            "cells");
}

static void add_nodes(mp_cgns_writer *w, const int *namesakes) {
  // A set's name may be that of a section, a subregion or a family, beside these.
  static const char *const own_names[] = {"Zone",
                                          "ZoneType",
                                          "GridCoordinates",
                                          "ZoneBC",
                                          "VertexSolution",
                                          "CellSolution",
                                          "BaseIterativeData",
                                          "ZoneIterativeData",
                                          "SimulationType",
                                          MP_CGNS_WRITER_NOTE,
                                          NULL};
  mp_model *model = &w->model;
  mp_name_space names = mp_cgns_name_space(own_names);
  MP_HOST_SCRATCH const char **set_names = w->set_names =
      MP_HOST_NEW(const char *, model->set_count);
  MP_HOST_SCRATCH int *sections = w->sections = MP_HOST_NEW(int, w->groups.count);
  for (int at = 0; at < model->set_count; at++)
    set_names[at] = model->sets[at]->name[0] ? mp_cgns_spell(&names, model->sets[at]->name, "set")
                                             : mp_name_space_spell_set(&names, model->sets[at]);
  count_rows(w);
  add_zone(w);
  add_sections(w, namesakes, &names);
  mp_cgns_write_sets(w);
  MP_HOST_SCRATCH bool *is_written = MP_HOST_NEW(bool, model->mesh->schema.field_count);
  if (mp_agree())
    mp_cgns_write_fields(w, is_written);
  mp_model_warn_of_losses(model, &(mp_holdings){{true, true, true, true},
                                                .set_ids = true,
                                                .boundary_types = true,
                                                .integer_bits = 63,
                                                .time = true,
                                                .fields = is_written});
  warn_of_lines_in_a_volume(model);
  mp_name_space_free(&names);
}

void mp_mesh_save_cgns(const mp_mesh *mesh, const mp_output_options *output,
                       mp_atomic_batch *pending_files) {
  mp_cgns_writer w = {mp_model_create(mesh, "CGNS"), .file.path = output->path};
  MP_HOST_SCRATCH int *namesakes = choose_namesakes(&w.model);
  if (w.model.dimension < 1 || mesh->own_cells.total == 0)
    mp_fail(MP_BAD_INPUT,
            "%s: a CGNS zone needs lines, faces or solids; write .hdf or .xdmf instead",
            output->path);
  if (mp_agree()) {
    w.groups = mp_model_group_cells(&w.model, key_of_section, namesakes);
    mp_model_check_left_cells(&w.model, &w.groups, false);
  }
  if (mp_agree()) {
    add_nodes(&w, namesakes);
    mp_cgns_write(&w.file, pending_files);
  }
  mp_model_free(&w.model);
}
