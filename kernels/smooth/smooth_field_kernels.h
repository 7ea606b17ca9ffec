// Averaging a point field's values over a graph.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/mesh/graph.h"

#include <math.h>

typedef struct {
  mp_graph graph;
  int components;
  double lambda;
  const double *from;
  double *to;
} mp_average_values_args;

// A Laplacian sweep for rows of any width. A non-finite value stays, and is left out of the means.
MP_KERNEL(mp_average_values, at) {
  const int64_t vert = at / a->components, component = at % a->components;
  const double own = a->from[at];
  double sum = 0;
  int degree = 0;
  mp_places left = mp_places_of(&a->graph, vert);
  for (mp_lid neighbour; mp_next_neighbour(&a->graph, vert, &left, &neighbour);) {
    const double step = a->from[(int64_t)neighbour * a->components + component] - own;
    if (fabs(step) < (double)INFINITY) {
      sum += step;
      degree++;
    }
  }
  const double value = degree > 0 ? own + a->lambda / degree * sum : own;
  a->to[at] = fabs(value) < (double)INFINITY ? value : own;
}
