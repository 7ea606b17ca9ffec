// Spanning holes by the triangles of least area between their own corners, by Barequet and Sharir's
// dynamic programming. That takes cubic time. So on a long rim, chords that skip many points may
// only join posts, which are every so many of the points, and the last.
#pragma once

#include "kernels/holes/rims_kernels.h"

enum { MP_MOST_POSTS = 512 };

typedef struct {
  int stride; // From one post to the next.
  int band;   // A chord that goes no further along the rim may join any points.
} mp_span_limits;

MP_INLINE mp_span_limits mp_limits_of_hole(const mp_hole *hole) {
  const int stride = (hole->count - 1) / MP_MOST_POSTS + 1;
  const mp_span_limits limits = {stride, stride == 1 ? hole->count - 1
                                                     : MP_MIN(32 * stride, (int)MP_MOST_POSTS)};
  return limits;
}

typedef struct {
  const mp_hole *holes;
  int32_t *triangles, *chords;
} mp_measure_spans_args;

// Returns the longest rim's length. A scrap gets a fan round a new vertex, and so has no chords.
MP_REDUCER(mp_measure_spans, MP_OP_MAX, at) {
  const mp_hole *hole = &a->holes[at];
  const mp_span_limits limits = mp_limits_of_hole(hole);
  const int posts = limits.stride > 1 ? MP_MOST_POSTS + 1 : 0;
  a->triangles[at] = hole->is_scrap ? hole->count : hole->count - 2;
  a->chords[at] = hole->is_scrap ? 0 : hole->count * limits.band + posts * posts;
  return (uint64_t)hole->count;
}

// The best triangles between two rim points: their cost, and the point opposite the chord.
typedef struct {
  double cost;
  int32_t via;
} mp_chord;

typedef struct {
  const mp_hole *holes;
  const mp_rim_point *rim;
  const mp_off *first_chords;
  mp_chord *chords;
} mp_span_table;

MP_INLINE mp_chord *mp_chord_at(const mp_span_table *table, mp_lid row, mp_span_limits limits,
                                int from, int to) {
  mp_chord *chords = table->chords + table->first_chords[row];
  if (to - from <= limits.band)
    return chords + from * limits.band + (to - from - 1);
  return chords + table->holes[row].count * limits.band +
         from / limits.stride * (MP_MOST_POSTS + 1) + (to + limits.stride - 1) / limits.stride;
}

// From 0 if a triangle goes straight on from the face on its rim edge, to 4 if it folds back on
// that.
MP_INLINE double mp_bend_from(const mp_rim_point *edge, mp_vec unit_normal) {
  const double bend = 1 - mp_vec_dot(edge->normal, unit_normal);
  return bend * bend;
}

// Besides the area, folds cost much, and the chords' lengths settle ties.
MP_INLINE void mp_span_chord(const mp_span_table *table, mp_lid row, int from, int to, int step) {
  const mp_hole *hole = &table->holes[row];
  const mp_span_limits limits = mp_limits_of_hole(hole);
  const mp_rim_point *rim = table->rim + hole->first;
  const double unit = hole->spacing;
  const bool closes = to - from == hole->count - 1;
  const mp_vec chord = mp_vec_sub(rim[to].point, rim[from].point);
  mp_chord best = {0, from};
  for (int via = from + step; via < to; via += step) {
    const mp_vec normal = mp_vec_cross(mp_vec_sub(rim[via].point, rim[from].point), chord);
    double cost = mp_chord_at(table, row, limits, from, via)->cost +
                  mp_chord_at(table, row, limits, via, to)->cost + mp_vec_norm(normal);
    if (via == from + 1 || via == to - 1 || closes) {
      const mp_vec up = mp_vec_normalize(normal);
      cost += 2 * unit * unit *
              ((via == from + 1 ? mp_bend_from(&rim[from], up) : 0) +
               (via == to - 1 ? mp_bend_from(&rim[via], up) : 0) +
               (closes ? mp_bend_from(&rim[to], up) : 0));
    }
    if (via == from + step || cost < best.cost) {
      best.cost = cost;
      best.via = via;
    }
  }
  best.cost +=
      0.01 * unit * mp_vec_norm(chord) + (rim[from].vert == rim[to].vert ? 1e6 * unit * unit : 0);
  *mp_chord_at(table, row, limits, from, to) = best;
}

typedef struct {
  mp_span_table table;
  const mp_lid *point_to_hole;
  int length; // In points, or in posts.
  bool joins_posts;
} mp_span_chords_args;

// Finds the chords of one length from the shorter ones.
MP_KERNEL(mp_span_chords, point) {
  const mp_lid row = a->point_to_hole[point];
  const mp_hole *hole = &a->table.holes[row];
  const mp_span_limits limits = mp_limits_of_hole(hole);
  const int step = a->joins_posts ? limits.stride : 1, from = (int)(point - hole->first),
            last = hole->count - 1;
  const int to = MP_MIN(from + a->length * step, last);
  if (!hole->is_scrap && from % step == 0 && from + (a->length - 1) * step < last &&
      (to - from > limits.band) == a->joins_posts)
    mp_span_chord(&a->table, row, from, to, step);
}

typedef struct {
  mp_span_table table;
  const mp_lid *first_triangles, *triangle_to_hole;
  const mp_lid *scraps_before; // For each hole.
  mp_lid rim_count;
  mp_lid *corners;
} mp_read_span_args;

// Each point but a rim's first and last is the apex over one chord, which a descent finds.
MP_KERNEL(mp_read_span, triangle) {
  const mp_lid row = a->triangle_to_hole[triangle];
  const mp_hole *hole = &a->table.holes[row];
  const int apex = (int)(triangle - a->first_triangles[row]) + 1;
  int from = hole->is_scrap ? apex - 1 : 0, to = hole->count - 1;
  for (int via;
       !hole->is_scrap &&
       (via = mp_chord_at(&a->table, row, mp_limits_of_hole(hole), from, to)->via) != apex;)
    *(via < apex ? &from : &to) = via;
  a->corners[3 * triangle] = hole->first + from;
  a->corners[3 * triangle + 1] = mp_rim_row(hole, apex);
  a->corners[3 * triangle + 2] =
      hole->is_scrap ? a->rim_count + a->scraps_before[row] : hole->first + to;
}

typedef struct {
  const mp_hole *holes;
  int32_t *flags;
} mp_flag_scraps_args;

MP_KERNEL(mp_flag_scraps, hole) {
  a->flags[hole] = a->holes[hole].is_scrap;
}
