// Finding what `compact` and `weld` remove.
#pragma once

#include "kernels/array/small_sort.h"
#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"
#include "kernels/mesh/fields_kernels.h"

MP_INLINE int mp_count_distinct(const mp_lid *verts, int corners) {
  int distinct = 0;
  for (int corner = 0; corner < corners; corner++)
    distinct += !mp_list_holds(verts, corner, verts[corner]);
  return distinct;
}

// A polygon has no area left if it walks each edge as often one way as the other. The hashes of
// its edges then cancel; those of any other polygon cancel only by a chance of 2^-64.
MP_INLINE bool mp_polygon_has_area(const mp_lid *verts, int corners, const mp_row_ids *ids) {
  if (corners == 3)
    return mp_count_distinct(verts, corners) == 3;
  uint64_t sum = 0, from = (uint64_t)mp_row_id(ids, verts[corners - 1]);
  for (int corner = 0; corner < corners; corner++) {
    const uint64_t to = (uint64_t)mp_row_id(ids, verts[corner]);
    sum += mp_hash_pair(from, to) - mp_hash_pair(to, from);
    from = to;
  }
  return sum != 0;
}

// A solid has no volume left if one face holds all its vertices, or its faces cancel in pairs.
// A hex that repeats vertices to stand for a wedge, pyramid or tet still has a volume.
MP_INLINE bool mp_solid_has_volume(const mp_solid *solid, const mp_lid *verts,
                                   const mp_row_ids *ids) {
  const int distinct = mp_count_distinct(verts, solid->corners);
  if (distinct == solid->corners)
    return true;
  uint64_t unpaired = 0;
  for (int face = 0; face < solid->faces; face++) {
    int corners[4];
    const int face_size = mp_face_corners(solid, face, verts, corners);
    if (face_size == distinct)
      return false;
    uint64_t sum = 0;
    for (int at = 0; at < face_size; at++)
      sum += mp_hash((uint64_t)mp_row_id(ids, verts[corners[at]]));
    unpaired ^= face_size > 0 ? mp_hash(sum) : 0;
  }
  return unpaired != 0;
}

// A prism has no volume left if its two ends coincide, or if neither has an area.
MP_INLINE bool mp_prism_has_volume(const mp_lid *verts, int sides, const mp_row_ids *ids) {
  bool has_height = false;
  for (int corner = 0; corner < sides; corner++)
    has_height |= verts[corner] != verts[sides + corner];
  return has_height &&
         (mp_polygon_has_area(verts, sides, ids) || mp_polygon_has_area(verts + sides, sides, ids));
}

typedef struct {
  mp_cells cells;
  mp_row_ids ids;
  int32_t *has_extent;
} mp_flag_extent_args;

// Flags the cells that keep a length, area or volume despite any repeated vertices.
MP_KERNEL(mp_flag_extent, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  const int type = mp_shape_of(a->cells.types[cell]).linear; // Curved cells count as linear.
  const int length = mp_ragged_length(&a->cells.layout, cell);
  bool has_extent = type == MP_VERTEX;
  if (MP_TYPE_BIT(a->cells.types[cell]) & MP_PRISM_TYPES) {
    has_extent = mp_prism_has_volume(verts, length / 2, &a->ids);
  } else if (type == MP_LINE) {
    for (int corner = 1; corner < length; corner++)
      has_extent |= verts[corner] != verts[0];
  } else if (mp_type_is_solid(type)) {
    has_extent = mp_solid_has_volume(mp_solid_of(type), verts, &a->ids);
  } else if (type != MP_VERTEX) {
    has_extent = mp_polygon_has_area(verts, type == MP_POLYGON ? length : mp_shape_of(type).corners,
                                     &a->ids);
  }
  a->has_extent[cell] = has_extent;
}

// A cell's key is its type, then the global indices of its distinct vertices in ascending order.
typedef struct {
  mp_cells cells;
  int32_t *lengths;
} mp_measure_cell_keys_args;

MP_KERNEL(mp_measure_cell_keys, cell) {
  a->lengths[cell] = 1 + mp_count_distinct(mp_cell_verts(&a->cells, cell),
                                           mp_ragged_length(&a->cells.layout, cell));
}

MP_DEFINE_SMALL_SORT(mp_sort_ids, mp_gid, const void *, mp_id_itself)

typedef struct {
  mp_cells cells;
  mp_row_ids ids;
  mp_ragged key_layout;
  mp_gid *keys;
} mp_write_cell_keys_args;

MP_KERNEL(mp_write_cell_keys, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  const int corners = mp_ragged_length(&a->cells.layout, cell);
  const bool repeats = mp_ragged_length(&a->key_layout, cell) != 1 + corners;
  mp_gid *key = a->keys + mp_ragged_start(&a->key_layout, cell);
  key[0] = a->cells.types[cell];
  int distinct = 0;
  for (int corner = 0; corner < corners; corner++)
    if (!repeats || !mp_list_holds(verts, corner, verts[corner]))
      key[++distinct] = mp_row_id(&a->ids, verts[corner]);
  mp_sort_ids(key + 1, distinct, NULL);
}

typedef struct {
  mp_cells cells;
  const mp_lid *cell_to_first;
  const int32_t *is_shared; // For each vertex.
  int32_t *may_cross;
} mp_flag_border_cells_args;

// Flags the first copy of each cell that another rank may have too.
MP_KERNEL(mp_flag_border_cells, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  bool may_cross = a->cell_to_first[cell] == cell;
  for (int corner = 0; may_cross && corner < mp_ragged_length(&a->cells.layout, cell); corner++)
    may_cross = a->is_shared[verts[corner]] != 0;
  a->may_cross[cell] = may_cross;
}

typedef struct {
  mp_ragged key_layout;
  const mp_gid *keys;
  int skipped_words;
  mp_gid *picks;
} mp_pick_key_verts_args;

// Picks the vertex at whose owner equal keys meet, by hash: the lowest would crowd the low ranks.
MP_KERNEL(mp_pick_key_verts, key) {
  const mp_gid *verts = a->keys + mp_ragged_start(&a->key_layout, key) + a->skipped_words;
  const int count = mp_ragged_length(&a->key_layout, key) - a->skipped_words;
  const mp_gid pick = verts[mp_hash((uint64_t)verts[0]) % (uint64_t)count];
  a->picks[key] = pick < 0 ? verts[0] : pick;
}

typedef struct {
  mp_stored_field field;
  const int32_t *is_kept;
} mp_drops_amount_args;

MP_REDUCER(mp_drops_amount, MP_OP_OR, at) {
  return !a->is_kept[at / a->field.components] && fabs(mp_stored_value(&a->field, at)) > 0;
}
