// Telling cells that are listed mirrored from cells that are inverted.
#pragma once

#include "kernels/topology/sides_kernels.h"

// Six times the volume. A warped face counts as the mean of its two pairs of triangles.
MP_INLINE double mp_solid_volume(const mp_cells *cells, int64_t cell, const double *points) {
  const mp_vec origin = mp_vec_at(points, mp_cell_verts(cells, cell)[0]);
  double sum = 0;
  for (int face = 0; face < mp_solid_of(cells->types[cell])->faces; face++) {
    mp_lid verts[4];
    const int count = mp_side_verts(cells, cell, true, face, verts);
    mp_vec centre = mp_vec_of(0, 0, 0);
    for (int at = 0; at < count; at++)
      centre = mp_vec_add(centre, mp_vec_sub(mp_vec_at(points, verts[at]), origin));
    if (count > 0)
      sum += mp_vec_dot(centre, mp_polygon_normal(points, verts, count)) / count;
  }
  return sum;
}

enum { MP_SEEN_POSITIVE = 1, MP_SEEN_NEGATIVE = 2 };

typedef struct {
  mp_cells cells;
  const double *points;
  int flat_axis; // Below 0 for solids; otherwise polygons are seen from that axis.
  int64_t *signs;
} mp_sign_cells_args;

// The sign of each cell's volume or area. Returns the MP_SEEN_ bits of the signs that occur.
MP_REDUCER(mp_sign_cells, MP_OP_OR, cell) {
  const int type = a->cells.types[cell];
  double size = 0;
  if (a->flat_axis < 0 && mp_type_is_solid(type))
    size = mp_solid_volume(&a->cells, cell, a->points);
  else if (a->flat_axis >= 0 && mp_type_is_polygon(type))
    size = mp_vec_dot(mp_axis(a->flat_axis),
                      mp_polygon_normal(a->points, mp_cell_verts(&a->cells, cell),
                                        mp_ragged_length(&a->cells.layout, cell)));
  a->signs[cell] = (size > 0) - (size < 0);
  return size > 0 ? MP_SEEN_POSITIVE : size < 0 ? MP_SEEN_NEGATIVE : 0;
}

// Each cell gives two nodes of a graph, its images: 2 * id as it is listed, and 2 * id + 1
// mirrored. Images that fit together are linked, so a component is one consistent orientation.
typedef struct {
  const mp_lid *side_to_cell;
  const uint8_t *senses;
  mp_gid first_cell;
  int64_t *nodes;
} mp_name_side_nodes_args;

// For each side, the image of its cell in which the side has sense 0.
MP_KERNEL(mp_name_side_nodes, side) {
  a->nodes[side] = 2 * (a->first_cell + a->side_to_cell[side]) + a->senses[side];
}

typedef struct {
  const int64_t *nodes, *node_sums, *copies;
  mp_gid *ends;
} mp_link_images_args;

// Where just two cells share a side, links the images that run round it in opposite senses.
MP_KERNEL(mp_link_images, side) {
  const int64_t node = a->nodes[side];
  a->ends[2 * side] = node;
  a->ends[2 * side + 1] = a->copies[side] == 2 ? (a->node_sums[side] - node) ^ 1 : node;
}

typedef struct {
  const mp_gid *node_labels;
  mp_gid *parts;
  int32_t *relative_signs;
} mp_read_images_args;

// Finds each cell's part and its sign in it. Counts the cells of one-sided (non-orientable) parts.
MP_REDUCER(mp_read_images, MP_OP_SUM, cell) {
  const mp_gid label = a->node_labels[2 * cell];
  const bool is_one_sided = label == a->node_labels[2 * cell + 1];
  a->parts[cell] = label / 2;
  a->relative_signs[cell] = is_one_sided ? 0 : 1 - 2 * (int32_t)(label % 2);
  return is_one_sided;
}

typedef struct {
  const int32_t *relative_signs;
  int64_t *values;
} mp_apply_signs_args;

MP_KERNEL(mp_apply_signs, cell) {
  a->values[cell] *= a->relative_signs[cell];
}

typedef struct {
  const int64_t *votes;
  const int32_t *relative_signs;
  int32_t *is_mirrored;
} mp_follow_votes_args;

// Flags the cells with a negative vote. In a tie, the part's first cell stays as it is.
MP_KERNEL(mp_follow_votes, cell) {
  a->is_mirrored[cell] = (a->votes[cell] ? a->votes[cell] : a->relative_signs[cell]) < 0;
}
