// Finding the periodic images of points among those points, on any ranks. All calls are collective.
#pragma once

#include "kernels/geometry/orbits_kernels.h"
#include "pipeline/geometry/closest_point.h"

// How far an image may lie from its match.
double mp_mesh_matching_tolerance(const mp_mesh *mesh);

// The own vertices that may be on a periodic side: those of the outline, or all of a closed
// surface.
typedef struct {
  int64_t *marks; // Of the own vertices and the ghosts.
  bool is_closed;
  mp_lid *point_to_vert;
  mp_side_points side;
} mp_outline;

mp_outline mp_outline_create(const mp_mesh *mesh);
void mp_outline_free(mp_outline *outline);

// The images that fall near the points' box, and the point that is closest to each.
typedef struct {
  mp_image_queries queries;
  mp_closest_point_tree tree;
  mp_row_map asked;
  double *images;
  mp_hit *hits;
  int32_t *matches;
} mp_images;

mp_images mp_images_find(const mp_mesh *mesh, const mp_side_points *side, bool both_ways);
void mp_images_free(mp_images *images);
