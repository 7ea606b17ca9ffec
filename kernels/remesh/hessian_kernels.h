// The metric that evens out a field's interpolation error in the L2 norm, from its Hessian.
#pragma once

#include "kernels/mesh/fields_kernels.h"
#include "kernels/remesh/background.h"

// A cell's gradient of one component, times the cell's measure.
MP_INLINE mp_vec mp_weighted_gradient(const mp_complex *complex, const mp_simplex *cell,
                                      const double *values, int width, int component,
                                      double *measure) {
  mp_site corners[4];
  mp_corners_of(complex, cell, corners);
  const int dimension = complex->dimension;
  double rises[4] = {0, 0, 0, 0};
  for (int corner = 1; corner <= dimension; corner++)
    rises[corner] = values[(int64_t)cell->verts[corner] * width + component] -
                    values[(int64_t)cell->verts[0] * width + component];
  const mp_vec a = mp_vec_sub(corners[1].point, corners[0].point),
               b = mp_vec_sub(corners[2].point, corners[0].point), normal = mp_vec_cross(a, b);
  const mp_vec c =
      dimension == 3 ? mp_vec_sub(corners[3].point, corners[0].point) : mp_vec_normalize(normal);
  *measure = mp_vec_dot(normal, c);
  return mp_vec_add(mp_vec_add(mp_vec_scale(rises[1], mp_vec_cross(b, c)),
                               mp_vec_scale(rises[2], mp_vec_cross(c, a))),
                    mp_vec_scale(rises[3], normal));
}

typedef struct {
  mp_complex complex;
  const double *values;
  int width;
  double *gradients; // Three for each value.
} mp_recover_gradients_args;

// The mean of the cells' gradients round a vertex, by their measures.
MP_KERNEL(mp_recover_gradients, at) {
  const mp_complex *complex = &a->complex;
  const mp_star star = mp_star_of(complex, at / a->width);
  double steepest = 0, largest = 0, total = 0;
  mp_vec sum = mp_vec_of(0, 0, 0);
  for (int sums = 0; sums < 2; sums++) // The first round finds the grids.
    for (int in_star = 0; in_star < star.count; in_star++) {
      const mp_simplex *cell = &complex->cells[star.cells[in_star]];
      if (!mp_is_top_cell(complex, cell))
        continue;
      double measure;
      const mp_vec term =
          mp_weighted_gradient(complex, cell, a->values, a->width, (int)(at % a->width), &measure);
      if (sums) {
        sum = mp_vec_add(sum, mp_vec_on_grid(mp_sum_grid_for(steepest), term));
        total += mp_on_grid(mp_sum_grid_for(largest), measure);
      } else {
        steepest = MP_MAX(steepest, fabs(term.x) + fabs(term.y) + fabs(term.z));
        largest = MP_MAX(largest, measure);
      }
    }
  mp_vec_put(a->gradients, at, mp_vec_scale(total > 0 ? 1 / total : 0, sum));
}

typedef struct {
  mp_stored_field field;
  int component;
  mp_row_ids ids;
  double *values;
} mp_read_component_args;

// Reads one component as doubles. Returns the lowest id whose value is huge or not finite.
MP_REDUCER(mp_read_component, MP_OP_MIN, vert) {
  a->values[vert] = mp_stored_value(&a->field, vert * a->field.components + a->component);
  return fabs(a->values[vert]) < 1e150 ? MP_NOTHING : (uint64_t)mp_row_id(&a->ids, (mp_lid)vert);
}

// The unit normal of a surface at a vertex, whichever way its triangles face.
MP_INLINE mp_vec mp_normal_at(const mp_complex *complex, int64_t vert) {
  const mp_star star = mp_star_of(complex, vert);
  mp_tensor sum = mp_tensor_of_scalar(0);
  for (int at = 0; at < star.count; at++) {
    const mp_simplex *cell = &complex->cells[star.cells[at]];
    mp_site corners[4];
    mp_corners_of(complex, cell, corners);
    const mp_vec normal = mp_vec_normalize(mp_normal_of(corners));
    const mp_tensor square = mp_tensor_outer(normal, normal);
    mp_tensor_add_on_grid(&sum, mp_sum_grid_for(1), 1, &square);
  }
  const mp_eigen eigen = mp_eigen_of(sum);
  const int most = eigen.values[0] > eigen.values[1] ? 0 : 1;
  return eigen.values[2] > eigen.values[most] ? eigen.axes[2]
         : most                               ? eigen.axes[1]
                                              : eigen.axes[0];
}

typedef struct {
  mp_complex complex;
  const double *derivatives; // Nine for each vertex.
  mp_tensor *sums;
} mp_add_hessians_args;

// Adds the Hessian's absolute value. On a surface, only its part along that counts.
MP_KERNEL(mp_add_hessians, vert) {
  mp_tensor hessian = mp_tensor_of_matrix(a->derivatives + 9 * vert);
  if (a->complex.dimension == 2) {
    const mp_vec normal = mp_normal_at(&a->complex, vert);
    mp_vec along[3];
    for (int axis = 0; axis < 3; axis++)
      along[axis] = mp_vec_sub(mp_axis(axis), mp_vec_scale(mp_vec_along(normal, axis), normal));
    hessian = mp_tensor_in_axes(&hessian, along);
  }
  mp_eigen eigen = mp_eigen_of(hessian);
  for (int at = 0; at < 3; at++)
    eigen.values[at] = fabs(eigen.values[at]);
  const mp_tensor size = mp_tensor_from_eigen(&eigen);
  a->sums[vert] = mp_tensor_add(&a->sums[vert], 1, &size);
}

typedef struct {
  mp_complex complex;
  const mp_tensor *hessians;
  const int32_t *is_outer;
  mp_tensor *mended;
} mp_mend_outer_hessians_args;

// Recovery is one-sided on the outline, so its vertices take the mean of their inner neighbours.
MP_KERNEL(mp_mend_outer_hessians, vert) {
  const mp_star star = mp_star_of(&a->complex, vert);
  mp_tensor sum = mp_tensor_of_scalar(0);
  double largest = 0;
  int count = 0;
  for (int sums = 0; a->is_outer[vert] && sums < 2; sums++)
    for (int at = 0; at < 4 * star.count; at++) {
      const mp_lid other = a->complex.cells[star.cells[at >> 2]].verts[at & 3];
      if (other < 0 || a->is_outer[other])
        continue;
      const mp_tensor *hessian = &a->hessians[other];
      if (sums)
        mp_tensor_add_on_grid(&sum, mp_sum_grid_for(largest), 1, hessian);
      else
        largest = MP_MAX(largest, hessian->xx + hessian->yy + hessian->zz);
      count += sums;
    }
  a->mended[vert] = count > 0 ? mp_tensor_scale(1.0 / count, &sum) : a->hessians[vert];
}

typedef struct {
  const mp_tensor *hessians;
} mp_largest_trace_args;

MP_REDUCER(mp_largest_trace, MP_OP_MAX, vert) {
  return mp_bits_of(fabs(a->hessians[vert].xx + a->hessians[vert].yy + a->hessians[vert].zz));
}

typedef struct {
  mp_complex complex;
  const mp_tensor *hessians;
  double unit;   // What is divided out. With 0 they are all noise, and the metric is even.
  double extent; // Of the mesh. The finest metric has this size, until it is scaled.
} mp_metrics_from_hessians_args;

MP_KERNEL(mp_metrics_from_hessians, vert) {
  const double most_stretch = 1000, faintest = 1e-12;
  const int dimension = a->complex.dimension;
  mp_eigen eigen = mp_eigen_of(mp_tensor_scale(a->unit > 0 ? 1 / a->unit : 0, &a->hessians[vert]));
  const double largest = MP_MAX(MP_MAX(eigen.values[0], eigen.values[1]), eigen.values[2]);
  const double least = MP_MAX(largest / (most_stretch * most_stretch), faintest);
  double determinant = 1, lowest = 1;
  for (int at = 0; at < 3; at++) {
    eigen.values[at] = MP_MAX(eigen.values[at], least);
    determinant *= eigen.values[at];
    lowest = MP_MIN(lowest, eigen.values[at]);
  }
  // On a surface the lowest is the one across it.
  const double factor =
      mp_power(dimension == 2 ? determinant / lowest : determinant, -1.0 / (4 + dimension)) /
      (a->extent * a->extent);
  for (int at = 0; at < 3; at++)
    eigen.values[at] *= factor;
  const mp_tensor metric = mp_tensor_from_eigen(&eigen);
  mp_metric_put(a->complex.metrics + vert * MP_TENSOR_WIDTH, &metric);
}
