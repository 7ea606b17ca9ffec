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
  int32_t *is_graded;
} mp_flag_graded_args;

// Noise makes a step longer at the cost of the next, so its growths never agree.
MP_KERNEL(mp_flag_graded, vert) {
  const mp_vec own = mp_vec_at(a->growths, vert);
  mp_places left = mp_places_of(&a->graph, vert);
  int votes = -2;
  for (mp_lid other; mp_vec_norm2(own) > 0 && mp_next_neighbour(&a->graph, vert, &left, &other);) {
    const mp_vec growth = mp_vec_at(a->growths, other);
    // On a wall the lines end, and so its vertices have none.
    votes += 16 * mp_vec_norm2(mp_vec_sub(growth, own)) < mp_vec_norm2(own) ? 3
             : mp_vec_norm2(growth) > 0                                     ? -3
                                                                            : -1;
  }
  a->is_graded[vert] = votes > 0;
}
