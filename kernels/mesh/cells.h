// One rank's cells, and the ids of the vertices they use, as kernels see them.
#pragma once

#include "kernels/array/ragged.h"
#include "kernels/mesh/cell_types.h"

typedef struct {
  mp_ragged layout; // A row for each cell, an item for each corner.
  uint8_t *types;
  mp_lid *corner_to_vert;
} mp_cells;

MP_BEGIN_C
mp_cells mp_cells_gather(const mp_cells *cells, const mp_lid *new_to_old, mp_lid count);
void mp_cells_free(mp_cells *cells);
MP_END_C

// The ids of a rank's rows: consecutive for the first `owned`, and listed for the rest, which in an
// index map are the ghosts.
typedef struct {
  mp_gid first;
  mp_lid owned;
  const mp_gid *ghost_ids;
} mp_row_ids;

MP_INLINE mp_gid mp_row_id(const mp_row_ids *ids, mp_lid vert) {
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no row is past `owned` without a list.
  return vert < ids->owned ? ids->first + vert : ids->ghost_ids[vert - ids->owned];
}

static inline mp_row_ids mp_listed_ids(const mp_gid *ids) {
  const mp_row_ids listed = {0, 0, ids};
  return listed;
}

enum { MP_UNKNOWN_VERT = INT32_MAX };

// The local index of a global id, or MP_UNKNOWN_VERT if it is neither an own vertex nor a ghost.
MP_INLINE mp_lid mp_vert_with_id(const mp_row_ids *ids, mp_lid ghosts, mp_gid id) {
  if (id >= ids->first && id < ids->first + ids->owned)
    return (mp_lid)(id - ids->first);
  const int64_t after = mp_upper_bound(ids->ghost_ids, ghosts, id);
  return after > 0 && ids->ghost_ids[after - 1] == id ? ids->owned + (mp_lid)after - 1
                                                      : (mp_lid)MP_UNKNOWN_VERT;
}

MP_INLINE const mp_lid *mp_cell_verts(const mp_cells *cells, int64_t cell) {
  return cells->corner_to_vert + mp_ragged_start(&cells->layout, cell);
}

MP_INLINE bool mp_list_holds(const mp_lid *list, int count, mp_lid value) {
  for (int at = 0; at < count; at++)
    if (list[at] == value)
      return true;
  return false;
}

// Lists a corner for each distinct vertex of a solid's face. Returns how many there are, or 0
// if repeated vertices leave the face no area.
MP_INLINE int mp_face_corners(const mp_solid *solid, int face, const mp_lid *cell_verts,
                              int corners[4]) {
  const int8_t *ring = solid->face_to_corners[face];
  if (ring[3] >= 0 &&
      (cell_verts[ring[0]] == cell_verts[ring[2]] || cell_verts[ring[1]] == cell_verts[ring[3]]))
    return 0;
  int distinct = 0;
  for (int at = 0; at < mp_solid_face_size(solid, face); at++) {
    const int corner = (uint8_t)ring[at];
    bool is_new = true;
    for (int earlier = 0; earlier < distinct; earlier++)
      is_new &= cell_verts[corners[earlier]] != cell_verts[corner];
    if (is_new)
      corners[distinct++] = corner;
  }
  return distinct < 3 ? 0 : distinct;
}
