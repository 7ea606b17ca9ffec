// Test meshes. Every row is a function of its id and the seed, so any rank can make any row.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/math/trig.h"

typedef enum { MP_TERRAIN, MP_TORUS, MP_TETS, MP_HEXES } mp_generated_shape;

typedef struct {
  mp_generated_shape shape;
  int64_t nodes[3], boxes[3]; // Along each axis of the grid.
  int cells_per_box, corners;
  mp_gid verts, cells;
  double noise; // In grid steps.
  uint64_t seed;
  bool is_shuffled, is_soup;
} mp_grid;

// Each use of the seed draws from a stream of its own.
enum { MP_DRAW_NOISE = 0, MP_DRAW_DIAGONAL = 3, MP_DRAW_VERT_ORDER = 8, MP_DRAW_CELL_ORDER = 16 };

MP_INLINE uint64_t mp_draw(const mp_grid *grid, int stream, uint64_t index) {
  return mp_hash(mp_hash_pair(grid->seed, (uint64_t)stream) + index);
}

// A permutation of [0, count): a Feistel network with cycle walking. `undo` inverts it.
MP_INLINE int64_t mp_shuffle(const mp_grid *grid, int stream, int64_t count, int64_t value,
                             bool undo) {
  if (!grid->is_shuffled)
    return value;
  const int rounds = 4, half_bits = (mp_bits_below(count) + 1) / 2;
  const uint64_t mask = ((uint64_t)1 << half_bits) - 1;
  do {
    uint64_t halves[2] = {(uint64_t)value & mask, (uint64_t)value >> half_bits};
    for (int turn = 0; turn < rounds; turn++) {
      const int round = undo ? rounds - 1 - turn : turn;
      halves[round % 2] ^= mp_draw(grid, stream + round, halves[1 - round % 2]) & mask;
    }
    value = (int64_t)(halves[1] << half_bits | halves[0]);
  } while (value >= count);
  return value;
}

// Corners of a grid box, as bits x = 1, y = 2, z = 4. The six tets share the box's long diagonal.
MP_TABLE uint8_t mp_box_triangles[2][2][3] = {{{0, 1, 3}, {0, 3, 2}}, {{0, 1, 2}, {1, 3, 2}}};
MP_TABLE uint8_t mp_box_tets[6][4] = {{0, 1, 3, 7}, {0, 3, 2, 7}, {0, 2, 6, 7},
                                      {0, 6, 4, 7}, {0, 4, 5, 7}, {0, 5, 1, 7}};
MP_TABLE uint8_t mp_box_hex[8] = {0, 1, 3, 2, 4, 5, 7, 6};

// The grid node at a corner of the cell in this row.
MP_INLINE int64_t mp_grid_corner_node(const mp_grid *grid, mp_gid cell_row, int corner) {
  const int64_t cell = mp_shuffle(grid, MP_DRAW_CELL_ORDER, grid->cells, cell_row, false);
  int64_t box = cell / grid->cells_per_box;
  const int64_t part = cell % grid->cells_per_box;
  const bool flipped =
      grid->shape == MP_TERRAIN && mp_draw(grid, MP_DRAW_DIAGONAL, (uint64_t)box) % 2;
  const int step = grid->shape == MP_HEXES  ? mp_box_hex[corner]
                   : grid->shape == MP_TETS ? mp_box_tets[part][corner]
                                            : mp_box_triangles[flipped][part][corner];
  int64_t node = 0, stride = 1;
  for (int axis = 0; axis < 3; axis++) {
    node += (box % grid->boxes[axis] + (step >> axis & 1)) % grid->nodes[axis] * stride;
    box /= grid->boxes[axis];
    stride *= grid->nodes[axis];
  }
  return node;
}

MP_INLINE void mp_grid_node_position(const mp_grid *grid, int64_t node, double position[3]) {
  double place[3]; // In grid steps. A node on a side of the grid stays on it.
  for (int64_t axis = 0, rest = node; axis < 3; rest /= grid->nodes[axis++]) {
    const int64_t index = rest % grid->nodes[axis];
    const bool is_open = grid->nodes[axis] > grid->boxes[axis];
    const double draw = (double)(mp_draw(grid, MP_DRAW_NOISE + (int)axis, (uint64_t)node) >> 11);
    const bool on_side = is_open && (index == 0 || index == grid->boxes[axis]);
    place[axis] = (double)index + (on_side ? 0 : grid->noise * (draw * 0x1p-52 - 1));
  }
  if (grid->shape == MP_TORUS) {
    const double tube_radius = 0.4, tube_step = 2 * MP_PI / (double)grid->nodes[1];
    const double around = 2 * MP_PI * place[0] / (double)grid->nodes[0];
    const double radius = tube_radius * (1 + place[2] * tube_step);
    const double from_axis = 1 + radius * mp_cos(place[1] * tube_step);
    position[0] = from_axis * mp_cos(around);
    position[1] = from_axis * mp_sin(around);
    position[2] = radius * mp_sin(place[1] * tube_step);
    return;
  }
  for (int axis = 0; axis < 3; axis++)
    position[axis] = place[axis] / (double)grid->boxes[0];
  if (grid->shape == MP_TERRAIN)
    position[2] += 0.06 * mp_sin(7 * position[0]) * mp_cos(5 * position[1]);
}

typedef struct {
  mp_grid grid;
  mp_gid first;
  double *points;
} mp_generate_points_args;

MP_KERNEL(mp_generate_points, vert) {
  const mp_grid *grid = &a->grid;
  int64_t node = mp_shuffle(grid, MP_DRAW_VERT_ORDER, grid->verts, a->first + vert, false);
  if (grid->is_soup)
    node = mp_grid_corner_node(grid, node / grid->corners, (int)(node % grid->corners));
  mp_grid_node_position(grid, node, a->points + 3 * vert);
}

typedef struct {
  mp_grid grid;
  mp_gid first_cell;
  mp_gid *corner_to_id;
} mp_generate_corners_args;

MP_KERNEL(mp_generate_corners, at) {
  const mp_grid *grid = &a->grid;
  const mp_gid cell = a->first_cell + at / grid->corners;
  const int corner = (int)(at % grid->corners);
  const int64_t vert =
      grid->is_soup ? cell * grid->corners + corner : mp_grid_corner_node(grid, cell, corner);
  a->corner_to_id[at] = mp_shuffle(grid, MP_DRAW_VERT_ORDER, grid->verts, vert, true);
}
