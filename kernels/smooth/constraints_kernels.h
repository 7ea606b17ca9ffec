// The directions in which `optimize` may move each vertex.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/mesh/features.h"
#include "kernels/smooth/newton.h"

// Confines a vertex to the plane with this normal. `planes` keeps the first two distinct normals. A
// third pins the vertex unless it is exactly normal to their line, as on an extruded wall.
MP_INLINE void mp_confine_to_plane(mp_constraint *constraint, mp_vec planes[2], mp_vec normal,
                                   double tolerance) {
  normal = mp_vec_normalize(normal);
  if (mp_vec_norm2(normal) == 0)
    return;
  for (int at = 0; at < 2; at++) {
    if (mp_vec_norm2(planes[at]) > 0 && mp_vec_norm(mp_vec_cross(planes[at], normal)) <= tolerance)
      return;
    if (mp_vec_norm2(planes[at]) > 0)
      continue;
    planes[at] = normal;
    if (constraint->count > 1)
      constraint->direction =
          --constraint->count == 2 ? normal : mp_vec_normalize(mp_vec_cross(planes[0], normal));
    else if (fabs(mp_vec_dot(constraint->direction, normal)) > tolerance)
      constraint->count = 0;
    return;
  }
  if (fabs(mp_vec_dot(constraint->direction, normal)) > 1e-10)
    constraint->count = 0;
}

typedef struct {
  mp_cells cells;
  mp_stars stars;
  mp_feature_edges features;
  bool slides;
  double rounding; // The relative step between stored coordinates.
} mp_boundary_faces;

// The directions in which a vertex can move without changing the boundary's shape.
MP_INLINE mp_constraint mp_constraint_of(const mp_boundary_faces *faces, const double *points,
                                         int flat_axis, int64_t vert) {
  const mp_lid *ends = faces->features.ends + faces->features.layout.offsets[vert];
  const int vertex_class = faces->features.classes[vert];
  mp_constraint constraint = {flat_axis < 0 ? 3 : 2, mp_axis(flat_axis)};
  if (vertex_class == MP_CORNER_VERTEX ||
      (!faces->slides && mp_ragged_length(&faces->features.layout, vert) > 0))
    constraint.count = 0;
  // Faces count as coplanar if rounding, in memory or in a text file, can explain their angle.
  double tolerance = 3e-5;
  for (int at = 0; at < mp_ragged_length(&faces->features.layout, vert); at++)
    tolerance =
        fmax(tolerance, fmin(1e-2, 4 * faces->rounding * mp_vec_norm(mp_vec_at(points, vert)) /
                                       mp_vec_norm(mp_vec_sub(mp_vec_at(points, ends[at]),
                                                              mp_vec_at(points, vert)))));
  if (vertex_class == MP_RIDGE_VERTEX && constraint.count > 0) {
    const mp_vec in = mp_vec_sub(mp_vec_at(points, vert), mp_vec_at(points, ends[0])),
                 out = mp_vec_sub(mp_vec_at(points, ends[1]), mp_vec_at(points, vert));
    constraint.direction = mp_vec_normalize(mp_vec_add(in, out));
    constraint.count =
        mp_vec_norm(mp_vec_cross(mp_vec_normalize(in), mp_vec_normalize(out))) <= tolerance;
  }
  mp_vec planes[2] = {{0, 0, 0}, {0, 0, 0}};
  const mp_off *star = faces->stars.layout.offsets + vert;
  for (mp_off at = star[0]; flat_axis < 0 && at < star[1]; at++) {
    const mp_lid cell = faces->stars.cells[at];
    const mp_lid *verts = mp_cell_verts(&faces->cells, cell);
    const int corners = mp_ragged_length(&faces->cells.layout, cell);
    for (int corner = 0; corners > 2 && corner < (corners > 3 ? corners : 1); corner++) {
      const mp_lid three[3] = {verts[corner], verts[(corner + 1) % corners],
                               verts[(corner + 2) % corners]};
      mp_confine_to_plane(&constraint, planes, mp_polygon_normal(points, three, 3), tolerance);
    }
  }
  return constraint;
}

typedef struct {
  mp_boundary_faces boundary_faces;
  int flat_axis;
  const double *points, *weights;
  const int32_t *pins, *is_in_a_layer; // Either may be NULL, as may the weights.
  mp_constraint *constraints;
} mp_find_constraints_args;

// Counts the vertices that are pinned only to keep a layer.
MP_REDUCER(mp_find_constraints, MP_OP_SUM, vert) {
  mp_constraint constraint = mp_constraint_of(&a->boundary_faces, a->points, a->flat_axis, vert);
  const bool is_free =
      constraint.count > 0 && (!a->weights || a->weights[vert] > 0) && !(a->pins && a->pins[vert]);
  const bool is_in_a_layer = a->is_in_a_layer && a->is_in_a_layer[vert];
  constraint.count = is_free && !is_in_a_layer ? constraint.count : 0;
  a->constraints[vert] = constraint;
  return is_free && is_in_a_layer;
}
