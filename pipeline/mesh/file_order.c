#include "pipeline/mesh/file_order.h"

#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "pipeline/mesh/migrate.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/ids.h"

static mp_permutation take_sorting(mp_mesh *mesh, mp_association association) {
  MP_SCRATCH mp_gid *ids = mesh->ids[association];
  mesh->ids[association] = NULL;
  return mp_permutation_by_ids(ids, mp_mesh_rows(mesh, association)->count);
}

// `sort` plans the move of one association's rows, and deals with their ids.
static void sort_rows(mp_mesh *mesh, mp_permutation (*sort)(mp_mesh *, mp_association)) {
  mp_mesh_discard_derived(mesh);
  const mp_permutation of_verts = sort(mesh, MP_ON_POINTS);
  mesh->points = mp_permute(&of_verts, mesh->points, sizeof(mp_vec));
  const mp_moved_verts verts = mp_mesh_move_verts(mesh, of_verts);
  mp_mesh_move_cells(mesh, sort(mesh, MP_ON_CELLS), verts);
  mesh->is_on_curve = false;
}

void mp_mesh_return_to_file_order(mp_mesh *mesh) {
  if (mp_mesh_is_in_file_order(mesh))
    return;
  sort_rows(mesh, take_sorting);
  mesh->is_partitioned = mesh->is_balanced = false;
}

static mp_permutation sort_own_ids(mp_mesh *mesh, mp_association association) {
  mp_permutation sorting =
      mp_permutation_by_route((mp_route){0}, mp_mesh_rows(mesh, association)->count);
  mp_gid **ids = &mesh->ids[association];
  if (*ids) {
    sorting.row_to_arrival = mp_order_ids(*ids, sorting.old_rows);
    *ids = mp_permute(&sorting, *ids, sizeof **ids);
  }
  return sorting;
}

void mp_mesh_sort_own_rows(mp_mesh *mesh) {
  if (mp_ranks() == 1 || mp_mesh_is_in_file_order(mesh))
    mp_mesh_return_to_file_order(mesh);
  else
    sort_rows(mesh, sort_own_ids);
}

mp_mesh mp_mesh_view_in_file_order(const mp_mesh *mesh) {
  if (mp_mesh_is_in_file_order(mesh))
    return *mesh;
  const mp_cells *cells = &mesh->cells;
  mp_mesh copy = {
      .verts.own = mp_distribution_from_count(mesh->verts.own.count),
      .points = mp_duplicate(mesh->points, mesh->verts.own.count, sizeof(mp_vec)),
      .cells = {mp_ragged_copy(&cells->layout), mp_duplicate(cells->types, cells->layout.rows, 1),
                mp_duplicate(cells->corner_to_vert, cells->layout.items, sizeof(mp_lid))},
      .types = mesh->types,
      .schema = mesh->schema,
      .field_values = MP_HOST_NEW(void *, mesh->schema.field_count)};
  copy.own_cells = mp_distribution_from_count(mesh->own_cells.count);
  mp_free(mp_index_map_set_ghosts(&copy.verts, mesh->verts.ghost_ids, mesh->verts.ghosts));
  for (mp_association association = MP_ON_POINTS; association <= MP_ON_CELLS; association++)
    if (mesh->ids[association])
      copy.ids[association] = mp_duplicate(mesh->ids[association],
                                           mp_mesh_rows(mesh, association)->count, sizeof(mp_gid));
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    copy.field_values[at] =
        mp_duplicate(mesh->field_values[at], mp_mesh_rows(mesh, field->association)->count,
                     mp_field_row_bytes(field));
  }
  mp_mesh_return_to_file_order(&copy);
  return copy;
}

void mp_mesh_free_view(mp_mesh *view, const mp_mesh *mesh) {
  if (mp_mesh_is_in_file_order(mesh))
    return;
  for (int at = 0; at < view->schema.field_count; at++)
    mp_free(view->field_values[at]);
  view->schema = (mp_schema){0};
  mp_mesh_free(view);
}

void *mp_mesh_vert_rows_in_file_order(const mp_mesh *mesh, const void *rows, size_t row_bytes,
                                      mp_lid *count) {
  mp_permutation sorting = mp_permutation_by_ids(mesh->ids[MP_ON_POINTS], mesh->verts.own.count);
  void *sorted =
      mp_permute(&sorting, mp_duplicate(rows, mesh->verts.own.count, row_bytes), row_bytes);
  *count = sorting.own.count;
  mp_permutation_free(&sorting);
  return sorted;
}

void mp_mesh_close_vert_gaps(mp_mesh *mesh) {
  if (mp_ids_close_gaps(mesh->ids[MP_ON_POINTS], &mesh->verts.own))
    mp_derived_discard(&mesh->derived[MP_DERIVED_OVERLAP]);
}
