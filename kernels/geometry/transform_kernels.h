// Scaling, turning and moving a mesh, with its vectors and tensors.
#pragma once

#include "kernels/array/typed_values.h"
#include "kernels/backend/launch.h"
#include "kernels/math/matrix.h"
#include "kernels/mesh/cells.h"
#include "kernels/mesh/side_nodes.h"

typedef struct {
  mp_vec scale, center, shift;
  mp_matrix rotation;
} mp_affine_map;

MP_INLINE mp_vec mp_map_point(const mp_affine_map *map, mp_vec point) {
  const mp_vec scaled =
      mp_vec_of(map->scale.x * point.x, map->scale.y * point.y, map->scale.z * point.z);
  return mp_vec_add(
      mp_vec_add(mp_matrix_times(&map->rotation, mp_vec_sub(scaled, map->center)), map->center),
      map->shift);
}

typedef struct {
  mp_affine_map map;
  double *points;
} mp_map_points_args;

MP_KERNEL(mp_map_points, vert) {
  mp_vec_put(a->points, vert, mp_map_point(&a->map, mp_vec_at(a->points, vert)));
}

typedef struct {
  mp_matrix matrix;
  mp_stored_field field;
  bool keeps_length;
  void *values;
} mp_turn_values_args;

// The place of a symmetric tensor's entry among xx, yy, zz, xy, yz, xz.
MP_TABLE uint8_t mp_symmetric_places[9] = {0, 3, 5, 3, 1, 4, 5, 4, 2};

// Two or three components are a vector, and six or nine a tensor. A row that is not finite stays.
MP_KERNEL(mp_turn_values, row) {
  const int width = a->field.components, count = width == 6 ? 9 : width;
  double entries[9] = {0};
  for (int at = 0; at < count; at++) {
    entries[at] = mp_stored_real(
        a->field.values, row * width + (width == 6 ? mp_symmetric_places[at] : at), a->field.bytes);
    if (!(fabs(entries[at]) < (double)INFINITY))
      return;
  }
  mp_matrix old = {{mp_vec_at(entries, 0), mp_vec_at(entries, 1), mp_vec_at(entries, 2)}};
  if (count == 9) {
    old = mp_times_transposed(&a->matrix, &old);
    old = mp_times_transposed(&a->matrix, &old);
  } else {
    const mp_vec turned = mp_matrix_times(&a->matrix, old.rows[0]);
    old.rows[0] =
        a->keeps_length ? mp_vec_scale(mp_vec_norm(old.rows[0]), mp_vec_normalize(turned)) : turned;
  }
  for (int at = 0; at < count; at++)
    mp_store_real(a->values, row * width + (width == 6 ? mp_symmetric_places[at] : at),
                  a->field.bytes, mp_vec_along(old.rows[at / 3], at % 3));
}

typedef struct {
  mp_cells cells;
  int least_dimension;
} mp_mirror_cells_args;

// Reverses cells of the first or second order, and keeps each further node between its corners.
MP_KERNEL(mp_mirror_cells, cell) {
  const int type = a->cells.types[cell], length = mp_ragged_length(&a->cells.layout, cell);
  const int linear = mp_shape_of(type).linear, corners = mp_corner_count(type, length);
  if (mp_type_dimension(type) < a->least_dimension)
    return;
  mp_lid *verts = a->cells.corner_to_vert + mp_ragged_start(&a->cells.layout, cell);
  for (int node = 0; node < length; node++) {
    int image = node < corners ? mp_mirrored_corner(linear, corners, node) : node, between = 0;
    for (int corner = 0; node >= corners && corner < corners; corner++)
      between |= (mp_corners_of_node(type, length, node) >> corner & 1)
                 << mp_mirrored_corner(linear, corners, corner);
    while (node >= corners && image < length && mp_corners_of_node(type, length, image) != between)
      image++;
    if (image > node && image < length)
      MP_SWAP(verts[node], verts[image]);
  }
}
