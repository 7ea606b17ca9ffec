// The figures of an adapted complex. All calls are collective.
#pragma once

#include "pipeline/remesh/backdrop.h"

// Mean ratios in the metric. The least of no cells is infinite.
typedef struct {
  mp_gid cells;
  double least, mean;
} mp_shapes;

mp_shapes mp_remesh_measure_shapes(const mp_remesh *remesh);

// Of the frozen tets or triangles, by a complex that has just been imported and given its metric.
mp_shapes mp_remesh_measure_frozen(const mp_remesh *remesh, const mp_mesh *mesh,
                                   const int32_t *is_frozen);

mp_shapes mp_shapes_join(mp_shapes one, mp_shapes other);

// The share of edges whose length in the metric is within a factor of sqrt(2) of 1; NaN if there
// are no edges.
double mp_remesh_measure_unit_edges(const mp_remesh *remesh);

mp_gid mp_remesh_count_top_cells(const mp_remesh *remesh);

// The largest distance between the curved walls and lines and the input's, both ways. It is sampled
// at their corners, their edges' middles and their centres.
double mp_remesh_measure_distance(const mp_remesh *remesh, const mp_backdrop *backdrop,
                                  const mp_mesh *mesh);
