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
