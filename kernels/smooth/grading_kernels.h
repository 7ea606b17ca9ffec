// Grading that no single cell shows, as in a curved or sheared block of simplices: grid lines run
// straight through the vertices, and their steps grow alike from one vertex to the next.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/math/vec.h"
#include "kernels/mesh/graph.h"

typedef struct {
  mp_graph graph;
  const double *points;
  double *growths;
} mp_find_growths_args;

// The direction of the grid line whose steps grow most, as long as their growth; or zero.
MP_KERNEL(mp_find_growths, vert) {
  enum { MOST_EDGES = 24 };
  mp_vec directions[MOST_EDGES], best = mp_vec_of(0, 0, 0);
  double lengths[MOST_EDGES], most = 0.02;
  mp_places left = mp_places_of(&a->graph, vert);
  int count = 0;
  for (mp_lid other; count < MOST_EDGES && mp_next_neighbour(&a->graph, vert, &left, &other);
       count++) {
    const mp_vec edge = mp_vec_sub(mp_vec_at(a->points, other), mp_vec_at(a->points, vert));
    lengths[count] = mp_vec_norm(edge);
    directions[count] = mp_vec_scale(lengths[count] > 0 ? 1 / lengths[count] : 0, edge);
    for (int earlier = 0; earlier < count; earlier++) {
      if (mp_vec_dot(directions[count], directions[earlier]) > -0.99)
        continue;
      const double growth =
          2 * (lengths[count] - lengths[earlier]) / (lengths[count] + lengths[earlier]);
      const double clear =
          fabs(growth) - mp_vec_norm(mp_vec_add(directions[count], directions[earlier]));
      if (clear > most) {
        most = clear;
        best = mp_vec_scale(growth, directions[count]);
      }
    }
  }
  mp_vec_put(a->growths, vert, best);
}

typedef struct {
  mp_graph graph;
  const double *growths; // With the ghosts'.
  int32_t *is_steady;
} mp_flag_steady_growths_args;

// Whether two vertices' steps grow by the same share, to a tenth, in about the same direction.
MP_INLINE bool mp_growths_agree(mp_vec own, mp_vec other) {
  const double size = mp_vec_norm(own), other_size = mp_vec_norm(other);
  return 10 * fabs(size - other_size) < size && mp_vec_dot(own, other) > 0.95 * size * other_size;
}

// Noise makes a step longer at the cost of the next, so its growths never agree. What smoothing
// leaves of noise comes in humps, whose growths agree only roughly.
MP_KERNEL(mp_flag_steady_growths, vert) {
  const mp_vec own = mp_vec_at(a->growths, vert);
  mp_places left = mp_places_of(&a->graph, vert);
  int votes = -2;
  for (mp_lid other; mp_vec_norm2(own) > 0 && mp_next_neighbour(&a->graph, vert, &left, &other);) {
    const mp_vec growth = mp_vec_at(a->growths, other);
    // On a wall the lines end, and so its vertices have none.
    votes += mp_growths_agree(own, growth) ? 3 : mp_vec_norm2(growth) > 0 ? -3 : -1;
  }
  a->is_steady[vert] = votes > 0;
}

typedef struct {
  mp_graph graph;
  const int32_t *is_steady; // With the ghosts'.
  int32_t *is_graded;
} mp_flag_graded_args;

// On top of a hump, a vertex or two may be steady by chance.
MP_KERNEL(mp_flag_graded, vert) {
  mp_places left = mp_places_of(&a->graph, vert);
  int steady = 0, all = 0;
  for (mp_lid other; a->is_steady[vert] && mp_next_neighbour(&a->graph, vert, &left, &other); all++)
    steady += a->is_steady[other];
  a->is_graded[vert] = 4 * steady > all;
}
