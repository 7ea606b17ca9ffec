#include "kernels/mesh/stars.h"

#include "kernels/backend/memory.h"
#include "kernels/mesh/stars_kernels.h"

mp_stars mp_stars_create(const mp_cells *cells, mp_lid verts) {
  MP_SCRATCH int32_t *sizes = MP_NEW_ZEROED(int32_t, verts);
  MP_SCRATCH int32_t *corner_to_place = MP_NEW(int32_t, cells->layout.items);
  MP_LAUNCH(mp_reserve_star_places, cells->layout.rows, *cells, verts, sizes, corner_to_place);
  mp_stars stars = {mp_ragged_from_lengths(sizes, verts), NULL};
  stars.cells = MP_NEW(mp_lid, stars.layout.items);
  MP_LAUNCH(mp_fill_stars, cells->layout.rows, *cells, corner_to_place, stars);
  MP_LAUNCH(mp_sort_stars, verts, stars);
  return stars;
}

void mp_stars_sort_by_id(const mp_stars *stars, mp_row_ids own_ids, mp_lid own_cells,
                         const mp_gid *ghost_ids) {
  MP_LAUNCH(mp_sort_stars_by_id, stars->layout.rows, *stars, own_ids, own_cells, ghost_ids);
}

void mp_stars_free(mp_stars *stars) {
  mp_ragged_free(&stars->layout);
  MP_FREE(stars->cells);
}
