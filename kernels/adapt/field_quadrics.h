// The error of preserved fields, as in Hoppe's quadrics for attributes. Each triangle predicts a
// component by a linear function of the position. A vertex keeps the weighted mean of its
// triangles' functions, its fit, and their spread about that is part of its quadric.
#pragma once

#include "kernels/adapt/one_rings.h"

typedef struct {
  double value;     // The field's at the vertex.
  double predicted; // The fit's there.
  mp_vec slope;
} mp_fit;

// A vertex has its triangles' total weight, and then a fit for each component.
#define MP_FIT_WIDTH(components) (1 + 5 * (components))

MP_INLINE double *mp_fit_weight(const mp_one_rings *rings, int64_t vert) {
  return rings->fits + vert * MP_FIT_WIDTH(rings->preserved);
}

MP_INLINE mp_fit *mp_fits_of(const mp_one_rings *rings, int64_t vert) {
  return (mp_fit *)(mp_fit_weight(rings, vert) + 1);
}

// The second vertex's share of the two weights.
MP_INLINE double mp_fit_share(const mp_one_rings *rings, mp_lid one, mp_lid other) {
  const double both = *mp_fit_weight(rings, one) + *mp_fit_weight(rings, other);
  return both > 0 ? *mp_fit_weight(rings, other) / both : 0;
}

MP_INLINE mp_fit mp_fit_moved(mp_fit fit, mp_vec step) {
  fit.predicted += mp_vec_dot(fit.slope, step);
  return fit;
}

// A fit that is not finite stands for no value, and gives way.
MP_INLINE mp_fit mp_mean_fit(mp_fit one, mp_fit other, double share) {
  if (!mp_is_finite(other.predicted - one.predicted))
    return mp_is_finite(one.predicted) ? one : other;
  one.predicted += share * (other.predicted - one.predicted);
  one.slope = mp_vec_add(one.slope, mp_vec_scale(share, mp_vec_sub(other.slope, one.slope)));
  return one;
}

// The quadric of two vertices together, about an origin that lies these steps from them.
MP_INLINE mp_quadric mp_merge_quadrics(const mp_one_rings *rings, mp_lid one, mp_vec step,
                                       mp_lid other, mp_vec other_step) {
  mp_quadric sum =
      mp_quadric_merge(&rings->quadrics[one], step, &rings->quadrics[other], other_step);
  const double weight =
      rings->preserved ? *mp_fit_weight(rings, one) * mp_fit_share(rings, one, other) : 0;
  for (int at = 0; at < rings->preserved; at++) {
    const mp_fit first = mp_fit_moved(mp_fits_of(rings, one)[at], step),
                 second = mp_fit_moved(mp_fits_of(rings, other)[at], other_step);
    if (mp_is_finite(first.predicted - second.predicted))
      mp_quadric_add_square(&sum, mp_vec_sub(first.slope, second.slope),
                            first.predicted - second.predicted, weight * rings->ranges[at].weight);
  }
  return sum;
}

// The extra cost where the kept vertex does not move, and so keeps its own values, not the best
// fit.
MP_INLINE double mp_cost_of_kept_values(const mp_one_rings *rings, mp_lid kept, mp_lid removed) {
  const mp_vec step = mp_vec_sub(mp_vec_at(rings->points, kept), mp_vec_at(rings->points, removed));
  const double share = mp_fit_share(rings, kept, removed);
  double sum = 0;
  for (int at = 0; at < rings->preserved; at++) {
    const mp_fit own = mp_fits_of(rings, kept)[at];
    const double miss =
        mp_mean_fit(own, mp_fit_moved(mp_fits_of(rings, removed)[at], step), share).predicted -
        own.value;
    sum += mp_is_finite(miss) ? rings->ranges[at].weight * miss * miss : 0;
  }
  return (*mp_fit_weight(rings, kept) + *mp_fit_weight(rings, removed)) * sum;
}

// A kept vertex that is free takes the values that fit best, within the fields' ranges.
MP_INLINE void mp_merge_fits(const mp_one_rings *rings, mp_lid kept, mp_vec step, mp_lid removed,
                             mp_vec removed_step) {
  const double share = mp_fit_share(rings, kept, removed);
  for (int at = 0; at < rings->preserved; at++) {
    mp_fit *own = &mp_fits_of(rings, kept)[at];
    const double value = own->value;
    *own = mp_mean_fit(mp_fit_moved(*own, step),
                       mp_fit_moved(mp_fits_of(rings, removed)[at], removed_step), share);
    own->value = rings->classes[kept] == MP_INTERIOR_VERTEX && mp_is_finite(own->predicted)
                     ? MP_MIN(MP_MAX(own->predicted, rings->ranges[at].low), rings->ranges[at].high)
                     : value;
  }
  *mp_fit_weight(rings, kept) += *mp_fit_weight(rings, removed);
}
