// Vertices that must stay where they are.
#pragma once

#include "kernels/math/vec.h"
#include "kernels/mesh/features.h"
#include "kernels/mesh/graph.h"
#include "kernels/mesh/sets_kernels.h"

// The edges that join two opposite faces of a cell, or two opposite edges of a quad.
typedef struct {
  int8_t count, ends[4][2];
} mp_rungs;

// clang-format off
MP_TABLE mp_rungs mp_all_rungs[] = {
    {4, {{0, 4}, {1, 5}, {2, 6}, {3, 7}}}, {4, {{0, 1}, {3, 2}, {7, 6}, {4, 5}}},
    {4, {{0, 3}, {1, 2}, {5, 6}, {4, 7}}},       // hex
    {3, {{0, 3}, {1, 4}, {2, 5}}},               // wedge
    {2, {{0, 3}, {1, 2}}}, {2, {{0, 1}, {3, 2}}} // quad
};
// clang-format on

// Returns how many ways a cell has of being seen as an extrusion.
MP_INLINE int mp_rungs_of(int type, const mp_rungs **rungs) {
  *rungs = mp_all_rungs + (type == MP_HEX ? 0 : type == MP_WEDGE ? 3 : 4);
  return type == MP_HEX ? 3 : type == MP_WEDGE ? 1 : type == MP_QUAD ? 2 : 0;
}

MP_INLINE mp_vec mp_rung(const mp_rungs *rungs, int at, const mp_lid *verts, const double *points) {
  return mp_vec_sub(mp_vec_at(points, verts[rungs->ends[at][1]]),
                    mp_vec_at(points, verts[rungs->ends[at][0]]));
}

// A cohesive cell has next to no thickness: a face of its own lies on the opposite one.
MP_INLINE bool mp_is_cohesive(const mp_cells *cells, int64_t cell, const double *points) {
  const mp_lid *verts = mp_cell_verts(cells, cell);
  const mp_rungs *rungs;
  for (int ways = mp_rungs_of(cells->types[cell], &rungs); ways > 0; ways--, rungs++) {
    bool is_flat = true, has_twins = false;
    for (int at = 0; is_flat && at < rungs->count; at++) {
      const mp_vec along =
          mp_vec_sub(mp_vec_at(points, verts[rungs->ends[(at + 1) % rungs->count][0]]),
                     mp_vec_at(points, verts[rungs->ends[at][0]]));
      is_flat = mp_vec_norm2(mp_rung(rungs, at, verts, points)) < 1e-8 * mp_vec_norm2(along);
      has_twins |= verts[rungs->ends[at][0]] != verts[rungs->ends[at][1]];
    }
    if (is_flat && has_twins)
      return true;
  }
  return false;
}

typedef struct {
  mp_cells cells;
  const double *points;
  int32_t *pins;
} mp_pin_cohesive_args;

MP_KERNEL(mp_pin_cohesive, cell) {
  if (mp_is_cohesive(&a->cells, cell, a->points))
    for (int corner = 0; corner < mp_ragged_length(&a->cells.layout, cell); corner++)
      mp_atomic_raise(&a->pins[mp_cell_verts(&a->cells, cell)[corner]]);
}

typedef struct {
  mp_feature_edges features;
  mp_memberships sets; // With the ghosts'.
} mp_hold_node_set_ends_args;

// A vertex that would slide towards one outside a node set of its own becomes a corner.
MP_KERNEL(mp_hold_node_set_ends, vert) {
  const mp_feature_edges *features = &a->features;
  const int width = a->sets.width;
  for (mp_off at = features->layout.offsets[vert]; at < features->layout.offsets[vert + 1]; at++)
    for (int word = 0; word < width; word++)
      if (a->sets.words[vert * width + word] &
          ~a->sets.words[(int64_t)features->ends[at] * width + word])
        features->classes[vert] = MP_CORNER_VERTEX;
}

typedef struct {
  const int32_t *pins;
  uint8_t *classes;
} mp_make_corners_args;

MP_KERNEL(mp_make_corners, vert) {
  if (a->pins[vert])
    a->classes[vert] = MP_CORNER_VERTEX;
}

typedef struct {
  const int32_t *pins;
  mp_graph graph;
} mp_pin_in_graph_args;

// Counts the vertices that were free.
MP_REDUCER(mp_pin_in_graph, MP_OP_SUM, vert) {
  const mp_places places = mp_places_of(&a->graph, vert);
  if (!a->pins[vert] || places.count == 0 || a->graph.neighbours[places.first] == vert)
    return 0;
  for (mp_off at = places.first; at < places.end; at += MP_SLICE)
    a->graph.neighbours[at] = (mp_lid)vert;
  return 1;
}
