// A bound on how far collapses take a surface, after Gueziec's tolerance volumes.
//
// Each vertex has a ball near it, and each point of a triangle the blend of its corners' balls.
// Every such ball holds a point of the original surface, and every point of that is in one. So
// neither surface is further from the other than the balls reach from their vertices.
//
// A collapse must find a ball for the kept vertex such that the new triangles' balls hold the old
// ones'. It pairs the points that coincide as seen along the normal. Both sides are linear between
// the places where old and new edges cross, so only those need a look.
#pragma once

#include "kernels/adapt/one_rings.h"

MP_INLINE double mp_ball_reach(mp_error_ball ball) {
  return mp_vec_norm(ball.offset) + ball.radius;
}

// A ball's centre, from an origin that lies `offset` from `point`.
MP_INLINE mp_vec mp_ball_centre(const mp_one_rings *rings, mp_lid vert, mp_vec point,
                                mp_vec offset) {
  return mp_vec_add(mp_vec_sub(mp_vec_at(rings->points, vert), point),
                    mp_vec_sub(rings->balls[vert].offset, offset));
}

// The neighbours of one end, in turn, from the other end on.
typedef struct {
  int count;
  mp_lid verts[MP_MAX_LINK_EDGES + 1];
} mp_fan;

// Follows the triangles in `*left`, a bit for each link edge, until it meets `stop`. The first has
// `via`, unless that is below 0. False if they end before.
MP_INLINE bool mp_walk_fan(const mp_one_rings *rings, mp_lid vert, mp_lid start, mp_lid via,
                           mp_lid stop, uint64_t *left, mp_fan *fan) {
  const mp_link_edge *links = mp_one_ring_begin(rings, vert);
  fan->verts[0] = start;
  for (fan->count = 1; fan->count == 1 || fan->verts[fan->count - 1] != stop; fan->count++) {
    const mp_lid from = fan->verts[fan->count - 1],
                 wanted = fan->count == 1 && via >= 0 ? via : from;
    int at = 0;
    while (*left >> at && !(*left >> at & 1 && mp_link_edge_has(links[at], from) &&
                            mp_link_edge_has(links[at], wanted)))
      at++;
    if (!(*left >> at))
      return false;
    *left ^= (uint64_t)1 << at;
    fan->verts[fan->count] = links[at].next == from ? links[at].last : links[at].next;
  }
  return true;
}

// Returns a bit for each link edge that is a triangle's. If a feature edge leads to a vertex other
// than `other`, `*far` gets that vertex.
MP_INLINE uint64_t mp_triangles_at(const mp_one_rings *rings, mp_lid vert, mp_lid other,
                                   mp_lid *far) {
  const mp_link_edge *links = mp_one_ring_begin(rings, vert);
  uint64_t triangles = 0;
  for (int at = 0; at < mp_ragged_length(&rings->layout, vert); at++)
    if (links[at].next != links[at].last)
      triangles |= (uint64_t)1 << at;
    else if (links[at].next != other)
      *far = links[at].next;
  return triangles;
}

// A ball as seen along the normal: where it is, and the heights that it spans.
typedef struct {
  double x, y, low, high;
} mp_seen_ball;

typedef struct {
  mp_vec across, along, up;
} mp_ball_frame;

MP_INLINE mp_seen_ball mp_see_ball(const mp_ball_frame *frame, mp_vec centre, double radius) {
  const double height = mp_vec_dot(centre, frame->up);
  const mp_seen_ball seen = {mp_vec_dot(centre, frame->across), mp_vec_dot(centre, frame->along),
                             height - radius, height + radius};
  return seen;
}

// first + part (second - first)
MP_INLINE mp_seen_ball mp_ball_between(mp_seen_ball first, mp_seen_ball second, double part) {
  const mp_seen_ball blend = {0, 0, first.low + part * (second.low - first.low),
                              first.high + part * (second.high - first.high)};
  return blend;
}

MP_INLINE double mp_seen_cross(mp_seen_ball one, mp_seen_ball other) {
  return one.x * other.y - one.y * other.x;
}

// The triangles on one side of any feature line, round the ends whose balls go.
typedef struct {
  int ends;
  mp_vec centres[2];
  double radii[2];
  mp_fan fans[2];
} mp_cavity_side;

// The heights that the new ball must span.
typedef struct {
  double low, high;
  bool holds_origin; // An old triangle does.
  bool fails;
} mp_span;

// Widens the span so that `share` of the new ball, plus `rest` from the other corners, covers
// `old`.
MP_INLINE void mp_widen_span(mp_span *span, double share, double rest_low, double rest_high,
                             mp_seen_ball old) {
  span->fails |= !(share > 0);
  span->low = fmin(span->low, (old.low - rest_low) / share);
  span->high = fmax(span->high, (old.high - rest_high) / share);
}

#define MP_BALL_SLACK 1e-9 // In barycentric coordinates, so that no place falls between triangles.

// Widens the span for the origin, if it lies in the old triangle (end, first, second).
MP_INLINE void mp_span_triangles(mp_span *span, mp_seen_ball end, mp_seen_ball first,
                                 mp_seen_ball second) {
  const double of_end = mp_seen_cross(first, second), of_first = mp_seen_cross(second, end),
               of_second = mp_seen_cross(end, first), area = of_end + of_first + of_second;
  span->fails |= !(area >= -1e-12 * (fabs(of_end) + fabs(of_first) + fabs(of_second)));
  if (!(area > 0 && fmin(of_end, fmin(of_first, of_second)) >= -MP_BALL_SLACK * area))
    return;
  const mp_seen_ball old = {
      0, 0, (of_end * end.low + of_first * first.low + of_second * second.low) / area,
      (of_end * end.high + of_first * first.high + of_second * second.high) / area};
  mp_widen_span(span, 1, 0, 0, old);
  span->holds_origin = true;
}

// Widens the span for an old end, if it lies in the new triangle (origin, first, second). Returns
// whether it does.
MP_INLINE bool mp_span_end(mp_span *span, mp_seen_ball end, mp_seen_ball first,
                           mp_seen_ball second) {
  const double area = mp_seen_cross(first, second);
  span->fails |= !(area > 0);
  const double of_first = mp_seen_cross(end, second) / area,
               of_second = mp_seen_cross(first, end) / area;
  if (!(of_first >= -MP_BALL_SLACK && of_second >= -MP_BALL_SLACK))
    return false;
  mp_widen_span(span, 1 - of_first - of_second, of_first * first.low + of_second * second.low,
                of_first * first.high + of_second * second.high, end);
  return true;
}

// Widens the span for an old edge, if it crosses the new one from the origin to `tip`.
MP_INLINE void mp_span_crossing(mp_span *span, mp_seen_ball from, mp_seen_ball to,
                                mp_seen_ball tip) {
  const double start = mp_seen_cross(from, tip), stop = mp_seen_cross(to, tip);
  if ((start > 0) == (stop > 0) ||
      fabs(start - stop) <= MP_BALL_SLACK * (tip.x * tip.x + tip.y * tip.y))
    return;
  const double on_new = mp_seen_cross(from, to) / (start - stop);
  if (on_new >= 0 && on_new < 1)
    mp_widen_span(span, 1 - on_new, on_new * tip.low, on_new * tip.high,
                  mp_ball_between(from, to, start / (start - stop)));
}

MP_INLINE mp_ball_frame mp_frame_of_side(const mp_one_rings *rings, const mp_cavity_side *side,
                                         mp_vec point, mp_vec offset) {
  mp_vec sum = mp_vec_of(0, 0, 0), last = sum;
  for (int end = 0; end < side->ends; end++)
    for (int at = 0; at < side->fans[end].count; at++) {
      const mp_vec next = mp_vec_sub(
          mp_ball_centre(rings, side->fans[end].verts[at], point, offset), side->centres[end]);
      sum = at > 0 ? mp_vec_add(sum, mp_vec_cross(last, next)) : sum;
      last = next;
    }
  const mp_vec up = mp_vec_normalize(sum);
  const mp_vec across = mp_vec_normalize(mp_vec_cross(up, mp_axis(fabs(up.x) < 0.5 ? 0 : 1)));
  const mp_ball_frame frame = {across, mp_vec_cross(up, across), up};
  return frame;
}

// Widens the span for one old end. `seen` has both fans' balls, one after the other.
MP_INLINE void mp_span_fan(mp_span *span, const mp_cavity_side *side, const mp_seen_ball *seen,
                           int end, mp_seen_ball ball) {
  const mp_fan *fan = &side->fans[end];
  const mp_seen_ball *own = seen + (end ? side->fans[0].count : 0);
  for (int at = 0; at + 1 < fan->count; at++)
    mp_span_triangles(span, ball, own[at], own[at + 1]);
  bool is_held = false;
  for (int of = 0; of < side->ends; seen += side->fans[of++].count) {
    const mp_fan *tips = &side->fans[of];
    const int last = tips->count - 1 - (tips->verts[tips->count - 1] == tips->verts[0]);
    for (int tip = 1; tip <= last; tip++) {
      if (tip < last)
        is_held |= mp_span_end(span, ball, seen[tip], seen[tip + 1]);
      for (int at = 0; at < fan->count; at++)
        if (fan->verts[at] != tips->verts[tip])
          mp_span_crossing(span, ball, own[at], seen[tip]);
    }
  }
  span->fails |= !is_held;
}

// `*up` gets the direction of the heights.
MP_INLINE mp_span mp_span_of_side(const mp_one_rings *rings, const mp_cavity_side *side,
                                  mp_vec point, mp_vec offset, mp_vec *up) {
  const mp_ball_frame frame = mp_frame_of_side(rings, side, point, offset);
  mp_seen_ball seen[MP_MAX_LINK_EDGES + 2];
  for (int end = 0, count = 0; end < side->ends; end++)
    for (int at = 0; at < side->fans[end].count; at++) {
      const mp_lid vert = side->fans[end].verts[at];
      seen[count++] = mp_see_ball(&frame, mp_ball_centre(rings, vert, point, offset),
                                  rings->balls[vert].radius);
    }
  mp_span span = {(double)INFINITY, -(double)INFINITY, false, false};
  for (int end = 0; end < side->ends; end++)
    mp_span_fan(&span, side, seen, end, mp_see_ball(&frame, side->centres[end], side->radii[end]));
  *up = frame.up;
  return span;
}

// Both balls go, and the new one lies on the normal through the new point.
MP_INLINE mp_error_ball mp_free_ball(const mp_one_rings *rings, const mp_collapse *collapse) {
  const mp_vec none = mp_vec_of(0, 0, 0);
  const mp_lid ends[2] = {collapse->removed, collapse->kept};
  mp_cavity_side side;
  side.ends = 2;
  mp_error_ball round_both = {none, 0}; // This will always do.
  bool is_a_disc = true;
  for (int end = 0; end < 2; end++) {
    side.centres[end] = mp_ball_centre(rings, ends[end], collapse->point, none);
    side.radii[end] = rings->balls[ends[end]].radius;
    round_both.radius = fmax(round_both.radius, mp_vec_norm(side.centres[end]) + side.radii[end]);
    mp_lid far;
    uint64_t left = mp_triangles_at(rings, ends[end], ends[!end], &far);
    is_a_disc = is_a_disc &&
                mp_walk_fan(rings, ends[end], ends[!end],
                            end ? side.fans[0].verts[side.fans[0].count - 2] : -1, ends[!end],
                            &left, &side.fans[end]) &&
                !left;
  }
  if (!is_a_disc)
    return round_both;
  mp_vec up;
  const mp_span span = mp_span_of_side(rings, &side, collapse->point, none, &up);
  const mp_error_ball ball = {mp_vec_scale((span.low + span.high) / 2, up),
                              (span.high - span.low) / 2};
  return !span.fails && span.holds_origin && mp_ball_reach(ball) < round_both.radius ? ball
                                                                                     : round_both;
}

// The kept vertex's ball serves other triangles too, and so can only grow. The ball of a ridge
// vertex is first taken onto the new feature edge, which parts the cavity into sides.
MP_INLINE mp_error_ball mp_grown_ball(const mp_one_rings *rings, const mp_collapse *collapse) {
  mp_error_ball ball = rings->balls[collapse->kept];
  const mp_vec centre = mp_ball_centre(rings, collapse->removed, collapse->point, ball.offset);
  const double radius = rings->balls[collapse->removed].radius,
               round_both = mp_vec_norm(centre) + radius;
  mp_lid far = collapse->kept;
  uint64_t left = mp_triangles_at(rings, collapse->removed, collapse->kept, &far);
  mp_cavity_side side;
  side.ends = 1;
  side.centres[0] = centre;
  side.radii[0] = radius;
  if (far != collapse->kept) {
    const mp_vec edge = mp_ball_centre(rings, far, collapse->point, ball.offset);
    const double square = mp_vec_norm2(edge);
    side.centres[0] = mp_vec_scale(mp_vec_dot(centre, edge) / square, edge);
    side.radii[0] += sqrt(mp_vec_norm2(mp_vec_cross(centre, edge)) / square);
  }
  double needed = 0;
  while (left && needed < round_both) {
    mp_vec up;
    if (!mp_walk_fan(rings, collapse->removed, collapse->kept, -1, far, &left, &side.fans[0])) {
      needed = round_both;
      break;
    }
    const mp_span span = mp_span_of_side(rings, &side, collapse->point, ball.offset, &up);
    needed = span.fails ? round_both : fmax(needed, fmax(span.high, -span.low));
  }
  ball.radius = fmax(ball.radius, fmin(needed, round_both));
  return ball;
}

// The kept vertex's ball, for a collapse that keeps the topology.
MP_OUT_OF_LINE mp_error_ball mp_ball_after(mp_one_rings rings, mp_collapse collapse) {
  return rings.classes[collapse.kept] == MP_INTERIOR_VERTEX ? mp_free_ball(&rings, &collapse)
                                                            : mp_grown_ball(&rings, &collapse);
}
