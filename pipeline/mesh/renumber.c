#include "pipeline/mesh/renumber.h"

#include "kernels/array/hilbert.h"
#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/mesh/partition_kernels.h"
#include "kernels/mesh/renumber_kernels.h"
#include "pipeline/mesh/file_order.h"
#include "pipeline/mesh/migrate.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/ids.h"
#include "pipeline/parallel/selection.h"
#include "pipeline/parallel/statistics.h"

enum { LEVELS = 21, KEY_BITS = 3 * LEVELS };

static double mean_gap(mp_mesh *mesh) {
  const mp_lid cells = mesh->own_cells.count;
  mp_mesh_close_vert_gaps(mesh);
  MP_SCRATCH mp_gid *ids = mp_mesh_vert_ids(mesh);
  MP_SCRATCH double *gaps = MP_NEW(double, cells), *edges = MP_NEW(double, cells);
  MP_LAUNCH(mp_sum_row_gaps, cells, mesh->cells, ids, gaps, edges);
  const double sum = mp_sum_of((mp_sample){gaps, NULL}, cells);
  return sum / mp_sum_of((mp_sample){edges, NULL}, cells);
}

// Gives each rank an equal share of the keys, in their order.
static mp_route route_by_keys(const uint64_t *keys, mp_lid rows) {
  MP_HOST_SCRATCH int64_t *splitters =
      mp_find_splitters(mp_duplicate(keys, rows, sizeof *keys), rows, KEY_BITS);
  MP_SCRATCH int64_t *starts = mp_alloc_from_host(splitters, mp_ranks() - 1, sizeof *starts);
  uint64_t *row_to_rank = MP_NEW(uint64_t, rows);
  MP_LAUNCH(mp_count_cuts, rows, keys, starts, mp_ranks() - 1, row_to_rank);
  return mp_route_create(row_to_rank, rows);
}

// Sorts all ranks' rows by their keys, and then by their ids, which it drops.
static mp_permutation take_sorting(mp_mesh *mesh, mp_association association,
                                   MP_TAKES uint64_t *own_keys) {
  const mp_lid rows = mp_mesh_rows(mesh, association)->count;
  mp_permutation by =
      mp_permutation_by_route(mp_ranks() > 1 ? route_by_keys(own_keys, rows) : (mp_route){0}, rows);
  MP_SCRATCH mp_gid *ids = mp_permutation_send(
      &by, mp_ids_of_rows(mp_mesh_own_ids(mesh, association), NULL, rows), sizeof *ids);
  MP_FREE(mesh->ids[association]);
  MP_SCRATCH uint64_t *keys = mp_permutation_send(&by, own_keys, sizeof *keys);
  MP_SCRATCH mp_lid *by_id = mp_order_ids(ids, by.own.count);
  if (by_id)
    mp_arrays_gather(&(mp_array_ref){&keys, sizeof *keys}, 1, by_id, by.own.count, by.own.count);
  MP_SCRATCH mp_lid *by_key = mp_sort(&keys, by.own.count, KEY_BITS);
  by.row_to_arrival = by_id ? mp_gather(by_id, sizeof *by_id, by_key, by.own.count)
                            : mp_duplicate(by_key, by.own.count, sizeof *by_key);
  return by;
}

static uint64_t *key_cells(const mp_mesh *mesh, const mp_box *box) {
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh),
                    *centres = MP_NEW(double, 3 * (int64_t)mesh->own_cells.count);
  MP_LAUNCH(mp_find_cell_centres, mesh->own_cells.count, mesh->cells, points, centres);
  return mp_hilbert_keys(centres, mesh->own_cells.count, box, LEVELS);
}

mp_renumber_result mp_mesh_renumber(mp_mesh *mesh) {
  mp_renumber_result result = {.before = mean_gap(mesh)};
  const mp_box box = mp_mesh_box(mesh);
  uint64_t *cell_keys = key_cells(mesh, &box);
  mp_mesh_discard_derived(mesh);
  const mp_permutation of_verts = take_sorting(
      mesh, MP_ON_POINTS, mp_hilbert_keys(mesh->points, mesh->verts.own.count, &box, LEVELS));
  mesh->points = mp_permute(&of_verts, mesh->points, sizeof(mp_vec));
  const mp_moved_verts verts = mp_mesh_move_verts(mesh, of_verts);
  mp_mesh_move_cells(mesh, take_sorting(mesh, MP_ON_CELLS, cell_keys), verts);
  mesh->is_partitioned = mesh->is_on_curve = mesh->is_balanced = false;
  result.after = mean_gap(mesh);
  return result;
}
