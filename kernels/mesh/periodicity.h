// The maps that take a mesh's periodic sides onto each other.
#pragma once

#include "kernels/math/vec.h"

enum { MP_MAX_PERIODIC_MAPS = 6 };

// A translation, or a rotation about the periodicity's axis.
typedef struct {
  mp_vec shift;
  double cosine, sine;
} mp_periodic_map;

// All rotations share one axis, and then all translations run along it.
typedef struct {
  int count;
  mp_periodic_map maps[MP_MAX_PERIODIC_MAPS];
  bool rotates;
  mp_vec axis, center; // The axis has unit length.
} mp_periodicity;

MP_INLINE mp_vec mp_from_axis(const mp_periodicity *periodicity, mp_vec point) {
  const mp_vec offset = mp_vec_sub(point, periodicity->center);
  return mp_vec_sub(offset, mp_vec_scale(mp_vec_dot(offset, periodicity->axis), periodicity->axis));
}

// Direction 2 k applies map k, and direction 2 k + 1 undoes it.
MP_INLINE mp_vec mp_periodic_image(const mp_periodicity *periodicity, int direction, mp_vec point) {
  const mp_periodic_map *map = &periodicity->maps[direction / 2];
  const double sign = direction % 2 ? -1 : 1;
  if (mp_vec_norm2(map->shift) > 0)
    return mp_vec_add(point, mp_vec_scale(sign, map->shift));
  const mp_vec radius = mp_from_axis(periodicity, point);
  return mp_vec_add(
      point, mp_vec_add(mp_vec_scale(map->cosine - 1, radius),
                        mp_vec_scale(sign * map->sine, mp_vec_cross(periodicity->axis, radius))));
}

// Axes in which a vector at a point has the same components as its image at the point's image.
typedef struct {
  mp_vec axes[3];
} mp_periodic_frame;

// Within `reach` of the axis of rotation, a point is its own image and has only that axis.
MP_INLINE mp_periodic_frame mp_periodic_frame_at(const mp_periodicity *periodicity, mp_vec point,
                                                 double reach) {
  mp_periodic_frame frame = {{mp_axis(0), mp_axis(1), mp_axis(2)}};
  if (periodicity->rotates) {
    const mp_vec radius = mp_from_axis(periodicity, point);
    frame.axes[0] = mp_vec_norm(radius) > reach ? mp_vec_normalize(radius) : mp_vec_of(0, 0, 0);
    frame.axes[1] = mp_vec_cross(periodicity->axis, frame.axes[0]);
    frame.axes[2] = periodicity->axis;
  }
  return frame;
}

MP_INLINE mp_vec mp_into_frame(const mp_periodic_frame *frame, mp_vec vec) {
  return mp_vec_of(mp_vec_dot(vec, frame->axes[0]), mp_vec_dot(vec, frame->axes[1]),
                   mp_vec_dot(vec, frame->axes[2]));
}

MP_INLINE mp_vec mp_out_of_frame(const mp_periodic_frame *frame, mp_vec vec) {
  return mp_vec_add(
      mp_vec_add(mp_vec_scale(vec.x, frame->axes[0]), mp_vec_scale(vec.y, frame->axes[1])),
      mp_vec_scale(vec.z, frame->axes[2]));
}
