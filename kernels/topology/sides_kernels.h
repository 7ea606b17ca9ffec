// The faces and edges of cells.
#pragma once

#include "kernels/array/typed_values.h"
#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"
#include "kernels/mesh/side_nodes.h"

typedef struct {
  // Faces of solids, or else edges. Among faces, a triangle or quad
  // stands for itself, a vertex cell for its points, and any other cell for its edges.
  bool are_faces;
  mp_type_set types;    // Of the cells whose sides count.
  const int64_t *marks; // If given, only sides whose vertices all have a nonzero mark.
  bool wants_senses;
} mp_side_choice;

MP_TABLE uint8_t mp_tet_edges[6][2] = {{0, 1}, {1, 2}, {2, 0}, {0, 3}, {1, 3}, {2, 3}};

MP_INLINE int mp_side_count(bool are_faces, int type, int corners) {
  if (are_faces && mp_type_is_solid(type))
    return mp_solid_of(type)->faces;
  if (are_faces && (type < MP_LINE || (mp_type_is_polygon(type) && corners <= 4)))
    return type < MP_LINE ? corners : 1;
  return type == MP_TET ? 6 : type <= MP_PYRAMID ? mp_count_edges(type, corners) : 0;
}

MP_INLINE void mp_edge_ends(const mp_cells *cells, int64_t cell, int edge, mp_lid ends[2]) {
  const mp_lid *verts = mp_cell_verts(cells, cell);
  const int type = cells->types[cell];
  const int next = edge + 1 < mp_ragged_length(&cells->layout, cell) ? edge + 1 : 0;
  const uint8_t *of_solid =
      mp_type_is_solid(type) ? mp_mid_edges[mp_solid_of(type) - mp_solids][edge] : NULL;
  ends[0] = verts[of_solid ? of_solid[0] : edge];
  ends[1] = verts[of_solid ? of_solid[1] : next];
}

// Lists a side's vertices in cyclic order. Returns how many: 0 for a face with no area left.
MP_INLINE int mp_side_verts(const mp_cells *cells, int64_t cell, bool are_faces, int side,
                            mp_lid verts[4]) {
  const mp_lid *all = mp_cell_verts(cells, cell);
  const int type = cells->types[cell];
  if (!are_faces || !mp_type_is_solid(type)) {
    const int length = type < MP_LINE ? 1 : mp_ragged_length(&cells->layout, cell);
    if (!are_faces || type == MP_POLYLINE || length > 4) {
      mp_edge_ends(cells, cell, side, verts);
      return 2;
    }
    for (int at = 0; at < length; at++)
      verts[at] = all[side + at];
    return length;
  }
  int corners[4];
  const int count = mp_face_corners(mp_solid_of(type), side, all, corners);
  for (int at = 0; at < count; at++)
    verts[at] = all[corners[at]];
  return count;
}

// A side's orientation, from its ids in cyclic order. It is opposite in two consistent neighbours.
MP_INLINE bool mp_side_sense(const mp_gid ids[4], int count) {
  int lowest = 0;
  for (int at = 1; at < count; at++)
    lowest = ids[at] < ids[lowest] ? at : lowest;
  return count == 2 ? lowest == 0
                    : ids[lowest + 1 < count ? lowest + 1 : 0] < ids[(lowest ? lowest : count) - 1];
}

MP_INLINE void mp_sort_side(mp_gid ids[4], int count) {
  for (int end = count - 1; end > 0; end--)
    for (int at = 0; at < end; at++) {
      // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): a side has at most 4 vertices.
      const mp_gid low = MP_MIN(ids[at], ids[at + 1]);
      ids[at + 1] = MP_MAX(ids[at], ids[at + 1]);
      ids[at] = low;
    }
}

typedef struct {
  mp_cells cells;
  mp_side_choice choice;
  int32_t *counts;           // Only in the first pass.
  const mp_lid *first_sides; // Only in the second pass.
  int32_t *side_to_place;    // Only in the second pass.
} mp_choose_sides_args;

MP_KERNEL(mp_choose_sides, cell) {
  const int type = a->cells.types[cell];
  const int sides =
      a->choice.types & MP_TYPE_BIT(type)
          ? mp_side_count(a->choice.are_faces, type, mp_ragged_length(&a->cells.layout, cell))
          : 0;
  int32_t chosen = 0;
  for (int side = 0; side < sides; side++) {
    mp_lid verts[4];
    const int count = mp_side_verts(&a->cells, cell, a->choice.are_faces, side, verts);
    bool is_chosen = count > 0;
    for (int at = 0; a->choice.marks && at < count; at++)
      is_chosen &= a->choice.marks[verts[at]] != 0;
    if (is_chosen && a->side_to_place)
      a->side_to_place[a->first_sides[cell] + chosen] = side;
    chosen += is_chosen;
  }
  if (a->counts)
    a->counts[cell] = chosen;
}

typedef struct {
  mp_cells cells;
  bool are_faces;
  const mp_lid *side_to_cell;
  const int32_t *side_to_place;
} mp_side_list;

MP_INLINE int mp_listed_side(const mp_side_list *list, int64_t side, mp_lid verts[4]) {
  return mp_side_verts(&list->cells, list->side_to_cell[side], list->are_faces,
                       list->side_to_place[side], verts);
}

typedef struct {
  mp_side_list list;
  const mp_gid *vert_ids;
  uint64_t *keys;
  uint8_t *senses; // May be NULL, and then so may the ids.
} mp_key_sides_args;

// A side's key on its rank is its sorted vertices, two to a word. Its sense is its orientation.
MP_KERNEL(mp_key_sides, side) {
  mp_lid verts[4];
  mp_gid ids[4] = {0, 0, 0, 0}, rows[4] = {0, 0, 0, 0};
  const int count = mp_listed_side(&a->list, side, verts), words = a->list.are_faces ? 2 : 1;
  for (int at = 0; at < count; at++) {
    ids[at] = a->senses ? a->vert_ids[verts[at]] : 0;
    rows[at] = verts[at] + 1;
  }
  if (a->senses)
    a->senses[side] = count > 0 && mp_side_sense(ids, count);
  mp_sort_side(rows, count);
  for (int at = 0; at < words; at++)
    a->keys[side * words + at] = (uint64_t)rows[2 * at] << 32 | (uint64_t)rows[2 * at + 1];
}

typedef struct {
  mp_side_list list;
  const mp_lid *side_to_first;
  const int32_t *is_shared; // For each vertex.
  int32_t *may_cross;
} mp_flag_border_sides_args;

// Flags the first copy of each side that another rank may have too.
MP_KERNEL(mp_flag_border_sides, side) {
  mp_lid verts[4];
  const int count = a->side_to_first[side] == side ? mp_listed_side(&a->list, side, verts) : 0;
  bool may_cross = count > 0;
  for (int at = 0; at < count; at++)
    may_cross &= a->is_shared[verts[at]] != 0;
  a->may_cross[side] = may_cross;
}

typedef struct {
  mp_side_list list;
  const mp_lid *key_to_side;
  mp_row_ids vert_indices, cell_ids;
  int width;
  mp_gid *keys, *ids;
} mp_key_border_sides_args;

// Between ranks, a side's key is its vertices' sorted global indices, padded with -1. Of equal
// sides, that of the lowest cell is the first.
MP_KERNEL(mp_key_border_sides, key) {
  mp_lid verts[4];
  mp_gid indices[4] = {-1, -1, -1, -1};
  const int count = mp_listed_side(&a->list, a->key_to_side[key], verts);
  for (int at = 0; at < count; at++)
    indices[at] = mp_row_id(&a->vert_indices, verts[at]);
  mp_sort_side(indices, count);
  for (int at = 0; at < a->width; at++)
    a->keys[key * a->width + at] = indices[at];
  a->ids[key] = mp_row_id(&a->cell_ids, a->list.side_to_cell[a->key_to_side[key]]);
}

typedef struct {
  mp_side_list list;
  mp_gid first_cell;
  int64_t *counts;
} mp_count_faces_args;

// Packs what is summed over equal faces: solids in bits 0-7, other cells in 8-15, their indices
// above.
MP_KERNEL(mp_count_faces, side) {
  const mp_lid cell = a->list.side_to_cell[side];
  a->counts[side] =
      mp_type_is_solid(a->list.cells.types[cell]) ? 1 : (a->first_cell + cell) << 16 | 1 << 8;
}

typedef struct {
  const int64_t *counts, *sums;
  int32_t *is_outer;
  mp_gid *twins;
} mp_flag_outer_faces_args;

// A face of exactly one solid is outer. Its twin is the other cell that lies on it: -1 if none
// does, and -2 if several do.
MP_KERNEL(mp_flag_outer_faces, side) {
  a->is_outer[side] = a->counts[side] == 1 && (a->sums[side] & 0xff) == 1;
  const int64_t others = a->sums[side] >> 8 & 0xff;
  a->twins[side] = others == 1 ? a->sums[side] >> 16 : others == 0 ? -1 : -2;
}

typedef struct {
  mp_side_list list;
  int32_t *lengths;
  uint8_t *types;
} mp_measure_faces_args;

// Gives each face its size and type. MP_VERTEX, MP_LINE and MP_TRIANGLE are 1, 3 and 5.
MP_KERNEL(mp_measure_faces, face) {
  mp_lid verts[4];
  a->lengths[face] = mp_listed_side(&a->list, face, verts);
  a->types[face] = (uint8_t)(a->lengths[face] == 4 ? MP_QUAD : 2 * a->lengths[face] - 1);
}

typedef struct {
  mp_side_list list;
  const int32_t *is_mirrored; // The faces of these cells are reversed. May be NULL.
  mp_cells faces;
} mp_write_faces_args;

MP_KERNEL(mp_write_faces, face) {
  mp_lid verts[4];
  const int count = mp_listed_side(&a->list, face, verts);
  const bool turns = a->is_mirrored && a->is_mirrored[a->list.side_to_cell[face]];
  for (int at = 0; at < count; at++)
    a->faces.corner_to_vert[mp_ragged_start(&a->faces.layout, face) + at] =
        verts[turns ? (count - at - (count == 2)) % count : at];
}

typedef struct {
  mp_cells cells;
  int64_t *marks;
} mp_mark_lower_corners_args;

// Marks the vertices of all cells that are not solids.
MP_KERNEL(mp_mark_lower_corners, cell) {
  if (!mp_type_is_solid(a->cells.types[cell]))
    for (int corner = 0; corner < mp_ragged_length(&a->cells.layout, cell); corner++)
      mp_atomic_add_wide(&a->marks[mp_cell_verts(&a->cells, cell)[corner]], 1);
}
