// Limiting how fast a metric grows from one vertex to the next.
#pragma once

#include "kernels/remesh/complex.h"

// A neighbour's metric as it may have grown by the time it reaches the vertex.
MP_INLINE mp_tensor mp_grown_metric(const mp_complex *complex, const double *metrics, mp_lid from,
                                    mp_lid to, double growth) {
  const mp_tensor metric = mp_tensor_at(metrics + (int64_t)from * MP_TENSOR_WIDTH);
  const mp_vec edge = mp_vec_sub(mp_vec_at(complex->points, to), mp_vec_at(complex->points, from));
  const double factor = 1 + growth * sqrt(fabs(mp_tensor_square(&metric, edge)));
  return mp_tensor_scale(1 / (factor * factor), &metric);
}

// Intersects a metric with the grown one of the neighbour that exceeds it most, if any does.
MP_INLINE bool mp_grade_tensor(const mp_complex *complex, const double *metrics, mp_lid vert,
                               double growth, mp_tensor *own) {
  const mp_unit_map map = mp_unit_map_of(own);
  const mp_tensor tolerated = mp_tensor_of_scalar(1.05);
  mp_tensor strictest = tolerated;
  double most = 0;
  mp_gid its_id = 0;
  mp_neighbour_walk walk;
  mp_walk_begin(&walk, mp_star_of(complex, vert), vert);
  for (mp_lid other; mp_walk_next(complex, &walk, &other);) {
    const mp_tensor grown = mp_grown_metric(complex, metrics, other, vert, growth);
    const mp_tensor seen = mp_tensor_in_axes(&grown, map.columns);
    const mp_tensor room = mp_tensor_add(&tolerated, -1, &seen);
    const double trace = seen.xx + seen.yy + seen.zz;
    if (!mp_tensor_is_positive(&room) &&
        (trace > most || (trace == most && complex->verts[other].id < its_id))) {
      most = trace;
      its_id = complex->verts[other].id;
      strictest = seen;
    }
  }
  if (most == 0)
    return false;
  mp_eigen eigen = mp_eigen_of(strictest);
  for (int at = 0; at < 3; at++) {
    const mp_vec axis = eigen.axes[at];
    eigen.values[at] = MP_MAX(eigen.values[at], 1);
    eigen.axes[at] =
        mp_vec_add(mp_vec_add(mp_vec_scale(axis.x, map.rows[0]), mp_vec_scale(axis.y, map.rows[1])),
                   mp_vec_scale(axis.z, map.rows[2]));
  }
  *own = mp_tensor_from_eigen(&eigen);
  return true;
}

typedef struct {
  mp_complex complex;
  const double *old_metrics;
  const int32_t *had_changed; // With the ghosts'; NULL in the first sweep.
  double growth;
  int32_t *has_changed;
} mp_grade_metrics_args;

// Counts the vertices that it changes.
MP_REDUCER(mp_grade_metrics, MP_OP_SUM, vert) {
  const mp_complex *complex = &a->complex;
  const mp_star star = mp_star_of(complex, vert);
  double *metric = complex->metrics + vert * complex->metric_width;
  bool is_due = !a->had_changed;
  for (int at = 0; at < 4 * star.count && !is_due; at++) {
    const mp_lid other = complex->cells[star.cells[at >> 2]].verts[at & 3];
    is_due = other >= 0 && a->had_changed[other];
  }
  bool changes = false;
  if (is_due && complex->metric_width == MP_TENSOR_WIDTH) {
    mp_tensor own = mp_tensor_at(metric);
    for (int round = 0;
         round < 3 && mp_grade_tensor(complex, a->old_metrics, (mp_lid)vert, a->growth, &own);
         round++)
      changes = true;
    mp_metric_put(metric, &own);
  } else if (is_due) {
    mp_neighbour_walk walk;
    mp_walk_begin(&walk, star, (mp_lid)vert);
    for (mp_lid other; mp_walk_next(complex, &walk, &other);) {
      const double allowed = a->old_metrics[other] +
                             a->growth * mp_vec_norm(mp_vec_sub(mp_vec_at(complex->points, other),
                                                                mp_vec_at(complex->points, vert)));
      metric[0] = MP_MIN(metric[0], allowed);
    }
    changes = metric[0] < 0.999 * a->old_metrics[vert];
  }
  a->has_changed[vert] = changes;
  return changes;
}
