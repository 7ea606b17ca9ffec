// The sides of linear and quadratic cells, with all their nodes. A solid's sides are its faces in
// the order of mp_solids, a polygon's its edges, each from the corner of that number, and a line's
// its ends.
#pragma once

#include "kernels/mesh/cell_types.h"

// A triangle, quad, line or vertex also has its own two faces. The front is the one that it faces.
enum { MP_FRONT = 6, MP_BACK = 7, MP_MOST_SIDES = 8 };

// The corners at the ends of the edge of each mid-edge node, for each of mp_solids.
// clang-format off
MP_TABLE uint8_t mp_mid_edges[4][12][2] = {
  {{0, 1}, {1, 2}, {2, 0}, {0, 3}, {1, 3}, {2, 3}},
  {{0, 1}, {1, 2}, {2, 3}, {3, 0}, {4, 5}, {5, 6}, {6, 7}, {7, 4}, {0, 4}, {1, 5}, {2, 6}, {3, 7}},
  {{0, 1}, {1, 2}, {2, 0}, {3, 4}, {4, 5}, {5, 3}, {0, 3}, {1, 4}, {2, 5}},
  {{0, 1}, {1, 2}, {2, 3}, {3, 0}, {0, 4}, {1, 4}, {2, 4}, {3, 4}},
};
// clang-format on
MP_TABLE uint8_t mp_hex27_face_centres[6] = {24, 25, 22, 21, 23, 20};

// Whether it has a node on each edge, and perhaps in the middle of each quad.
MP_INLINE bool mp_type_is_quadratic(int type) {
  return (type >= MP_LINE3 && type <= MP_HEX27) || type == MP_WEDGE18 || type == MP_TRIANGLE7;
}

// How many of a cell's `length` nodes are corners.
MP_INLINE int mp_corner_count(int type, int length) {
  return type <= MP_PYRAMID ? length : mp_shape_of(mp_shape_of(type).linear).corners;
}

// 0 for a type whose sides are not known.
MP_INLINE int mp_count_sides(int type, int length) {
  const int linear = mp_shape_of(type).linear;
  if (type < MP_LINE || type == MP_POLYLINE || (type > MP_PYRAMID && !mp_type_is_quadratic(type)))
    return 0;
  return mp_type_is_solid(linear) ? mp_solid_of(linear)->faces : mp_corner_count(type, length);
}

// A side as a cell of its own, which faces outwards. `nodes` are places among the cell's.
typedef struct {
  int type, corners, length;
  int nodes[9];
} mp_side_nodes;

MP_INLINE int mp_node_between(const mp_solid *solid, int one, int other) {
  const uint8_t (*edges)[2] = mp_mid_edges[solid - mp_solids];
  int edge = 0;
  while (edge < 11 && !(edges[edge][0] == one && edges[edge][1] == other) &&
         !(edges[edge][0] == other && edges[edge][1] == one))
    edge++;
  return solid->corners + edge;
}

MP_INLINE mp_side_nodes mp_nodes_of_face(int type, int face) {
  const mp_solid *solid = mp_solid_of(mp_shape_of(type).linear);
  const int8_t *ring = solid->face_to_corners[face];
  const int corners = mp_solid_face_size(solid, face);
  mp_side_nodes side = {corners == 3 ? MP_TRIANGLE : MP_QUAD, corners, corners, {0}};
  for (int at = 0; at < corners; at++)
    side.nodes[at] = (uint8_t)ring[at];
  if (!mp_type_is_quadratic(type))
    return side;
  side.type = corners == 3 ? MP_TRIANGLE6 : MP_QUAD8;
  for (int at = 0; at < corners; at++)
    side.nodes[side.length++] = mp_node_between(solid, ring[at], ring[(at + 1) % corners]);
  if (corners == 4 && (type == MP_HEX27 || type == MP_WEDGE18)) {
    side.type = MP_QUAD9;
    side.nodes[side.length++] = type == MP_HEX27 ? mp_hex27_face_centres[face] : 13 + face;
  }
  return side;
}

// `side` must be below mp_count_sides.
MP_INLINE mp_side_nodes mp_nodes_of_side(int type, int length, int side) {
  const int dimension = mp_type_dimension(type), corners = mp_corner_count(type, length);
  if (dimension == 3)
    return mp_nodes_of_face(type, side);
  const bool has_middle = mp_type_is_quadratic(type);
  const mp_side_nodes end = {MP_VERTEX, 1, 1, {side}};
  const mp_side_nodes edge = {has_middle ? MP_LINE3 : MP_LINE,
                              2,
                              2 + has_middle,
                              {side, (side + 1) % corners, corners + side}};
  return dimension == 1 ? end : edge;
}

// The number of edges between a cell's `corners`.
MP_INLINE int mp_count_edges(int type, int corners) {
  const int linear = mp_shape_of(type).linear;
  if (mp_type_is_solid(linear))
    return corners + mp_solid_of(linear)->faces - 2;
  return linear == MP_VERTEX ? 0 : linear == MP_LINE ? corners - 1 : corners;
}

// The corner at end 0 or 1 of an edge. Edges are in the order of their mid-edge nodes.
MP_INLINE int mp_edge_corner(int type, int corners, int edge, int end) {
  const int linear = mp_shape_of(type).linear;
  if (mp_type_is_solid(linear))
    return mp_mid_edges[mp_solid_of(linear) - mp_solids][edge][end];
  return edge + end < corners ? edge + end : 0;
}

// A bit for each corner that a node lies between; all of them for a type whose nodes are not known.
MP_INLINE int mp_corners_of_node(int type, int length, int node) {
  const int corners = mp_corner_count(type, length), edge = node - corners;
  if (edge < 0)
    return 1 << node;
  if (mp_type_is_quadratic(type) && edge < mp_count_edges(type, corners))
    return 1 << mp_edge_corner(type, corners, edge, 0) |
           1 << mp_edge_corner(type, corners, edge, 1);
  for (int face = 0;
       (type == MP_HEX27 || type == MP_WEDGE18) && face < mp_count_sides(type, length); face++) {
    const mp_side_nodes side = mp_nodes_of_face(type, face);
    if (side.length == 9 && side.nodes[8] == node)
      return 1 << side.nodes[0] | 1 << side.nodes[1] | 1 << side.nodes[2] | 1 << side.nodes[3];
  }
  return (1 << corners) - 1;
}

// The type with one more node on each edge, or else the same.
MP_INLINE uint8_t mp_quadratic_type_of(int linear) {
  for (int type = MP_LINE3; type <= MP_PYRAMID13; type++)
    if (mp_shape_of(type).linear == linear)
      return (uint8_t)type;
  return (uint8_t)linear;
}

// The corner that takes this one's place when a cell is reversed. The first corner stays, except
// in a line.
MP_INLINE int mp_mirrored_corner(int linear, int corners, int corner) {
  if (linear == MP_LINE)
    return corners - 1 - corner;
  const int base = mp_type_is_solid(linear) ? mp_solid_face_size(mp_solid_of(linear), 0) : corners;
  return corner - corner % base + (base - corner % base) % base;
}
