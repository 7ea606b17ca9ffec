// Making a metric from the mesh's own edges or from a field, and counting the cells it asks for.
#pragma once

#include "kernels/mesh/fields_kernels.h"
#include "kernels/remesh/metric_lookup.h"

typedef struct {
  mp_complex complex;
} mp_take_local_sizes_args;

// The mean length of a vertex's edges, each counted once for each of its cells.
MP_KERNEL(mp_take_local_sizes, vert) {
  const mp_complex *complex = &a->complex;
  const mp_star star = mp_star_of(complex, vert);
  const mp_box box = mp_box_of_star(complex, star);
  const mp_sum_grid grid = mp_sum_grid_for(mp_box_diagonal(box));
  double sum = 0;
  int count = 0;
  for (int at = 0; at < star.count; at++) {
    const mp_simplex *cell = &complex->cells[star.cells[at]];
    for (int corner = 0; mp_is_top_cell(complex, cell) && corner <= complex->dimension; corner++)
      sum += mp_on_grid(grid,
                        mp_vec_norm(mp_vec_sub(mp_vec_at(complex->points, vert),
                                               mp_vec_at(complex->points, cell->verts[corner]))));
    count += mp_is_top_cell(complex, cell) ? complex->dimension : 0;
  }
  complex->metrics[vert] = sum > 0 ? sum / count : (double)INFINITY;
}

typedef struct {
  mp_stored_field field; // Of 6 or 9 components.
  int flat_axis;
  mp_row_ids ids;
  double *metrics;
} mp_read_tensors_args;

// Reads a field's tensors, less their parts across a planar mesh. Returns the lowest id whose
// tensor is no metric.
MP_REDUCER(mp_read_tensors, MP_OP_MIN, vert) {
  double v[9];
  for (int at = 0; at < 9; at++)
    v[at] =
        at < a->field.components ? mp_stored_value(&a->field, vert * a->field.components + at) : 0;
  mp_tensor t = a->field.components == 6 ? mp_tensor_at(v) : mp_tensor_of_matrix(v);
  t.xy = a->flat_axis == 0 || a->flat_axis == 1 ? 0 : t.xy;
  t.yz = a->flat_axis == 1 || a->flat_axis == 2 ? 0 : t.yz;
  t.xz = a->flat_axis == 0 || a->flat_axis == 2 ? 0 : t.xz;
  t.xx = a->flat_axis == 0 ? 1 : t.xx;
  t.yy = a->flat_axis == 1 ? 1 : t.yy;
  t.zz = a->flat_axis == 2 ? 1 : t.zz;
  const double trace = t.xx + t.yy + t.zz;
  const bool is_symmetric =
      a->field.components == 6 ||
      fabs(v[1] - v[3]) + fabs(v[5] - v[7]) + fabs(v[2] - v[6]) <= 1e-5 * trace;
  mp_metric_put(a->metrics + vert * MP_TENSOR_WIDTH, &t);
  return is_symmetric && trace < 1e100 && mp_tensor_is_positive(&t)
             ? MP_NOTHING
             : (uint64_t)mp_row_id(&a->ids, (mp_lid)vert);
}

MP_INLINE mp_eigen mp_sizes_of(const double *metric) {
  mp_eigen eigen = mp_eigen_of(mp_tensor_at(metric));
  const double largest = MP_MAX(MP_MAX(eigen.values[0], eigen.values[1]), eigen.values[2]);
  for (int at = 0; at < 3; at++) // What rounding can tell from 0.
    eigen.values[at] = 1 / sqrt(MP_MAX(MP_MAX(eigen.values[at], 1e-14 * largest), 1e-200));
  return eigen;
}

typedef struct {
  const double *metrics;
  double *logarithms;
} mp_take_logarithms_args;

MP_KERNEL(mp_take_logarithms, vert) {
  mp_eigen eigen = mp_sizes_of(a->metrics + vert * MP_TENSOR_WIDTH);
  for (int at = 0; at < 3; at++)
    eigen.values[at] = -2 * mp_ln(eigen.values[at]);
  const mp_tensor logarithm = mp_tensor_from_eigen(&eigen);
  mp_tensor_put(a->logarithms + vert * MP_TENSOR_WIDTH, &logarithm);
  a->logarithms[vert * MP_TENSOR_WIDTH + 6] = 0;
}

typedef struct {
  mp_complex complex;
  mp_size_rule rule;
} mp_limit_metrics_args;

MP_KERNEL(mp_limit_metrics, vert) {
  double *metric = a->complex.metrics + vert * a->complex.metric_width;
  if (a->complex.metric_width == MP_SIZE_WIDTH) {
    metric[0] = mp_apply_size_rule(&a->rule, metric[0]);
    return;
  }
  mp_metric_from_sizes(&a->rule, mp_sizes_of(metric), metric);
}

typedef struct {
  mp_complex complex;
  mp_background background;
} mp_look_up_metrics_args;

MP_KERNEL(mp_look_up_metrics, vert) {
  const mp_complex *complex = &a->complex;
  const mp_host_stratum in = mp_stratum_at(complex, mp_star_of(complex, vert), (mp_lid)vert);
  mp_look_up_metric(&a->background, complex->metric_width, in, mp_vec_at(complex->points, vert),
                    complex->metrics + vert * complex->metric_width);
}

typedef struct {
  mp_complex complex;
  double *counts;
} mp_expect_cells_args;

// How many unit cells would fill each owned top cell, by a rule with a point near each corner.
MP_KERNEL(mp_expect_cells, at) {
  const mp_complex *complex = &a->complex;
  const mp_simplex *cell = &complex->cells[at];
  const int dimension = complex->dimension;
  a->counts[at] = 0;
  if (!mp_is_top_cell(complex, cell) || !mp_owns_cell(complex, cell))
    return;
  mp_site corners[4];
  mp_corners_of(complex, cell, corners);
  const mp_vec u = mp_vec_sub(corners[1].point, corners[0].point),
               v = mp_vec_sub(corners[2].point, corners[0].point);
  const double measure = mp_measure_of(corners, dimension);
  const bool has_sizes = complex->metric_width == MP_SIZE_WIDTH;
  double values[4], sum = 0, count = 0; // Sizes, or one over the measures in the metric.
  for (int corner = 0; corner <= dimension; corner++) {
    const double *metric = corners[corner].metric;
    values[corner] = metric[0];
    if (!has_sizes) {
      const mp_tensor m = mp_tensor_at(metric);
      const double uv = mp_vec_dot(u, mp_tensor_times(&m, v));
      const double square = dimension == 3
                                ? measure * measure * metric[6]
                                : (mp_tensor_square(&m, u) * mp_tensor_square(&m, v) - uv * uv) / 4;
      values[corner] = 1 / sqrt(MP_MIN(MP_MAX(square, 1e-200), 1e200));
    }
    sum += values[corner];
  }
  const double far = dimension == 3 ? 0.1381966011250105 : 1.0 / 6;
  for (int corner = 0; corner <= dimension; corner++) {
    const double blend = far * sum + (1 - (dimension + 1) * far) * values[corner];
    count += has_sizes ? measure / (blend * blend * (dimension == 3 ? blend : 1)) : 1 / blend;
  }
  a->counts[at] =
      MP_MIN(count, 1e100) / (dimension == 3 ? 4 * 0.1178511301977579 : 3 * 0.4330127018922193);
}
