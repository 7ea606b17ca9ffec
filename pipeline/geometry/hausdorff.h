// The largest distance from any point of some triangles to a surface, by branch and bound.
#pragma once

#include "pipeline/geometry/closest_point.h"

typedef struct {
  double known;      // A distance that occurs, such as a vertex's.
  double resolution; // Smaller distances are not told from 0.
} mp_hausdorff_start;

// Collective. A distance that occurs, and is within 4% of the largest.
double mp_largest_distance(const mp_closest_point_tree *surface, MP_TAKES mp_triangle *triangles,
                           mp_lid count, mp_hausdorff_start start);
