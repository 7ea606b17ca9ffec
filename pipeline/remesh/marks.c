#include "pipeline/remesh/marks.h"

#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/remesh/marks_kernels.h"
#include "pipeline/adapt/spread.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"

#include <stdlib.h>

static mp_spread spread_of(const mp_field *field) {
  return field->rule == MP_RULE_AMOUNT   ? MP_SPREAD_NONZERO
         : field->rule == MP_RULE_MARKER ? MP_SPREAD_EQUAL
                                         : MP_SPREAD_BITS;
}

static size_t row_bytes_of(mp_stored_field field) {
  return (size_t)field.bytes * (size_t)field.components;
}

static mp_stored_field as_doubles(const double *values, int components) {
  return (mp_stored_field){values, sizeof *values, components, true, true};
}

static mp_load split_load(const mp_complex *complex, mp_stored_field field) {
  const int64_t values = (int64_t)complex->owned * field.components;
  const mp_load load = {(int)mp_comm_reduce(MP_OP_MAX, MP_LAUNCH(mp_find_load_dimension,
                                                                 complex->owned, *complex, field)),
                        MP_NEW(double, values), MP_NEW(double, values)};
  MP_LAUNCH(mp_split_loads, complex->owned, .complex = *complex, .loads = field,
            .dimension = load.dimension, .densities = load.densities,
            .point_loads = load.point_loads);
  return load;
}

mp_marks mp_marks_create(const mp_mesh *mesh, mp_remesh *remesh) {
  const mp_schema *schema = &mesh->schema;
  const mp_marks marks = {mesh, remesh, MP_HOST_NEW(mp_load, schema->field_count)};
  for (int at = 0; at < schema->field_count; at++) {
    if (!mp_field_spreads(&schema->fields[at]))
      continue;
    mp_stored_field field = mp_mesh_stored_field(mesh, at);
    MP_SCRATCH const void *with_ghosts = field.values =
        mp_index_map_with_ghosts(&remesh->verts, field.values, row_bytes_of(field));
    MP_LAUNCH(mp_hold_ends_of_marks, remesh->complex.owned, remesh->complex, field,
              spread_of(&schema->fields[at]));
    if (schema->fields[at].rule == MP_RULE_AMOUNT)
      marks.loads[at] = split_load(&remesh->complex, field);
    mp_index_map_bcast(&remesh->verts, remesh->complex.verts, sizeof(mp_vertex));
  }
  return marks;
}

void mp_marks_free(mp_marks *marks) {
  for (int at = 0; at < marks->mesh->schema.field_count; at++) {
    mp_free(marks->loads[at].densities);
    mp_free(marks->loads[at].point_loads);
  }
  free(marks->loads);
}

// The new vertices' values of a field, where it holds between their sources.
static void *spread(const mp_mesh *mesh, const mp_resampling *resampling, mp_stored_field own,
                    mp_spread how) {
  const mp_stencils *stencils = &resampling->stencils;
  const mp_lid count = stencils->layout.rows;
  mp_stored_field field = own;
  MP_SCRATCH const void *with_ghosts = field.values =
      mp_index_map_with_ghosts(resampling->sources, own.values, row_bytes_of(own));
  void *values = mp_gather(with_ghosts, row_bytes_of(own), stencils->nearest, count);
  if (how == MP_SPREAD_NONZERO)
    MP_LAUNCH(mp_apply_stencils, (int64_t)count * own.components, *stencils, field,
              .blended = values);

  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_list_source_edges, count, *stencils, field, .counts = counts);
  mp_lid edge_count;
  MP_SCRATCH mp_lid *firsts = mp_scan_rows(counts, count, &edge_count);
  MP_SCRATCH mp_edge_point *edges = MP_NEW(mp_edge_point, edge_count);
  MP_LAUNCH(mp_list_source_edges, count, *stencils, field, .firsts = firsts, .edges = edges);
  mp_spreader spreader = mp_spreader_create(mesh, resampling->sources, edges, edge_count);
  MP_SCRATCH const void *of_edges = field.values = mp_spreader_apply(&spreader, own, how);
  mp_spreader_free(&spreader);
  MP_LAUNCH(mp_clear_unspread, (int64_t)count * own.components, .firsts = firsts,
            .nearest = stencils->nearest, .of_sources = with_ghosts, .of_edges = field, .how = how,
            .values = values);
  return values;
}

static double sum_component(mp_stored_field field, mp_lid rows, int component,
                            const double *left_out, bool takes_sizes) {
  MP_SCRATCH double *terms = MP_NEW(double, rows);
  MP_LAUNCH(mp_list_load_terms, rows, .field = field, .component = component, .left_out = left_out,
            .takes_sizes = takes_sizes, .terms = terms);
  return mp_sum_of((mp_sample){terms, NULL}, rows);
}

// The density is interpolated and lumped again. What the sum then lacks is spread in proportion.
static void *carry_load(const mp_marks *marks, const mp_resampling *resampling, int at) {
  const mp_complex *complex = &marks->remesh->complex;
  const mp_load *load = &marks->loads[at];
  const mp_stored_field old = mp_mesh_stored_field(marks->mesh, at);
  const int width = old.components;
  const size_t wide_bytes = (size_t)width * sizeof(double);
  MP_SCRATCH double *lumped =
      spread(marks->mesh, resampling, as_doubles(load->densities, width), MP_SPREAD_NONZERO);
  MP_SCRATCH double *densities =
      mp_index_map_with_ghosts(&marks->remesh->verts, lumped, wide_bytes);
  MP_LAUNCH(mp_lump_loads, complex->owned, *complex, as_doubles(densities, width), load->dimension,
            lumped);
  MP_SCRATCH double *of_sources =
      mp_index_map_with_ghosts(resampling->sources, load->point_loads, wide_bytes);
  MP_SCRATCH double *point_loads =
      mp_gather(of_sources, wide_bytes, resampling->selves, complex->owned);

  void *loads = mp_alloc(complex->owned, row_bytes_of(old));
  for (int component = 0; component < width; component++) {
    const double wanted =
        sum_component(old, resampling->sources->own.count, component, load->point_loads, false);
    const double found =
        sum_component(as_doubles(lumped, width), complex->owned, component, NULL, false);
    const double size =
        sum_component(as_doubles(lumped, width), complex->owned, component, NULL, true);
    if (size == 0 && wanted != 0)
      mp_warn("no vertex is left to hold %.9g of %s", wanted, marks->mesh->schema.fields[at].name);
    MP_LAUNCH(mp_finish_loads, complex->owned, .verts = complex->verts, .spread = lumped,
              .point_loads = point_loads, .components = width, .component = component,
              .bytes = old.bytes, .correction = size > 0 ? (wanted - found) / size : 0,
              .loads = loads);
  }
  return loads;
}

void *mp_marks_carry(const void *context, const mp_resampling *resampling, int field) {
  const mp_marks *marks = context;
  const mp_spread how = spread_of(&marks->mesh->schema.fields[field]);
  return how == MP_SPREAD_NONZERO
             ? carry_load(marks, resampling, field)
             : spread(marks->mesh, resampling, mp_mesh_stored_field(marks->mesh, field), how);
}
