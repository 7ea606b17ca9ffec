#include "pipeline/mesh/mesh.h"

#include "kernels/array/compact.h"
#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/mesh/edit_kernels.h"
#include "kernels/mesh/fields_kernels.h"
#include "kernels/mesh/ids_kernels.h"
#include "kernels/mesh/order_kernels.h"
#include "kernels/mesh/rows_kernels.h"
#include "pipeline/mesh/transfer.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/ids.h"

#include <stdlib.h>

void mp_derived_discard(mp_derived *derived) {
  if (derived->data)
    derived->release(derived->data);
  derived->data = NULL;
}

void mp_mesh_discard_derived(mp_mesh *mesh) {
  for (int kind = 0; kind < MP_DERIVED_KINDS; kind++)
    mp_derived_discard(&mesh->derived[kind]);
}

mp_gid *mp_mesh_vert_ids(const mp_mesh *mesh) {
  return mesh->ids[MP_ON_POINTS]
             ? mp_index_map_with_ghosts(&mesh->verts, mesh->ids[MP_ON_POINTS], sizeof(mp_gid))
             : mp_index_map_to_global(&mesh->verts, NULL, mp_index_map_count(&mesh->verts));
}

void mp_mesh_free(mp_mesh *mesh) {
  mp_mesh_discard_derived(mesh);
  for (int at = 0; at < mesh->schema.field_count; at++)
    mp_free(mesh->field_values[at]);
  free(mesh->field_values);
  mp_schema_free(&mesh->schema);
  mp_cells_free(&mesh->cells);
  mp_distribution_free(&mesh->own_cells);
  mp_free(mesh->points);
  mp_free(mesh->ids[MP_ON_POINTS]);
  mp_free(mesh->ids[MP_ON_CELLS]);
  mp_index_map_free(&mesh->verts);
  *mesh = (mp_mesh){0};
}

void mp_mesh_topology_changed(mp_mesh *mesh) {
  mp_mesh_discard_derived(mesh);
  mesh->types = mp_comm_reduce(
      MP_OP_OR, MP_LAUNCH(mp_collect_types, mesh->own_cells.count, mesh->cells.types));
}

void mp_mesh_add_field(mp_mesh *mesh, mp_field field, void *values) {
  int count = mesh->schema.field_count;
  const int at = mp_schema_put(&mesh->schema, field);
  if (at == count)
    (void)MP_APPEND(mesh->field_values, count);
  mp_free(mesh->field_values[at]);
  mesh->field_values[at] = values;
}

void mp_mesh_remove_field(mp_mesh *mesh, int at) {
  mp_schema *schema = &mesh->schema;
  mp_free(mesh->field_values[at]);
  free(schema->fields[at].name);
  free(schema->fields[at].role);
  const size_t later = (size_t)(--schema->field_count - at);
  memmove(&schema->fields[at], &schema->fields[at + 1], later * sizeof *schema->fields);
  memmove(&mesh->field_values[at], &mesh->field_values[at + 1], later * sizeof *mesh->field_values);
}

void mp_mesh_add_original_ids(mp_mesh *mesh, mp_association association) {
  const mp_distribution *own = mp_mesh_rows(mesh, association);
  const mp_field field = {.name = association == MP_ON_POINTS ? "original_point_id"
                                                              : "original_cell_id",
                          .association = association,
                          .type = MP_INT64,
                          .components = 1,
                          .is_original_ids = true};
  mp_mesh_add_field(mesh, field,
                    mp_ids_of_rows(mp_mesh_own_ids(mesh, association), NULL, own->count));
}

mp_stored_field mp_mesh_stored_field(const mp_mesh *mesh, int at) {
  const mp_field *field = &mesh->schema.fields[at];
  return (mp_stored_field){mesh->field_values[at], (int)mp_number_bytes(field->type),
                           field->components, mp_number_is_real(field->type),
                           mp_number_is_signed(field->type)};
}

uint64_t *mp_mesh_label_rows(const mp_mesh *mesh, int at) {
  const mp_lid rows = mp_mesh_rows(mesh, mesh->schema.fields[at].association)->count;
  uint64_t *labels = MP_NEW(uint64_t, rows);

  MP_LAUNCH(mp_label_rows, rows, mp_mesh_stored_field(mesh, at), labels);
  return labels;
}

int32_t mp_common_length(const int32_t *lengths, mp_lid rows) {
  uint64_t extremes[2] = {MP_LAUNCH(mp_extreme_length, rows, lengths, false),
                          MP_LAUNCH(mp_extreme_length, rows, lengths, true)};
  mp_comm_reduce_each(MP_OP_MIN, extremes, 2);
  return extremes[0] == ~extremes[1] ? (int32_t)extremes[0] : 0;
}

mp_ragged mp_common_layout(const int32_t *lengths, mp_lid rows) {
  const int32_t width = mp_common_length(lengths, rows);
  return width ? mp_ragged_uniform(rows, width) : mp_ragged_from_lengths(lengths, rows);
}

mp_gid mp_mesh_count_cells(const mp_mesh *mesh, mp_type_set types) {
  return mp_comm_sum(
      (int64_t)MP_LAUNCH(mp_count_types, mesh->own_cells.count, mesh->cells.types, types));
}

mp_box mp_mesh_box(const mp_mesh *mesh) {
  return mp_box_of(mesh->points, mesh->verts.own.count);
}

mp_box mp_box_of(const double *points, int64_t count) {
  uint64_t bounds[6];
  mp_bounds_measure(points, count, bounds);
  mp_comm_reduce_each(MP_OP_MIN, bounds, MP_COUNT_OF(bounds));
  return mp_box_from_bounds(bounds);
}

int mp_mesh_flat_axis(const mp_mesh *mesh) {
  const mp_box box = mp_mesh_box(mesh);
  int axis = 2;
  while (axis >= 0 && mp_vec_along(box.low, axis) != mp_vec_along(box.high, axis))
    axis--;
  return axis;
}

bool mp_mesh_fills_space(const mp_mesh *mesh) {
  return mesh->types & MP_SOLID_TYPES || mp_mesh_flat_axis(mesh) >= 0;
}

double *mp_mesh_points_with_ghosts(const mp_mesh *mesh) {
  return mp_index_map_with_ghosts(&mesh->verts, mesh->points, 3 * sizeof *mesh->points);
}

static bool changes_any_row(const int32_t *counts, mp_lid rows) {
  return mp_comm_reduce(MP_OP_SUM, MP_LAUNCH(mp_count_changes, rows, counts)) > 0;
}

// Rows that are in file order stay so through any edit that keeps their order.
static void pass_on_ids(mp_mesh *mesh, mp_association association, const mp_lid *new_to_old,
                        mp_lid rows) {
  MP_SCRATCH mp_gid *old = mesh->ids[association];
  if (old)
    mesh->ids[association] =
        mp_ids_of_children(old, mp_mesh_rows(mesh, association), new_to_old, rows);
  mesh->is_balanced = false;
}

void mp_mesh_set_cells(mp_mesh *mesh, const mp_lid *new_to_old, mp_cells cells) {
  mp_mesh_discard_derived(mesh);
  mp_cells_free(&mesh->cells);
  mesh->cells = cells;
  pass_on_ids(mesh, MP_ON_CELLS, new_to_old, cells.layout.rows);
  mp_distribution_free(&mesh->own_cells);
  mesh->own_cells = mp_distribution_from_count(cells.layout.rows);
  mp_mesh_topology_changed(mesh);
}

void mp_mesh_replace_cells(mp_mesh *mesh, const mp_row_map *map, mp_cells cells) {
  mp_mesh_set_cells(mesh, map->new_to_old, cells);
  mp_mesh_transfer(mesh, &(mp_transfer){MP_ON_CELLS, .map = map, .splits = true});
}

void mp_mesh_append_ids(mp_mesh *mesh, mp_association association, const mp_lid *row_to_cell,
                        mp_lid count) {
  const mp_distribution *old = mp_mesh_rows(mesh, association);
  mp_gid **ids = &mesh->ids[association];
  if (mp_ranks() == 1 && !*ids) // The rows say as much.
    return;
  if (!*ids)
    *ids = mp_sequence(old->first, old->count);
  if (mp_ids_limit(*ids, old) > (mp_gid)1 << (association == MP_ON_POINTS ? 56 : 44))
    mp_ids_close_gaps(*ids, old);
  MP_SCRATCH mp_gid *added =
      mp_ids_of_children(mesh->ids[MP_ON_CELLS], &mesh->own_cells, row_to_cell, count);
  MP_LAUNCH(mp_shift_ids, count, added, mp_ids_limit(*ids, old), added);
  MP_SCRATCH mp_gid *earlier = *ids;
  *ids = mp_join(earlier, old->count, added, count, sizeof *added);
}

void mp_mesh_append_cells(mp_mesh *mesh, const mp_cells *added, const mp_lid *added_to_cell) {
  mp_mesh_discard_derived(mesh);
  mp_cells old = mesh->cells;
  const mp_lid count = added->layout.rows, rows = mp_narrow((int64_t)old.layout.rows + count);
  mp_mesh_append_ids(mesh, MP_ON_CELLS, added_to_cell, count);
  mp_mesh_transfer(mesh, &(mp_transfer){MP_ON_CELLS, .added = count, .adds = true});
  MP_SCRATCH int32_t *of_old = mp_ragged_lengths(&old.layout),
                     *of_added = mp_ragged_lengths(&added->layout);
  MP_SCRATCH int32_t *lengths = mp_join(of_old, old.layout.rows, of_added, count, sizeof *lengths);
  mesh->cells = (mp_cells){mp_common_layout(lengths, rows),
                           mp_join(old.types, old.layout.rows, added->types, count, 1),
                           mp_join(old.corner_to_vert, old.layout.items, added->corner_to_vert,
                                   added->layout.items, sizeof(mp_lid))};
  mp_cells_free(&old);
  mp_distribution_free(&mesh->own_cells);
  mesh->own_cells = mp_distribution_from_count(rows);
  mesh->is_balanced = false;
  mp_mesh_topology_changed(mesh);
}

void mp_mesh_compact_cells(mp_mesh *mesh, const int32_t *counts) {
  const mp_cells *old = &mesh->cells;
  if (!changes_any_row(counts, old->layout.rows))
    return;
  mp_mesh_discard_derived(mesh);
  mp_row_map map = mp_row_map_create(counts, NULL, old->layout.rows);
  mp_mesh_set_cells(mesh, map.new_to_old, mp_cells_gather(old, map.new_to_old, map.new_rows));
  mp_mesh_transfer(mesh, &(mp_transfer){MP_ON_CELLS, .map = &map});
  mp_row_map_free(&map);
}

// Extends a map of the own vertices to the old ghosts, and makes ghosts of all their copies.
// The copies of a vertex have consecutive ids, so they are adjacent among the new ghosts too.
static mp_lid *map_with_ghosts(const mp_index_map *old, mp_index_map *new, const mp_row_map *map,
                               const int32_t *counts, bool has_kept_verts) {
  const mp_lid owned = old->own.count;
  MP_SCRATCH mp_gid *first_copy_ids = MP_NEW(mp_gid, mp_index_map_count(old));
  MP_SCRATCH int32_t *reachable = MP_NEW(int32_t, mp_index_map_count(old));
  mp_lid *old_to_new = MP_NEW(mp_lid, mp_index_map_count(old));
  if (mp_failed())
    return old_to_new;
  MP_LAUNCH(mp_rows_to_ids, owned, map->old_to_new, new->own.first, first_copy_ids);
  MP_LAUNCH(mp_count_reachable, owned, counts, has_kept_verts, reachable);
  const mp_array_ref arrays[] = {{&first_copy_ids, sizeof *first_copy_ids},
                                 {&reachable, sizeof *reachable}};
  mp_index_map_bcast_all(old, arrays, MP_COUNT_OF(arrays));

  mp_row_map copies = mp_row_map_create(reachable + owned, NULL, old->ghosts);
  MP_SCRATCH mp_gid *copy_ids = MP_NEW(mp_gid, copies.new_rows);
  MP_LAUNCH(mp_list_ghost_copies, copies.new_rows, first_copy_ids + owned, copies.old_to_new,
            copies.new_to_old, copy_ids);
  MP_SCRATCH mp_lid *copy_to_vert = mp_index_map_set_ghosts(new, copy_ids, copies.new_rows);
  mp_copy(old_to_new, map->old_to_new, (size_t)owned * sizeof *old_to_new);
  MP_LAUNCH(mp_link_ghosts, old->ghosts, reachable + owned, copies.old_to_new, copy_to_vert,
            old_to_new + owned);
  mp_row_map_free(&copies);
  return old_to_new;
}

void mp_mesh_compact_verts(mp_mesh *mesh, const int32_t *counts, const mp_lid *vert_to_kept,
                           const int32_t *corner_to_copy) {
  if (!changes_any_row(counts, mesh->verts.own.count))
    return;
  mp_mesh_discard_derived(mesh);
  mp_row_map map = mp_row_map_create(counts, vert_to_kept, mesh->verts.own.count);
  mp_mesh_transfer(mesh, &(mp_transfer){MP_ON_POINTS, .map = &map});
  pass_on_ids(mesh, MP_ON_POINTS, map.new_to_old, map.new_rows);
  mp_index_map verts = {.own = mp_distribution_from_count(map.new_rows)};
  MP_SCRATCH mp_lid *with_ghosts =
      mp_ranks() > 1 ? map_with_ghosts(&mesh->verts, &verts, &map, counts, vert_to_kept != NULL)
                     : NULL;
  mp_corners_rewrite(mesh->cells.corner_to_vert, mesh->cells.layout.items,
                     with_ghosts ? with_ghosts : map.old_to_new, corner_to_copy,
                     mesh->cells.corner_to_vert);
  mp_row_map_free(&map);
  mp_index_map_free(&mesh->verts);
  mesh->verts = verts;
}

void mp_mesh_redirect_corners(mp_mesh *mesh, const mp_gid *own_vert_to_index) {
  mp_mesh_discard_derived(mesh);
  const mp_lid count = mp_index_map_count(&mesh->verts);
  MP_SCRATCH mp_gid *ids = mp_index_map_with_ghosts(&mesh->verts, own_vert_to_index, sizeof *ids);
  MP_SCRATCH mp_lid *old_to_new = mp_index_map_set_ghosts(&mesh->verts, ids, count);
  mp_corners_rewrite(mesh->cells.corner_to_vert, mesh->cells.layout.items, old_to_new, NULL,
                     mesh->cells.corner_to_vert);
}

uint64_t mp_mesh_lay_out_cells(mp_mesh *mesh, const int32_t *lengths) {
  const mp_lid cells = mesh->own_cells.count;
  mesh->cells.layout = mp_common_layout(lengths, cells);
  return MP_LAUNCH(mp_settle_types, cells, mesh->cells.types, lengths);
}

void mp_mesh_connect_cells(mp_mesh *mesh, const mp_gid *corner_to_id) {
  mesh->cells.corner_to_vert =
      mp_index_map_set_ghosts(&mesh->verts, corner_to_id, mesh->cells.layout.items);
  mp_mesh_topology_changed(mesh);
}

void mp_mesh_require_types(const mp_mesh *mesh, const char *operation, mp_type_set allowed,
                           const char *advice) {
  for (int type = 0; type <= MP_LAST_LAGRANGE; type++)
    if (mp_type_set_holds(mesh->types & ~allowed, type))
      mp_refuse(NULL, "%s cannot take the mesh's %s cells; %s", operation, mp_type_name(type),
                advice);
}

void mp_mesh_require_linear(const mp_mesh *mesh, const char *operation) {
  mp_mesh_require_types(mesh, operation, ~MP_PRISM_TYPES, "split them into tets first");
  mp_mesh_require_types(
      mesh, operation, MP_LINEAR_TYPES,
      "they are higher-order, so put a stage with op = \"order\" and to = 1 before it");
}
