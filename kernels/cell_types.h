// Cell types, by their VTK numbers and in VTK's corner order.
#pragma once

#include "kernels/base.h"

typedef enum {
  MP_TRIANGLE = 5,
  MP_POLYGON = 7,
  MP_QUAD = 9,
  MP_TET = 10,
  MP_HEX = 12,
  MP_WEDGE = 13,
  MP_PYRAMID = 14,
  MP_POLYGON_OF_ANY_KIND = 255, // Only while a file is read: the corner count will decide.
} mp_cell_type;

// A set of cell types, a bit for each.
typedef uint64_t mp_type_set;
#define MP_TYPE_BIT(type) ((mp_type_set)1 << (type))
#define MP_SOLID_TYPES                                                                             \
  (MP_TYPE_BIT(MP_TET) | MP_TYPE_BIT(MP_HEX) | MP_TYPE_BIT(MP_WEDGE) | MP_TYPE_BIT(MP_PYRAMID))

// In these lists -1 fills the unused places.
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

MP_INLINE bool mp_type_is_solid(int type) {
  return type == MP_TET || (type >= MP_HEX && type <= MP_PYRAMID);
}

MP_INLINE const mp_solid *mp_solid_of(int type) {
  return &mp_solids[type == MP_TET ? 0 : type - MP_HEX + 1];
}

MP_INLINE int mp_solid_face_size(const mp_solid *solid, int face) {
  return solid->face_to_corners[face][3] < 0 ? 3 : 4;
}

enum { MP_UNKNOWN_TYPE = -1, MP_ANY_CORNERS = 0 };

// The corners that a cell of this type has, or one of the two values above.
MP_INLINE int mp_type_corners(int type) {
  switch (type) {
  case MP_TRIANGLE:
    return 3;
  case MP_QUAD:
    return 4;
  case MP_POLYGON:
    return MP_ANY_CORNERS;
  default:
    return mp_type_is_solid(type) ? mp_solid_of(type)->corners : MP_UNKNOWN_TYPE;
  }
}

// The number of a cell's edges that meet at one of its corners.
MP_INLINE int mp_corner_valence(int type, int corner) {
  if (!mp_type_is_solid(type))
    return 2;
  return type == MP_PYRAMID && corner == 4 ? 4 : 3;
}

// The corner at the far end of one of those edges.
MP_INLINE int mp_corner_neighbour(int type, int corners, int corner, int edge) {
  if (mp_type_is_solid(type))
    return mp_solid_of(type)->corner_to_neighbours[corner][edge];
  if (edge == 0)
    return corner > 0 ? corner - 1 : corners - 1;
  return corner + 1 < corners ? corner + 1 : 0;
}
