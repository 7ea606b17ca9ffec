// Node sets, markers and loads: point fields that hold on a part of the mesh, and are 0 elsewhere.
#pragma once

#include "kernels/mesh/resample_kernels.h"
#include "kernels/mesh/transfer_kernels.h"
#include "kernels/remesh/background.h"

MP_INLINE bool mp_row_is_marked(const mp_stored_field *field, int64_t row) {
  bool is_marked = false;
  for (int64_t at = row * field->components; at < (row + 1) * field->components; at++)
    is_marked |= fabs(mp_stored_value(field, at)) > 0;
  return is_marked;
}

MP_INLINE bool mp_extends_to(const mp_stored_field *field, mp_spread how, int64_t from,
                             int64_t to) {
  bool extends = true;
  for (int at = 0; how != MP_SPREAD_NONZERO && at < field->components; at++) {
    const uint64_t own = mp_stored_bits(field->values, from * field->components + at, field->bytes),
                   other = mp_stored_bits(field->values, to * field->components + at, field->bytes);
    extends &= how == MP_SPREAD_BITS ? !(own & ~other) : own == 0 || own == other;
  }
  return how == MP_SPREAD_NONZERO ? mp_row_is_marked(field, to) : extends;
}

typedef struct {
  mp_complex complex;
  mp_stored_field field; // With the ghosts'.
  mp_spread how;
} mp_hold_ends_of_marks_args;

// A vertex that could slide out of what it marks becomes a corner.
MP_KERNEL(mp_hold_ends_of_marks, vert) {
  const mp_star star = mp_star_of(&a->complex, vert);
  mp_vertex *vertex = &a->complex.verts[vert];
  for (int at = 0; at < star.count && mp_row_is_marked(&a->field, vert); at++) {
    const mp_simplex *cell = &a->complex.cells[star.cells[at]];
    for (int corner = 0; mp_is_in_stratum(cell, vertex->stratum) && corner <= mp_dimension_of(cell);
         corner++)
      if (!mp_extends_to(&a->field, a->how, vert, cell->verts[corner]))
        vertex->stratum = 0;
  }
}

// The share that a vertex has of its cells of one dimension whose corners are all loaded.
MP_INLINE double mp_loaded_measure(const mp_complex *complex, const mp_stored_field *loads,
                                   int64_t vert, int dimension) {
  const mp_star star = mp_star_of(complex, vert);
  double largest = 0, sum = 0;
  for (int sums = 0; sums < 2; sums++) // The first round finds the grid.
    for (int at = 0; at < star.count; at++) {
      const mp_simplex *cell = &complex->cells[star.cells[at]];
      bool is_loaded = mp_is_in_stratum(cell, dimension);
      for (int corner = 0; is_loaded && corner <= dimension; corner++)
        is_loaded = mp_row_is_marked(loads, cell->verts[corner]);
      if (!is_loaded)
        continue;
      mp_site corners[4];
      mp_corners_of(complex, cell, corners);
      const double measure = mp_measure_of(corners, dimension);
      largest = MP_MAX(largest, measure);
      sum += sums ? mp_on_grid(mp_sum_grid_for(largest), measure) : 0;
    }
  return sum / (dimension + 1);
}

typedef struct {
  mp_complex complex;
  mp_stored_field loads;
} mp_find_load_dimension_args;

// Finds whether a load acts in volumes, on walls or on lines: the highest dimension in which it
// covers a cell at an inner vertex.
MP_REDUCER(mp_find_load_dimension, MP_OP_MAX, vert) {
  const int dimension =
      mp_stratum_at(&a->complex, mp_star_of(&a->complex, vert), (mp_lid)vert).dimension;
  return dimension <= 3 && mp_loaded_measure(&a->complex, &a->loads, vert, dimension) > 0
             ? (uint64_t)dimension
             : 0;
}

typedef struct {
  mp_complex complex;
  mp_stored_field loads;
  int dimension;
  double *densities, *point_loads;
} mp_split_loads_args;

// What is not spread over cells is a point load, and its vertex a corner.
MP_KERNEL(mp_split_loads, vert) {
  const double measure =
      a->dimension > 0 ? mp_loaded_measure(&a->complex, &a->loads, vert, a->dimension) : 0;
  for (int64_t at = vert * a->loads.components; at < (vert + 1) * a->loads.components; at++) {
    const double load = mp_stored_value(&a->loads, at);
    const bool is_spread = measure > 0 && fabs(load) < (double)INFINITY;
    a->densities[at] = is_spread ? load / measure : 0;
    a->point_loads[at] = is_spread ? 0 : load;
    if (!is_spread && fabs(load) > 0)
      a->complex.verts[vert].stratum = 0;
  }
}

typedef struct {
  mp_complex complex;
  mp_stored_field densities; // With the ghosts'.
  int dimension;
  double *loads;
} mp_lump_loads_args;

MP_KERNEL(mp_lump_loads, vert) {
  const double measure =
      a->dimension > 0 ? mp_loaded_measure(&a->complex, &a->densities, vert, a->dimension) : 0;
  for (int64_t at = vert * a->densities.components; at < (vert + 1) * a->densities.components; at++)
    a->loads[at] = mp_stored_value(&a->densities, at) * measure;
}

typedef struct {
  mp_stored_field field;
  int component;
  const double *left_out; // Rows count only where this is 0. May be NULL.
  bool takes_sizes;
  double *terms;
} mp_list_load_terms_args;

MP_KERNEL(mp_list_load_terms, row) {
  const int64_t at = row * a->field.components + a->component;
  const double value = a->left_out && a->left_out[at] != 0 ? 0 : mp_stored_value(&a->field, at);
  a->terms[row] = a->takes_sizes ? fabs(value) : value;
}

typedef struct {
  const mp_vertex *verts;
  const double *spread;
  const double *point_loads; // Those of each vertex's old self.
  int components, component, bytes;
  double correction;
  void *loads;
} mp_finish_loads_args;

MP_KERNEL(mp_finish_loads, vert) {
  const int64_t at = vert * a->components + a->component;
  const double point_load = a->verts[vert].has_moved ? 0 : a->point_loads[at];
  if (point_load != point_load) // NOLINT(misc-redundant-expression): true for a NaN.
    mp_store_bits(a->loads, at, a->bytes, MP_NOTHING);
  else
    mp_store_real(a->loads, at, a->bytes,
                  a->spread[at] + a->correction * fabs(a->spread[at]) + point_load);
}

// A new vertex has a mark if that holds on all the edges between its sources, as `refine` judges.
#define MP_LEAST_SOURCE_WEIGHT 1e-6

typedef struct {
  mp_stencils stencils;
  mp_stored_field field; // Of the sources.
  int32_t *counts;       // A first pass fills this; a second is given the next two.
  const mp_lid *firsts;
  mp_edge_point *edges;
} mp_list_source_edges_args;

MP_KERNEL(mp_list_source_edges, vert) {
  const mp_lid *rows = a->stencils.rows + 4 * vert;
  const double *weights = a->stencils.weights + 4 * vert;
  int count = 0;
  for (int to = 1; to < 4 && mp_row_is_marked(&a->field, a->stencils.nearest[vert]); to++)
    for (int from = 0; from < to; from++) {
      if (weights[from] < MP_LEAST_SOURCE_WEIGHT || weights[to] < MP_LEAST_SOURCE_WEIGHT)
        continue;
      const mp_edge_point edge = {rows[from], rows[to], 0.5};
      if (a->edges)
        a->edges[a->firsts[vert] + count] = edge;
      count++;
    }
  if (a->counts)
    a->counts[vert] = count;
}

typedef struct {
  const mp_lid *firsts;
  const mp_lid *nearest;
  const void *of_sources;
  mp_stored_field of_edges;
  mp_spread how;
  void *values;
} mp_clear_unspread_args;

MP_KERNEL(mp_clear_unspread, at) {
  const int width = a->of_edges.components, bytes = a->of_edges.bytes;
  const bool is_marked =
      mp_stored_bits(a->of_sources, (int64_t)a->nearest[at / width] * width + at % width, bytes);
  uint64_t bits = is_marked ? mp_stored_bits(a->values, at, bytes) : 0;
  for (int64_t edge = a->firsts[at / width]; edge < a->firsts[at / width + 1]; edge++) {
    const uint64_t spread = mp_stored_bits(a->of_edges.values, edge * width + at % width, bytes);
    bits = a->how == MP_SPREAD_BITS ? bits & spread : spread ? bits : 0;
  }
  mp_store_bits(a->values, at, bytes, bits);
}
