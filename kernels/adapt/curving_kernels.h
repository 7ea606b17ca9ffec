// How far the smooth surface through a mesh's vertices is from the middle of an edge.
//
// On a sheet, a quadric through the edge's ends is fitted to their neighbours up to the creases. On
// a line, the circles through three vertices are blended. Both are exact for spheres and circles.
// Each end's owner works out its own half, and the halves add up.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/math/vec.h"
#include "kernels/mesh/features.h"

enum { MP_FIT_TERMS = 4 };

// With the edge from -1/2 to 1/2 along x, the fit is
// z - curvature z^2 / 2 = a (x^2 - 1/4) + b y + c x y + d y^2.
typedef struct {
  mp_vec normal; // As long as the edge. Zero unless the edge lies within a sheet.
  double products[MP_FIT_TERMS * (MP_FIT_TERMS + 1) / 2], with_z[MP_FIT_TERMS],
      with_square[MP_FIT_TERMS];
  double height; // The largest |z|, unless that may be rounding.
  mp_vec line_offset;
  bool is_flat; // All round the end.
  bool has_line;
} mp_curve_half;

typedef struct {
  const mp_lid *ends; // Of each edge. The first is an own vertex.
  bool are_reversed;
  mp_cells faces;
  mp_stars stars;
  mp_feature_edges features;
  const double *points;
  double crease_cosine, rounding;
  mp_curve_half *halves;
} mp_fit_curve_halves_args;

// A face at an edge. Its normal is the one that it has if it runs along the edge.
typedef struct {
  mp_lid face, beyond; // The vertex's other neighbour in it.
  mp_vec normal;
} mp_wing;

// Finds the two faces at an edge. False if there are more or fewer, or they make a crease.
MP_INLINE bool mp_find_wings(const mp_fit_curve_halves_args *a, mp_lid vert, mp_lid far,
                             mp_wing wings[2]) {
  int count = 0;
  for (mp_off at = a->stars.layout.offsets[vert]; at < a->stars.layout.offsets[vert + 1]; at++) {
    const mp_lid face = a->stars.cells[at];
    const mp_lid *verts = mp_cell_verts(&a->faces, face);
    const int corners =
        mp_type_is_polygon(a->faces.types[face]) ? mp_ragged_length(&a->faces.layout, face) : 0;
    for (int corner = 0; corner < corners; corner++) {
      const mp_lid next = verts[(corner + 1) % corners],
                   last = verts[(corner + corners - 1) % corners];
      if (verts[corner] != vert || (next != far && last != far) || count++ >= 2)
        continue;
      const mp_wing wing = {
          face, next == far ? last : next,
          mp_vec_scale(next == far ? 1 : -1, mp_polygon_normal(a->points, verts, corners))};
      wings[count - 1] = wing;
    }
  }
  // Where sets meet, two of a model's faces do, and 10 degrees between them is a chamfer.
  const bool is_border = a->features.classes[vert] != MP_INTERIOR_VERTEX &&
                         mp_list_holds(a->features.ends + a->features.layout.offsets[vert],
                                       mp_ragged_length(&a->features.layout, vert), far);
  return count == 2 &&
         -mp_vec_dot(mp_vec_normalize(wings[0].normal), mp_vec_normalize(wings[1].normal)) >=
             (is_border ? fmax(a->crease_cosine, 0.985) : a->crease_cosine);
}

typedef struct {
  mp_vec middle, axes[3]; // The axes are divided by the edge's length.
  double noise;
} mp_edge_frame;

MP_INLINE void mp_add_to_fit(mp_curve_half *half, const mp_edge_frame *frame, mp_vec point) {
  const mp_vec offset = mp_vec_sub(point, frame->middle);
  const double x = mp_vec_dot(offset, frame->axes[0]), y = mp_vec_dot(offset, frame->axes[1]),
               z = mp_vec_dot(offset, frame->axes[2]);
  const double terms[MP_FIT_TERMS] = {x * x - 0.25, y, x * y, y * y};
  const double reach = 0.25 + x * x + y * y, weight = 1 / (reach * reach);
  for (int row = 0, at = 0; row < MP_FIT_TERMS; row++) {
    for (int column = 0; column <= row; column++)
      half->products[at++] += weight * terms[row] * terms[column];
    half->with_z[row] += weight * terms[row] * z;
    half->with_square[row] += weight * terms[row] * z * z;
  }
  if (z * z > frame->noise * frame->noise * reach)
    half->height = fmax(half->height, fabs(z));
}

// Goes round the vertex from one wing. Returns false if a crease or a rim stops it.
MP_INLINE bool mp_fit_fan(const mp_fit_curve_halves_args *a, const mp_lid *ends, mp_wing wing,
                          const mp_edge_frame *frame, mp_curve_half *half) {
  enum { MOST_FACES = 16 };
  mp_lid behind = ends[1];
  for (int step = 0; step < MOST_FACES; step++) {
    const mp_lid *verts = mp_cell_verts(&a->faces, wing.face);
    for (int corner = 0; corner < mp_ragged_length(&a->faces.layout, wing.face); corner++)
      if (verts[corner] != ends[0] && verts[corner] != ends[1] && verts[corner] != behind)
        mp_add_to_fit(half, frame, mp_vec_at(a->points, verts[corner]));
    mp_wing next[2];
    if (wing.beyond == ends[1] || !mp_find_wings(a, ends[0], wing.beyond, next))
      return wing.beyond == ends[1];
    behind = wing.beyond;
    wing = next[next[0].face == wing.face];
  }
  return false;
}

// The offset from an edge's middle to the circle through its ends and the vertex before it. It is
// capped, since a vertex much nearer than the edge is long says little about the curve.
MP_INLINE mp_vec mp_offset_on_line(mp_vec before, mp_vec from, mp_vec to, double noise) {
  const mp_vec along = mp_vec_normalize(mp_vec_sub(to, from)), back = mp_vec_sub(before, from);
  const double half = mp_vec_norm(mp_vec_sub(to, from)) / 2, x = mp_vec_dot(back, along) - half;
  const mp_vec aside = mp_vec_sub(back, mp_vec_scale(x + half, along));
  const double height = mp_vec_norm(aside);
  if (!(height > noise && half > 0))
    return mp_vec_of(0, 0, 0);
  const double centre = (x * x - half * half + height * height) / (2 * height);
  return mp_vec_scale(
      -fmin(half * half / (centre + sqrt(centre * centre + half * half)) / height, 1.5), aside);
}

MP_KERNEL(mp_fit_curve_halves, edge) {
  const mp_lid *ends = a->ends + 2 * edge;
  const mp_vec from = mp_vec_at(a->points, ends[0]), to = mp_vec_at(a->points, ends[1]);
  const double noise = a->rounding * (mp_vec_norm(from) + mp_vec_norm(to));
  mp_curve_half half;
  memset(&half, 0, sizeof half);
  const mp_lid *line = a->features.ends + a->features.layout.offsets[ends[0]];
  half.has_line =
      a->features.classes[ends[0]] == MP_RIDGE_VERTEX && mp_list_holds(line, 2, ends[1]);
  if (half.has_line)
    half.line_offset =
        mp_offset_on_line(mp_vec_at(a->points, line[line[0] == ends[1]]), from, to, noise);
  mp_wing wings[2];
  const double length = mp_vec_norm(mp_vec_sub(to, from)), sense = a->are_reversed ? -1 : 1;
  if (length > 0 && mp_find_wings(a, ends[0], ends[1], wings)) {
    const mp_vec along = mp_vec_scale(sense / length, mp_vec_sub(to, from));
    const mp_vec across = mp_vec_normalize(
        mp_vec_cross(mp_vec_scale(sense, mp_vec_sub(wings[0].normal, wings[1].normal)), along));
    const mp_vec normal = mp_vec_cross(along, across);
    const mp_edge_frame frame = {mp_vec_scale(0.5, mp_vec_add(from, to)),
                                 {mp_vec_scale(1 / length, along), mp_vec_scale(1 / length, across),
                                  mp_vec_scale(1 / length, normal)},
                                 4 * noise / length};
    half.normal = mp_vec_scale(length, normal);
    const bool is_closed = mp_fit_fan(a, ends, wings[0], &frame, &half);
    if (!is_closed)
      mp_fit_fan(a, ends, wings[1], &frame, &half);
    half.is_flat = is_closed && half.height == 0;
  }
  a->halves[edge] = half;
}

// Gauss-Jordan elimination. The solutions replace the right-hand sides, and the matrix is spoilt.
MP_INLINE void mp_solve_fit(double matrix[MP_FIT_TERMS][MP_FIT_TERMS],
                            double sides[2][MP_FIT_TERMS]) {
  for (int pivot = 0; pivot < MP_FIT_TERMS; pivot++)
    for (int row = 0; row < MP_FIT_TERMS; row++) {
      const double factor = row == pivot ? 0 : matrix[row][pivot] / matrix[pivot][pivot];
      for (int column = 0; column < MP_FIT_TERMS; column++)
        matrix[row][column] -= factor * matrix[pivot][column];
      for (int side = 0; side < 2; side++)
        sides[side][row] -= factor * sides[side][pivot];
    }
  for (int at = 0; at < 2 * MP_FIT_TERMS; at++)
    sides[at / MP_FIT_TERMS][at % MP_FIT_TERMS] /= matrix[at % MP_FIT_TERMS][at % MP_FIT_TERMS];
}

// The fit's z at the middle. Where the neighbours leave it open, it bends as little as it can.
MP_INLINE double mp_height_of_fit(const mp_curve_half *one, const mp_curve_half *other) {
  double matrix[MP_FIT_TERMS][MP_FIT_TERMS], sides[2][MP_FIT_TERMS];
  for (int row = 0, at = 0; row < MP_FIT_TERMS; row++) {
    for (int column = 0; column <= row; column++, at++)
      matrix[row][column] = matrix[column][row] = one->products[at] + other->products[at];
    sides[0][row] = one->with_z[row] + other->with_z[row];
    sides[1][row] = one->with_square[row] + other->with_square[row];
  }
  const double stiffness =
      0.01 * fmin(matrix[0][0], matrix[3][3]) + 1e-12 * (matrix[0][0] + matrix[3][3]);
  matrix[0][0] += stiffness;
  matrix[2][2] += stiffness / 2;
  matrix[3][3] += stiffness;
  mp_solve_fit(matrix, sides);
  double curvature = 0, fit[MP_FIT_TERMS];
  for (int round = 0; round < 3; round++) {
    for (int at = 0; at < MP_FIT_TERMS; at++)
      fit[at] = sides[0][at] - curvature / 2 * sides[1][at];
    const double mean = fit[0] + fit[3],
                 spread = sqrt((fit[0] - fit[3]) * (fit[0] - fit[3]) + fit[2] * fit[2]);
    curvature = mean < 0 ? mean - spread : mean + spread;
  }
  const double height = -fit[0] / 4 + curvature / 32 * fit[0] * fit[0];
  // A large flat face beside a fillet's small ones must not bulge.
  const double most = fmin(1.5 * fmax(one->height, other->height), 0.25);
  return height == height ? fmax(-most, fmin(height, most)) : 0;
}

typedef struct {
  const mp_curve_half *halves[2];
  double *offsets;
} mp_join_curve_halves_args;

MP_KERNEL(mp_join_curve_halves, edge) {
  const mp_curve_half *one = &a->halves[0][edge], *other = &a->halves[1][edge];
  if (one->height + other->height > 0 && !one->is_flat && !other->is_flat) {
    mp_vec_put(a->offsets, edge, mp_vec_scale(mp_height_of_fit(one, other), one->normal));
    return;
  }
  // Van Leer's mean: a line that is straight at one end stays so.
  const double first = mp_vec_norm(one->line_offset), second = mp_vec_norm(other->line_offset);
  const double share = first > 0 && second > 0 ? second / (first + second)
                       : !other->has_line      ? 1
                       : !one->has_line        ? 0
                                               : first == 0;
  mp_vec_put(a->offsets, edge,
             mp_vec_add(mp_vec_scale(share, one->line_offset),
                        mp_vec_scale(1 - share, other->line_offset)));
}
