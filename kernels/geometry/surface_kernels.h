// What can be wrong with a volume's outer faces.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/math/vec.h"
#include "kernels/mesh/graph.h"

typedef struct {
  const mp_gid *twins;
} mp_has_several_twins_args;

MP_REDUCER(mp_has_several_twins, MP_OP_OR, face) {
  return a->twins[face] < -1;
}

typedef struct {
  mp_graph graph;
  const double *points;
  int32_t *hangs;
} mp_flag_hanging_args;

// A neighbour hangs if it lies on the edge to another.
MP_KERNEL(mp_flag_hanging, vert) {
  const int most_neighbours = 256; // The test is quadratic in them.
  const double sine = 1e-4;
  const mp_vec origin = mp_vec_at(a->points, vert);
  mp_places outer = mp_places_of(&a->graph, vert);
  mp_lid one, other;
  for (int seen = 0; seen < most_neighbours && mp_next_neighbour(&a->graph, vert, &outer, &one);
       seen++) {
    const mp_vec first = mp_vec_sub(mp_vec_at(a->points, one), origin);
    for (mp_places inner = outer; mp_next_neighbour(&a->graph, vert, &inner, &other);) {
      const mp_vec second = mp_vec_sub(mp_vec_at(a->points, other), origin);
      const double p = mp_vec_norm2(first), q = mp_vec_norm2(second);
      if (mp_vec_dot(first, second) > 0 && MP_MIN(p, q) < 0.99 * MP_MAX(p, q) &&
          mp_vec_norm2(mp_vec_cross(first, second)) < sine * sine * p * q)
        mp_atomic_raise(&a->hangs[p < q ? one : other]);
    }
  }
}
