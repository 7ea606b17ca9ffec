#include "pipeline/export/model.h"

#include "kernels/base/host.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>

static void *keep(mp_model *model, MP_TAKES void *allocation) {
  return *MP_APPEND(model->allocations, model->allocation_count) = allocation;
}

void *mp_model_alloc(mp_model *model, int64_t count, size_t item_bytes) {
  return keep(model, mp_host_alloc_large((size_t)count * item_bytes + 1));
}

void *mp_model_download(mp_model *model, const void *array, int64_t count, size_t item_bytes) {
  void *copy = mp_model_alloc(model, count, item_bytes);
  if (copy)
    mp_download(copy, array, (size_t)count * item_bytes);
  return copy;
}

// An array of the back end, on the host. With the CPU's, that is the array itself.
static const void *view_on_host(mp_model *model, const void *array, int64_t count,
                                size_t item_bytes) {
  return mp_backend()->is_host || !array ? array
                                         : mp_model_download(model, array, count, item_bytes);
}

mp_stored_field mp_model_field(mp_model *model, int at) {
  const mp_field *field = &model->mesh->schema.fields[at];
  mp_stored_field stored = mp_mesh_stored_field(model->mesh, at);
  stored.values =
      view_on_host(model, stored.values, mp_mesh_rows(model->mesh, field->association)->count,
                   mp_field_row_bytes(field));
  return stored;
}

int mp_model_integer_bits(const mp_model *model, mp_association association,
                          const mp_stored_field *field) {
  const int64_t count =
      mp_failed() ? 0 : (int64_t)mp_mesh_rows(model->mesh, association)->count * field->components;
  const uint64_t *values = field->values;
  uint64_t used = 0;
  for (int64_t at = 0; at < count; at++)
    used |= field->is_signed && values[at] >> 63 ? ~values[at] : values[at];
  used = mp_comm_reduce(MP_OP_OR, used);
  return used ? 64 - __builtin_clzll(used) : 0;
}

double mp_field_value(const mp_stored_field *field, int64_t row, int component) {
  return mp_stored_value(field, row * field->components + component);
}

static mp_memberships view_memberships(mp_model *model, mp_association association) {
  mp_memberships rows = mp_mesh_memberships(model->mesh, association);
  rows.words =
      (uint32_t *)view_on_host(model, rows.words, mp_mesh_rows(model->mesh, association)->count,
                               (size_t)rows.width * sizeof *rows.words);
  return rows;
}

static mp_cells view_cells(mp_model *model) {
  mp_cells cells = model->mesh->cells;
  const mp_ragged *layout = &cells.layout;
  cells.layout.offsets =
      (mp_off *)view_on_host(model, layout->offsets, layout->rows + 1, sizeof(mp_off));
  cells.types = (uint8_t *)view_on_host(model, cells.types, layout->rows, 1);
  cells.corner_to_vert =
      (mp_lid *)view_on_host(model, cells.corner_to_vert, layout->items, sizeof(mp_lid));
  return cells;
}

// The words of a class's key, in the order that sorts them.
enum { CODIMENSION, ONLY_MARKS, TYPE, LENGTH, FAMILY };

typedef struct {
  const mp_model *model;
  mp_memberships families;
  const uint32_t *element_bits;   // Those of blocks and sets of cells.
  const int32_t *is_element_vert; // NULL while it is being found.
} classifier;

static bool is_declared_an_element(const classifier *c, int64_t cell) {
  bool is_element = mp_type_dimension(c->model->cells.types[cell]) == c->model->dimension;
  for (int at = 0; !is_element && c->families.words && at < c->families.width; at++)
    is_element = c->families.words[cell * c->families.width + at] & c->element_bits[at];
  return is_element;
}

static void make_key(const void *context, int64_t cell, uint32_t *key) {
  const classifier *c = context;
  const mp_cells *cells = &c->model->cells;
  const int length = mp_ragged_length(&cells->layout, cell);
  bool only_marks = c->is_element_vert && !is_declared_an_element(c, cell);
  for (int node = 0; only_marks && node < length; node++)
    only_marks = c->is_element_vert[mp_cell_verts(cells, cell)[node]];
  key[CODIMENSION] = (uint32_t)(3 - mp_type_dimension(cells->types[cell]));
  key[ONLY_MARKS] = only_marks;
  key[TYPE] = cells->types[cell];
  key[LENGTH] = (uint32_t)length;
  for (int at = 0; at < c->families.width; at++)
    key[FAMILY + at] = c->families.words[cell * c->families.width + at];
}

// Returns a new array.
static int32_t *flag_element_verts(const classifier *c) {
  const mp_mesh *mesh = c->model->mesh;
  const mp_lid cells = mesh->own_cells.count, verts = mp_index_map_count(&mesh->verts);
  MP_HOST_SCRATCH int32_t *is_element = mp_host_alloc_large((size_t)cells * sizeof(int32_t) + 1);
#pragma omp parallel for if (cells > MP_PARALLEL_GRAIN)
  for (mp_lid cell = 0; cell < (is_element ? cells : 0); cell++)
    is_element[cell] = is_declared_an_element(c, cell);
  MP_SCRATCH int32_t *of_cells = mp_alloc_from_host(is_element, cells, sizeof *is_element),
                     *of_verts = MP_NEW_ZEROED(int32_t, verts);
  mp_mesh_flag_verts_of_cells(mesh, of_cells, of_verts);
  mp_index_map_bcast(&mesh->verts, of_verts, sizeof *of_verts);
  int32_t *flags = mp_host_alloc_large((size_t)verts * sizeof *flags + 1);
  if (flags)
    mp_download(flags, of_verts, (size_t)verts * sizeof *flags);
  return flags;
}

static void classify_cells(mp_model *model) {
  classifier c = {model, .families = view_memberships(model, MP_ON_CELLS)};
  MP_HOST_SCRATCH uint32_t *element_bits = MP_HOST_NEW(uint32_t, c.families.width);
  for (const mp_set **set = model->sets; *set && (*set)->kind <= MP_CELL_SET; set++)
    element_bits[(*set)->slot / MP_SETS_IN_A_WORD] |= (uint32_t)MP_BOTH_SIDES
                                                      << 2 * ((*set)->slot % MP_SETS_IN_A_WORD);
  c.element_bits = element_bits;
  MP_HOST_SCRATCH int32_t *is_element_vert =
      mp_agree() && mp_mesh_has_lower_cells(model->mesh) ? flag_element_verts(&c) : NULL;
  c.is_element_vert = is_element_vert;

  const int width = FAMILY + c.families.width;
  model->cell_to_class = MP_MODEL_NEW(model, int32_t, model->cells.layout.rows);
  const mp_distinct_keys found =
      mp_find_distinct_keys(make_key, &c, width, model->cells.layout.rows, model->cell_to_class);
  keep(model, found.keys);
  model->class_count = mp_agree() ? found.count : 0;
  model->classes = keep(model, MP_HOST_NEW(mp_cell_class, found.count));
  for (int at = 0; at < model->class_count; at++) {
    const uint32_t *key = found.keys + (ptrdiff_t)at * width;
    mp_cell_class *class = &model->classes[at];
    *class = (mp_cell_class){(int)key[TYPE], (int)key[LENGTH], 3 - (int)key[CODIMENSION],
                             !key[ONLY_MARKS], .family = key + FAMILY};
    for (const mp_set **set = model->sets; *set && (*set)->kind == MP_BLOCK && !class->block; set++)
      class->block = mp_class_sides_in(class, *set) ? *set : NULL;
  }
}

mp_model mp_model_create(const mp_mesh *mesh, const char *format) {
  mp_model model = {mesh, format, .set_count = mesh->schema.set_count,
                    .dimension = mp_mesh_dimension(mesh), .verts = mp_index_map_ids(&mesh->verts)};
  model.sets = keep(&model, (void *)mp_schema_sort_sets(&mesh->schema));
  model.cells = view_cells(&model);
  model.verts.ghost_ids =
      view_on_host(&model, mesh->verts.ghost_ids, mesh->verts.ghosts, sizeof(mp_gid));
  model.points = view_on_host(&model, mesh->points, mesh->verts.own.count, sizeof(mp_vec));
  model.node_sets = view_memberships(&model, MP_ON_POINTS);
  classify_cells(&model);
  return model;
}

void mp_model_free(mp_model *model) {
  for (int at = 0; at < model->allocation_count; at++)
    mp_host_free_variable((void *)&model->allocations[at]);
  free((void *)model->allocations);
  *model = (mp_model){0};
}

static void key_node(const void *context, int64_t node, uint32_t *key) {
  const mp_memberships *sets = context;
  memcpy(key, sets->words + node * sets->width, (size_t)sets->width * sizeof *key);
}

mp_distinct_keys mp_model_find_node_families(mp_model *model, const int32_t **node_to_family) {
  const mp_memberships *sets = &model->node_sets;
  const mp_lid nodes = sets->width > 0 ? model->mesh->verts.own.count : 0;
  int32_t *places = MP_MODEL_NEW(model, int32_t, nodes);
  *node_to_family = places;
  return mp_find_distinct_keys(key_node, sets, MP_MAX(sets->width, 1), nodes, places);
}

bool mp_class_is_in_any(const mp_model *model, const mp_cell_class *class, mp_set_kind kind) {
  for (const mp_set **set = model->sets; *set; set++)
    if ((*set)->kind == kind && mp_class_sides_in(class, *set))
      return true;
  return false;
}

mp_lid *mp_model_cells_of_classes(mp_model *model, const bool *is_chosen, mp_lid *count) {
  const mp_lid cells = mp_failed() ? 0 : model->cells.layout.rows;
  mp_lid chosen = 0;
  for (mp_lid cell = 0; cell < cells; cell++)
    chosen += is_chosen[model->cell_to_class[cell]];
  mp_lid *rows = MP_MODEL_NEW(model, mp_lid, chosen);
  for (mp_lid cell = 0, row = 0; rows && row < chosen; cell++)
    if (is_chosen[model->cell_to_class[cell]])
      rows[row++] = cell;
  *count = chosen;
  return rows;
}

mp_row_list mp_model_list_nodes(mp_model *model, const mp_set *set) {
  const mp_mesh *mesh = model->mesh;
  const mp_lid owned = mesh->verts.own.count;
  MP_SCRATCH int32_t *is_member = MP_NEW_ZEROED(int32_t, mp_index_map_count(&mesh->verts));
  if (set->kind == MP_NODE_SET) {
    mp_mesh_flag_members(mesh, set, is_member);
  } else {
    MP_SCRATCH int32_t *of_cells = MP_NEW_ZEROED(int32_t, mesh->own_cells.count);
    mp_mesh_flag_members(mesh, set, of_cells);
    mp_mesh_flag_verts_of_cells(mesh, of_cells, is_member);
  }
  mp_row_map members = mp_row_map_create(is_member, NULL, owned);
  MP_HOST_SCRATCH int64_t *starts = mp_comm_starts(members.new_rows);
  const mp_row_list list = {
      starts[mp_ranks()], starts[mp_rank()], members.new_rows,
      mp_model_download(model, members.new_to_old, members.new_rows, sizeof(mp_lid))};
  mp_row_map_free(&members);
  return list;
}
