// A boundary's patches and lines: its connected parts between creases and corners, and their
// labels.
#pragma once

#include "kernels/mesh/components_kernels.h"
#include "kernels/mesh/features.h"
#include "kernels/remesh/complex.h"

MP_INLINE int mp_simplex_corners(const mp_cells *cells, int64_t cell) {
  const int type = cells->types[cell];
  const int corners = type == MP_TET ? 4 : type == MP_TRIANGLE ? 3 : type == MP_LINE ? 2 : 0;
  const mp_lid *verts = mp_cell_verts(cells, cell);
  for (int corner = 1; corner < corners; corner++)
    if (mp_list_holds(verts, corner, verts[corner]))
      return 0;
  return corners;
}

MP_INLINE uint32_t mp_label_from(uint64_t key, uint32_t flags) {
  return ((uint32_t)(mp_hash(key) >> 32) & ~(uint32_t)MP_LABEL_FLAGS) | flags;
}

// What is known of each patch or line: the least hash of its cells' corners, and a sum of these.
#define MP_BEND ((int64_t)1)
#define MP_REVERSAL ((int64_t)1 << 32)

MP_INLINE bool mp_are_parallel(mp_vec one, mp_vec other) {
  return mp_vec_norm2(mp_vec_cross(one, other)) < 1e-20 * mp_vec_norm2(one) * mp_vec_norm2(other);
}

// The corner after this one in a triangle.
MP_INLINE mp_lid mp_next_corner(const mp_lid *verts, mp_lid vert) {
  return verts[0] == vert ? verts[1] : verts[1] == vert ? verts[2] : verts[0];
}

typedef struct {
  mp_cells cells; // The boundary's.
  mp_stars stars;
  mp_feature_edges features;
  const int32_t *star_sizes; // With the ghosts'.
  const double *points;
  mp_lid *parents;
  int64_t *flaws;
} mp_join_patches_args;

MP_INLINE void mp_join_across(const mp_join_patches_args *a, mp_lid vert, mp_lid far, mp_lid cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  for (mp_off at = a->stars.layout.offsets[vert]; at < a->stars.layout.offsets[vert + 1]; at++) {
    const mp_lid other = a->stars.cells[at];
    const mp_lid *others = mp_cell_verts(&a->cells, other);
    if (other <= cell || mp_simplex_corners(&a->cells, other) != 3 ||
        !mp_list_holds(others, 3, far))
      continue;
    mp_unite(a->parents, cell, other);
    const bool is_reversed =
        (mp_next_corner(verts, vert) == far) == (mp_next_corner(others, vert) == far);
    const mp_vec normal = mp_polygon_normal(a->points, verts, 3),
                 next = mp_polygon_normal(a->points, others, 3);
    const bool is_flat =
        mp_are_parallel(normal, next) && (mp_vec_dot(normal, next) < 0) == is_reversed;
    if (is_reversed || !is_flat)
      mp_atomic_add_wide(&a->flaws[cell], MP_BEND * !is_flat + MP_REVERSAL * is_reversed);
  }
}

// Joins the triangles on both sides of each plain edge. The end with the smaller star does that, so
// that a fan does not take its square.
MP_KERNEL(mp_join_patches, vert) {
  const mp_lid *lines = a->features.ends + a->features.layout.offsets[vert];
  for (mp_off at = a->stars.layout.offsets[vert]; at < a->stars.layout.offsets[vert + 1]; at++) {
    const mp_lid cell = a->stars.cells[at];
    for (int corner = 0; corner < 3 && mp_simplex_corners(&a->cells, cell) == 3; corner++) {
      const mp_lid far = mp_cell_verts(&a->cells, cell)[corner];
      if (far != vert && a->star_sizes[vert] <= a->star_sizes[far] &&
          !mp_list_holds(lines, mp_ragged_length(&a->features.layout, vert), far))
        mp_join_across(a, (mp_lid)vert, far, cell);
    }
  }
}

typedef struct {
  mp_cells cells;
  const mp_gid *ids;
  int64_t *keys;
} mp_hash_cell_corners_args;

MP_KERNEL(mp_hash_cell_corners, cell) {
  uint64_t sum = 0;
  for (int corner = 0; corner < mp_ragged_length(&a->cells.layout, cell); corner++)
    sum += mp_hash((uint64_t)a->ids[mp_cell_verts(&a->cells, cell)[corner]]);
  a->keys[cell] = (int64_t)(sum >> 2);
}

typedef struct {
  const mp_lid *row_to_part;
  const int64_t *keys, *flaws; // Of the parts.
  bool are_patches;
  uint32_t *labels;
} mp_label_parts_args;

MP_KERNEL(mp_label_parts, row) {
  const int64_t flaws = a->flaws[a->row_to_part[row]];
  const bool is_curved = flaws != 0 && (flaws % MP_REVERSAL != 0 || !a->are_patches);
  const bool is_oriented = a->are_patches && (uint64_t)flaws < (uint64_t)MP_REVERSAL;
  a->labels[row] = mp_label_from((uint64_t)a->keys[a->row_to_part[row]],
                                 (is_curved ? (uint32_t)MP_IS_CURVED : 0) |
                                     (is_oriented ? (uint32_t)MP_IS_ORIENTED : 0));
}

typedef struct {
  mp_feature_edges features;
  const uint8_t *classes; // With the ghosts'.
  const double *points;
  mp_lid *parents;
  int64_t *flaws;
} mp_join_lines_args;

MP_KERNEL(mp_join_lines, vert) {
  if (a->classes[vert] != MP_RIDGE_VERTEX)
    return;
  const mp_lid *ends = a->features.ends + a->features.layout.offsets[vert];
  for (int at = 0; at < 2; at++)
    if (a->classes[ends[at]] == MP_RIDGE_VERTEX)
      mp_unite(a->parents, (mp_lid)vert, ends[at]);
  const mp_vec point = mp_vec_at(a->points, vert);
  a->flaws[vert] = MP_BEND * !mp_are_parallel(mp_vec_sub(mp_vec_at(a->points, ends[0]), point),
                                              mp_vec_sub(mp_vec_at(a->points, ends[1]), point));
}
