#include "pipeline/files/assemble.h"

#include "io/source/source.h"
#include "kernels/array/compact.h"
#include "kernels/base/host.h"
#include "kernels/files/assemble_kernels.h"
#include "kernels/files/copies_kernels.h"
#include "kernels/files/numbers_kernels.h"
#include "kernels/mesh/edit_kernels.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/files/copies.h"
#include "pipeline/mesh/file_order.h"
#include "pipeline/mesh/transfer.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/components.h"
#include "pipeline/parallel/duplicates.h"
#include "pipeline/parallel/scatter.h"
#include "pipeline/topology/clean.h"
#include "pipeline/topology/triangulate.h"

#include <inttypes.h>

// Coincident points of one partition pair up with those of another in order, up to this many.
enum { MAX_PAIRED_COPIES = 8 };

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

typedef struct {
  const mp_mesh *mesh;
  const int32_t *blocks, *partitions;
  int id_field; // Or -1.
} point_origins;

// For each point, the lowest id among its copies. Copies have the same block, the same global id
// (or position, without ids), and the same hash if there are `hashes`. With `pairs`, points of one
// partition stay apart unless they share a global id.
static mp_gid *find_first_points(const point_origins *origins, const uint64_t *hashes, bool pairs) {
  const mp_mesh *mesh = origins->mesh;
  const mp_distribution *own = &mesh->verts.own;
  const int id_field = origins->id_field;
  MP_SCRATCH double *words = MP_NEW(double, (int64_t)MP_POINT_KEY_WORDS * own->count);
  MP_LAUNCH(mp_key_copies, own->count, .points = mesh->points, .blocks = origins->blocks,
            .partitions = origins->partitions,
            .ids = id_field < 0 ? NULL : mesh->field_values[id_field],
            .id_bytes = id_field < 0 ? 0 : (int)mp_field_row_bytes(&mesh->schema.fields[id_field]),
            .hashes = hashes, .first = own->first, .keys = words);
  const mp_row_keys keys = {mp_ragged_uniform(own->count, MP_POINT_KEY_WORDS), words,
                            .are_reals = true};
  for (int round = 1; pairs && round <= MAX_PAIRED_COPIES; round++) {
    MP_SCRATCH mp_gid *lowest_ids = mp_find_duplicates(&keys, own->first);
    if (mp_comm_reduce(MP_OP_SUM, MP_LAUNCH(mp_count_copies, own->count, lowest_ids, own->first,
                                            round == MAX_PAIRED_COPIES, words)) == 0)
      break;
  }
  MP_LAUNCH(mp_forget_partitions, own->count, words);
  return mp_find_duplicates(&keys, own->first);
}

static int64_t count_merging(const mp_gid *targets, const mp_distribution *own) {
  return mp_comm_sum((int64_t)MP_LAUNCH(mp_count_redirected, own->count, targets, own->first));
}

// Chooses the targets again, so that a point merges only into a copy with the same values.
static void keep_unequal_points_apart(const point_origins *origins, const mp_copies *copies,
                                      mp_gid **targets) {
  const mp_distribution *own = &copies->mesh->verts.own;
  MP_SCRATCH mp_gid *classes = find_first_points(origins, NULL, false);
  MP_HOST_SCRATCH char *differing = NULL;
  MP_SCRATCH uint64_t *hashes = mp_copies_hash(copies, classes, *targets, &differing);
  if (origins->id_field >= 0)
    mp_copies_hash_positions(copies, classes, hashes);
  const int64_t candidates = count_merging(*targets, own);
  mp_free(*targets);
  *targets = find_first_points(origins, hashes, true);
  const int64_t apart = candidates - count_merging(*targets, own);
  if (apart > 0 && differing)
    mp_warn("%" PRId64 " points stay apart from their copies, as their values differ in: %s; to "
            "merge them, add a weld stage, or leave those out of input.fields",
            apart, differing);
}

// Flags the rows that the ghost field does not mark as duplicates, and clears that mark. NULL
// without such a field. `*is_spent` says whether the field is then all zero, and so can be dropped.
static int32_t *take_copy_flags(mp_mesh *mesh, mp_association association, bool *is_spent) {
  const int at = mp_schema_find(&mesh->schema, association, MP_GHOST_FIELD);
  *is_spent = false;
  if (at < 0 || mesh->schema.fields[at].components != 1)
    return NULL;
  const mp_lid rows = mp_mesh_rows(mesh, association)->count;
  int32_t *is_own = MP_NEW(int32_t, rows);
  *is_spent = mp_comm_reduce(MP_OP_OR, MP_LAUNCH(mp_take_copy_flags, rows, mesh->field_values[at],
                                                 is_own)) == 0;
  return is_own;
}

// Returns the points that are only ghosts: those that no cell is left to use, and that were flagged
// as copies or used by ghost cells. Their values may be stale. NULL if the mesh has no ghosts.
static int32_t *drop_ghost_cells(mp_mesh *mesh, const int32_t *is_own_point,
                                 const int32_t *is_own_cell) {
  if (!is_own_point && !is_own_cell)
    return NULL;
  MP_SCRATCH int32_t *was_used = mp_mesh_flag_used_verts(mesh);
  if (is_own_cell)
    mp_mesh_compact_cells(mesh, is_own_cell);
  int32_t *used_then_idle = mp_mesh_flag_used_verts(mesh);
  MP_LAUNCH(mp_flag_idle_points, mesh->verts.own.count, is_own_point, was_used, used_then_idle);
  return used_then_idle;
}

void mp_mesh_join_partitions(mp_mesh *mesh, const int32_t *vert_blocks,
                             const int32_t *vert_partitions, uint8_t *const *is_uncovered) {
  bool is_spent[2];
  MP_SCRATCH int32_t *is_own_point = take_copy_flags(mesh, MP_ON_POINTS, &is_spent[MP_ON_POINTS]);
  MP_SCRATCH int32_t *is_own_cell = take_copy_flags(mesh, MP_ON_CELLS, &is_spent[MP_ON_CELLS]);
  const point_origins origins = {mesh, vert_blocks, vert_partitions,
                                 mp_schema_find_global_ids(&mesh->schema)};
  mp_copies copies = {mesh, MP_ON_POINTS, is_uncovered, NULL};
  MP_SCRATCH mp_gid *targets = find_first_points(&origins, NULL, true);
  if (!mp_copies_are_exact(&copies, targets)) {
    MP_SCRATCH int32_t *is_idle = drop_ghost_cells(mesh, is_own_point, is_own_cell);
    copies.is_idle = is_idle;
    keep_unequal_points_apart(&origins, &copies, &targets);
    mp_copies_fill_targets(&copies, targets);
  } else if (is_own_cell) {
    mp_mesh_compact_cells(mesh, is_own_cell);
  }
  mp_mesh_merge_verts(mesh, targets, NULL);
  for (mp_association association = MP_ON_POINTS; association <= MP_ON_CELLS; association++)
    if (is_spent[association])
      mp_mesh_remove_field(mesh, mp_schema_find(&mesh->schema, association, MP_GHOST_FIELD));
}

// A cell's target is its first copy, or itself if that copy is in the same grid.
static void choose_cell_targets(const mp_distribution *own, const int32_t *cell_grids,
                                const mp_gid *lowest_ids, mp_gid *targets, int32_t *stays) {
  MP_SCRATCH int32_t *first_copy_grids =
      mp_look_up(own->count, cell_grids, sizeof *cell_grids, lowest_ids, own->count);
  MP_LAUNCH(mp_choose_cell_targets, own->count, .own_grids = cell_grids,
            .first_copy_grids = first_copy_grids, .lowest_ids = lowest_ids, .first = own->first,
            .targets = targets, .stays = stays);
}

void mp_mesh_join_grids(mp_mesh *mesh, const int32_t *cell_grids, uint8_t *const *is_uncovered) {
  const mp_distribution *own = &mesh->own_cells;
  const mp_copies copies = {mesh, MP_ON_CELLS, is_uncovered, NULL};
  MP_SCRATCH mp_gid *classes = mp_mesh_find_first_cells(mesh);
  MP_SCRATCH mp_gid *targets = MP_NEW(mp_gid, own->count);
  MP_SCRATCH int32_t *stays = MP_NEW(int32_t, own->count);
  choose_cell_targets(own, cell_grids, classes, targets, stays);
  MP_HOST_SCRATCH char *differing = NULL;
  MP_SCRATCH uint64_t *hashes = mp_copies_hash(&copies, classes, targets, &differing);
  if (differing) {
    const int64_t candidates = count_merging(targets, own);
    MP_LAUNCH(mp_mix_hashes, own->count, (const uint64_t *)classes, hashes);
    MP_SCRATCH mp_gid *lowest_ids = mp_find_duplicates(
        &(mp_row_keys){mp_ragged_uniform(own->count, 1), .words = hashes}, own->first);
    choose_cell_targets(own, cell_grids, lowest_ids, targets, stays);
    mp_warn("%" PRId64 " cells are kept twice, as two grids give them different values of: %s",
            candidates - count_merging(targets, own), differing);
  }
  mp_copies_fill_targets(&copies, targets);
  mp_mesh_transfer(mesh, &(mp_transfer){MP_ON_CELLS, .targets = targets});
  mp_mesh_compact_cells(mesh, stays);
}

void mp_mesh_join_pairs(mp_mesh *mesh, const mp_gid *pairs, mp_lid count) {
  const mp_lid ends = mp_narrow(2 * (int64_t)count);
  MP_SCRATCH mp_lid *parents = MP_NEW(mp_lid, ends);
  MP_LAUNCH(mp_link_pairs, ends, parents);
  MP_SCRATCH mp_gid *firsts = mp_components_of_forest(mesh->verts.own.count, parents, pairs, ends);
  mp_mesh_merge_verts(mesh, firsts, "reading");
}

void mp_mesh_join_coincident_points(mp_mesh *mesh) {
  const mp_distribution *own = &mesh->verts.own;
  MP_SCRATCH mp_gid *firsts = mp_find_duplicates(
      &(mp_row_keys){mp_ragged_uniform(own->count, 3), mesh->points, .are_reals = true},
      own->first);
  mp_mesh_merge_verts(mesh, firsts, "reading");
}

void mp_mesh_join_repeated_cells(mp_mesh *mesh) {
  MP_SCRATCH mp_gid *firsts = mp_mesh_find_first_cells(mesh);
  // Copies are meant to differ in their sets and numbers, so those are settled without a warning.
  mp_mesh_transfer(mesh, &(mp_transfer){MP_ON_CELLS, .targets = firsts});
  const int at = mp_schema_find(&mesh->schema, MP_ON_CELLS, mp_number_fields[MP_ON_CELLS]);
  if (at >= 0) {
    MP_SCRATCH void *numbers = mesh->field_values[at];
    mesh->field_values[at] =
        mp_look_up(mesh->own_cells.count, numbers, mp_field_row_bytes(&mesh->schema.fields[at]),
                   firsts, mesh->own_cells.count);
  }
  mp_mesh_merge_cells(mesh, firsts, "reading");
}

// The field that numbers these rows, if its values are a permutation of them; otherwise -1.
static int find_permutation(const mp_mesh *mesh, mp_association association, const char *name) {
  const int at = mp_schema_find(&mesh->schema, association, name);
  if (at < 0 || mesh->schema.fields[at].type != MP_INT64 || mesh->schema.fields[at].components != 1)
    return -1;
  const mp_distribution *own = mp_mesh_rows(mesh, association);
  const mp_gid *ids = mesh->field_values[at];
  if (mp_comm_reduce(MP_OP_SUM, MP_LAUNCH(mp_count_strays, own->count, ids, own->total)) > 0)
    return -1;
  mp_scatter scatter = mp_scatter_create(own, ids, own->count);
  MP_SCRATCH int32_t *is_reached = MP_NEW_ZEROED(int32_t, own->count);
  MP_LAUNCH(mp_raise_flags, scatter.route.arrived, scatter.arrival_to_row, NULL, is_reached);
  mp_scatter_free(&scatter);
  return mp_comm_reduce(MP_OP_SUM, MP_LAUNCH(mp_count_changes, own->count, is_reached)) ? -1 : at;
}

void mp_mesh_restore_order(mp_mesh *mesh) {
  static const char *const names[] = {[MP_ON_POINTS] = MP_POINT_IDS_FIELD,
                                      [MP_ON_CELLS] = MP_CELL_IDS_FIELD};
  for (mp_association association = MP_ON_POINTS; association <= MP_ON_CELLS; association++)
    if (find_permutation(mesh, association, names[association]) < 0 || !mp_agree())
      return;
  for (mp_association association = MP_ON_POINTS; association <= MP_ON_CELLS; association++) {
    const int at = mp_schema_find(&mesh->schema, association, names[association]);
    mesh->ids[association] = mesh->field_values[at];
    mesh->field_values[at] = NULL;
    mp_mesh_remove_field(mesh, at);
  }
  mp_mesh_return_to_file_order(mesh);
}
