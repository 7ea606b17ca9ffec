// The metric at a point, interpolated in the background.
#pragma once

#include "kernels/remesh/background.h"

MP_INLINE double mp_apply_size_rule(const mp_size_rule *rule, double size) {
  return MP_MIN(MP_MAX(rule->scale * size, rule->least), rule->most);
}

// Takes the size along each axis.
MP_INLINE void mp_metric_from_sizes(const mp_size_rule *rule, mp_eigen sizes, double *metric) {
  for (int at = 0; at < 3; at++) {
    const double size = mp_apply_size_rule(rule, sizes.values[at]);
    sizes.values[at] = 1 / (size * size);
  }
  const mp_tensor tensor = mp_tensor_from_eigen(&sizes);
  mp_metric_put(metric, &tensor);
}

// The tensors' logarithms are blended for the axes, which keeps the stretch where those turn. The
// sizes along them are blended as they are: their logarithms would make a fine wall's first cell
// fine all through.
MP_INLINE void mp_blend_metrics(const mp_background *background, int width, const mp_simplex *cell,
                                const double weights[4], double *metric) {
  const int corners = mp_dimension_of(cell) + 1;
  mp_tensor sum = mp_tensor_of_scalar(0);
  double size = 0, total = 0;
  for (int corner = 0; corner < corners; corner++) {
    const double weight = MP_MAX(weights[corner], 0);
    const double *own = background->metrics + (int64_t)cell->verts[corner] * width;
    total += weight;
    size += weight * own[0];
    if (width == MP_TENSOR_WIDTH) {
      const mp_tensor logarithm = mp_tensor_at(own);
      sum = mp_tensor_add(&sum, weight, &logarithm);
    }
  }
  if (width == MP_SIZE_WIDTH) {
    metric[0] = mp_apply_size_rule(&background->sizes, size / total);
    return;
  }
  mp_eigen sizes = mp_eigen_of(sum);
  sizes.values[0] = sizes.values[1] = sizes.values[2] = 0;
  for (int corner = 0; corner < corners; corner++) {
    const mp_tensor logarithm =
        mp_tensor_at(background->metrics + (int64_t)cell->verts[corner] * width);
    for (int at = 0; at < 3; at++)
      sizes.values[at] += MP_MAX(weights[corner], 0) / total *
                          mp_exp(-0.5 * mp_tensor_square(&logarithm, sizes.axes[at]));
  }
  mp_metric_from_sizes(&background->sizes, sizes, metric);
}

// Leaves `metric` as it is where the background is out of reach.
MP_INLINE void mp_look_up_metric(const mp_background *background, int width, mp_host_stratum in,
                                 mp_vec point, double *metric) {
  if (!background->metrics) {
    metric[0] = mp_apply_size_rule(&background->sizes, 1);
    return;
  }
  if (in.dimension > 3)
    return;
  const mp_place place = mp_locate(background, in.dimension, in.label, point);
  if (place.cell < 0)
    return;
  const mp_simplex *cell = &background->of_dimension[in.dimension].cells[place.cell];
  mp_site corners[4];
  double weights[4];
  mp_background_corners(background->points, cell, corners);
  mp_weights_in(corners, in.dimension, place.point, weights);
  mp_blend_metrics(background, width, cell, weights, metric);
}
