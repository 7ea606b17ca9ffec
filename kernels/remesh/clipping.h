// How much of one simplex lies in another.
#pragma once

#include "kernels/remesh/background.h"

// A part of a simplex: each corner's barycentric coordinates in another, and its share of the
// whole.
typedef struct {
  double corners[4][4], share;
  int side; // It is known to be inside the other's sides before this one.
} mp_fragment;

// Finds corners of a fragment on both hands of its next side. Either is below 0 if there is none.
MP_INLINE void mp_find_crossing(const mp_fragment *fragment, int dimension, int *inside,
                                int *outside) {
  *inside = *outside = -1;
  for (int corner = 0; corner <= dimension; corner++) {
    *inside = fragment->corners[corner][fragment->side] > 0 ? corner : *inside;
    *outside = fragment->corners[corner][fragment->side] < 0 ? corner : *outside;
  }
}

// The share of a simplex that lies in another. Each edge that crosses a side of that is bisected
// there, which shares the measure as it shares the edge.
MP_INLINE double mp_share_inside(const mp_fragment *whole, int dimension) {
  enum { MOST_PENDING = 13 }; // Each side takes three bisections at most.
  mp_fragment stack[MOST_PENDING];
  stack[0] = *whole;
  double sum = 0;
  for (int depth = 1; depth > 0;) {
    mp_fragment *top = &stack[depth - 1];
    int inside, outside;
    mp_find_crossing(top, dimension, &inside, &outside);
    if (inside < 0 || outside < 0) {
      const bool is_done = inside < 0 || ++top->side > dimension;
      sum += is_done && inside >= 0 ? top->share : 0;
      depth -= is_done;
      continue;
    }
    mp_fragment *half = &stack[depth++];
    *half = *top;
    const double *from = half->corners[inside], *to = top->corners[outside];
    const double part = from[top->side] / (from[top->side] - to[top->side]);
    for (int side = 0; side <= dimension; side++)
      half->corners[outside][side] = top->corners[inside][side] =
          side == top->side ? 0 : from[side] + part * (to[side] - from[side]);
    half->share *= part;
    top->share -= half->share;
  }
  return sum;
}

// False if the simplex is plainly outside the other.
MP_INLINE bool mp_fragment_of(const mp_site corners[4], const mp_site other[4], int dimension,
                              mp_fragment *whole) {
  whole->share = 1;
  whole->side = 0;
  bool may_meet = true;
  for (int corner = 0; corner <= dimension; corner++)
    may_meet &= mp_weights_in(other, dimension, corners[corner].point, whole->corners[corner]);
  for (int side = 0; side <= dimension; side++) {
    double most = 0;
    for (int corner = 0; corner <= dimension; corner++)
      most = MP_MAX(most, whole->corners[corner][side]);
    may_meet &= most > 1e-13;
  }
  return may_meet;
}
