#include "pipeline/assemble.h"

#include "io/vtkhdf.h"
#include "kernels/bodies/assemble.h"
#include "kernels/bodies/edit.h"
#include "kernels/bodies/ids.h"
#include "kernels/compact.h"
#include "pipeline/clean.h"
#include "pipeline/comm.h"
#include "pipeline/first_copies.h"
#include "pipeline/scatter.h"
#include "pipeline/triangulate.h"

// Coincident points of one partition pair up with those of another in order, up to this many.
enum { MOST_PAIRED_COPIES = 8 };

static void cut_strips(mp_mesh *mesh) {
  mp_row_map map;
  const mp_cells cut = mp_cells_cut_strips(&mesh->cells, &map);
  mp_mesh_replace_cells(mesh, &map, cut);
  mp_row_map_free(&map);
}

void mp_mesh_regularize_cells(mp_mesh *mesh) {
  if (mesh->types & (MP_TYPE_BIT(MP_PIXEL) | MP_TYPE_BIT(MP_VOXEL))) {
    MP_LAUNCH(mp_unfold_voxels, mesh->own_cells.count, mesh->cells);
    mp_mesh_topology_changed(mesh);
  }
  if (mesh->types & MP_TYPE_BIT(MP_STRIP))
    cut_strips(mesh);
}

static mp_gid *find_first_points(const mp_mesh *mesh, const int32_t *blocks,
                                 const int32_t *partitions) {
  const mp_blocks *own = &mesh->verts.own;
  const int id_field = mp_schema_find_global_ids(&mesh->schema);
  MP_SCRATCH double *words = MP_NEW(double, (int64_t)MP_POINT_KEY_WORDS * own->count);
  MP_LAUNCH(mp_key_copies, own->count, mesh->points, blocks, partitions,
            id_field < 0 ? NULL : mesh->field_values[id_field],
            id_field < 0 ? 0 : (int)mp_field_row_bytes(&mesh->schema.fields[id_field]), own->first,
            words);
  const mp_row_keys keys = {mp_ragged_uniform(own->count, MP_POINT_KEY_WORDS), words, true};
  for (int round = 1; round <= MOST_PAIRED_COPIES; round++) {
    MP_SCRATCH mp_gid *lowest_ids = mp_first_copies(&keys, own->first);
    if (mp_comm_reduce(MP_SUM, MP_LAUNCH(mp_count_copies, own->count, lowest_ids, own->first,
                                         round == MOST_PAIRED_COPIES, words)) == 0)
      break;
  }
  MP_LAUNCH(mp_forget_partitions, own->count, words);
  return mp_first_copies(&keys, own->first);
}

// Returns which rows are no copies, or NULL if the mesh does not say. The ghost field then goes,
// unless it also hides rows.
static int32_t *take_copy_flags(mp_mesh *mesh, mp_center center) {
  const int at = mp_schema_find(&mesh->schema, center, MP_GHOST_FIELD);
  if (at < 0 || mesh->schema.fields[at].components != 1)
    return NULL;
  const mp_lid rows = mp_mesh_rows(mesh, center)->count;
  int32_t *is_own = MP_NEW(int32_t, rows);
  if (mp_comm_reduce(MP_ANY_BITS,
                     MP_LAUNCH(mp_take_copy_flags, rows, mesh->field_values[at], is_own)) == 0)
    mp_mesh_remove_field(mesh, at);
  return is_own;
}

void mp_mesh_join_partitions(mp_mesh *mesh, const int32_t *vert_blocks,
                             const int32_t *vert_partitions) {
  MP_SCRATCH mp_gid *lowest_ids = find_first_points(mesh, vert_blocks, vert_partitions);
  mp_mesh_merge_verts(mesh, lowest_ids);
  mp_free(take_copy_flags(mesh, MP_ON_POINTS));
  MP_SCRATCH int32_t *is_own = take_copy_flags(mesh, MP_ON_CELLS);
  if (is_own)
    mp_mesh_compact_cells(mesh, is_own);
}

static void pool_cell_fields(mp_mesh *mesh, const mp_gid *targets) {
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH mp_lid *cell_to_arrival = MP_NEW(mp_lid, cells);
  mp_scatter scatter = mp_scatter_create(&mesh->own_cells, targets, cells);
  const mp_route route = scatter.route;
  for (int at = 0; at < mesh->schema.field_count; at++) {
    if (mesh->schema.fields[at].center != MP_ON_CELLS)
      continue;
    const size_t row_bytes = mp_field_row_bytes(&mesh->schema.fields[at]);
    MP_SCRATCH uint8_t *arrived = mp_route_send(&route, mesh->field_values[at], row_bytes);
    MP_LAUNCH(mp_reset_offers, cells, cell_to_arrival, true);
    MP_LAUNCH(mp_offer_values, route.arrived, arrived, row_bytes, scatter.arrival_to_row,
              cell_to_arrival);
    MP_LAUNCH(mp_reset_offers, cells, cell_to_arrival, false);
    if (route.arrived > 0)
      mp_gather_into(mesh->field_values[at], arrived, row_bytes, cell_to_arrival, cells);
  }
  mp_scatter_free(&scatter);
}

void mp_mesh_join_grids(mp_mesh *mesh, const int32_t *cell_grids) {
  const mp_blocks *own = &mesh->own_cells;
  MP_SCRATCH mp_gid *lowest_ids = mp_mesh_find_first_cells(mesh);
  MP_SCRATCH int32_t *first_copy_grids =
      mp_look_up(own->count, cell_grids, sizeof *cell_grids, lowest_ids, own->count);
  MP_SCRATCH mp_gid *targets = MP_NEW(mp_gid, own->count);
  MP_SCRATCH int32_t *stays = MP_NEW(int32_t, own->count);
  MP_LAUNCH(mp_choose_cell_targets, own->count, cell_grids, first_copy_grids, lowest_ids,
            own->first, targets, stays);
  pool_cell_fields(mesh, targets);
  mp_mesh_compact_cells(mesh, stays);
}

// A permutation of one center's rows: each goes to the row that its id names.
typedef struct {
  mp_route route;
  mp_lid *row_to_arrival; // NULL if the ids are no permutation.
} reordering;

static reordering plan_reordering(const mp_blocks *own, const mp_gid *ids) {
  reordering plan = {0};
  if (mp_comm_reduce(MP_SUM, MP_LAUNCH(mp_count_strays, own->count, ids, own->total)) > 0)
    return plan;
  const mp_scatter scatter = mp_scatter_create(own, ids, own->count);
  MP_SCRATCH mp_lid *arrival_to_row = scatter.arrival_to_row;
  plan.route = scatter.route;
  MP_SCRATCH int32_t *is_reached = MP_NEW_ZEROED(int32_t, own->count);
  MP_LAUNCH(mp_raise_flags, plan.route.arrived, arrival_to_row, NULL, is_reached);
  if (mp_comm_reduce(MP_SUM, MP_LAUNCH(mp_count_changes, own->count, is_reached)) == 0)
    plan.row_to_arrival = mp_invert(arrival_to_row, own->count);
  return plan;
}

static void reorder(const reordering *plan, void *values, size_t row_bytes) {
  MP_SCRATCH void *arrived = mp_route_send(&plan->route, values, row_bytes);
  mp_gather_into(values, arrived, row_bytes, plan->row_to_arrival, (mp_lid)plan->route.arrived);
}

static void reorder_cells(mp_mesh *mesh, const reordering *plan, const mp_gid *own_vert_ids) {
  mp_cells *cells = &mesh->cells;
  MP_SCRATCH mp_gid *vert_ids = mp_verts_with_ghosts(&mesh->verts, own_vert_ids, sizeof *vert_ids);
  MP_SCRATCH mp_gid *corners = MP_NEW(mp_gid, cells->layout.items);
  MP_LAUNCH(mp_look_up_corners, cells->layout.items, cells->corner_to_vert, vert_ids, corners);
  mp_ragged layout = {0};
  MP_SCRATCH mp_gid *arrived =
      mp_route_send_ragged(&plan->route, &cells->layout, corners, sizeof *corners, &layout);
  MP_FREE(corners);
  MP_FREE(cells->corner_to_vert);
  mp_ragged_free(&cells->layout);
  corners = mp_ragged_gather(&layout, arrived, sizeof *arrived, plan->row_to_arrival,
                             mesh->own_cells.count, &cells->layout);
  mp_ragged_free(&layout);
  cells->corner_to_vert = mp_verts_localize(&mesh->verts, corners, cells->layout.items);
  reorder(plan, cells->types, sizeof *cells->types);
}

void mp_mesh_restore_order(mp_mesh *mesh) {
  static const char *const names[] = {[MP_ON_POINTS] = MP_POINT_IDS_FIELD,
                                      [MP_ON_CELLS] = MP_CELL_IDS_FIELD};
  reordering plans[2] = {0};
  for (mp_center center = MP_ON_POINTS; center <= MP_ON_CELLS; center++) {
    const int at = mp_schema_find(&mesh->schema, center, names[center]);
    if (at >= 0 && mesh->schema.fields[at].type == MP_INT64 &&
        mesh->schema.fields[at].components == 1)
      plans[center] = plan_reordering(mp_mesh_rows(mesh, center), mesh->field_values[at]);
  }
  if (mp_agree() && plans[MP_ON_POINTS].row_to_arrival && plans[MP_ON_CELLS].row_to_arrival) {
    reorder_cells(
        mesh, &plans[MP_ON_CELLS],
        mesh->field_values[mp_schema_find(&mesh->schema, MP_ON_POINTS, MP_POINT_IDS_FIELD)]);
    reorder(&plans[MP_ON_POINTS], mesh->points, 3 * sizeof *mesh->points);
    mp_mesh_remove_field(mesh, mp_schema_find(&mesh->schema, MP_ON_POINTS, MP_POINT_IDS_FIELD));
    mp_mesh_remove_field(mesh, mp_schema_find(&mesh->schema, MP_ON_CELLS, MP_CELL_IDS_FIELD));
    for (int at = 0; at < mesh->schema.field_count; at++)
      reorder(&plans[mesh->schema.fields[at].center], mesh->field_values[at],
              mp_field_row_bytes(&mesh->schema.fields[at]));
  }
  for (int at = 0; at < MP_COUNT_OF(plans); at++) {
    mp_route_free(&plans[at].route);
    mp_free(plans[at].row_to_arrival);
  }
}
