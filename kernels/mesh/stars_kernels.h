#pragma once

#include "kernels/array/small_sort.h"
#include "kernels/backend/launch.h"
#include "kernels/mesh/stars.h"

typedef struct {
  mp_cells cells;
  mp_lid verts;
  int32_t *sizes, *corner_to_place;
} mp_reserve_star_places_args;

// Sizes the stars. Each corner gets a place in its vertex's star, or -1 if it adds nothing.
MP_KERNEL(mp_reserve_star_places, cell) {
  const mp_off start = mp_ragged_start(&a->cells.layout, cell);
  const mp_lid *verts = a->cells.corner_to_vert + start;
  for (int corner = 0; corner < mp_ragged_length(&a->cells.layout, cell); corner++)
    a->corner_to_place[start + corner] =
        verts[corner] < a->verts && !mp_list_holds(verts, corner, verts[corner])
            ? mp_atomic_add(&a->sizes[verts[corner]], 1)
            : -1;
}

typedef struct {
  mp_cells cells;
  const int32_t *corner_to_place;
  mp_stars stars;
} mp_fill_stars_args;

MP_KERNEL(mp_fill_stars, cell) {
  const mp_off start = mp_ragged_start(&a->cells.layout, cell);
  const mp_off *offsets = a->stars.layout.offsets;
  for (mp_off at = start; at < start + mp_ragged_length(&a->cells.layout, cell); at++)
    if (a->corner_to_place[at] >= 0)
      a->stars.cells[offsets[a->cells.corner_to_vert[at]] + a->corner_to_place[at]] = (mp_lid)cell;
}

MP_DEFINE_SMALL_SORT(mp_sort_rows, mp_lid, const void *, mp_id_itself)

typedef struct {
  mp_stars stars;
} mp_sort_stars_args;

MP_KERNEL(mp_sort_stars, vert) {
  mp_sort_rows(a->stars.cells + a->stars.layout.offsets[vert],
               mp_ragged_length(&a->stars.layout, vert), NULL);
}

typedef struct {
  mp_stars stars;
  mp_row_ids own_ids;
  mp_lid own_cells;
  const mp_gid *ghost_ids;
} mp_sort_stars_by_id_args;

MP_INLINE int64_t mp_star_cell_id(mp_lid cell, const mp_sort_stars_by_id_args *a) {
  return cell < a->own_cells ? mp_row_id(&a->own_ids, cell) : a->ghost_ids[cell - a->own_cells];
}

MP_DEFINE_SMALL_SORT(mp_sort_star_cells, mp_lid, const mp_sort_stars_by_id_args *, mp_star_cell_id)

MP_KERNEL(mp_sort_stars_by_id, vert) {
  mp_lid *cells = a->stars.cells + a->stars.layout.offsets[vert];
  const int count = mp_ragged_length(&a->stars.layout, vert);
  if (count > 0 && cells[count - 1] >= a->own_cells)
    mp_sort_star_cells(cells, count, a);
}

typedef struct {
  mp_stars stars;
  int32_t *flags;
} mp_flag_verts_with_cells_args;

MP_KERNEL(mp_flag_verts_with_cells, vert) {
  a->flags[vert] = mp_ragged_length(&a->stars.layout, vert) > 0;
}
