// Non-orthogonality and skewness, as OpenFOAM's checkMesh defines them for a face between two
// cells' centroids. A polygon's faces are its edges, as if it were one cell thick.
#pragma once

#include "kernels/geometry/quality_kernels.h"
#include "kernels/topology/sides_kernels.h"

typedef struct {
  mp_vec centre, normal;
} mp_face_shape;

// The centroid of a fan round the mean of the corners, as seen from `origin`.
MP_INLINE mp_face_shape mp_face_shape_of(const double *points, const mp_lid *verts, int corners,
                                         mp_vec origin) {
  mp_vec mean = mp_vec_of(0, 0, 0), moment = mean;
  for (int at = 0; at < corners; at++)
    mean = mp_vec_add(
        mean, mp_vec_scale(1.0 / corners, mp_vec_sub(mp_vec_at(points, verts[at]), origin)));
  mp_face_shape shape = {mean, mp_polygon_normal(points, verts, corners)};
  double area = 0;
  for (int at = 0; corners > 3 && at < corners; at++) {
    const mp_vec one = mp_vec_sub(mp_vec_sub(mp_vec_at(points, verts[at]), origin), mean),
                 other = mp_vec_sub(
                     mp_vec_sub(mp_vec_at(points, verts[(at + 1) % corners]), origin), mean);
    const double blade = mp_vec_norm(mp_vec_cross(one, other));
    moment = mp_vec_add(moment, mp_vec_scale(blade / 3, mp_vec_add(one, other)));
    area += blade;
  }
  if (area > 0)
    shape.centre = mp_vec_add(mean, mp_vec_scale(1 / area, moment));
  return shape;
}

typedef struct {
  mp_cells cells;
  const double *points;
  double *centroids;
  int32_t *signs; // Of the volumes.
} mp_find_centroids_args;

// A solid is cut into a pyramid on each face.
MP_KERNEL(mp_find_centroids, cell) {
  const int type = a->cells.types[cell];
  const mp_lid *all = mp_cell_verts(&a->cells, cell);
  const mp_vec origin = mp_vec_at(a->points, all[0]);
  mp_vec apex = mp_vec_of(0, 0, 0), moment = apex;
  mp_face_shape faces[6];
  int count = 0;
  for (int face = 0; mp_type_is_solid(type) && face < mp_solid_of(type)->faces; face++) {
    mp_lid verts[4];
    const int corners = mp_side_verts(&a->cells, cell, true, face, verts);
    if (corners > 0) {
      faces[count] = mp_face_shape_of(a->points, verts, corners, origin);
      apex = mp_vec_add(apex, faces[count++].centre);
    }
  }
  apex = mp_type_is_polygon(type)
             ? mp_face_shape_of(a->points, all, mp_ragged_length(&a->cells.layout, cell), origin)
                   .centre
             : mp_vec_scale(1.0 / MP_MAX(count, 1), apex);
  double volume = 0;
  for (int face = 0; face < count; face++) {
    const mp_vec height = mp_vec_sub(faces[face].centre, apex);
    const double pyramid = mp_vec_dot(faces[face].normal, height);
    moment = mp_vec_add(moment, mp_vec_scale(0.75 * pyramid, height));
    volume += pyramid;
  }
  a->signs[cell] = volume < 0 ? -1 : 1;
  mp_vec_put(
      a->centroids, cell,
      mp_vec_add(origin, mp_vec_add(apex, mp_vec_scale(volume != 0 ? 1 / volume : 0, moment))));
}

typedef struct {
  const mp_lid *side_to_cell;
  const double *centroids;
  int axis;
  int64_t *bits;
} mp_list_centroid_bits_args;

// The bits are summed over a face's two cells. Each cell subtracts its own, and has the other's.
MP_KERNEL(mp_list_centroid_bits, side) {
  a->bits[side] = (int64_t)mp_bits_of(a->centroids[3 * (int64_t)a->side_to_cell[side] + a->axis]);
}

typedef struct {
  mp_side_list list;
  const mp_lid *side_to_label;
  const int64_t *copies, *sums[3]; // For each label.
  const double *points, *centroids;
  const int32_t *signs;
  bool measures_skewness;
  int64_t *negated_bits; // For each cell, of its largest value.
} mp_measure_faces_between_args;

MP_INLINE double mp_face_skewness(const mp_face_shape *face, mp_vec line, double share,
                                  const double *points, const mp_lid *verts, int corners,
                                  mp_vec centroid) {
  const double along = mp_vec_dot(face->normal, line);
  const mp_vec miss = mp_vec_sub(
      face->centre,
      mp_vec_scale(along != 0 ? mp_vec_dot(face->normal, face->centre) / along : 0, line));
  double reach = share * mp_vec_norm(line);
  for (int at = 0; at < corners; at++)
    reach =
        fmax(reach, fabs(mp_vec_dot(mp_vec_normalize(miss),
                                    mp_vec_sub(mp_vec_sub(mp_vec_at(points, verts[at]), centroid),
                                               face->centre))));
  return reach > 0 ? fmin(mp_vec_norm(miss) / reach, MP_WORST_RATIO) : 0;
}

MP_KERNEL(mp_measure_faces_between, side) {
  const mp_lid cell = a->list.side_to_cell[side], label = a->side_to_label[side];
  const mp_vec centroid = mp_vec_at(a->centroids, cell);
  mp_lid verts[4] = {0};
  const int corners = mp_listed_side(&a->list, side, verts);
  mp_face_shape face = mp_face_shape_of(a->points, verts, corners, centroid);
  if (!a->list.are_faces)
    face.normal =
        mp_vec_cross(mp_vec_sub(mp_vec_at(a->points, verts[1]), mp_vec_at(a->points, verts[0])),
                     mp_polygon_normal(a->points, mp_cell_verts(&a->list.cells, cell),
                                       mp_ragged_length(&a->list.cells.layout, cell)));
  face.normal = mp_vec_scale(a->signs[cell], mp_vec_normalize(face.normal));
  const bool is_inner = a->copies[label] == 2;
  double other[3];
  for (int axis = 0; axis < 3; axis++)
    other[axis] =
        mp_real_of((uint64_t)a->sums[axis][label] - mp_bits_of(mp_vec_along(centroid, axis)));
  const mp_vec line = is_inner ? mp_vec_sub(mp_vec_at(other, 0), centroid)
                               : mp_vec_scale(mp_vec_dot(face.normal, face.centre), face.normal);
  const double value = a->measures_skewness ? mp_face_skewness(&face, line, is_inner ? 0.2 : 0.4,
                                                               a->points, verts, corners, centroid)
                       : is_inner           ? mp_degrees_between(face.normal, line)
                                            : 0;
  mp_atomic_lower(&a->negated_bits[cell], -(int64_t)mp_bits_of(value + 0.0));
}

typedef struct {
  const int32_t *is_counted;
  int64_t *bits;
} mp_finish_face_measures_args;

MP_KERNEL(mp_finish_face_measures, cell) {
  a->bits[cell] = a->is_counted[cell] ? -a->bits[cell] : -1;
}
