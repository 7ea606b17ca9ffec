// A sheet is a stretch of a surface or wall between its lines. The volume of whatever the sheets
// enclose changes by what they sweep. So if each sweeps nothing in all, every volume stays.
#pragma once

#include "kernels/array/combine_kernels.h"
#include "kernels/math/vec.h"
#include "kernels/mesh/features.h"
#include "kernels/mesh/graph.h"

typedef struct {
  const uint8_t *classes;
  int32_t *is_off_lines;
} mp_flag_off_lines_args;

MP_KERNEL(mp_flag_off_lines, vert) {
  a->is_off_lines[vert] = a->classes[vert] == MP_INTERIOR_VERTEX;
}

typedef struct {
  mp_cells faces;
  const int32_t *signs; // They orient each sheet's faces alike.
  const double *start, *points;
} mp_sheet_faces;

enum { MP_SHEET_BOUNDS = 2 }; // For each vertex: its sheets' least name, and minus the greatest.

typedef struct {
  mp_sheet_faces sheets;
  const mp_gid *names;
  int64_t *normals, *bounds;
} mp_sum_sheet_normals_args;

// The normal at the start counts a little too, and so decides where a part has shrunk to nothing.
MP_KERNEL(mp_sum_sheet_normals, face) {
  const mp_sheet_faces *sheets = &a->sheets;
  if (!mp_type_is_polygon(sheets->faces.types[face]))
    return;
  const mp_lid *verts = mp_cell_verts(&sheets->faces, face);
  const int corners = mp_ragged_length(&sheets->faces.layout, face);
  const mp_vec normal = mp_vec_normalize(
      mp_vec_add(mp_polygon_normal(sheets->points, verts, corners),
                 mp_vec_scale(0.02, mp_polygon_normal(sheets->start, verts, corners))));
  for (int corner = 0; corner < corners; corner++) {
    const int64_t vert = verts[corner];
    for (int axis = 0; axis < 3; axis++)
      mp_atomic_add_wide(&a->normals[3 * vert + axis],
                         sheets->signs[face] * (int64_t)(0x1p36 * mp_vec_along(normal, axis)));
    mp_atomic_lower(&a->bounds[MP_SHEET_BOUNDS * vert], a->names[face]);
    mp_atomic_lower(&a->bounds[MP_SHEET_BOUNDS * vert + 1], -a->names[face]);
  }
}

typedef struct {
  mp_graph graph;
  const int32_t *is_off_lines, *is_held;
  const double *weights; // May be NULL.
  const int64_t *normals, *bounds;
  double *ways;
} mp_choose_ways_args;

// A vertex may go along its normal if it is free, and in just one sheet.
MP_KERNEL(mp_choose_ways, vert) {
  mp_places places = mp_places_of(&a->graph, vert);
  mp_lid neighbour;
  const bool is_free =
      a->is_off_lines[vert] && !a->is_held[vert] &&
      a->bounds[MP_SHEET_BOUNDS * vert] == -a->bounds[MP_SHEET_BOUNDS * vert + 1] &&
      mp_next_neighbour(&a->graph, vert, &places, &neighbour);
  const int64_t *sum = a->normals + 3 * vert;
  mp_vec_put(
      a->ways, vert,
      mp_vec_scale(!is_free     ? 0
                   : a->weights ? a->weights[vert]
                                : 1,
                   mp_vec_normalize(mp_vec_of((double)sum[0], (double)sum[1], (double)sum[2]))));
}

// A polygon as a fan round its centre, of which this is one triangle. A triangle is itself.
MP_INLINE void mp_triangle_of_fan(const double *rows, const mp_lid *verts, int corners,
                                  int triangle, mp_vec found[3]) {
  const mp_vec first = mp_vec_at(rows, verts[0]);
  mp_vec sum = mp_vec_of(0, 0, 0);
  for (int corner = 1; corners > 3 && corner < corners; corner++)
    sum = mp_vec_add(sum, mp_vec_sub(mp_vec_at(rows, verts[corner]), first));
  found[0] = mp_vec_add(first, mp_vec_scale(1.0 / corners, sum));
  found[1] = mp_vec_at(rows, verts[(triangle + 1) % corners]);
  found[2] = mp_vec_at(rows, verts[(triangle + 2) % corners]);
}

// The volume that a triangle sweeps while its corners go t times their ways, as the factors of t,
// t^2 and t^3.
MP_INLINE mp_vec mp_swept_by(const mp_vec from[3], const mp_vec ways[3]) {
  const mp_vec one = mp_vec_sub(from[1], from[0]), other = mp_vec_sub(from[2], from[0]);
  const mp_vec of_one = mp_vec_sub(ways[1], ways[0]), of_other = mp_vec_sub(ways[2], ways[0]);
  const mp_vec sum = mp_vec_add(mp_vec_add(ways[0], ways[1]), ways[2]);
  return mp_vec_of(
      mp_vec_dot(sum, mp_vec_cross(one, other)) / 6,
      mp_vec_dot(sum, mp_vec_add(mp_vec_cross(one, of_other), mp_vec_cross(of_one, other))) / 12,
      mp_vec_dot(sum, mp_vec_cross(of_one, of_other)) / 18);
}

enum {
  MP_SWEPT, // The volume swept so far. The factors of t, t^2 and t^3 for a further offset t follow.
  MP_GROSS_SWEEP = 4, // The absolute value of that volume, plus a small floor.
  MP_SWEEP_TERMS
};

typedef struct {
  mp_sheet_faces sheets;
  const double *ways;
  double reach;
  double *terms; // Term by term, each for all faces.
} mp_list_sweeps_args;

MP_KERNEL(mp_list_sweeps, face) {
  const mp_sheet_faces *sheets = &a->sheets;
  const mp_lid *verts = mp_cell_verts(&sheets->faces, face);
  const int corners = mp_ragged_length(&sheets->faces.layout, face);
  const int triangles = !mp_type_is_polygon(sheets->faces.types[face]) ? 0
                        : corners == 3                                 ? 1
                                                                       : corners;
  double swept = 0;
  mp_vec further = mp_vec_of(0, 0, 0);
  for (int triangle = 0; triangle < triangles; triangle++) {
    mp_vec start[3], now[3], ways[3];
    mp_triangle_of_fan(sheets->start, verts, corners, triangle, start);
    mp_triangle_of_fan(sheets->points, verts, corners, triangle, now);
    mp_triangle_of_fan(a->ways, verts, corners, triangle, ways);
    further = mp_vec_add(further, mp_swept_by(now, ways));
    for (int at = 0; at < 3; at++)
      ways[at] = mp_vec_sub(now[at], start[at]);
    swept += mp_vec_dot(mp_swept_by(start, ways), mp_vec_of(1, 1, 1));
  }
  const double sign = sheets->signs[face];
  const double area =
      triangles ? mp_vec_norm(mp_polygon_normal(sheets->start, verts, corners)) / 2 : 0;
  const double terms[MP_SWEEP_TERMS] = {sign * swept, sign * further.x, sign * further.y,
                                        sign * further.z, fabs(swept) + 0.01 * a->reach * area};
  for (int term = 0; term < MP_SWEEP_TERMS; term++)
    a->terms[(int64_t)term * sheets->faces.layout.rows + face] = terms[term];
}

typedef struct {
  const double *terms[MP_SWEEP_TERMS]; // For each sheet.
} mp_sheet_sweeps;

MP_INLINE double mp_swept_at(const mp_sheet_sweeps *sweeps, int64_t sheet, double offset) {
  double sum = 0;
  for (int power = 3; power >= 0; power--)
    sum = sum * offset + sweeps->terms[MP_SWEPT + power][sheet];
  return sum;
}

typedef struct {
  mp_sheet_sweeps sweeps;
  double reach;
  double *offsets;
} mp_solve_offsets_args;

// Finds the offset at which each sheet has swept nothing, or 0 if there is none within reach.
// Returns the bits of the largest share of its gross sweep that a sheet is off by now.
MP_REDUCER(mp_solve_offsets, MP_OP_MAX, sheet) {
  enum { DOUBLINGS = 12, HALVINGS = 56 };
  const double swept = a->sweeps.terms[MP_SWEPT][sheet];
  a->offsets[sheet] = 0;
  if (swept == 0)
    return 0;
  double near = 0, far = (swept > 0 ? -a->reach : a->reach) / (1 << DOUBLINGS);
  for (int step = 0; step < DOUBLINGS && (mp_swept_at(&a->sweeps, sheet, far) > 0) == (swept > 0);
       step++)
    far *= 2;
  if ((mp_swept_at(&a->sweeps, sheet, far) > 0) != (swept > 0))
    for (int step = 0; step < HALVINGS; step++) {
      a->offsets[sheet] = (near + far) / 2;
      *((mp_swept_at(&a->sweeps, sheet, a->offsets[sheet]) > 0) == (swept > 0) ? &near : &far) =
          a->offsets[sheet];
    }
  return mp_bits_of(fabs(swept) / a->sweeps.terms[MP_GROSS_SWEEP][sheet]);
}

typedef struct {
  mp_cells faces;
  const mp_lid *face_to_sheet;
  const double *offsets;
  uint64_t *offset_bits;
} mp_spread_offsets_args;

// All faces of a vertex that may move give it the same bits.
MP_KERNEL(mp_spread_offsets, face) {
  for (int corner = 0; corner < mp_ragged_length(&a->faces.layout, face); corner++)
    mp_atomic_or(&a->offset_bits[mp_cell_verts(&a->faces, face)[corner]],
                 mp_bits_of(a->offsets[a->face_to_sheet[face]]));
}

typedef struct {
  const double *ways;
  const uint64_t *offset_bits;
  double *points;
} mp_offset_points_args;

MP_KERNEL(mp_offset_points, vert) {
  const mp_vec way = mp_vec_at(a->ways, vert);
  if (mp_vec_norm2(way) > 0 && a->offset_bits[vert] != 0)
    mp_vec_put(a->points, vert,
               mp_vec_add(mp_vec_at(a->points, vert),
                          mp_vec_scale(mp_real_of(a->offset_bits[vert]), way)));
}
