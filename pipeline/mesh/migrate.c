#include "pipeline/mesh/migrate.h"

#include "kernels/backend/memory.h"

// Gives `own` the permutation's distribution, and frees the rest of it.
static void move_fields(mp_mesh *mesh, mp_association association, mp_permutation *permutation,
                        mp_distribution *own) {
  for (int at = 0; at < mesh->schema.field_count; at++)
    if (mesh->schema.fields[at].association == association)
      mesh->field_values[at] = mp_permute(permutation, mesh->field_values[at],
                                          mp_field_row_bytes(&mesh->schema.fields[at]));
  MP_SWAP(*own, permutation->own);
  mp_permutation_free(permutation);
}

mp_moved_verts mp_mesh_move_verts(mp_mesh *mesh, mp_permutation permutation) {
  mp_derived_discard(&mesh->derived[MP_DERIVED_OVERLAP]);
  const mp_lid count = mp_index_map_count(&mesh->verts);
  const mp_moved_verts moved = {MP_NEW(mp_gid, count), count};
  mp_permutation_find_indices(&permutation, moved.indices);
  mp_index_map_bcast(&mesh->verts, moved.indices, sizeof *moved.indices);
  mp_index_map_free(&mesh->verts);
  move_fields(mesh, MP_ON_POINTS, &permutation, &mesh->verts.own);
  return moved;
}

void mp_mesh_reconnect_cells(mp_mesh *mesh, mp_moved_verts verts) {
  MP_SCRATCH mp_lid *old_to_new = mp_index_map_set_ghosts(&mesh->verts, verts.indices, verts.count);
  mp_free(verts.indices);
  mp_corners_rewrite(mesh->cells.corner_to_vert, mesh->cells.layout.items, old_to_new, NULL,
                     mesh->cells.corner_to_vert);
}

static void send_cells(mp_mesh *mesh, const mp_route *route, mp_moved_verts verts) {
  mp_cells old = mesh->cells;
  const mp_stored_indices corners = mp_route_send_cells(route, &old, mp_listed_ids(verts.indices),
                                                        mesh->verts.own.total, &mesh->cells);
  mp_cells_free(&old);
  mp_free(verts.indices);
  mesh->cells.corner_to_vert =
      mp_index_map_set_stored_ghosts(&mesh->verts, corners, mesh->cells.layout.items);
  mp_free(corners.values);
}

void mp_mesh_move_cells(mp_mesh *mesh, mp_permutation permutation, mp_moved_verts verts) {
  mp_mesh_discard_derived(mesh);
  if (mp_permutation_changes_ranks(&permutation))
    send_cells(mesh, &permutation.route, verts);
  else
    mp_mesh_reconnect_cells(mesh, verts);
  if (permutation.row_to_arrival) {
    mp_cells arrived = mesh->cells;
    mesh->cells = mp_cells_gather(&arrived, permutation.row_to_arrival, permutation.own.count);
    mp_cells_free(&arrived);
  }
  move_fields(mesh, MP_ON_CELLS, &permutation, &mesh->own_cells);
}
