// The background: the input's cells as they were, which give the walls their shape, and new
// vertices their metric and fields. A rank has all that lie within reach of its stars, and no
// answer depends on which others it has.
#pragma once

#include "kernels/geometry/bvh_kernels.h"
#include "kernels/remesh/complex.h"

// Which of the mesh's cells a background cell is. A wall has only a hash as its id.
typedef struct {
  mp_gid id, index;
} mp_cell_origin;

// The cells of one dimension, in the order of the tree's leaves.
typedef struct {
  mp_simplex *cells;
  mp_cell_origin *origins;
  mp_bvh tree;
} mp_background_cells;

// What turns a blended size into the one that is wanted.
typedef struct {
  double scale, least, most;
} mp_size_rule;

typedef struct {
  mp_background_cells of_dimension[4];
  double *points;
  double *metrics; // Sizes, or the logarithms of tensors; NULL if all sizes are 1.
  mp_size_rule sizes;
  double reach; // No search goes further.
} mp_background;

MP_INLINE mp_box mp_box_of_corners(const mp_site corners[4]) {
  const mp_box box = {mp_lower_of(mp_lower_of(corners[0].point, corners[1].point),
                                  mp_lower_of(corners[2].point, corners[3].point)),
                      mp_upper_of(mp_upper_of(corners[0].point, corners[1].point),
                                  mp_upper_of(corners[2].point, corners[3].point))};
  return box;
}

MP_INLINE mp_box mp_box_of_star(const mp_complex *complex, mp_star star) {
  mp_box all = mp_empty_box();
  for (int at = 0; at < star.count; at++) {
    mp_site corners[4];
    mp_corners_of(complex, &complex->cells[star.cells[at]], corners);
    const mp_box box = mp_box_of_corners(corners);
    all.low = mp_lower_of(all.low, box.low);
    all.high = mp_upper_of(all.high, box.high);
  }
  return all;
}

// Goes through a tree's leaves that meet a box, in their order.
typedef struct {
  mp_box box;
  int level;
  mp_lid node;
} mp_leaf_walk;

MP_INLINE mp_leaf_walk mp_leaves_in(const mp_bvh *tree, mp_box box) {
  const mp_leaf_walk walk = {box, tree->levels - 1, 0};
  return walk;
}

MP_INLINE bool mp_next_leaf(const mp_bvh *tree, mp_leaf_walk *walk, mp_lid *leaf) {
  while (walk->level >= 0 && walk->level < tree->levels) {
    const int level = walk->level;
    const bool meets =
        mp_boxes_meet(&tree->boxes[tree->level_starts[level] + walk->node], &walk->box);
    if (meets && level > 0) {
      walk->level--;
      walk->node *= MP_BRANCHES;
      continue;
    }
    *leaf = walk->node;
    while (walk->level < tree->levels && ((walk->node + 1) % MP_BRANCHES == 0 ||
                                          walk->node + 1 == mp_level_size(tree, walk->level))) {
      walk->level++;
      walk->node /= MP_BRANCHES;
    }
    walk->node++;
    if (meets)
      return true;
  }
  return false;
}

MP_INLINE void mp_background_corners(const double *points, const mp_simplex *cell,
                                     mp_site corners[4]) {
  MP_UNROLLED
  for (int corner = 0; corner < 4; corner++) {
    corners[corner].point =
        mp_vec_at(points, cell->verts[corner] < 0 ? cell->verts[0] : cell->verts[corner]);
    corners[corner].metric = NULL;
  }
}

// Goes through the background's cells that have one label, and whose own boxes meet a box.
typedef struct {
  const mp_background_cells *among;
  uint32_t label;
  mp_leaf_walk leaves;
  mp_lid next, end;
} mp_cell_walk;

MP_INLINE mp_cell_walk mp_cells_in(const mp_background *background, int dimension, uint32_t label,
                                   mp_box box) {
  const mp_background_cells *among = &background->of_dimension[dimension];
  const mp_cell_walk walk = {among, label, mp_leaves_in(&among->tree, box), 0, 0};
  return walk;
}

MP_INLINE bool mp_next_cell(const mp_background *background, mp_cell_walk *walk, mp_lid *cell,
                            mp_site corners[4]) {
  for (;;) {
    if (walk->next == walk->end) {
      mp_lid leaf;
      if (!mp_next_leaf(&walk->among->tree, &walk->leaves, &leaf))
        return false;
      walk->next = leaf * MP_BRANCHES;
      walk->end = mp_end_of_branches(&walk->among->tree, 0, leaf);
    }
    *cell = walk->next++;
    if (walk->among->cells[*cell].label != walk->label)
      continue;
    mp_background_corners(background->points, &walk->among->cells[*cell], corners);
    const mp_box box = mp_box_of_corners(corners);
    if (mp_boxes_meet(&box, &walk->leaves.box))
      return true;
  }
}

// A point's barycentric coordinates, after projection onto a triangle's plane or a segment's line.
// Returns false for a cell with no extent, whose first corner then has all the weight.
MP_INLINE bool mp_weights_in(const mp_site corners[4], int dimension, mp_vec point,
                             double weights[4]) {
  const mp_vec origin = corners[0].point, offset = mp_vec_sub(point, origin);
  const mp_vec a = mp_vec_sub(corners[1].point, origin), b = mp_vec_sub(corners[2].point, origin);
  const mp_vec normal = mp_vec_cross(a, b);
  const mp_vec c = dimension == 3 ? mp_vec_sub(corners[3].point, origin) : normal;
  const double whole = dimension == 1 ? mp_vec_norm2(a) : mp_vec_dot(normal, c);
  const double over = whole != 0 ? 1 / whole : 0;
  weights[1] = over * mp_vec_dot(offset, dimension == 1 ? a : mp_vec_cross(b, c));
  weights[2] = dimension > 1 ? over * mp_vec_dot(offset, mp_vec_cross(c, a)) : 0;
  weights[3] = dimension > 2 ? over * mp_vec_dot(offset, normal) : 0;
  weights[0] = 1 - weights[1] - weights[2] - weights[3];
  return whole != 0;
}

MP_INLINE double mp_least_of_four(const double values[4]) {
  return MP_MIN(MP_MIN(values[0], values[1]), MP_MIN(values[2], values[3]));
}

// A point of the background. The cell is below 0 if none was in reach.
typedef struct {
  mp_lid cell;
  mp_vec point;
} mp_place;

MP_INLINE mp_place mp_find_holding_tet(const mp_background *background, uint32_t label,
                                       mp_vec point) {
  const mp_box box = {point, point};
  mp_cell_walk walk = mp_cells_in(background, 3, label, box);
  mp_place place = {-1, point};
  mp_site corners[4];
  double weights[4];
  for (mp_lid cell = 0; mp_next_cell(background, &walk, &cell, corners);)
    if (mp_weights_in(corners, 3, point, weights) && mp_least_of_four(weights) >= -1e-9 &&
        (place.cell < 0 || walk.among->origins[cell].id < walk.among->origins[place.cell].id))
      place.cell = cell;
  return place;
}

// The closest point of a cell's faces, if it is no further than `limit`.
MP_INLINE mp_hit mp_hit_on_cell(const double *points, const mp_simplex *cell, mp_vec point,
                                double limit) {
  const double far = (double)INFINITY;
  mp_hit hit = {{far, far, far}, limit};
  const int dimension = mp_dimension_of(cell);
  for (int face = 0; face < (dimension == 3 ? 4 : 1); face++) {
    const mp_triangle triangle = {
        mp_vec_at(points, cell->verts[face]), mp_vec_at(points, cell->verts[(face + 1) % 4]),
        mp_vec_at(points, cell->verts[dimension == 1 ? 1 : (face + 2) % 4])};
    mp_search_triangle(&hit, point, &triangle);
  }
  return hit;
}

// The closest point of the cells with a label. Of equally near cells, the lowest id is taken.
MP_INLINE mp_place mp_find_closest(const mp_background *background, int dimension, uint32_t label,
                                   mp_vec point) {
  const mp_background_cells *among = &background->of_dimension[dimension];
  mp_place place = {-1, point};
  double least = background->reach * background->reach;
  mp_visit stack[MP_MAX_VISITS];
  stack[0] = mp_root_of(&among->tree);
  for (int depth = among->tree.levels > 0; depth > 0;) {
    const mp_visit visit = stack[--depth];
    if (visit.gap > least)
      continue;
    if (visit.level > 0) {
      depth = mp_push_branches(&among->tree, visit, point, least, stack, depth);
      continue;
    }
    for (mp_lid cell = visit.box * MP_BRANCHES;
         cell < mp_end_of_branches(&among->tree, 0, visit.box); cell++) {
      if (among->cells[cell].label != label)
        continue;
      const mp_hit hit = mp_hit_on_cell(background->points, &among->cells[cell], point, least);
      if (hit.point.x < (double)INFINITY &&
          (hit.square < least || place.cell < 0 ||
           among->origins[cell].id < among->origins[place.cell].id)) {
        least = hit.square;
        place.cell = cell;
        place.point = hit.point;
      }
    }
  }
  return place;
}

MP_INLINE mp_place mp_locate(const mp_background *background, int dimension, uint32_t label,
                             mp_vec point) {
  const mp_place outside = {-1, point};
  const mp_place inside = dimension == 3 ? mp_find_holding_tet(background, label, point) : outside;
  return inside.cell >= 0 ? inside : mp_find_closest(background, dimension, label, point);
}
