#include "pipeline/remesh/export.h"

#include "kernels/array/primitives.h"
#include "kernels/mesh/order_kernels.h"
#include "kernels/mesh/sets_kernels.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/ids.h"
#include "pipeline/parallel/permutation.h"
#include "pipeline/parallel/scatter.h"
#include "pipeline/remesh/sources.h"

// How the vertices that the complex has kept are known on both sides.
typedef struct {
  mp_gid *old_indices; // For each own vertex of the complex; 0 for a new one.
  mp_gid *new_indices; // For each vertex of the mesh, own and ghost, that a frozen cell uses.
} kept_verts;

// Input vertices meet by their ids, which are their rows in the file.
static mp_gid *pass_by_id(const mp_distribution *file, const mp_gid *ids, const mp_gid *values,
                          mp_lid count, const mp_gid *asked, mp_lid asked_count) {
  MP_SCRATCH mp_gid *by_id = MP_NEW_ZEROED(mp_gid, file->count);
  mp_scatter scatter = mp_scatter_create(file, ids, count);
  mp_scatter_rows(&scatter, values, sizeof *values, by_id);
  mp_scatter_free(&scatter);
  return mp_look_up(file->count, by_id, sizeof *by_id, asked, asked_count);
}

static kept_verts match_kept_verts(const mp_remesh *remesh, const mp_mesh *mesh, const mp_gid *ids,
                                   const int32_t *is_old, const int32_t *is_frozen) {
  const mp_distribution *old = &mesh->verts.own;
  const mp_gid *old_ids = mp_mesh_overlap(mesh)->ids;
  mp_distribution file = mp_distribution_even(old->total);
  mp_row_map kept = mp_row_map_create(is_old, NULL, remesh->complex.owned);
  MP_SCRATCH mp_gid *kept_ids = mp_gather(ids, sizeof *ids, kept.new_to_old, kept.new_rows);
  kept_verts result = {MP_NEW_ZEROED(mp_gid, remesh->complex.owned),
                       MP_NEW_ZEROED(mp_gid, mp_index_map_count(&mesh->verts))};
  if (mesh->schema.field_count > 0) {
    MP_SCRATCH mp_gid *indices = mp_sequence(old->first, old->count);
    MP_SCRATCH mp_gid *found =
        pass_by_id(&file, old_ids, indices, old->count, kept_ids, kept.new_rows);
    mp_place_into(result.old_indices, found, sizeof *found, kept.new_to_old, kept.new_rows);
  }
  MP_SCRATCH int32_t *is_used = MP_NEW_ZEROED(int32_t, mp_index_map_count(&mesh->verts));
  mp_mesh_flag_verts_of_cells(mesh, is_frozen, is_used);
  mp_row_map used = mp_row_map_create(is_used, NULL, old->count);
  if (mp_comm_sum(used.new_rows) > 0) {
    MP_SCRATCH mp_gid *indices =
                          mp_index_map_to_global(&remesh->verts, kept.new_to_old, kept.new_rows),
                      *asked = mp_gather(old_ids, sizeof *old_ids, used.new_to_old, used.new_rows);
    MP_SCRATCH mp_gid *found =
        pass_by_id(&file, kept_ids, indices, kept.new_rows, asked, used.new_rows);
    mp_place_into(result.new_indices, found, sizeof *found, used.new_to_old, used.new_rows);
    mp_index_map_bcast(&mesh->verts, result.new_indices, sizeof(mp_gid));
  }
  mp_row_map_free(&used);
  mp_row_map_free(&kept);
  mp_distribution_free(&file);
  return result;
}

// Turns the own vertices' ids into their places along the curve, and adds the ghosts'.
static void number_along_curve(const mp_remesh *remesh, mp_gid *ids) {
  const mp_distribution *own = &remesh->verts.own;
  mp_ids_close_gaps(ids, own);
  const int id_bits = mp_bits_below(own->total);
  const mp_box box = mp_box_of(remesh->complex.points, own->count);
  MP_SCRATCH uint64_t *keys =
      mp_hilbert_keys(remesh->complex.points, own->count, &box, MP_MIN((62 - id_bits) / 3, 12));
  MP_LAUNCH(mp_prefix_ids, own->count, keys, id_bits, ids);
  mp_ids_close_gaps(ids, own);
  mp_index_map_bcast(&remesh->verts, ids, sizeof *ids);
}

// Fills in what is written, and returns the cells' ids, which ascend.
static mp_gid *order_cells(const mp_remesh *remesh, const mp_mesh *mesh, const mp_gid *vert_ids,
                           const int32_t *is_frozen, mp_written_cells *written, mp_lid *count) {
  const mp_complex *complex = &remesh->complex;
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, complex->owned);
  const mp_gid most = (mp_gid)mp_comm_reduce(
      MP_OP_MAX, MP_LAUNCH(mp_count_written_cells, complex->owned, *complex, vert_ids, counts));
  const mp_gid run_length = MP_MAX(most * remesh->verts.own.total, mesh->own_cells.total);
  mp_lid simplices;
  MP_SCRATCH mp_lid *firsts = mp_scan_rows(counts, complex->owned, &simplices);
  MP_SCRATCH mp_lid *rows = MP_NEW(mp_lid, simplices);
  MP_SCRATCH mp_gid *ids = MP_NEW(mp_gid, simplices);
  MP_LAUNCH(mp_order_written_cells, complex->owned, .complex = *complex, .ids = vert_ids,
            .firsts = firsts, .most = most, .run_length = run_length, .written_to_cell = rows,
            .cell_ids = ids);

  mp_row_map frozen = mp_row_map_create(is_frozen, NULL, mesh->own_cells.count);
  MP_SCRATCH mp_gid *frozen_ids =
      mp_ids_of_rows(mp_mesh_own_ids(mesh, MP_ON_CELLS), frozen.new_to_old, frozen.new_rows);
  MP_LAUNCH(mp_shift_ids, frozen.new_rows, frozen_ids, MP_RUN_OF_FROZEN_CELLS * run_length,
            frozen_ids);
  *count = mp_narrow((int64_t)simplices + frozen.new_rows);
  MP_SCRATCH mp_gid *all = mp_join(ids, simplices, frozen_ids, frozen.new_rows, sizeof *ids);
  MP_FREE(ids);
  *written =
      (mp_written_cells){*complex, simplices,
                         mp_join(rows, simplices, frozen.new_to_old, frozen.new_rows, sizeof *rows),
                         mp_order_ids(all, *count), mesh->cells};
  mp_row_map_free(&frozen);
  return written->order ? mp_gather(all, sizeof *all, written->order, *count)
                        : mp_duplicate(all, *count, sizeof *all);
}

// The new mesh has a ghost for each of the complex's, and for those of the frozen cells.
static mp_cells connect(const mp_remesh *remesh, const mp_mesh *mesh,
                        const mp_written_cells *written, mp_lid count, const int32_t *is_turned,
                        const mp_gid *new_indices, mp_index_map *verts) {
  mp_cells cells = {.types = MP_NEW(uint8_t, count)};
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_type_written_cells, count, *written, cells.types, lengths);
  cells.layout = mp_common_layout(lengths, count);
  const mp_lid of_complex = mp_index_map_count(&remesh->verts),
               of_mesh = mp_index_map_count(&mesh->verts);
  MP_SCRATCH mp_gid *indices = mp_index_map_to_global(&remesh->verts, NULL, of_complex);
  MP_SCRATCH mp_gid *all = mp_join(indices, of_complex, new_indices, of_mesh, sizeof *all);
  MP_SCRATCH mp_lid *old_to_new =
      mp_index_map_set_ghosts(verts, all, (int64_t)of_complex + of_mesh);
  cells.corner_to_vert = MP_NEW(mp_lid, cells.layout.items);
  MP_LAUNCH(mp_connect_written_cells, count, .written = *written, .old_to_new = old_to_new,
            .complex_verts = of_complex, .is_turned = is_turned, .cells = cells);
  return cells;
}

void mp_remesh_export(mp_remesh *remesh, mp_backdrop *backdrop, const mp_marks *marks,
                      const int32_t *is_frozen, mp_mesh *mesh) {
  const mp_lid owned = remesh->complex.owned;
  mp_gid *vert_ids = MP_NEW(mp_gid, mp_index_map_count(&remesh->verts));
  MP_SCRATCH int32_t *is_old = MP_NEW(int32_t, owned);
  MP_LAUNCH(mp_read_vertex_ids, owned, remesh->complex.verts, vert_ids, is_old);
  mp_index_map_bcast(&remesh->verts, remesh->complex.verts, sizeof(mp_vertex)); // For `has_moved`.
  const kept_verts kept = match_kept_verts(remesh, mesh, vert_ids, is_old, is_frozen);
  number_along_curve(remesh, vert_ids);
  mp_remesh_carry_point_fields(remesh, backdrop, marks, kept.old_indices, vert_ids, mesh);

  mp_written_cells written;
  mp_lid count;
  mp_gid *cell_ids = order_cells(remesh, mesh, vert_ids, is_frozen, &written, &count);
  MP_SCRATCH int32_t *is_turned =
      mp_remesh_carry_cell_fields(remesh, backdrop, &written, count, cell_ids, mesh);
  mp_backdrop_free(backdrop);
  mp_index_map verts = {.own = mp_distribution_from_count(owned)};
  mp_cells cells = connect(remesh, mesh, &written, count, is_turned, kept.new_indices, &verts);
  mp_free(kept.new_indices);
  mp_free(written.sources);
  mp_free(written.order);

  mp_mesh_discard_derived(mesh);
  MP_SWAP(mesh->verts, verts);
  MP_SWAP(mesh->cells, cells);
  MP_SWAP(mesh->points, remesh->complex.points);
  MP_SWAP(mesh->ids[MP_ON_POINTS], vert_ids);
  MP_SWAP(mesh->ids[MP_ON_CELLS], cell_ids);
  mp_index_map_free(&verts);
  mp_cells_free(&cells);
  mp_free(vert_ids);
  mp_free(cell_ids);
  mp_remesh_free(remesh);
  mp_distribution_free(&mesh->own_cells);
  mesh->own_cells = mp_distribution_from_count(count);
  if (mp_ids_limit(mesh->ids[MP_ON_CELLS], &mesh->own_cells) > (mp_gid)1 << 44)
    mp_ids_close_gaps(mesh->ids[MP_ON_CELLS], &mesh->own_cells);
  mesh->is_on_curve = mesh->is_balanced = false;
  mp_mesh_topology_changed(mesh);
}
