// Between preserved fields and their fits (field_quadrics.h).
#pragma once

#include "kernels/adapt/field_quadrics.h"
#include "kernels/mesh/fields_kernels.h"
#include "kernels/mesh/interpolate_kernels.h"

typedef struct {
  mp_stored_field field;
  int component;
  bool finds_most; // Its bits are then inverted.
} mp_find_finite_extreme_args;

MP_REDUCER(mp_find_finite_extreme, MP_OP_MIN, vert) {
  const double value = mp_stored_value(&a->field, vert * a->field.components + a->component);
  const uint64_t bits = mp_ordered_bits_of(value);
  return !mp_is_finite(value) ? MP_NOTHING : a->finds_most ? ~bits : bits;
}

typedef struct {
  mp_one_rings rings;
  const double *weights; // May be NULL.
  mp_stored_field field; // With the ghosts' rows.
  int first_fit;
} mp_fit_field_args;

// A triangle's weight, as in its quadric, and the slope of one component over it.
MP_INLINE double mp_slope_over(const mp_fit_field_args *a, int64_t vert, mp_link_edge link,
                               int component, mp_vec *slope) {
  const mp_vec apex = mp_vec_at(a->rings.points, vert);
  const mp_vec one = mp_vec_sub(mp_vec_at(a->rings.points, link.next), apex),
               other = mp_vec_sub(mp_vec_at(a->rings.points, link.last), apex),
               normal = mp_vec_cross(one, other);
  const int64_t width = a->field.components;
  const double value = mp_stored_value(&a->field, vert * width + component);
  const double rise = mp_stored_value(&a->field, link.next * width + component) - value,
               other_rise = mp_stored_value(&a->field, link.last * width + component) - value;
  const double square = mp_vec_norm2(normal);
  *slope =
      mp_vec_scale(1 / square, mp_vec_add(mp_vec_scale(rise, mp_vec_cross(other, normal)),
                                          mp_vec_scale(other_rise, mp_vec_cross(normal, one))));
  if (!mp_is_finite(mp_vec_norm2(*slope)))
    *slope = mp_vec_of(0, 0, 0);
  return sqrt(square) * mp_scale_of_weight(a->weights ? a->weights[vert] : 1);
}

MP_KERNEL(mp_fit_field, vert) {
  const mp_one_rings *rings = &a->rings;
  const mp_link_edge *begin = mp_one_ring_begin(rings, (mp_lid)vert),
                     *end = mp_one_ring_end(rings, (mp_lid)vert);
  for (int component = 0; component < a->field.components; component++) {
    const double value = mp_stored_value(&a->field, vert * a->field.components + component);
    double total = 0;
    mp_vec slope, sum = mp_vec_of(0, 0, 0);
    for (const mp_link_edge *link = begin; link < end; link++) {
      const double weight = mp_slope_over(a, vert, *link, component, &slope);
      total += weight;
      sum = mp_vec_add(sum, mp_vec_scale(weight, slope));
    }
    const mp_fit fit = {value, value, mp_vec_scale(total > 0 ? 1 / total : 0, sum)};
    for (const mp_link_edge *link = begin; link < end; link++) {
      const double weight = mp_slope_over(a, vert, *link, component, &slope);
      mp_quadric_add_plane(&rings->quadrics[vert], mp_vec_sub(slope, fit.slope),
                           weight * rings->ranges[a->first_fit + component].weight);
    }
    *mp_fit_weight(rings, vert) = total;
    mp_fits_of(rings, vert)[a->first_fit + component] = fit;
  }
}

typedef struct {
  mp_one_rings rings;
  const mp_edge_point *collapses;
  mp_stored_field field;
  int first_fit;
  void *values;
} mp_store_fits_args;

MP_KERNEL(mp_store_fits, at) {
  const int width = a->field.components, component = (int)(at % width);
  const int64_t kept = a->collapses[at / width].from, place = kept * width + component;
  const double value = mp_fits_of(&a->rings, kept)[a->first_fit + component].value;
  if (a->rings.classes[kept] != MP_INTERIOR_VERTEX || !mp_is_finite(value))
    return;
  if (a->field.is_real)
    mp_store_real(a->values, place, a->field.bytes, value);
  else if (fabs(value) < 0x1p53)
    mp_store_bits(a->values, place, a->field.bytes, (uint64_t)(int64_t)floor(value + 0.5));
}
