// The figures of an adapted complex. All calls are collective.
#pragma once

#include "pipeline/remesh/backdrop.h"

typedef struct {
  double unit_edges; // The share whose length in the metric is within sqrt(2) of 1.
  double least_quality, mean_quality; // Mean ratios in the metric.
} mp_fit;

mp_fit mp_remesh_measure_fit(const mp_remesh *remesh);
mp_gid mp_remesh_count_top_cells(const mp_remesh *remesh);

// Between the curved walls and lines and the input's, both ways, from their corners, their edges'
// middles and their centres.
double mp_remesh_measure_distance(const mp_remesh *remesh, const mp_backdrop *backdrop,
                                  const mp_mesh *mesh);
