#include "pipeline/topology/clean.h"

#include "kernels/backend/memory.h"
#include "kernels/mesh/ids_kernels.h"
#include "kernels/topology/clean_kernels.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/duplicates.h"

static mp_gid keep_cells(mp_mesh *mesh, const int32_t *is_kept) {
  const mp_gid before = mesh->own_cells.total;
  mp_mesh_compact_cells(mesh, is_kept);
  return before - mesh->own_cells.total;
}

static mp_gid keep_verts(mp_mesh *mesh, const int32_t *is_kept, const mp_lid *vert_to_kept) {
  const mp_gid before = mesh->verts.own.total;
  mp_mesh_compact_verts(mesh, is_kept, vert_to_kept, NULL);
  return before - mesh->verts.own.total;
}

static int32_t *flag_lowest(const mp_gid *lowest_ids, const mp_distribution *own) {
  int32_t *is_lowest = MP_NEW(int32_t, own->count);
  MP_LAUNCH(mp_flag_lowest_ids, own->count, lowest_ids, own->first, is_lowest);
  return is_lowest;
}

static mp_gid remove_collapsed_cells(mp_mesh *mesh) {
  MP_SCRATCH int32_t *has_extent = MP_NEW(int32_t, mesh->own_cells.count);
  MP_LAUNCH(mp_flag_extent, mesh->own_cells.count, mesh->cells, mp_index_map_ids(&mesh->verts),
            has_extent);
  return keep_cells(mesh, has_extent);
}

// Equal cells are compared at the owner of one of their vertices, which is usually their own rank.
static uint64_t *find_meeting_ranks(const mp_mesh *mesh, const mp_row_keys *keys) {
  MP_SCRATCH mp_gid *ids = MP_NEW(mp_gid, keys->layout.rows);
  MP_LAUNCH(mp_pick_key_verts, keys->layout.rows, keys->layout, keys->words, ids);
  return mp_distribution_find_owners(&mesh->verts.own, ids, keys->layout.rows);
}

mp_gid *mp_mesh_find_first_cells(const mp_mesh *mesh) {
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, cells);
  MP_LAUNCH(mp_measure_cell_keys, cells, mesh->cells, lengths);
  mp_ragged layout = mp_common_layout(lengths, cells);
  MP_FREE(lengths);
  MP_SCRATCH mp_gid *words = MP_NEW(mp_gid, layout.items);
  MP_LAUNCH(mp_write_cell_keys, cells, mesh->cells, mp_index_map_ids(&mesh->verts), layout, words);
  const mp_row_keys keys = {layout, words, false};
  mp_gid *lowest_ids = mp_ranks() > 1 ? mp_find_duplicates_at(&keys, mesh->own_cells.first,
                                                              find_meeting_ranks(mesh, &keys))
                                      : mp_find_duplicates(&keys, mesh->own_cells.first);
  mp_ragged_free(&layout);
  return lowest_ids;
}

static mp_gid remove_duplicate_cells(mp_mesh *mesh) {
  MP_SCRATCH mp_gid *lowest_ids = mp_mesh_find_first_cells(mesh);
  MP_SCRATCH int32_t *is_lowest = flag_lowest(lowest_ids, &mesh->own_cells);
  return keep_cells(mesh, is_lowest);
}

int32_t *mp_mesh_flag_used_verts(const mp_mesh *mesh) {
  int32_t *is_used = MP_NEW_ZEROED(int32_t, mp_index_map_count(&mesh->verts));
  MP_LAUNCH(mp_raise_flags, mesh->cells.layout.items, mesh->cells.corner_to_vert, NULL, is_used);
  mp_index_map_reduce_flags(&mesh->verts, is_used);
  return is_used;
}

mp_gid mp_mesh_remove_unused_verts(mp_mesh *mesh) {
  MP_SCRATCH int32_t *is_used = mp_mesh_flag_used_verts(mesh);
  return keep_verts(mesh, is_used, NULL);
}

static mp_row_keys positions_of(const mp_mesh *mesh) {
  return (mp_row_keys){mp_ragged_uniform(mesh->verts.own.count, 3), mesh->points, true};
}

static mp_gid merge_within_ranks(mp_mesh *mesh) {
  const mp_row_keys positions = positions_of(mesh);
  MP_SCRATCH mp_lid *vert_to_lowest = mp_row_keys_match(&positions);
  MP_SCRATCH int32_t *is_lowest = MP_NEW(int32_t, positions.layout.rows);
  MP_LAUNCH(mp_flag_lowest_rows, positions.layout.rows, vert_to_lowest, is_lowest);
  return keep_verts(mesh, is_lowest, vert_to_lowest);
}

mp_gid mp_mesh_merge_verts(mp_mesh *mesh, const mp_gid *lowest_ids) {
  const mp_distribution *own = &mesh->verts.own;
  if (mp_comm_reduce(MP_OP_SUM,
                     MP_LAUNCH(mp_count_redirected, own->count, lowest_ids, own->first)) == 0)
    return 0;
  mp_mesh_redirect_corners(mesh, lowest_ids);
  MP_SCRATCH int32_t *is_lowest = flag_lowest(lowest_ids, own);
  return keep_verts(mesh, is_lowest, NULL);
}

static mp_gid merge_between_ranks(mp_mesh *mesh) {
  const mp_row_keys positions = positions_of(mesh);
  MP_SCRATCH mp_gid *lowest_ids = mp_find_duplicates(&positions, mesh->verts.own.first);
  return mp_mesh_merge_verts(mesh, lowest_ids);
}

// Most copies in a soup are on one rank, so merging there first leaves few to send.
mp_gid mp_mesh_merge_coincident_verts(mp_mesh *mesh) {
  const mp_gid merged = merge_within_ranks(mesh);
  return mp_ranks() > 1 ? merged + merge_between_ranks(mesh) : merged;
}

mp_clean_result mp_mesh_clean(mp_mesh *mesh) {
  mp_clean_result result = {.collapsed_cells = remove_collapsed_cells(mesh)};
  result.duplicate_cells = remove_duplicate_cells(mesh);
  result.unused_points = mp_mesh_remove_unused_verts(mesh);
  return result;
}

mp_removal mp_mesh_extract_cells(mp_mesh *mesh, const int32_t *is_kept) {
  const mp_gid cells = keep_cells(mesh, is_kept);
  return (mp_removal){cells, mp_mesh_remove_unused_verts(mesh)};
}
