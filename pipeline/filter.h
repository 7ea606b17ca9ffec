// The smoothing filters, over a mesh's partition.
#pragma once

#include "kernels/graph.h"
#include "pipeline/boundary.h"
#include "pipeline/course.h"

typedef enum { MP_LAPLACE, MP_TAUBIN, MP_SINC } mp_filter_method;

typedef struct {
  mp_filter_method method;
  int64_t iterations;
  double lambda, mu, pass_band;
  double tolerance, max_move; // NaN if off.
  bool is_single;
  mp_course *course;
  const mp_mesh *mesh;

  // In the partition's order. All but the graph are NULL where the job does not need them.
  const mp_graph *graph;
  const double *start, *weights;
  const mp_tracks *tracks;
} mp_filter;

// Collective. Gives a new array of the partition's points, and returns the iterations made.
int64_t mp_filter_run(const mp_filter *filter, double **points);
