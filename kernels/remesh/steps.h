// Where one vertex would best go: towards edges of unit length, or else up from its worst cells.
#pragma once

#include "kernels/remesh/propose_kernels.h"

// A star in the vertex's metric, with the vertex at the origin.
typedef struct {
  const mp_complex *complex;
  mp_star star;
  mp_lid vert;
  mp_site site;
  mp_unit_map map;
} mp_star_frame;

MP_INLINE mp_vec mp_seen_from_star(const mp_star_frame *frame, mp_lid vert) {
  return mp_to_unit(&frame->map,
                    mp_vec_sub(mp_vec_at(frame->complex->points, vert), frame->site.point));
}

// The directions in which a vertex may move, of unit length in its metric and square to each other.
typedef struct {
  int count;
  mp_vec axes[3];
} mp_freedom;

// A wall's triangles may face either way, so their normals are summed as a tensor.
MP_INLINE mp_freedom mp_freedom_of(const mp_star_frame *frame) {
  const mp_complex *complex = frame->complex;
  const int stratum = complex->verts[frame->vert].stratum;
  mp_freedom freedom = {stratum, {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  if (stratum == 3)
    return freedom;
  mp_tensor sum = mp_tensor_of_scalar(0);
  mp_vec first = mp_vec_of(0, 0, 0);
  uint64_t first_key = UINT64_MAX;
  bool is_curved = false;
  for (int at = 0; at < frame->star.count; at++) {
    const mp_simplex *cell = &complex->cells[frame->star.cells[at]];
    if (!mp_is_in_stratum(cell, stratum))
      continue;
    mp_site corners[4];
    mp_corners_of(complex, cell, corners);
    const mp_vec bearing = mp_bearing_of(corners, stratum);
    const mp_tensor square = mp_tensor_outer(bearing, bearing);
    mp_tensor_add_on_grid(&sum, mp_sum_grid_for(1), 1, &square);
    is_curved |= cell->label & MP_IS_CURVED;
    const uint64_t key = mp_hash_corners(complex, cell);
    first = key < first_key ? bearing : first;
    first_key = MP_MIN(key, first_key);
  }
  for (int step = 0; is_curved && step < 3; step++)
    first = mp_vec_normalize(mp_tensor_times(&sum, first));
  // Cross products keep a coordinate exactly as it is in a plane across an axis.
  const int least = fabs(first.x) < 0.5 ? 0 : fabs(first.y) < 0.5 ? 1 : 2;
  const mp_vec u = stratum == 1 ? first : mp_vec_cross(first, mp_axis(least));
  const mp_vec v = mp_vec_cross(first, u);
  const mp_vec unit_u = mp_to_unit(&frame->map, u), unit_v = mp_to_unit(&frame->map, v);
  const double lean = mp_vec_dot(unit_u, unit_v) / mp_vec_norm2(unit_u);
  freedom.axes[0] = mp_vec_scale(1 / mp_vec_norm(unit_u), u);
  freedom.axes[1] = stratum == 1 ? mp_vec_of(0, 0, 0) : mp_vec_sub(v, mp_vec_scale(lean, u));
  if (stratum == 2)
    freedom.axes[1] =
        mp_vec_scale(1 / mp_vec_norm(mp_to_unit(&frame->map, freedom.axes[1])), freedom.axes[1]);
  freedom.axes[2] = mp_vec_of(0, 0, 0);
  return freedom;
}

// The step to the minimum of a quadratic with this slope and curvature in the frame.
MP_INLINE mp_vec mp_constrained_step(const mp_star_frame *frame, const mp_freedom *freedom,
                                     mp_vec slope, const mp_tensor *curvature) {
  mp_vec axes[3], in_frame[3];
  for (int at = 0; at < 3; at++) {
    axes[at] = freedom->count == 3 ? frame->map.columns[at] : freedom->axes[at];
    in_frame[at] = freedom->count == 3 ? mp_axis(at) : mp_to_unit(&frame->map, axes[at]);
  }
  mp_tensor reduced = mp_tensor_in_axes(curvature, in_frame);
  reduced.yy += freedom->count < 2;
  reduced.zz += freedom->count < 3;
  const mp_unit_map factor = mp_unit_map_of(&reduced);
  const mp_vec along = mp_vec_of(mp_vec_dot(slope, in_frame[0]), mp_vec_dot(slope, in_frame[1]),
                                 mp_vec_dot(slope, in_frame[2]));
  const mp_vec parts = mp_from_unit(&factor, mp_vec_of(-mp_vec_dot(factor.columns[0], along),
                                                       -mp_vec_dot(factor.columns[1], along),
                                                       -mp_vec_dot(factor.columns[2], along)));
  return mp_vec_add(mp_vec_add(mp_vec_scale(parts.x, axes[0]), mp_vec_scale(parts.y, axes[1])),
                    mp_vec_scale(parts.z, axes[2]));
}

// A cell as a vertex sees it: the other corners in its frame. The last is 0 in a triangle.
MP_INLINE void mp_far_corners(const mp_star_frame *frame, const mp_simplex *cell, mp_vec far[3]) {
  const mp_lid *verts = cell->verts;
  const int own = verts[0] == frame->vert   ? 0
                  : verts[1] == frame->vert ? 1
                  : verts[2] == frame->vert ? 2
                                            : 3;
  far[0] = mp_seen_from_star(frame, own == 0 ? verts[1] : verts[0]);
  far[1] = mp_seen_from_star(frame, own <= 1 ? verts[2] : verts[1]);
  far[2] =
      verts[3] < 0 ? mp_vec_of(0, 0, 0) : mp_seen_from_star(frame, own <= 2 ? verts[3] : verts[2]);
}

// Adds the slope and curvature of the sum over the cells of (worst / score)^4.
MP_INLINE void mp_add_distortions(const mp_star_frame *frame, double worst, mp_vec *slope,
                                  mp_tensor *curvature) {
  const mp_complex *complex = frame->complex;
  const mp_sum_grid grid = mp_sum_grid_for(256);
  const int dimension = complex->dimension;
  for (int at = 0; at < frame->star.count; at++) {
    const mp_simplex *cell = &complex->cells[frame->star.cells[at]];
    double weight = cell->score > 0 ? worst / cell->score : 1;
    weight *= weight;
    weight *= weight;
    if (!mp_is_top_cell(complex, cell) || weight < 0.01)
      continue;
    mp_vec far[3];
    mp_far_corners(frame, cell, far);
    const mp_vec sum = mp_vec_add(mp_vec_add(far[0], far[1]), far[2]);
    const double squares =
        (dimension + 1) * (mp_vec_norm2(far[0]) + mp_vec_norm2(far[1]) + mp_vec_norm2(far[2])) -
        mp_vec_norm2(sum);
    const mp_vec side = mp_vec_sub(far[1], far[0]);
    const mp_vec across = mp_vec_cross(side, dimension == 3 ? mp_vec_sub(far[2], far[0])
                                                            : mp_vec_cross(far[0], side));
    const double height = mp_vec_dot(across, far[0]);
    // The gradient of minus the logarithm of the score.
    mp_vec rise = mp_vec_sub(mp_vec_scale(height != 0 ? 6.0 / dimension / height : 0, across),
                             mp_vec_scale(6 / squares, sum));
    const double steepness = mp_vec_norm2(rise) * MP_MIN(squares, 1);
    if (steepness > 1024) // Beside a flat cell, Newton's steps would be far too short.
      rise = mp_vec_scale(sqrt(1024 / steepness), rise);
    const double unit = MP_MIN(squares, 1); // Keeps the terms within the grid.
    const mp_tensor square = mp_tensor_outer(rise, rise),
                    spring = mp_tensor_of_scalar(6.0 * dimension / squares);
    const mp_tensor bend = mp_tensor_add(&spring, 4.5, &square);
    *slope = mp_vec_add(*slope, mp_vec_on_grid(grid, mp_vec_scale(weight * unit, rise)));
    mp_tensor_add_on_grid(curvature, grid, weight * unit, &bend);
  }
}

// The mean pull of springs of unit length along the edges of the vertex's stratum.
MP_INLINE mp_vec mp_pull_of_springs(const mp_star_frame *frame) {
  const mp_complex *complex = frame->complex;
  const int stratum = complex->verts[frame->vert].stratum;
  mp_vec sum = mp_vec_of(0, 0, 0);
  int count = 0;
  mp_lid known[MP_REMEMBERED];
  mp_vec pulls[MP_REMEMBERED];
  for (int at = 0; at < MP_REMEMBERED; at++)
    known[at] = MP_NO_VERT;
  for (int at = 0; at < frame->star.count; at++) {
    const mp_simplex *cell = &complex->cells[frame->star.cells[at]];
    for (int corner = 0; mp_is_in_stratum(cell, stratum) && corner <= stratum; corner++) {
      const mp_lid other = cell->verts[corner];
      const uint32_t slot = mp_remembered_slot(other);
      if (other == frame->vert)
        continue;
      if (known[slot] != other) {
        const double length =
            mp_edge_length(complex->metric_width, frame->site, mp_site_of(complex, other));
        known[slot] = other;
        pulls[slot] = mp_vec_on_grid(
            mp_sum_grid_for(1),
            mp_vec_scale(MP_MIN(length - 1, 1), mp_vec_normalize(mp_seen_from_star(frame, other))));
      }
      sum = mp_vec_add(sum, pulls[slot]);
      count++;
    }
  }
  return mp_vec_scale(1.0 / count, sum);
}

// A rank has the background only near its stars. Elsewhere, valid cells keep a vertex that near.
MP_INLINE bool mp_stays_near_star(const mp_complex *complex, mp_star star, mp_host_stratum in,
                                  mp_vec point, double reach) {
  if (in.dimension == 3 || !(in.label & MP_IS_CURVED))
    return true;
  const mp_box box = mp_box_of_star(complex, star);
  return mp_gap_square(point, &box) <= reach * reach;
}

// Halves a step until its cells and walls allow it.
MP_INLINE mp_cavity_proposal mp_try_step(const mp_remesh_view *view, const mp_star_frame *frame,
                                         mp_vec step, double needed, int tries) {
  const mp_complex *complex = &view->complex;
  const mp_host_stratum inside = {3, 0};
  const mp_host_stratum in = complex->verts[frame->vert].stratum == 3
                                 ? inside
                                 : mp_stratum_at(complex, frame->star, frame->vert);
  mp_change change = {frame->vert, frame->vert, MP_NO_VERT, frame->site};
  for (; tries > 0 && mp_vec_norm2(step) < (double)INFINITY;
       tries--, step = mp_vec_scale(0.5, step)) {
    change.site.point = mp_vec_add(frame->site.point, step);
    if (mp_stays_near_star(complex, frame->star, in, change.site.point, view->background.reach) &&
        mp_settle_point(view, in, &change.site.point) &&
        mp_score_after(complex, frame->star, &change, needed) > 0 &&
        mp_judge_walls(view, frame->star, &change) != MP_REFUSED)
      return mp_propose_change(&change, needed, 0, MP_ALLOWED);
  }
  return mp_no_proposal();
}

MP_INLINE mp_cavity_proposal mp_best_move(const mp_remesh_view *view, mp_lid vert) {
  const mp_complex *complex = &view->complex;
  const mp_pass_rules *rules = &view->rules;
  const mp_site site = mp_site_of(complex, vert);
  const mp_tensor metric = mp_metric_tensor(complex->metric_width, site.metric);
  const mp_star_frame frame = {complex, mp_star_of(complex, vert), vert, site,
                               mp_unit_map_of(&metric)};
  const double worst = mp_least_score(complex, frame.star, vert);
  const double least_step = 0.025; // Without one, no vertex would ever sleep.
  const mp_freedom freedom = mp_freedom_of(&frame);
  mp_cavity_proposal proposal = mp_no_proposal();
  for (int for_quality = 0;
       for_quality <= (worst < rules->move_floor) && proposal.verdict == MP_REFUSED;
       for_quality++) {
    // Softer springs would swing, as all move at once. Newton's steps fall short of the best.
    mp_vec slope = mp_vec_of(0, 0, 0);
    mp_tensor curvature = mp_tensor_of_scalar(for_quality ? 0x1p-20 : 0.7);
    if (for_quality)
      mp_add_distortions(&frame, worst, &slope, &curvature);
    else
      slope = mp_vec_scale(-1, mp_pull_of_springs(&frame));
    const mp_vec step = mp_vec_scale(for_quality ? 1.5 : 1,
                                     mp_constrained_step(&frame, &freedom, slope, &curvature));
    if (for_quality || mp_vec_norm2(mp_to_unit(&frame.map, step)) > least_step * least_step)
      proposal = mp_try_step(view, &frame, step,
                             for_quality ? 1.03 * worst : MP_MIN(worst, rules->move_floor),
                             for_quality ? 3 : 1);
  }
  proposal.needed = (float)MP_MIN(worst, rules->move_floor);
  return proposal;
}
