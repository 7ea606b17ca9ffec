// Grading that no single cell shows, as in a curved or sheared block of simplices: grid lines run
// straight through the vertices, and their steps grow alike from one vertex to the next.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/math/vec.h"
#include "kernels/mesh/stars.h"

// The edges come from the stars, as a graph of neighbours would cost more to build than to search.
typedef struct {
  mp_cells cells;
  mp_stars stars;
} mp_grid_lines;

enum { MP_MOST_GRID_EDGES = 24 };

// Lists a vertex's distinct neighbours, as many as fit, and returns how many.
MP_INLINE int mp_list_grid_neighbours(const mp_grid_lines *lines, int64_t vert,
                                      mp_lid neighbours[MP_MOST_GRID_EDGES]) {
  const mp_lid *star = lines->stars.cells + mp_ragged_start(&lines->stars.layout, vert);
  int count = 0;
  for (int at = 0; at < mp_ragged_length(&lines->stars.layout, vert); at++) {
    const mp_lid *verts = mp_cell_verts(&lines->cells, star[at]);
    const int type = lines->cells.types[star[at]],
              corners = mp_ragged_length(&lines->cells.layout, star[at]);
    int corner = 0;
    while (verts[corner] != vert)
      corner++;
    for (int edge = 0; edge < mp_corner_valence(type, corner) && count < MP_MOST_GRID_EDGES;
         edge++) {
      const mp_lid other = verts[mp_corner_neighbour(type, corners, corner, edge)];
      if (other != vert && !mp_list_holds(neighbours, count, other))
        neighbours[count++] = other;
    }
  }
  return count;
}

typedef struct {
  mp_grid_lines lines;
  const double *points;
  double *growths;
} mp_find_growths_args;

// The direction of the grid line whose steps grow most, as long as their growth; or zero.
MP_KERNEL(mp_find_growths, vert) {
  mp_lid neighbours[MP_MOST_GRID_EDGES];
  mp_vec directions[MP_MOST_GRID_EDGES], best = mp_vec_of(0, 0, 0);
  double lengths[MP_MOST_GRID_EDGES], most = 0.02;
  const int count = mp_list_grid_neighbours(&a->lines, vert, neighbours);
  for (int at = 0; at < count; at++) {
    const mp_vec edge =
        mp_vec_sub(mp_vec_at(a->points, neighbours[at]), mp_vec_at(a->points, vert));
    const double length = lengths[at] = mp_vec_norm(edge);
    const mp_vec direction = directions[at] = mp_vec_scale(length > 0 ? 1 / length : 0, edge);
    for (int earlier = 0; earlier < at; earlier++) {
      if (mp_vec_dot(direction, directions[earlier]) > -0.99)
        continue;
      const double growth = 2 * (length - lengths[earlier]) / (length + lengths[earlier]);
      const double clear = fabs(growth) - mp_vec_norm(mp_vec_add(direction, directions[earlier]));
      if (clear > most) {
        most = clear;
        best = mp_vec_scale(growth, direction);
      }
    }
  }
  mp_vec_put(a->growths, vert, best);
}

typedef struct {
  mp_grid_lines lines;
  const double *growths; // With the ghosts'.
  int32_t *is_steady;
} mp_flag_steady_growths_args;

// Whether two vertices' steps grow by the same share, to a tenth, in about the same direction.
MP_INLINE bool mp_growths_agree(mp_vec own, mp_vec other) {
  const double size = mp_vec_norm(own), other_size = mp_vec_norm(other);
  return 10 * fabs(size - other_size) < size && mp_vec_dot(own, other) > 0.95 * size * other_size;
}

// Noise makes a step longer at the cost of the next, so its growths never agree. What smoothing
// leaves of noise comes in humps, whose growths agree only roughly.
MP_KERNEL(mp_flag_steady_growths, vert) {
  const mp_vec own = mp_vec_at(a->growths, vert);
  mp_lid neighbours[MP_MOST_GRID_EDGES];
  const int count =
      mp_vec_norm2(own) > 0 ? mp_list_grid_neighbours(&a->lines, vert, neighbours) : 0;
  int votes = -2;
  for (int at = 0; at < count; at++) {
    const mp_vec growth = mp_vec_at(a->growths, neighbours[at]);
    // On a wall the lines end, and so its vertices have none.
    votes += mp_growths_agree(own, growth) ? 3 : mp_vec_norm2(growth) > 0 ? -3 : -1;
  }
  a->is_steady[vert] = votes > 0;
}

typedef struct {
  mp_grid_lines lines;
  const int32_t *is_steady; // With the ghosts'.
  int32_t *is_graded;
} mp_flag_graded_args;

// On top of a hump, a vertex or two may be steady by chance.
MP_KERNEL(mp_flag_graded, vert) {
  mp_lid neighbours[MP_MOST_GRID_EDGES];
  const int count = a->is_steady[vert] ? mp_list_grid_neighbours(&a->lines, vert, neighbours) : 0;
  int steady = 0;
  for (int at = 0; at < count; at++)
    steady += a->is_steady[neighbours[at]];
  a->is_graded[vert] = 4 * steady > count;
}
