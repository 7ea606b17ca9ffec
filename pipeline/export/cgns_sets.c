// A set of facets is a boundary condition with a family, as is a set of nodes that has a type.
// Other sets of nodes, and sets of cells, are subregions. Blocks are sections.
#include "pipeline/export/cgns_writer.h"

#include "io/source/sets.h"
#include "kernels/base/host.h"
#include "pipeline/parallel/comm.h"

void mp_cgns_add_set_note(mp_cgns_writer *w, int node, const mp_set *set) {
  MP_HOST_SCRATCH char *note = mp_set_note(set);
  mp_cgns_add_text(&w->file, node, MP_SET_NOTE, "Descriptor_t", note);
}

// The library refuses a file with any other type.
static bool is_standard(const char *type) {
  static const char types[] =
      " BCAxisymmetricWedge BCDegenerateLine BCDegeneratePoint BCDirichlet BCExtrapolate BCFarfield"
      " BCGeneral BCInflow BCInflowSubsonic BCInflowSupersonic BCNeumann BCOutflow"
      " BCOutflowSubsonic BCOutflowSupersonic BCSymmetryPlane BCSymmetryPolar BCTunnelInflow"
      " BCTunnelOutflow BCWall BCWallInviscid BCWallViscous BCWallViscousHeatFlux"
      " BCWallViscousIsothermal ";
  MP_HOST_SCRATCH char *word = mp_format(" %s ", type ? type : "");
  return type && !strchr(type, ' ') && strstr(types, word);
}

// Where a set of cells or facets lies among the sections.
typedef struct {
  int first, last; // Groups. The first is -1 if the set is empty.
  bool fills_them, has_backs;
} extent;

static extent find_extent(const mp_cgns_writer *w, const mp_set *set) {
  const mp_model *model = &w->model;
  extent found = {-1, -1, .fills_them = true};
  for (int at = 0; at < model->class_count; at++) {
    const int group = w->groups.class_to_group[at];
    const uint32_t sides = mp_class_sides_in(&model->classes[at], set);
    if (group == MP_NO_GROUP || !sides)
      continue;
    found.first = found.first < 0 ? group : MP_MIN(found.first, group);
    found.last = MP_MAX(found.last, group);
    found.has_backs |= set->kind == MP_FACET_SET && sides != 1;
  }
  for (int at = 0; at < model->class_count; at++)
    if (w->groups.class_to_group[at] >= found.first && w->groups.class_to_group[at] <= found.last)
      found.fills_them &= mp_class_sides_in(&model->classes[at], set) != 0;
  return found;
}

typedef struct {
  const mp_cgns_writer *writer;
  const mp_set *set;
  const mp_lid *rows;
} members;

static void make_numbers(const void *context, int64_t first, int64_t count, void *out) {
  const members *m = context;
  const mp_cgns_writer *w = m->writer;
  for (int64_t at = 0; at < count; at++) {
    const mp_lid row = m->rows[first + at];
    mp_cgns_store_integer(out, at, w->index_type,
                          1 + (m->set->kind == MP_NODE_SET ? mp_row_id(&w->model.verts, row)
                                                           : mp_place_of_cell(&w->groups, row)));
  }
}

static void make_sides(const void *context, int64_t first, int64_t count, void *out) {
  const members *m = context;
  const mp_model *model = &m->writer->model;
  for (int64_t at = 0; at < count; at++)
    ((uint32_t *)out)[at] = mp_class_sides_in(mp_class_of_cell(model, m->rows[first + at]), m->set);
}

static void add_list(mp_cgns_writer *w, int node, const mp_set *set, mp_row_list list) {
  const int array = mp_cgns_add_array(&w->file, node, "PointList", "IndexArray_t",
                                      (mp_cgns_shape){w->index_type, list.total, 1}, NULL);
  mp_cgns_fill(&w->file, array, 0, list.count, 1, make_numbers,
               MP_CONTEXT((members){w, set, list.rows}));
}

static void add_sides(mp_cgns_writer *w, int node, const mp_set *set, int first_group) {
  const mp_cell_group *first = &w->groups.groups[first_group];
  const int holder = mp_cgns_add_node(&w->file, node, MP_CGNS_SIDES, "UserDefinedData_t");
  const int array =
      mp_cgns_add_array(&w->file, holder, MP_CGNS_SIDES, "DataArray_t",
                        (mp_cgns_shape){MP_INT32, w->groups.total - first->start, 0}, NULL);
  for (const mp_cell_group *g = first; g < w->groups.groups + w->groups.count; g++)
    mp_cgns_fill(&w->file, array, g->start - first->start, g->cells.count, 1, make_sides,
                 MP_CONTEXT((members){w, set, g->cells.rows}));
}

typedef struct {
  mp_cgns_writer *writer;
  int conditions; // The node that holds them; 0 until there is one.
  char *empty;    // The names of the sets that have no members.
} set_writer;

static int add_condition(set_writer *s, const mp_set *set, const char *name) {
  mp_cgns_writer *w = s->writer;
  mp_cgns_file *file = &w->file;
  if (!s->conditions)
    s->conditions = mp_cgns_add_node(file, w->zone, "ZoneBC", "ZoneBC_t");
  const int family = mp_cgns_add_node(file, w->base, name, "Family_t");
  mp_cgns_add_text(file, family, "FamilyBC", "FamilyBC_t",
                   is_standard(set->type) ? set->type : "UserDefined");
  const int node = mp_cgns_add_text(file, s->conditions, name, "BC_t", "FamilySpecified");
  mp_cgns_add_text(file, node, "FamilyName", "FamilyName_t", name);
  return node;
}

static int add_patch(set_writer *s, const mp_set *set, const char *name, int dimension) {
  mp_cgns_writer *w = s->writer;
  const int node =
      set->kind == MP_FACET_SET || (set->kind == MP_NODE_SET && set->type)
          ? add_condition(s, set, name)
          : mp_cgns_add_integers(&w->file, w->zone, name, "ZoneSubRegion_t",
                                 (mp_cgns_shape){MP_INT32, 1, 0}, (int64_t[]){dimension});
  mp_cgns_add_text(&w->file, node, "GridLocation", "GridLocation_t",
                   set->kind == MP_NODE_SET                     ? "Vertex"
                   : MP_MAX(dimension, 1) == w->model.dimension ? "CellCenter"
                   : dimension == 2                             ? "FaceCenter"
                                                                : "EdgeCenter");
  mp_cgns_add_set_note(w, node, set);
  return node;
}

// Returns whether the set has members.
static bool add_nodes(set_writer *s, const mp_set *set, const char *name) {
  mp_cgns_writer *w = s->writer;
  const mp_row_list list = mp_model_list_nodes(&w->model, set);
  if (list.total > 0)
    add_list(w, add_patch(s, set, name, w->model.dimension), set, list);
  return list.total > 0;
}

// Returns whether the set has members.
static bool add_elements(set_writer *s, const mp_set *set, const char *name) {
  mp_cgns_writer *w = s->writer;
  const extent found = find_extent(w, set);
  if (found.first < 0 || set->kind == MP_BLOCK)
    return found.first >= 0;
  const mp_cell_group *first = &w->groups.groups[found.first],
                      *last = &w->groups.groups[found.last];
  const int node = add_patch(s, set, name, first->class->dimension);
  if (found.fills_them)
    mp_cgns_add_integers(&w->file, node, "PointRange", "IndexRange_t",
                         (mp_cgns_shape){w->index_type, 2, 1},
                         (int64_t[]){first->start + 1, last->start + last->cells.total});
  else
    add_list(w, node, set, mp_groups_list_members(&w->model, &w->groups, set));
  if (found.has_backs)
    add_sides(w, node, set, found.first);
  return true;
}

void mp_cgns_write_sets(mp_cgns_writer *w) {
  set_writer s = {.writer = w};
  for (int at = 0; at < w->model.set_count && mp_agree(); at++) {
    const mp_set *set = w->model.sets[at];
    if (!(set->kind == MP_NODE_SET ? add_nodes : add_elements)(&s, set, w->set_names[at]))
      mp_text_list_add(&s.empty, w->set_names[at]);
  }
  MP_HOST_SCRATCH char *empty = s.empty;
  if (empty)
    mp_warn("the CGNS file leaves out these empty sets: %s", empty);
}
