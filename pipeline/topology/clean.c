#include "pipeline/topology/clean.h"

#include "kernels/array/match_kernels.h"
#include "kernels/backend/memory.h"
#include "kernels/mesh/ids_kernels.h"
#include "kernels/topology/clean_kernels.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/mesh/subset.h"
#include "pipeline/mesh/totals.h"
#include "pipeline/mesh/transfer.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/equivalence.h"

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

static int32_t *flag_lowest(const mp_gid *firsts, const mp_distribution *own) {
  int32_t *is_lowest = MP_NEW(int32_t, own->count);
  MP_LAUNCH(mp_flag_lowest_ids, own->count, firsts, own->first, is_lowest);
  return is_lowest;
}

static mp_gid remove_collapsed_cells(mp_mesh *mesh) {
  MP_SCRATCH int32_t *has_extent = MP_NEW(int32_t, mesh->own_cells.count);
  MP_SCRATCH mp_gid *ids = mp_mesh_vert_ids(mesh);
  MP_LAUNCH(mp_flag_extent, mesh->own_cells.count, mesh->cells, mp_listed_ids(ids), has_extent);
  return keep_cells(mesh, has_extent);
}

uint64_t *mp_mesh_find_meeting_ranks(const mp_mesh *mesh, const mp_row_keys *keys,
                                     int skipped_words) {
  MP_SCRATCH mp_gid *verts = MP_NEW(mp_gid, keys->layout.rows);
  MP_LAUNCH(mp_pick_key_verts, keys->layout.rows, keys->layout, keys->words, skipped_words, verts);
  return mp_distribution_find_owners(&mesh->verts.own, verts, keys->layout.rows);
}

static void match_across_ranks(const mp_mesh *mesh, const mp_cells *cells, mp_row_ids cell_ids,
                               const mp_row_keys *keys, mp_equivalence *copies) {
  MP_SCRATCH int32_t *is_shared = mp_index_map_flag_shared(&mesh->verts);
  MP_SCRATCH int32_t *may_cross = MP_NEW(int32_t, copies->rows);
  MP_LAUNCH(mp_flag_border_cells, copies->rows, *cells, copies->row_to_label, is_shared, may_cross);
  mp_row_map border = mp_row_map_create(may_cross, NULL, copies->rows);
  MP_SCRATCH mp_gid *ids = mp_ids_of_rows(cell_ids, border.new_to_old, border.new_rows);
  mp_row_keys sent = {.ids = ids};
  MP_SCRATCH const void *words = mp_ragged_gather(&keys->layout, keys->words, sizeof(mp_gid),
                                                  border.new_to_old, border.new_rows, &sent.layout);
  sent.words = words;
  mp_equivalence_join_ranks(copies, border.new_to_old, &sent,
                            mp_mesh_find_meeting_ranks(mesh, &sent, 1));
  mp_ragged_free(&sent.layout);
  mp_row_map_free(&border);
}

// For each of some of the mesh's cells, the index of its first copy among those of all ranks.
static mp_gid *find_firsts(const mp_mesh *mesh, const mp_cells *cells, mp_row_ids cell_ids) {
  const mp_lid count = cells->layout.rows;
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_measure_cell_keys, count, *cells, lengths);
  mp_ragged layout = mp_common_layout(lengths, count);
  MP_FREE(lengths);
  MP_SCRATCH mp_gid *words = MP_NEW(mp_gid, layout.items);
  MP_LAUNCH(mp_write_cell_keys, count, *cells, mp_index_map_ids(&mesh->verts), layout, words);
  const mp_row_keys keys = {layout, .words = words};
  mp_equivalence copies = mp_equivalence_of_equal(&keys);
  if (mp_ranks() > 1)
    match_across_ranks(mesh, cells, cell_ids, &keys, &copies);
  MP_FREE(words);
  mp_ragged_free(&layout);
  mp_gid *firsts = mp_index_map_to_global(&copies.labels, copies.row_to_label, count);
  mp_equivalence_free(&copies);
  return firsts;
}

mp_gid *mp_mesh_find_first_cells(const mp_mesh *mesh) {
  return find_firsts(mesh, &mesh->cells, mp_mesh_own_ids(mesh, MP_ON_CELLS));
}

mp_gid *mp_mesh_find_first_facets(const mp_mesh *mesh) {
  const mp_distribution *own = &mesh->own_cells;
  mp_subset facets = mp_subset_of_facets(mesh);
  const mp_lid count = facets.own.count, *rows = facets.map.new_to_old;
  MP_SCRATCH mp_gid *ids = mp_ids_of_rows(mp_mesh_own_ids(mesh, MP_ON_CELLS), rows, count);
  MP_SCRATCH mp_gid *among_facets = find_firsts(mesh, &facets.cells, mp_listed_ids(ids));
  MP_SCRATCH mp_gid *indices =
      mp_ids_of_rows((mp_row_ids){own->first, own->count, NULL}, rows, count);
  MP_SCRATCH mp_gid *of_facets = mp_look_up(count, indices, sizeof *indices, among_facets, count);
  mp_gid *firsts = mp_sequence(own->first, own->count);
  mp_place_into(firsts, of_facets, sizeof *firsts, rows, count);
  mp_subset_free(&facets);
  return firsts;
}

mp_gid mp_mesh_merge_cells(mp_mesh *mesh, const mp_gid *firsts, const char *merger) {
  mp_mesh_transfer(mesh, &(mp_transfer){MP_ON_CELLS, .targets = firsts, .merger = merger});
  MP_SCRATCH int32_t *is_lowest = flag_lowest(firsts, &mesh->own_cells);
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

mp_gid mp_mesh_merge_own_verts(mp_mesh *mesh, const mp_lid *vert_to_kept) {
  MP_SCRATCH int32_t *is_kept = MP_NEW(int32_t, mesh->verts.own.count);
  MP_LAUNCH(mp_flag_lowest_rows, mesh->verts.own.count, vert_to_kept, is_kept);
  return keep_verts(mesh, is_kept, vert_to_kept);
}

mp_gid mp_mesh_merge_verts(mp_mesh *mesh, const mp_gid *firsts, const char *merger) {
  const mp_distribution *own = &mesh->verts.own;
  if (mp_comm_reduce(MP_OP_SUM, MP_LAUNCH(mp_count_redirected, own->count, firsts, own->first)) ==
      0)
    return 0;
  mp_mesh_transfer(mesh, &(mp_transfer){MP_ON_POINTS, .targets = firsts, .merger = merger});
  mp_mesh_redirect_corners(mesh, firsts);
  MP_SCRATCH int32_t *is_lowest = flag_lowest(firsts, own);
  return keep_verts(mesh, is_lowest, NULL);
}

// A vertex that no cell uses has no neighbour to hand its amounts to.
static void warn_of_stray_amounts(const mp_mesh *mesh, const int32_t *is_used,
                                  const char *operation) {
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    if (field->association == MP_ON_POINTS && field->rule == MP_RULE_AMOUNT &&
        mp_comm_reduce(MP_OP_OR, MP_LAUNCH(mp_drops_amount,
                                           (int64_t)mesh->verts.own.count * field->components,
                                           mp_mesh_stored_field(mesh, at), is_used)))
      mp_warn("%s drops unused points that hold some of the amount %s", operation, field->name);
  }
}

mp_clean_result mp_mesh_clean_for(mp_mesh *mesh, const char *operation, mp_totals totals) {
  mp_clean_result result = {.collapsed_cells = remove_collapsed_cells(mesh)};
  MP_SCRATCH mp_gid *firsts = mp_mesh_find_first_cells(mesh);
  result.duplicate_cells = mp_mesh_merge_cells(mesh, firsts, operation);
  MP_FREE(firsts);
  MP_SCRATCH int32_t *is_used = mp_mesh_flag_used_verts(mesh);
  warn_of_stray_amounts(mesh, is_used, operation);
  result.unused_points = keep_verts(mesh, is_used, NULL);
  mp_mesh_restore_totals(mesh, totals);
  return result;
}

mp_clean_result mp_mesh_clean(mp_mesh *mesh) {
  mp_mesh_partition(mesh);
  return mp_mesh_clean_for(mesh, "compact", mp_mesh_take_totals(mesh, MP_TOTALS_OF_THE_MESH));
}

mp_removal mp_mesh_extract_cells(mp_mesh *mesh, const int32_t *is_kept) {
  const mp_gid cells = keep_cells(mesh, is_kept);
  return (mp_removal){cells, mp_mesh_remove_unused_verts(mesh)};
}
