// Building fans (collapse.h), and rebuilding them after a pass of collapses.
#pragma once

#include "kernels/collapse.h"
#include "kernels/launch.h"

// What is known of a blade's collapse: the high bits of its cost, or one of these.
typedef uint16_t mp_level;
enum {
  MP_LEVELS = 1 << 14,
  MP_LEVELS_AN_OCTAVE = 8,
  MP_NEVER = 0xfffd,   // Until one of its ends changes.
  MP_BLOCKED = 0xfffe, // Until a neighbour changes.
  MP_STALE = 0xffff,
};

typedef struct {
  mp_cells cells;
  mp_stars stars;
  mp_lines lines;
} mp_fan_source;

// False unless the cell is a triangle of three vertices.
MP_INLINE bool mp_blade_of(const mp_cells *cells, mp_lid cell, int64_t vert, mp_blade *blade) {
  if (cells->types[cell] != MP_TRIANGLE)
    return false;
  const mp_lid *verts = mp_cell_verts(cells, cell);
  const int corner = verts[0] == vert ? 0 : verts[1] == vert ? 1 : 2;
  blade->next = verts[(corner + 1) % 3];
  blade->last = verts[(corner + 2) % 3];
  return blade->next != blade->last && !mp_blade_has(*blade, (mp_lid)vert);
}

typedef struct {
  mp_fan_source source;
  int32_t *lengths;
} mp_measure_fans_args;

// Counts the blades that are triangles.
MP_REDUCER(mp_measure_fans, MP_SUM, vert) {
  const mp_stars *stars = &a->source.stars;
  int32_t triangles = 0;
  mp_blade blade;
  for (mp_off at = stars->layout.offsets[vert]; at < stars->layout.offsets[vert + 1]; at++)
    triangles += mp_blade_of(&a->source.cells, stars->cells[at], vert, &blade);
  a->lengths[vert] = triangles + mp_ragged_length(&a->source.lines.layout, vert);
  return (uint64_t)triangles;
}

typedef struct {
  mp_fan_source source;
  const double *weights; // May be NULL.
  bool pins_lines;
  mp_fans fans;
} mp_fill_fans_args;

// Planes count by their triangles' areas.
MP_KERNEL(mp_fill_fans, vert) {
  const mp_stars *stars = &a->source.stars;
  const mp_lines *lines = &a->source.lines;
  const double weight = a->weights ? a->weights[vert] : 1;
  const double scale = 1 / MP_MAX(weight * weight, 1e-12);
  const mp_vec apex = mp_vec_at(a->fans.points, vert);
  mp_blade *out = a->fans.blades + a->fans.layout.offsets[vert], blade;
  mp_quadric quadric = {0, 0, 0, 0, 0, 0, {0, 0, 0}, 0};
  for (mp_off at = stars->layout.offsets[vert]; at < stars->layout.offsets[vert + 1]; at++) {
    if (!mp_blade_of(&a->source.cells, stars->cells[at], vert, &blade))
      continue;
    *out++ = blade;
    const mp_vec normal = mp_cross(mp_sub(mp_vec_at(a->fans.points, blade.next), apex),
                                   mp_sub(mp_vec_at(a->fans.points, blade.last), apex));
    if (mp_square(normal) > 0)
      mp_quadric_add_plane(&quadric, normal, scale / mp_length(normal));
  }
  for (mp_off at = lines->layout.offsets[vert]; at < lines->layout.offsets[vert + 1]; at++) {
    blade.next = blade.last = lines->ends[at];
    *out++ = blade;
    mp_quadric_add_line(&quadric, mp_sub(mp_vec_at(a->fans.points, blade.next), apex), 4 * scale);
  }
  a->fans.quadrics[vert] = quadric;
  const bool is_pinned = weight == 0 || (a->pins_lines && lines->holds[vert] != MP_OFF_LINES);
  a->fans.holds[vert] = is_pinned ? (uint8_t)MP_AT_A_CORNER : lines->holds[vert];
}

typedef struct {
  mp_ragged layout;
  const mp_blade *blades;
  const mp_level *levels;
  const mp_lid *partners; // The other end of each vertex's collapse; below 0 if it has none.
  const mp_lid *old_to_new, *new_to_old;
} mp_fan_change;

MP_INLINE bool mp_blade_survives(const mp_fan_change *change, mp_blade blade, mp_lid partner) {
  return !mp_blade_has(blade, partner) && change->partners[blade.next] != blade.last;
}

typedef struct {
  mp_fan_change change;
  int32_t *lengths;
} mp_measure_merged_fans_args;

MP_KERNEL(mp_measure_merged_fans, vert) {
  const mp_fan_change *change = &a->change;
  mp_lid end = change->new_to_old[vert], partner = change->partners[end];
  int32_t length = 0;
  for (int ends = partner < 0 ? 1 : 2; ends > 0; ends--) {
    for (mp_off at = change->layout.offsets[end]; at < change->layout.offsets[end + 1]; at++)
      length += mp_blade_survives(change, change->blades[at], partner);
    MP_SWAP(end, partner);
  }
  a->lengths[vert] = length;
}

typedef struct {
  mp_fan_change change;
  const mp_off *offsets;
  mp_blade *blades;
  mp_level *levels;
} mp_merge_fans_args;

// A survivor takes its own blades, then its victim's. A cost stands while both its ends do.
MP_KERNEL(mp_merge_fans, vert) {
  const mp_fan_change *change = &a->change;
  mp_lid end = change->new_to_old[vert], partner = change->partners[end];
  mp_off out = a->offsets[vert];
  bool is_near_change = false, has_blocked = false;
  for (int ends = partner < 0 ? 1 : 2; ends > 0; ends--) {
    for (mp_off at = change->layout.offsets[end]; at < change->layout.offsets[end + 1]; at++) {
      const mp_blade old = change->blades[at];
      if (!mp_blade_survives(change, old, partner))
        continue;
      const bool changes = (partner >= 0) | (change->partners[old.next] >= 0);
      const mp_blade blade = {change->old_to_new[old.next], change->old_to_new[old.last]};
      const mp_level level = partner >= 0 ? (mp_level)MP_STALE : change->levels[at];
      is_near_change |= changes;
      has_blocked |= level == MP_BLOCKED;
      a->blades[out] = blade;
      a->levels[out++] = changes ? (mp_level)MP_STALE : level;
    }
    MP_SWAP(end, partner);
  }
  for (mp_off at = a->offsets[vert]; is_near_change && has_blocked && at < out; at++)
    a->levels[at] = a->levels[at] == MP_BLOCKED ? (mp_level)MP_STALE : a->levels[at];
}

typedef struct {
  const mp_lid *partners;
  const int32_t *stays;
  mp_gid *new_ids;
} mp_follow_survivors_args;

MP_KERNEL(mp_follow_survivors, vert) {
  if (!a->stays[vert])
    a->new_ids[vert] = a->new_ids[a->partners[vert]];
}

typedef struct {
  mp_ragged layout;
  const mp_lid *row_to_vert;
  int32_t *lengths;
} mp_scatter_lengths_args;

MP_KERNEL(mp_scatter_lengths, row) {
  a->lengths[a->row_to_vert ? a->row_to_vert[row] : row] = mp_ragged_length(&a->layout, row);
}

typedef struct {
  mp_cells cells;
  int32_t *stays;
} mp_flag_uncollapsed_args;

MP_KERNEL(mp_flag_uncollapsed, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  a->stays[cell] = a->cells.types[cell] != MP_TRIANGLE ||
                   (verts[0] != verts[1] && verts[1] != verts[2] && verts[0] != verts[2]);
}
