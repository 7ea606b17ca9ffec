#include "pipeline/parallel/scatter.h"

#include "kernels/array/primitives.h"
#include "kernels/mesh/ids_kernels.h"

mp_scatter mp_scatter_create(const mp_distribution *own, const mp_gid *ids, mp_lid count) {
  mp_scatter scatter = {mp_route_create(mp_distribution_find_owners(own, ids, count), count), NULL};
  MP_SCRATCH mp_gid *arrived = mp_route_send(&scatter.route, ids, sizeof *ids);
  scatter.arrival_to_row = MP_NEW(mp_lid, scatter.route.arrived);
  MP_LAUNCH(mp_ids_to_rows, scatter.route.arrived, arrived, own->first, scatter.arrival_to_row);
  return scatter;
}

void mp_scatter_free(mp_scatter *scatter) {
  mp_route_free(&scatter->route);
  MP_FREE(scatter->arrival_to_row);
}

void mp_scatter_rows(const mp_scatter *scatter, const void *rows, size_t row_bytes,
                     void *own_rows) {
  MP_SCRATCH char *arrived = mp_route_send(&scatter->route, rows, row_bytes);
  mp_place_into(own_rows, arrived, row_bytes, scatter->arrival_to_row,
                (mp_lid)scatter->route.arrived);
}
