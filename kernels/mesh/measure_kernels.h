// The lengths, areas and volumes of cells, and the totals of fields over them.
#pragma once

#include "kernels/array/typed_values.h"
#include "kernels/backend/launch.h"
#include "kernels/math/vec.h"
#include "kernels/mesh/cells.h"

// Six times the volume of the cone from `apex` to a face, which is cut round its centre. That is
// exact for a warped quad too.
MP_INLINE double mp_cone_volume(const double *points, const mp_lid *face, int corners,
                                mp_vec apex) {
  mp_vec sum = mp_vec_of(0, 0, 0);
  for (int corner = 0; corner < corners; corner++)
    sum = mp_vec_add(sum, mp_vec_sub(mp_vec_at(points, face[corner]), apex));
  return mp_vec_dot(sum, mp_polygon_normal(points, face, corners)) / corners;
}

MP_INLINE double mp_prism_volume(const double *points, const mp_lid *verts, int sides) {
  const mp_vec apex = mp_vec_at(points, verts[0]);
  double sum = mp_cone_volume(points, verts + sides, sides, apex) -
               mp_cone_volume(points, verts, sides, apex);
  for (int side = 0; side < sides; side++) {
    const int next = (side + 1) % sides;
    const mp_lid face[4] = {verts[side], verts[next], verts[sides + next], verts[sides + side]};
    sum += mp_cone_volume(points, face, 4, apex);
  }
  return sum;
}

MP_INLINE double mp_solid_volume(const double *points, const mp_lid *verts, int linear_type) {
  const mp_vec apex = mp_vec_at(points, verts[linear_type == MP_TET ? 3 : 4]);
  if (linear_type == MP_TET)
    return mp_vec_dot(mp_polygon_normal(points, verts, 3),
                      mp_vec_sub(apex, mp_vec_at(points, verts[0])));
  return linear_type == MP_PYRAMID ? -mp_cone_volume(points, verts, 4, apex)
                                   : mp_prism_volume(points, verts, linear_type == MP_HEX ? 4 : 3);
}

// Never negative. A higher-order cell counts as its corners, and a vertex cell as its points.
MP_INLINE double mp_cell_measure(const mp_cells *cells, int64_t cell, const double *points) {
  const mp_lid *verts = mp_cell_verts(cells, cell);
  const int type = cells->types[cell], linear = mp_shape_of(type).linear;
  const int length = mp_ragged_length(&cells->layout, cell);
  if (MP_TYPE_BIT(type) & MP_PRISM_TYPES)
    return fabs(mp_prism_volume(points, verts, length / 2)) / 6;
  if (mp_type_is_solid(linear))
    return fabs(mp_solid_volume(points, verts, linear)) / 6;
  if (linear == MP_VERTEX)
    return length;
  const int corners =
      type == MP_POLYGON || type == MP_POLYLINE ? length : mp_shape_of(linear).corners;
  if (linear != MP_LINE)
    return mp_vec_norm(mp_polygon_normal(points, verts, corners)) / 2;
  double sum = 0;
  for (int corner = 1; corner < corners; corner++)
    sum += mp_vec_norm(
        mp_vec_sub(mp_vec_at(points, verts[corner]), mp_vec_at(points, verts[corner - 1])));
  return sum;
}

typedef struct {
  mp_cells cells;
  const double *points;
  int dimension; // If not negative, other cells get 0.
  double *measures;
} mp_measure_cells_args;

// Stores each measure, and finds the bits of the largest.
MP_REDUCER(mp_measure_cells, MP_OP_MAX, cell) {
  const bool counts = a->dimension < 0 || mp_type_dimension(a->cells.types[cell]) == a->dimension;
  const double measure = counts ? mp_cell_measure(&a->cells, cell, a->points) : 0;
  a->measures[cell] = measure == measure ? measure : (double)INFINITY;
  return mp_bits_of(a->measures[cell]);
}

typedef struct {
  const uint8_t *types;
  int dimension;
  int32_t *flags;
} mp_keep_dimension_args;

MP_KERNEL(mp_keep_dimension, cell) {
  a->flags[cell] = a->flags[cell] && mp_type_dimension(a->types[cell]) == a->dimension;
}

// One component of a real field, on the cells of one dimension.
typedef struct {
  mp_stored_field field;
  int component;
  const uint8_t *types;
  int dimension;
  const double *measures;     // NULL for an amount.
  const int32_t *cell_to_set; // NULL to take all cells, or else only those of `set`.
  int set;
} mp_total_terms;

// False if the cell adds nothing to the total, and so takes no part of a correction.
MP_INLINE bool mp_term_of(const mp_total_terms *terms, int64_t cell, double *value) {
  *value = mp_stored_real(terms->field.values, cell * terms->field.components + terms->component,
                          terms->field.bytes);
  return mp_type_dimension(terms->types[cell]) == terms->dimension &&
         (!terms->cell_to_set || terms->cell_to_set[cell] == terms->set) &&
         fabs(*value) < (double)INFINITY;
}

typedef enum { MP_SUM_VALUES, MP_SUM_SIZES, MP_SUM_ONES } mp_summand;

typedef struct {
  mp_total_terms terms;
  mp_summand summand;
  double *listed;
} mp_list_terms_args;

MP_KERNEL(mp_list_terms, cell) {
  double value;
  const bool counts = mp_term_of(&a->terms, cell, &value);
  value = a->summand == MP_SUM_VALUES ? value : a->summand == MP_SUM_SIZES ? fabs(value) : 1;
  a->listed[cell] = counts ? value * (a->terms.measures ? a->terms.measures[cell] : 1) : 0;
}

typedef struct {
  mp_total_terms terms;
  double by_size, evenly;
  void *values;
} mp_correct_terms_args;

MP_KERNEL(mp_correct_terms, cell) {
  double value;
  if (mp_term_of(&a->terms, cell, &value))
    mp_store_real(a->values, cell * a->terms.field.components + a->terms.component,
                  a->terms.field.bytes, value + a->by_size * fabs(value) + a->evenly);
}

typedef struct {
  mp_stored_field field;
  const double *factors;
  bool divides;
  void *values;
} mp_scale_rows_args;

// Multiplies or divides the finite values in each row of a real field by its factor.
MP_KERNEL(mp_scale_rows, at) {
  const double value = mp_stored_real(a->field.values, at, a->field.bytes),
               factor = a->factors[at / a->field.components];
  if (fabs(value) < (double)INFINITY)
    mp_store_real(a->values, at, a->field.bytes,
                  a->divides && factor > 0 ? value / factor : value * factor);
}
