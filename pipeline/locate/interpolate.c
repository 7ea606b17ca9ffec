#include "pipeline/locate/interpolate.h"

#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/base/progress.h"
#include "kernels/locate/interpolate_kernels.h"
#include "kernels/mesh/renumber_kernels.h"
#include "pipeline/locate/materials.h"
#include "pipeline/locate/samples.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/mesh/totals.h"
#include "pipeline/parallel/comm.h"

#include <inttypes.h>

static bool is_tag(const mp_schema *schema, const mp_field *field) {
  for (int at = 0; field->association == MP_ON_CELLS && at < schema->set_count; at++)
    if (schema->sets[at].tag_field && strcmp(schema->sets[at].tag_field, field->name) == 0)
      return true;
  return false;
}

bool mp_field_is_brought(const mp_field *field, const mp_schema *from, const mp_schema *to) {
  const bool has_own = mp_schema_find(to, field->association, field->name) >= 0;
  return !mp_field_is_hidden(field) && !field->is_temporary && mp_rule_of(field) != MP_RULE_ID &&
         strcmp(field->name, MP_GHOST_FIELD) != 0 &&
         !(has_own && (is_tag(from, field) || is_tag(to, field)));
}

// One of the two meshes.
typedef struct {
  const mp_mesh *mesh;
  int dimension;
  int64_t *materials;
  double *measures; // If cells have amounts or densities.
} side;

typedef struct {
  side from, to;
  MP_HOST const bool *is_brought;
  MP_HOST void **values; // For each field of `from`.
  mp_interpolate_result result;
} bringer;

// Rows of one mesh that are looked for in the other.
typedef struct {
  mp_row_map rows;
  double *points;
  int64_t *materials;
} asked_rows;

static bool is_conserved(const mp_field *field) {
  return field->rule == MP_RULE_AMOUNT || field->rule == MP_RULE_DENSITY;
}

// The next field from `at` on that is brought, and is of this kind; or -1.
static int next_field(const bringer *b, int at, mp_association association, bool conserved) {
  for (const mp_schema *schema = &b->from.mesh->schema; at < schema->field_count; at++)
    if (b->is_brought[at] && schema->fields[at].association == association &&
        is_conserved(&schema->fields[at]) == conserved)
      return at;
  return -1;
}

// Loops over those fields, as `at`.
#define FOR_FIELDS(b, association, conserved)                                                      \
  for (int at = -1; (at = next_field(b, at + 1, association, conserved)) >= 0;)

static void narrow_rows(asked_rows *asked, const int32_t *stays) {
  mp_row_map map = mp_row_map_create(stays, NULL, asked->rows.new_rows);
  const mp_array_ref arrays[] = {{&asked->rows.new_to_old, sizeof(mp_lid)},
                                 {&asked->points, sizeof(mp_vec)},
                                 {&asked->materials, sizeof(int64_t)}};
  mp_row_map_apply(&map, arrays, asked->materials ? 3 : 2);
  asked->rows.new_rows = map.new_rows;
  mp_row_map_free(&map);
}

static asked_rows ask_for_verts(const side *s) {
  const mp_lid count = s->mesh->verts.own.count;
  return (asked_rows){{count, count, NULL, mp_row_numbers(count)},
                      mp_duplicate(s->mesh->points, count, sizeof(mp_vec)),
                      mp_mesh_vert_materials(s->mesh, s->materials)};
}

// Only cells of the top dimension have materials.
static asked_rows ask_for_cells(const side *s, int dimension, bool has_materials) {
  const mp_lid count = s->mesh->own_cells.count;
  asked_rows asked = {{count, count, NULL, mp_row_numbers(count)},
                      MP_NEW(double, 3 * (int64_t)count),
                      has_materials ? mp_duplicate(s->materials, count, sizeof(int64_t)) : NULL};
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(s->mesh);
  MP_LAUNCH(mp_find_cell_centres, count, s->mesh->cells, points, asked.points);
  MP_SCRATCH int32_t *is_asked = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_flag_dimension, count, s->mesh->cells.types, dimension, is_asked);
  narrow_rows(&asked, is_asked);
  return asked;
}

static void free_asked(asked_rows *asked) {
  mp_row_map_free(&asked->rows);
  MP_FREE(asked->points);
  MP_FREE(asked->materials);
}

// Drops the asked cells that are far from their places, for their size.
static void keep_near_cells(const side *s, int dimension, const double *distances,
                            asked_rows *asked, mp_location **places) {
  const mp_lid count = asked->rows.new_rows;
  MP_SCRATCH double *measures =
      mp_gather(s->measures, sizeof *measures, asked->rows.new_to_old, count);
  MP_SCRATCH int32_t *is_near = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_flag_near_cells, count, distances, measures, dimension, is_near);
  mp_row_map map = mp_row_map_create(is_near, NULL, count);
  mp_row_map_apply(&map, &(mp_array_ref){places, sizeof **places}, 1);
  mp_row_map_free(&map);
  narrow_rows(asked, is_near);
}

static void take_samples(bringer *b, const mp_samples *samples, const mp_row_map *rows) {
  FOR_FIELDS(b, samples->association, false) {
    MP_SCRATCH void *values = mp_samples_take(samples, at);
    mp_place_into(b->values[at], values, mp_field_row_bytes(&b->from.mesh->schema.fields[at]),
                  rows->new_to_old, rows->new_rows);
  }
}

static void bring_point_fields(bringer *b, const mp_locator *locator) {
  asked_rows asked = ask_for_verts(&b->to);
  mp_outliers outliers = {0, b->result.farthest};
  mp_location *places =
      mp_locator_find(locator, asked.points, asked.materials, asked.rows.new_rows, &outliers, NULL);
  mp_samples samples = mp_samples_create(locator, MP_ON_POINTS, places, asked.rows.new_rows);
  take_samples(b, &samples, &asked.rows);
  b->result.outside_points = outliers.count;
  b->result.farthest = outliers.farthest;
  mp_samples_free(&samples);
  free_asked(&asked);
}

// Each vertex that has a load hands it to the corners of the cell that it lies in.
static void bring_loads(bringer *b) {
  const mp_mesh *from = b->from.mesh;
  MP_SCRATCH int32_t *is_loaded = MP_NEW_ZEROED(int32_t, from->verts.own.count);
  FOR_FIELDS(b, MP_ON_POINTS, true) {
    const mp_stored_field field = mp_mesh_stored_field(from, at);
    MP_LAUNCH(mp_flag_nonzero_rows, (int64_t)from->verts.own.count * field.components, field,
              is_loaded);
  }
  asked_rows asked = ask_for_verts(&b->from);
  narrow_rows(&asked, is_loaded);
  mp_locator locator = mp_locator_create(b->to.mesh, b->to.dimension, b->to.materials);
  mp_outliers outliers = {0};
  mp_location *places = mp_locator_find(&locator, asked.points, asked.materials,
                                        asked.rows.new_rows, &outliers, NULL);
  mp_samples samples = mp_samples_create(&locator, MP_ON_POINTS, places, asked.rows.new_rows);
  mp_locator_free(&locator);
  mp_deposits deposits = mp_samples_plan_deposits(&samples, asked.rows.new_to_old,
                                                  mp_mesh_own_ids(from, MP_ON_POINTS));
  FOR_FIELDS(b, MP_ON_POINTS, true) {
    const mp_stored_field field = mp_mesh_stored_field(from, at);
    mp_deposits_add(&deposits, field, b->values[at], field.bytes);
  }
  mp_deposits_free(&deposits);
  mp_samples_free(&samples);
  free_asked(&asked);
}

// From each cell of the other mesh to the one that its centre lies in, if any.
static mp_deposits plan_masses(const bringer *b, int dimension, bool has_materials) {
  asked_rows asked = ask_for_cells(&b->from, dimension, has_materials);
  mp_locator locator =
      mp_locator_create(b->to.mesh, dimension, has_materials ? b->to.materials : NULL);
  const mp_lid count = asked.rows.new_rows;
  mp_outliers outliers = {0};
  MP_SCRATCH double *distances = MP_NEW(double, count);
  mp_location *places =
      mp_locator_find(&locator, asked.points, asked.materials, count, &outliers, distances);
  keep_near_cells(&b->from, dimension, distances, &asked, &places);
  mp_samples samples = mp_samples_create(&locator, MP_ON_CELLS, places, asked.rows.new_rows);
  mp_locator_free(&locator);
  const mp_deposits deposits = mp_samples_plan_deposits(&samples, asked.rows.new_to_old,
                                                        mp_mesh_own_ids(b->from.mesh, MP_ON_CELLS));
  mp_samples_free(&samples);
  free_asked(&asked);
  return deposits;
}

static void bring_masses(bringer *b, const mp_samples *samples, const mp_row_map *rows,
                         const mp_deposits *deposits) {
  const mp_lid old_cells = b->from.mesh->own_cells.count, cells = b->to.mesh->own_cells.count;
  MP_SCRATCH double *covered = MP_NEW_ZEROED(double, cells);
  if (deposits)
    mp_deposits_add(deposits, (mp_stored_field){b->from.measures, sizeof(double), 1, true, true},
                    covered, sizeof(double));
  FOR_FIELDS(b, MP_ON_CELLS, true) {
    const mp_stored_field field = mp_mesh_stored_field(b->from.mesh, at);
    const bool is_amount = b->from.mesh->schema.fields[at].rule == MP_RULE_AMOUNT;
    if (is_amount && !deposits)
      continue;
    const int64_t width = field.components;
    MP_SCRATCH double *masses = MP_NEW(double, old_cells *width),
                      *densities = MP_NEW(double, old_cells *width),
                      *sums = MP_NEW_ZEROED(double, cells *width);
    MP_LAUNCH(mp_weigh_cells, old_cells * width, .field = field, .measures = b->from.measures,
              .is_amount = is_amount, .masses = masses, .densities = densities);
    if (deposits)
      mp_deposits_add(deposits,
                      (mp_stored_field){masses, sizeof(double), field.components, true, true}, sums,
                      sizeof(double));
    MP_SCRATCH double *at_centres =
        mp_samples_copy(samples, densities, (size_t)width * sizeof(double));
    MP_LAUNCH(mp_average_densities, rows->new_rows * width, .rows = rows->new_to_old,
              .at_centres = at_centres, .masses = sums, .covered = covered,
              .measures = b->to.measures, .is_amount = is_amount, .field = field,
              .values = b->values[at]);
  }
}

// A facet takes values only from one that it lies on.
static void bring_to_cells(bringer *b, const mp_locator *locator, int dimension) {
  asked_rows asked = ask_for_cells(&b->to, dimension, locator->materials);
  const mp_lid count = asked.rows.new_rows;
  const bool is_of_facets = dimension < b->to.dimension;
  MP_SCRATCH double *distances = is_of_facets ? MP_NEW(double, count) : NULL;
  mp_outliers outliers = {0, b->result.farthest};
  mp_location *places =
      mp_locator_find(locator, asked.points, asked.materials, count, &outliers, distances);
  if (is_of_facets) {
    keep_near_cells(&b->to, dimension, distances, &asked, &places);
  } else {
    b->result.outside_cells = outliers.count;
    b->result.farthest = outliers.farthest;
  }
  mp_samples samples = mp_samples_create(locator, MP_ON_CELLS, places, asked.rows.new_rows);
  take_samples(b, &samples, &asked.rows);
  if (next_field(b, 0, MP_ON_CELLS, true) >= 0) {
    const bool conserves = locator->dimension == dimension;
    mp_deposits deposits =
        conserves ? plan_masses(b, dimension, locator->materials) : (mp_deposits){0};
    bring_masses(b, &samples, &asked.rows, conserves ? &deposits : NULL);
    mp_deposits_free(&deposits);
  }
  mp_samples_free(&samples);
  free_asked(&asked);
}

static bool has_dimension(const mp_mesh *mesh, int dimension) {
  for (int type = MP_LINE; type <= MP_LAST_LAGRANGE; type++)
    if (mp_type_set_holds(mesh->types, type) && mp_type_dimension(type) == dimension)
      return true;
  return false;
}

static void bring_cell_fields(bringer *b, const mp_locator *of_top) {
  for (int dimension = b->to.dimension; dimension >= 1; dimension--) {
    const bool has_own = b->from.mesh->types & mp_searched_types(dimension);
    if (!has_dimension(b->to.mesh, dimension) || (!has_own && dimension < b->to.dimension))
      continue;
    // A surface in a volume samples that, whatever facets it has.
    if (dimension == b->to.dimension) {
      bring_to_cells(b, of_top, dimension);
      continue;
    }
    mp_locator locator = mp_locator_create(b->from.mesh, dimension, NULL);
    bring_to_cells(b, &locator, dimension);
    mp_locator_free(&locator);
  }
}

static mp_total_terms terms_of(const side *s, mp_stored_field field, bool is_density) {
  return (mp_total_terms){field, .types = s->mesh->cells.types,
                          .measures = is_density ? s->measures : NULL, .set = 1};
}

// Gives each component the total that the other mesh has, on the flagged cells or on all. Returns
// the largest share of itself that one changed by.
static double match_totals(const bringer *b, int at, int dimension, const int32_t *of_from,
                           const int32_t *of_to) {
  const bool is_density = b->from.mesh->schema.fields[at].rule == MP_RULE_DENSITY;
  mp_total_terms old = terms_of(&b->from, mp_mesh_stored_field(b->from.mesh, at), is_density),
                 new = terms_of(&b->to, old.field, is_density);
  new.field.values = b->values[at];
  old.dimension = new.dimension = dimension;
  old.cell_to_set = of_from;
  new.cell_to_set = of_to;
  double largest = 0;
  for (; old.component < old.field.components; new.component = ++old.component)
    largest =
        fmax(largest, mp_mesh_restore_total(b->to.mesh, &new, mp_mesh_total(b->from.mesh, &old)));
  return largest;
}

// Each material keeps its own total, and the whole then takes in what a missing one held.
static void conserve(const bringer *b, int at) {
  const mp_lid old_cells = b->from.mesh->own_cells.count, cells = b->to.mesh->own_cells.count;
  MP_SCRATCH int32_t *of_from = MP_NEW(int32_t, old_cells), *of_to = MP_NEW(int32_t, cells);
  double change = 0;
  for (int64_t material = -1;
       b->from.materials &&
       (material = mp_material_after(b->from.materials, old_cells, material)) >= 0;) {
    MP_LAUNCH(mp_flag_material, old_cells, b->from.materials, material, of_from);
    MP_LAUNCH(mp_flag_material, cells, b->to.materials, material, of_to);
    change = fmax(change, match_totals(b, at, b->from.dimension, of_from, of_to));
  }
  for (int dimension = 0; dimension <= b->from.dimension; dimension++)
    change = fmax(change, match_totals(b, at, dimension, NULL, NULL));
  if (change > 0.02)
    mp_warn("transfer changed %s by up to %.0f%% to keep its total: a material differs in extent "
            "between the meshes, or this one is too coarse for it",
            b->from.mesh->schema.fields[at].name, 100 * change);
}

static void adopt_fields(bringer *b, mp_mesh *mesh) {
  const mp_schema *schema = &b->from.mesh->schema;
  MP_HOST_SCRATCH char *replaced = NULL;
  for (int at = 0; at < schema->field_count; at++) {
    mp_field field = schema->fields[at];
    if (!b->is_brought[at])
      continue;
    if (mp_schema_find(&mesh->schema, field.association, field.name) >= 0)
      mp_text_list_add(&replaced, field.name);
    if (mp_rule_of(&field) == MP_RULE_ID) { // Its values repeat now.
      field.rule = MP_RULE_COPY;
      field.role = NULL;
    }
    if (field.role)
      mp_schema_vacate_role(&mesh->schema, &field);
    mp_mesh_add_field(mesh, field, b->values[at]);
    b->result.fields++;
  }
  if (replaced)
    mp_warn("transfer replaced the mesh's own fields: %s", replaced);
}

static bool check(const bringer *b) {
  mp_mesh_require_linear(b->from.mesh, "transfer");
  if (!(b->from.mesh->types & mp_searched_types(b->from.dimension)))
    mp_refuse("from", "that mesh has no solids, polygons or lines of two points to interpolate in");
  if (next_field(b, 0, MP_ON_POINTS, true) < 0 && next_field(b, 0, MP_ON_CELLS, true) < 0)
    return mp_agree();
  mp_mesh_require_linear(b->to.mesh, "a transfer of amounts or densities");
  if (!(b->to.mesh->types & mp_searched_types(b->to.dimension)))
    mp_refuse(NULL,
              "amounts and densities need a mesh with solids, polygons or lines of two points");
  return mp_agree();
}

static void bring(bringer *b) {
  const bool has_masses = next_field(b, 0, MP_ON_CELLS, true) >= 0;
  const bool has_cell_fields = has_masses || next_field(b, 0, MP_ON_CELLS, false) >= 0;
  b->from.measures = has_masses ? mp_mesh_cell_measures(b->from.mesh) : NULL;
  b->to.measures = has_cell_fields ? mp_mesh_cell_measures(b->to.mesh) : NULL;
  mp_progress_part("tree", NULL);
  mp_locator locator = mp_locator_create(b->from.mesh, b->from.dimension, b->from.materials);
  mp_progress_part(NULL, NULL);
  if (next_field(b, 0, MP_ON_POINTS, false) >= 0)
    bring_point_fields(b, &locator);
  if (has_cell_fields)
    bring_cell_fields(b, &locator);
  mp_locator_free(&locator);
  if (next_field(b, 0, MP_ON_POINTS, true) >= 0)
    bring_loads(b);
  FOR_FIELDS(b, MP_ON_CELLS, true) {
    conserve(b, at);
  }
  mp_free(b->from.measures);
  mp_free(b->to.measures);
}

mp_interpolate_result mp_mesh_interpolate(mp_mesh *mesh, mp_mesh *from, const bool *is_brought) {
  bringer b = {.from = {from, .dimension = mp_mesh_dimension(from)}, .is_brought = is_brought};
  b.to = (side){mesh, .dimension = mp_mesh_dimension(mesh)};
  if (!check(&b))
    return b.result;
  mp_mesh_partition(mesh);
  mp_mesh_partition(from);
  MP_SCRATCH int64_t *of_from = b.from.materials = mp_mesh_share_materials(from, &mesh->schema);
  MP_SCRATCH int64_t *of_to = b.to.materials = mp_mesh_share_materials(mesh, &from->schema);
  MP_HOST_SCRATCH void **values = b.values = MP_HOST_NEW(void *, from->schema.field_count);
  for (int at = 0; at < from->schema.field_count; at++) {
    const mp_field *field = &from->schema.fields[at];
    const mp_lid rows = mp_mesh_rows(mesh, field->association)->count;
    if (!is_brought[at])
      continue;
    values[at] = mp_alloc(rows, mp_field_row_bytes(field));
    mp_fill(values[at], is_conserved(field) || field->rule == MP_RULE_MARKER ? 0 : 0xff,
            (size_t)rows * mp_field_row_bytes(field));
  }
  if (mp_agree())
    bring(&b);
  adopt_fields(&b, mesh);
  return b.result;
}
