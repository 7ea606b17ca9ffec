// Cell types, by their VTK numbers and in VTK's corner order.
#pragma once

#include "kernels/base/base.h"

typedef enum {
  MP_VERTEX = 1,
  MP_POLYVERTEX = 2,
  MP_LINE = 3,
  MP_POLYLINE = 4,
  MP_TRIANGLE = 5,
  MP_POLYGON = 7,
  MP_QUAD = 9,
  MP_TET = 10,
  MP_HEX = 12,
  MP_WEDGE = 13,
  MP_PYRAMID = 14,
  MP_PENTAGONAL_PRISM = 15, // These two only pass through, like higher-order cells.
  MP_HEXAGONAL_PRISM = 16,
  MP_FIRST_QUADRATIC = 21,
  MP_LINE3 = 21,
  MP_TRIANGLE6 = 22,
  MP_QUAD8 = 23,
  MP_TET10 = 24,
  MP_HEX20 = 25,
  MP_WEDGE15 = 26,
  MP_PYRAMID13 = 27,
  MP_QUAD9 = 28,
  MP_HEX27 = 29,
  MP_WEDGE18 = 32,
  MP_TRIANGLE7 = 34,
  MP_LAST_QUADRATIC = 37,
  MP_POLYHEDRON = 42, // Refused.
  MP_FIRST_LAGRANGE = 68,
  MP_LAST_LAGRANGE = 74,

  // These exist only while a file is read. The last three take their type from their corner count.
  MP_STRIP = 6,
  MP_PIXEL = 8,
  MP_VOXEL = 11,
  MP_VERTICES_OF_ANY_KIND = 253,
  MP_LINE_OF_ANY_KIND = 254,
  MP_POLYGON_OF_ANY_KIND = 255,
} mp_cell_type;

// A set of cell types, a bit for each. The Lagrange types take unused bits.
typedef uint64_t mp_type_set;
#define MP_TYPE_BIT(type) ((mp_type_set)1 << ((type) < 64 ? (type) : (type) - 20) % 64)
#define MP_SOLID_TYPES                                                                             \
  (MP_TYPE_BIT(MP_TET) | MP_TYPE_BIT(MP_HEX) | MP_TYPE_BIT(MP_WEDGE) | MP_TYPE_BIT(MP_PYRAMID))
#define MP_POLYGON_TYPES (MP_TYPE_BIT(MP_TRIANGLE) | MP_TYPE_BIT(MP_POLYGON) | MP_TYPE_BIT(MP_QUAD))
#define MP_PRISM_TYPES (MP_TYPE_BIT(MP_PENTAGONAL_PRISM) | MP_TYPE_BIT(MP_HEXAGONAL_PRISM))
#define MP_LINEAR_TYPES (MP_TYPE_BIT(MP_PYRAMID + 1) - 1)
#define MP_VERTEX_AND_LINE_TYPES (MP_TYPE_BIT(MP_TRIANGLE) - 1)

// A linear solid's edges and faces. -1 pads the lists.
typedef struct {
  int8_t corners, faces;
  int8_t corner_to_neighbours[8][4];
  int8_t face_to_corners[6][4];
} mp_solid;

// clang-format off
MP_TABLE mp_solid mp_solids[] = {
  {4, 4, {{1, 2, 3, -1}, {0, 2, 3, -1}, {0, 1, 3, -1}, {0, 1, 2, -1}},
         {{0, 2, 1, -1}, {0, 1, 3, -1}, {1, 2, 3, -1}, {2, 0, 3, -1}}},
  {8, 6, {{1, 3, 4, -1}, {0, 2, 5, -1}, {1, 3, 6, -1}, {0, 2, 7, -1},
          {0, 5, 7, -1}, {1, 4, 6, -1}, {2, 5, 7, -1}, {3, 4, 6, -1}},
         {{0, 3, 2, 1}, {4, 5, 6, 7}, {0, 1, 5, 4}, {1, 2, 6, 5}, {2, 3, 7, 6}, {3, 0, 4, 7}}},
  {6, 5, {{1, 2, 3, -1}, {0, 2, 4, -1}, {0, 1, 5, -1}, {0, 4, 5, -1}, {1, 3, 5, -1}, {2, 3, 4, -1}},
         {{0, 2, 1, -1}, {3, 4, 5, -1}, {0, 1, 4, 3}, {1, 2, 5, 4}, {2, 0, 3, 5}}},
  {5, 5, {{1, 3, 4, -1}, {0, 2, 4, -1}, {1, 3, 4, -1}, {0, 2, 4, -1}, {0, 1, 2, 3}},
         {{0, 3, 2, 1}, {0, 1, 4, -1}, {1, 2, 4, -1}, {2, 3, 4, -1}, {3, 0, 4, -1}}},
};
// clang-format on

MP_INLINE bool mp_type_is_polygon(int type) {
  return type >= MP_TRIANGLE && type <= MP_QUAD;
}

MP_INLINE bool mp_type_is_solid(int type) {
  return type == MP_TET || (type >= MP_HEX && type <= MP_PYRAMID);
}

MP_INLINE const mp_solid *mp_solid_of(int type) {
  return &mp_solids[type == MP_TET ? 0 : type - MP_HEX + 1];
}

MP_INLINE int mp_solid_face_size(const mp_solid *solid, int face) {
  return solid->face_to_corners[face][3] < 0 ? 3 : 4;
}

typedef struct {
  uint8_t linear; // The type of its first corners alone (a wedge for any prism); 0 if unknown.
  uint8_t corners;
  bool or_more;
} mp_type_shape;

// clang-format off
MP_TABLE mp_type_shape mp_linear_shapes[] = {
  {0, 0, false},          {MP_VERTEX, 1, false}, {MP_VERTEX, 1, true},    {MP_LINE, 2, false},
  {MP_LINE, 2, true},     {MP_TRIANGLE, 3, false}, {MP_STRIP, 3, true},   {MP_POLYGON, 3, true},
  {MP_QUAD, 4, false},    {MP_QUAD, 4, false},   {MP_TET, 4, false},      {MP_HEX, 8, false},
  {MP_HEX, 8, false},     {MP_WEDGE, 6, false},  {MP_PYRAMID, 5, false}, {MP_WEDGE, 10, false},
  {MP_WEDGE, 12, false},
};
MP_TABLE mp_type_shape mp_quadratic_shapes[] = {
  {MP_LINE, 3, false},    {MP_TRIANGLE, 6, false}, {MP_QUAD, 8, false},   {MP_TET, 10, false},
  {MP_HEX, 20, false},    {MP_WEDGE, 15, false}, {MP_PYRAMID, 13, false}, {MP_QUAD, 9, false},
  {MP_HEX, 27, false},    {MP_QUAD, 6, false},   {MP_WEDGE, 12, false},   {MP_WEDGE, 18, false},
  {MP_HEX, 24, false},    {MP_TRIANGLE, 7, false}, {MP_LINE, 4, false},   {0, 0, false},
  {MP_PYRAMID, 19, false},
};
MP_TABLE mp_type_shape mp_lagrange_shapes[] = {
  {MP_LINE, 2, true},     {MP_TRIANGLE, 3, true}, {MP_QUAD, 4, true},     {MP_TET, 4, true},
  {MP_HEX, 8, true},      {MP_WEDGE, 6, true},   {MP_PYRAMID, 5, true},
};
// clang-format on

MP_INLINE mp_type_shape mp_shape_of(int64_t type) {
  if (type >= MP_FIRST_LAGRANGE && type <= MP_LAST_LAGRANGE)
    return mp_lagrange_shapes[type - MP_FIRST_LAGRANGE];
  if (type >= MP_FIRST_QUADRATIC && type <= MP_LAST_QUADRATIC)
    return mp_quadratic_shapes[type - MP_FIRST_QUADRATIC];
  return mp_linear_shapes[type >= 0 && type <= MP_HEXAGONAL_PRISM ? type : 0];
}

MP_INLINE int mp_type_dimension(int type) {
  const int linear = mp_shape_of(type).linear;
  return linear == MP_VERTEX ? 0 : linear == MP_LINE ? 1 : mp_type_is_solid(linear) ? 3 : 2;
}

MP_BEGIN_C

// NULL for a number that is no type of a loaded mesh.
const char *mp_type_name(int type);

// False for a number that is no type, even if it shares a bit with one.
bool mp_type_set_holds(mp_type_set set, int type);
MP_END_C

// The number of a cell's edges that meet at one of its corners.
MP_INLINE int mp_corner_valence(int type, int corner) {
  if (!mp_type_is_solid(type))
    return 2;
  return type == MP_PYRAMID && corner == 4 ? 4 : 3;
}

// The corner at the far end of a corner's `edge`th edge; the corner itself at the end of a line.
MP_INLINE int mp_corner_neighbour(int type, int corners, int corner, int edge) {
  if (mp_type_is_solid(type))
    return mp_solid_of(type)->corner_to_neighbours[corner][edge];
  const int next = edge == 0 ? corner - 1 : corner + 1;
  if (next >= 0 && next < corners)
    return type > MP_POLYVERTEX ? next : corner;
  return type < MP_TRIANGLE ? corner : corners - 1 - corner;
}
