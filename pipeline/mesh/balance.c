#include "pipeline/mesh/balance.h"

#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "pipeline/parallel/comm.h"

mp_route mp_route_between(const mp_distribution *from, mp_gid offset, const mp_distribution *to) {
  int64_t *starts = MP_HOST_NEW(int64_t, mp_ranks() + 1);
  for (int rank = 0; rank <= mp_ranks(); rank++)
    starts[rank] = MP_MAX(0, MP_MIN(to->starts[rank] - offset - from->first, from->count));
  return mp_route_from_starts(starts);
}

static bool is_uneven(const mp_distribution *own) {
  const mp_gid share = own->total / mp_ranks(), slack = 16;
  for (int rank = 0; rank < mp_ranks(); rank++)
    if (own->starts[rank + 1] - own->starts[rank] > share + share / 5 + slack)
      return true;
  return false;
}

// Distributes the point or cell fields evenly, and returns the route that they took.
static mp_route even_out(mp_mesh *mesh, mp_association association, mp_distribution *own) {
  const mp_distribution even = mp_distribution_even(own->total);
  const mp_route route = mp_route_between(own, 0, &even);
  mp_distribution_free(own);
  *own = even;
  for (int at = 0; at < mesh->schema.field_count; at++)
    if (mesh->schema.fields[at].association == association)
      mesh->field_values[at] = mp_route_move(&route, mesh->field_values[at],
                                             mp_field_row_bytes(&mesh->schema.fields[at]));
  return route;
}

bool mp_mesh_rebalance(mp_mesh *mesh) {
  if (!mp_agree() || (!is_uneven(&mesh->verts.own) && !is_uneven(&mesh->own_cells)))
    return false;
  mp_mesh_discard_partition(mesh);
  mp_cells *cells = &mesh->cells;
  MP_SCRATCH mp_gid *corners =
      mp_index_map_to_global(&mesh->verts, cells->corner_to_vert, cells->layout.items);
  MP_FREE(cells->corner_to_vert);

  mp_route route = even_out(mesh, MP_ON_POINTS, &mesh->verts.own);
  mesh->points = mp_route_move(&route, mesh->points, 3 * sizeof *mesh->points);
  mp_route_free(&route);

  route = even_out(mesh, MP_ON_CELLS, &mesh->own_cells);
  cells->types = mp_route_move(&route, cells->types, sizeof *cells->types);
  mp_ragged old_layout = cells->layout;
  MP_SCRATCH mp_gid *arrived =
      mp_route_send_ragged(&route, &old_layout, corners, sizeof *corners, &cells->layout);
  mp_ragged_free(&old_layout);
  mp_route_free(&route);
  cells->corner_to_vert = mp_index_map_set_ghosts(&mesh->verts, arrived, cells->layout.items);
  return true;
}
