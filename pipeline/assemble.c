#include "pipeline/assemble.h"

#include "io/source.h"
#include "kernels/bodies/assemble.h"
#include "kernels/bodies/ids.h"
#include "kernels/compact.h"
#include "pipeline/clean.h"
#include "pipeline/comm.h"
#include "pipeline/first_copies.h"

// Coincident points of one partition pair up with those of another in order, up to this many.
enum { MOST_PAIRED_COPIES = 8 };

static void cut_strips(mp_mesh *mesh) {
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, mesh->own_cells.count);
  MP_LAUNCH(mp_count_strip_triangles, mesh->own_cells.count, mesh->cells, counts);
  mp_row_map map = mp_row_map_create(counts, NULL, mesh->own_cells.count);
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, map.new_rows);
  mp_cells cut = {.types = MP_NEW(uint8_t, map.new_rows)};
  MP_LAUNCH(mp_cut_strips, map.new_rows, mesh->cells, map.old_to_new, map.new_to_old, lengths, cut);
  cut.layout = mp_ragged_from_lengths(lengths, map.new_rows);
  cut.corner_to_vert = MP_NEW(mp_lid, cut.layout.items);
  MP_LAUNCH(mp_cut_strips, map.new_rows, mesh->cells, map.old_to_new, map.new_to_old, NULL, cut);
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
  const mp_keys keys = {mp_ragged_uniform(own->count, MP_POINT_KEY_WORDS), words, true};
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

// A route that takes each own cell to the owner of the cell that it names, and where each lands.
static mp_route route_to_cells(const mp_blocks *own, const mp_gid *targets,
                               mp_lid **arrival_to_cell) {
  MP_SCRATCH mp_gid *starts = mp_alloc_from_host(own->starts, mp_ranks(), sizeof *starts);
  uint64_t *cell_to_rank = MP_NEW(uint64_t, own->count);
  MP_LAUNCH(mp_deal_ids, own->count, targets, starts, mp_ranks(), cell_to_rank);
  const mp_route route = mp_route_create(cell_to_rank, own->count);
  MP_SCRATCH mp_gid *arrived = mp_route_send(&route, targets, sizeof *targets);
  *arrival_to_cell = MP_NEW(mp_lid, route.arrived);
  MP_LAUNCH(mp_ids_to_rows, route.arrived, arrived, own->first, *arrival_to_cell);
  return route;
}

static int32_t *look_up_grids(const mp_blocks *own, const int32_t *cell_grids, const mp_gid *ids) {
  MP_SCRATCH mp_lid *arrival_to_cell = NULL;
  mp_route route = route_to_cells(own, ids, &arrival_to_cell);
  MP_SCRATCH int32_t *answers =
      mp_gather(cell_grids, sizeof *answers, arrival_to_cell, (mp_lid)route.arrived);
  int32_t *grids = MP_NEW(int32_t, own->count);
  mp_route_answer(&route, answers, sizeof *answers, grids);
  mp_route_free(&route);
  return grids;
}

static void pool_cell_fields(mp_mesh *mesh, const mp_gid *targets) {
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH mp_lid *arrival_to_cell = NULL;
  MP_SCRATCH mp_lid *cell_to_arrival = MP_NEW(mp_lid, cells);
  mp_route route = route_to_cells(&mesh->own_cells, targets, &arrival_to_cell);
  for (int at = 0; at < mesh->schema.field_count; at++) {
    if (mesh->schema.fields[at].center != MP_ON_CELLS)
      continue;
    const size_t row_bytes = mp_field_row_bytes(&mesh->schema.fields[at]);
    MP_SCRATCH uint8_t *arrived = mp_route_send(&route, mesh->field_values[at], row_bytes);
    MP_LAUNCH(mp_reset_offers, cells, cell_to_arrival, true);
    MP_LAUNCH(mp_offer_values, route.arrived, arrived, row_bytes, arrival_to_cell, cell_to_arrival);
    MP_LAUNCH(mp_reset_offers, cells, cell_to_arrival, false);
    if (route.arrived > 0)
      mp_gather_into(mesh->field_values[at], arrived, row_bytes, cell_to_arrival, cells);
  }
  mp_route_free(&route);
}

void mp_mesh_join_grids(mp_mesh *mesh, const int32_t *cell_grids) {
  const mp_blocks *own = &mesh->own_cells;
  MP_SCRATCH mp_gid *lowest_ids = mp_mesh_find_first_cells(mesh);
  MP_SCRATCH int32_t *first_copy_grids = look_up_grids(own, cell_grids, lowest_ids);
  MP_SCRATCH mp_gid *targets = MP_NEW(mp_gid, own->count);
  MP_SCRATCH int32_t *stays = MP_NEW(int32_t, own->count);
  MP_LAUNCH(mp_choose_cell_targets, own->count, cell_grids, first_copy_grids, lowest_ids,
            own->first, targets, stays);
  pool_cell_fields(mesh, targets);
  mp_mesh_compact_cells(mesh, stays);
}
