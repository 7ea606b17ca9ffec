#include "pipeline/mesh/totals.h"

#include "kernels/base/host.h"
#include "kernels/mesh/measure_kernels.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/statistics.h"

#include <stdlib.h>

static bool is_cell_field_with(const mp_field *field, mp_field_rule rule) {
  return field->association == MP_ON_CELLS && field->rule == rule;
}

static bool has_cell_field_with(const mp_schema *schema, mp_field_rule rule) {
  for (int at = 0; at < schema->field_count; at++)
    if (is_cell_field_with(&schema->fields[at], rule))
      return true;
  return false;
}

typedef struct {
  MP_HOST mp_total_terms *terms;
  int count;
  double *measures;
  int32_t *cell_to_set;
} term_list;

// Each cell's block, or else its first set, or -1.
static int32_t *assign_cells(const mp_mesh *mesh) {
  const mp_schema *schema = &mesh->schema;
  int32_t *cell_to_set = MP_NEW(int32_t, mesh->own_cells.count);
  mp_fill(cell_to_set, 0xff, (size_t)mesh->own_cells.count * sizeof *cell_to_set);
  for (int takes_blocks = 1; takes_blocks >= 0; takes_blocks--)
    for (int at = 0; at < schema->set_count; at++)
      if (schema->sets[at].kind != MP_NODE_SET &&
          (schema->sets[at].kind == MP_BLOCK) == takes_blocks)
        MP_LAUNCH(mp_claim_members, mesh->own_cells.count, mp_mesh_memberships(mesh, MP_ON_CELLS),
                  schema->sets[at].slot, at, cell_to_set);
  return cell_to_set;
}

// The whole mesh's total comes after the sets', so that it makes up for a set that has vanished.
static void add_terms(term_list *list, const mp_schema *schema, mp_total_terms whole) {
  mp_total_terms part = whole;
  part.cell_to_set = list->cell_to_set;
  for (part.set = -1; part.cell_to_set && part.set < schema->set_count; part.set++)
    if (part.set < 0 || schema->sets[part.set].kind != MP_NODE_SET)
      *MP_APPEND(list->terms, list->count) = part;
  *MP_APPEND(list->terms, list->count) = whole;
}

static term_list list_terms(const mp_mesh *mesh, const mp_totals *totals) {
  const mp_schema *schema = &mesh->schema;
  const bool has_densities = has_cell_field_with(schema, MP_RULE_DENSITY);
  if (!has_densities && !has_cell_field_with(schema, MP_RULE_AMOUNT))
    return (term_list){0};
  term_list list = {.measures = has_densities ? mp_mesh_cell_measures(mesh) : NULL,
                    .cell_to_set = totals->scope == MP_TOTALS_OF_EACH_SET &&
                                           mp_mesh_memberships(mesh, MP_ON_CELLS).width > 0
                                       ? assign_cells(mesh)
                                       : NULL};
  for (int at = 0; at < schema->field_count; at++) {
    const bool is_density = is_cell_field_with(&schema->fields[at], MP_RULE_DENSITY);
    if (!is_density && !is_cell_field_with(&schema->fields[at], MP_RULE_AMOUNT))
      continue;
    for (int component = 0; component < schema->fields[at].components; component++)
      for (int dimension = 0; dimension <= totals->dimension; dimension++)
        add_terms(&list, schema,
                  (mp_total_terms){mp_mesh_stored_field(mesh, at), component, mesh->cells.types,
                                   dimension, .measures = is_density ? list.measures : NULL});
  }
  return list;
}

static void free_terms(const term_list *list) {
  free(list->terms);
  mp_free(list->measures);
  mp_free(list->cell_to_set);
}

static double total_of(const mp_mesh *mesh, const mp_total_terms *terms, mp_summand summand) {
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH double *listed = MP_NEW(double, cells);
  MP_LAUNCH(mp_list_terms, cells, *terms, summand, listed);
  return mp_sum_of((mp_sample){listed, NULL}, cells);
}

double mp_mesh_total(const mp_mesh *mesh, const mp_total_terms *terms) {
  return total_of(mesh, terms, MP_SUM_VALUES);
}

mp_totals mp_mesh_take_totals(const mp_mesh *mesh, mp_totals_scope scope) {
  mp_totals totals = {.scope = scope, .dimension = mp_mesh_dimension(mesh)};
  const term_list list = list_terms(mesh, &totals);
  totals.values = MP_HOST_NEW(double, list.count);
  totals.count = list.count;
  for (int at = 0; at < list.count; at++)
    totals.values[at] = total_of(mesh, &list.terms[at], MP_SUM_VALUES);
  free_terms(&list);
  return totals;
}

// If the total is right to within rounding, the values are left untouched.
double mp_mesh_restore_total(const mp_mesh *mesh, const mp_total_terms *terms, double wanted) {
  const double lost = wanted - total_of(mesh, terms, MP_SUM_VALUES);
  const double size = lost != 0 ? total_of(mesh, terms, MP_SUM_SIZES) : 0;
  if (!(fabs(lost) > size * (terms->field.bytes == 4 ? 0x1p-23 : 0x1p-48)))
    return 0;
  const double room = size > 0 ? size : total_of(mesh, terms, MP_SUM_ONES);
  if (room > 0)
    MP_LAUNCH(mp_correct_terms, mesh->own_cells.count, *terms, size > 0 ? lost / room : 0,
              size > 0 ? 0 : lost / room, (void *)terms->field.values);
  else if (!terms->cell_to_set)
    mp_warn("no cell of dimension %d is left to hold %.9g of an amount or a density's integral",
            terms->dimension, lost);
  return size > 0 ? fabs(lost) / size : room > 0;
}

void mp_mesh_restore_totals(mp_mesh *mesh, mp_totals totals) {
  const term_list list = list_terms(mesh, &totals);
  for (int at = 0; at < MP_MIN(list.count, totals.count); at++)
    mp_mesh_restore_total(mesh, &list.terms[at], totals.values[at]);
  free_terms(&list);
  free(totals.values);
}

void mp_mesh_convert_amounts(mp_mesh *mesh, bool to_densities) {
  if (!has_cell_field_with(&mesh->schema, MP_RULE_AMOUNT))
    return;
  MP_SCRATCH double *measures = mp_mesh_cell_measures(mesh);
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_stored_field field = mp_mesh_stored_field(mesh, at);
    if (is_cell_field_with(&mesh->schema.fields[at], MP_RULE_AMOUNT))
      MP_LAUNCH(mp_scale_rows, (int64_t)mesh->own_cells.count * field.components, field, measures,
                to_densities, mesh->field_values[at]);
  }
}
