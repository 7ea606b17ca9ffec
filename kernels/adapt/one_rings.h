// A surface as one-rings, and one collapse on it.
//
// A vertex has a link edge for each of its triangles, naming the other two corners in order, and
// one for each of its feature edges, naming the far end twice.
// Feature edges thus act as triangles to a point outside the mesh, so that one link condition keeps
// the topology of both surface and features (Dey, Edelsbrunner, Guha and Nekhayev).
#pragma once

#include "kernels/array/ragged.h"
#include "kernels/math/quadric.h"
#include "kernels/mesh/features.h"

typedef struct {
  mp_lid next, last;
} mp_link_edge;

// A ball near a vertex (error_bound.h).
typedef struct {
  mp_vec offset;
  double radius;
} mp_error_ball;

// Of one component of a preserved field. `weight` makes a squared difference a squared length.
typedef struct {
  double low, high, weight;
} mp_field_range;

typedef struct {
  mp_ragged layout;
  mp_link_edge *link_edges;
  double *points;
  mp_quadric *quadrics;
  mp_gid *ids;
  uint8_t *classes; // An mp_vertex_class.
  double *errors;   // Distance from the original surface: a bound if there are balls, or else an
                    // estimate.
  mp_error_ball *balls;
  int preserved; // How many components the preserved fields have in all (field_quadrics.h).
  double *fits;
  const mp_field_range *ranges;
} mp_one_rings;

// A kernel that uses these is compiled without the code for balls and fits, and so runs faster.
MP_INLINE mp_one_rings mp_plain_rings(mp_one_rings rings) {
  rings.balls = NULL;
  rings.preserved = 0;
  return rings;
}

typedef struct {
  double least_sine_squared; // Of a triangle's angles.
  double longest_square;     // Of an edge that may collapse.
  double max_error;
  bool is_float32, avoids_crossings;
} mp_collapse_limits;

typedef struct {
  mp_lid removed, kept;
  mp_vec point;
  double part; // Where `point` lies on the edge: 0 at the kept vertex, 1 at the removed one.
  double cost;
} mp_collapse;

enum { MP_MAX_LINK_EDGES = 64 }; // Of both ends together; the checks are quadratic in it.
enum { MP_MAX_SHEETS = 4 };      // Triangles on an edge that collapses.

MP_INLINE const mp_link_edge *mp_one_ring_begin(const mp_one_rings *rings, mp_lid vert) {
  return rings->link_edges + rings->layout.offsets[vert];
}

MP_INLINE const mp_link_edge *mp_one_ring_end(const mp_one_rings *rings, mp_lid vert) {
  return rings->link_edges + rings->layout.offsets[vert + 1];
}

MP_INLINE bool mp_link_edge_has(mp_link_edge link, mp_lid vert) {
  return (link.next == vert) | (link.last == vert);
}

// The factor on a squared error at a vertex: a weight of 0.1 allows a tenth of the error there.
MP_INLINE double mp_scale_of_weight(double weight) {
  return 1 / MP_MAX(weight * weight, 1e-12);
}
