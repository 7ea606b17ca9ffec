// The scaled Jacobian inside a second-order cell, which may be negative where no corner's is.
//
// A cell is its linear one, plus a bubble for each further node. Each of those terms is a product
// of some of six linear functions of the reference coordinates.
#pragma once

#include "kernels/geometry/jacobian.h"
#include "kernels/mesh/side_nodes.h"

typedef struct {
  int linear, length;
  uint8_t factors[27]; // A bit for each function.
  mp_vec terms[27];
} mp_quadratic_cell;

MP_INLINE bool mp_has_square_base(int linear) {
  return linear == MP_QUAD || linear == MP_HEX || linear == MP_PYRAMID;
}

MP_INLINE int mp_corner_factors(int linear, int corner) {
  if (!mp_has_square_base(linear))
    return linear == MP_WEDGE ? 1 << corner % 3 | 16 << corner / 3 : 1 << corner;
  if (linear == MP_PYRAMID && corner == 4)
    return 32;
  return 1 << ((corner ^ corner >> 1) & 1) | 4 << (corner >> 1 & 1) |
         (linear == MP_QUAD ? 0 : 16 << corner / 4);
}

MP_INLINE mp_vec mp_reference_corner(int linear, int corner) {
  const int factors = mp_corner_factors(linear, corner);
  return mp_vec_of(factors >> 1 & 1, factors >> (mp_has_square_base(linear) ? 3 : 2) & 1,
                   factors >> (linear == MP_TET ? 3 : 5) & 1);
}

// One node's product, and its gradient.
MP_INLINE double mp_product_at(const mp_quadratic_cell *cell, int node, mp_vec at,
                               mp_vec *gradient) {
  const bool is_square = mp_has_square_base(cell->linear);
  const mp_vec slopes[6] = {{-1, is_square ? 0.0 : -1.0, cell->linear == MP_TET ? -1.0 : 0.0},
                            {1, 0, 0},
                            {0, is_square ? -1.0 : 1.0, 0},
                            {0, is_square ? 1.0 : 0.0, is_square ? 0.0 : 1.0},
                            {0, 0, -1},
                            {0, 0, 1}};
  // A pyramid's faces are quadratic triangles only if the base's bubbles fade twice as fast.
  const bool fades_twice = cell->linear == MP_PYRAMID && node > 4 && node < 9;
  double product = 1;
  *gradient = mp_vec_of(0, 0, 0);
  for (int bit = 0; bit < 6 + fades_twice; bit++) {
    if (bit < 6 && !(cell->factors[node] >> bit & 1))
      continue;
    const mp_vec slope = slopes[bit < 6 ? bit : 4];
    const double value = mp_vec_dot(slope, at) + (slope.x + slope.y + slope.z < 0);
    *gradient = mp_vec_add(mp_vec_scale(value, *gradient), mp_vec_scale(product, slope));
    product *= value;
  }
  return product;
}

// Returns how far the furthest node is from where a straight cell has it.
MP_INLINE double mp_read_quadratic_cell(int type, int length, const mp_lid *verts,
                                        const double *points, mp_quadratic_cell *cell) {
  const int corners = mp_corner_count(type, length);
  const mp_vec origin = mp_vec_at(points, verts[0]);
  cell->linear = mp_shape_of(type).linear;
  cell->length = length;
  double bend = 0;
  for (int node = 0; node < length; node++) {
    const int between = mp_corners_of_node(type, length, node);
    int factors = 0, count = 0;
    mp_vec at = mp_vec_of(0, 0, 0), gradient;
    for (int corner = 0; corner < corners; corner++)
      if (between >> corner & 1) {
        factors |= mp_corner_factors(cell->linear, corner);
        at = mp_vec_add(at, mp_reference_corner(cell->linear, corner));
        count++;
      }
    at = mp_vec_scale(1.0 / count, at);
    if (cell->linear == MP_PYRAMID && count == 2 && between >> 4) // The apex is above every corner.
      at = mp_vec_of(2 * at.x, 2 * at.y, at.z);
    cell->factors[node] = (uint8_t)factors;
    mp_vec rest = mp_vec_sub(mp_vec_at(points, verts[node]), origin);
    for (int earlier = 0; node >= corners && earlier < (count == 2 ? corners : node); earlier++)
      rest = mp_vec_sub(
          rest, mp_vec_scale(mp_product_at(cell, earlier, at, &gradient), cell->terms[earlier]));
    bend = node < corners ? 0 : fmax(bend, mp_vec_norm2(rest));
    cell->terms[node] = mp_vec_scale(1 / mp_product_at(cell, node, at, &gradient), rest);
  }
  return sqrt(bend);
}

// The scaled Jacobian of the linear cell that has the same tangents.
MP_OUT_OF_LINE double mp_jacobian_at(const mp_quadratic_cell *cell, mp_vec at,
                                     const mp_cell_frame *frame) {
  mp_vec u = mp_vec_of(0, 0, 0), v = u, w = u;
  for (int node = 0; node < cell->length; node++) {
    mp_vec gradient;
    mp_product_at(cell, node, at, &gradient);
    u = mp_vec_add(u, mp_vec_scale(gradient.x, cell->terms[node]));
    v = mp_vec_add(v, mp_vec_scale(gradient.y, cell->terms[node]));
    w = mp_vec_add(w, mp_vec_scale(gradient.z, cell->terms[node]));
  }
  if (cell->linear == MP_TRIANGLE || cell->linear == MP_TET)
    return frame->sign * (cell->linear == MP_TET ? mp_tet_jacobian(u, v, w)
                                                 : mp_triangle_jacobian(u, v, frame->up));
  const double volume =
      frame->sign * mp_scaled_volume(u, v, cell->linear == MP_QUAD ? frame->up : w);
  return volume * (cell->linear == MP_WEDGE     ? MP_TWO_OVER_SQRT_3
                   : cell->linear == MP_PYRAMID ? MP_SQRT_2
                                                : 1);
}

// Lowers `*least`, and moves `*best` there, if the place is in the cell and worse.
MP_INLINE void mp_try_place(const mp_quadratic_cell *cell, mp_vec at, const mp_cell_frame *frame,
                            mp_vec *best, double *least) {
  const double top = mp_type_is_solid(cell->linear) ? 1 : 0;
  const double reach = mp_has_square_base(cell->linear)
                           ? fmax(at.x, at.y)
                           : at.x + at.y + (cell->linear == MP_TET ? at.z : 0);
  if (fmin(at.x, fmin(at.y, at.z)) < 0 || reach > 1 || at.z > top ||
      (cell->linear == MP_PYRAMID && at.z == 1))
    return;
  const double value = mp_jacobian_at(cell, at, frame);
  if (value < *least) {
    *least = value;
    *best = at;
  }
}

// Samples a lattice, and then goes down from its worst place.
MP_INLINE double mp_search_quadratic_cell(const mp_quadratic_cell *cell, const mp_cell_frame *frame,
                                          bool is_slight) {
  enum { SIDE = 5, STEPS = 12 };
  const int side = is_slight ? 2 : SIDE;
  mp_vec best = mp_vec_of(0, 0, 0);
  double least = 2;
  for (int at = 0; at < side * side * side; at++) {
    const int place[3] = {at % side, at / side % side, at / side / side};
    mp_try_place(cell, mp_vec_scale(1.0 / (side - 1), mp_vec_of(place[0], place[1], place[2])),
                 frame, &best, &least);
  }
  double stride = 0.125;
  for (int step = 0; step < STEPS && !is_slight && stride > 0.01; step++) {
    const mp_vec from = best;
    for (int way = 0; way < 16; way++) // Along each edge of a tet, as mp_axis(3) is zero.
      if (way / 4 != way % 4)
        mp_try_place(
            cell,
            mp_vec_add(from, mp_vec_scale(stride, mp_vec_sub(mp_axis(way / 4), mp_axis(way % 4)))),
            frame, &best, &least);
    stride *= mp_vec_equals(from, best) ? 0.5 : 1;
  }
  return least;
}

// `straight` is the scaled Jacobian of its corners.
MP_OUT_OF_LINE double mp_quadratic_jacobian(const mp_cells *cells, int64_t at, const double *points,
                                            const mp_cell_frame *frame, double straight) {
  const int type = cells->types[at];
  if (!mp_type_is_quadratic(type))
    return straight;
  const mp_lid *verts = mp_cell_verts(cells, at);
  const int length = mp_ragged_length(&cells->layout, at), corners = mp_corner_count(type, length);
  double shortest = (double)INFINITY, offset = 0;
  for (int edge = 0; edge < mp_count_edges(type, corners); edge++) {
    const mp_vec one = mp_vec_at(points, verts[mp_edge_corner(type, corners, edge, 0)]),
                 other = mp_vec_at(points, verts[mp_edge_corner(type, corners, edge, 1)]);
    shortest = fmin(shortest, mp_vec_norm2(mp_vec_sub(one, other)));
    offset = fmax(offset, mp_vec_norm2(mp_vec_sub(mp_vec_at(points, verts[corners + edge]),
                                                  mp_vec_scale(0.5, mp_vec_add(one, other)))));
  }
  const double height = sqrt(shortest) * fabs(straight);
  // A cell that is straight but for rounding scores as its corners do.
  if (length == corners + mp_count_edges(type, corners) &&
      (sqrt(offset) <= 1e-4 * height || shortest == 0))
    return straight;
  mp_quadratic_cell cell;
  const double bend = mp_read_quadratic_cell(type, length, verts, points, &cell);
  if (bend <= 1e-4 * height)
    return straight;
  const double least = mp_search_quadratic_cell(&cell, frame, bend < 0.01 * height);
  return straight > 0 && cell.linear != MP_TET && cell.linear != MP_TRIANGLE ? fmin(least, straight)
                                                                             : fmin(least, 1.0);
}
