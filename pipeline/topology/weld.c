#include "pipeline/topology/weld.h"

#include "kernels/array/compact.h"
#include "kernels/mesh/ids_kernels.h"
#include "kernels/topology/weld_kernels.h"
#include "pipeline/mesh/points.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/components.h"

enum { MAX_IN_A_BIN = 2048 }; // Each is tested against all the others.

// The copies of vertices in one rank's bins.
typedef struct {
  mp_lid count;
  uint64_t *keys;
  double *points;
  mp_gid *ids;
} binned_copies;

static binned_copies copy_to_bins(const mp_mesh *mesh, mp_bins bins) {
  const mp_distribution *own = &mesh->verts.own;
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, own->count);
  MP_LAUNCH(mp_count_bins, own->count, mesh->points, bins, counts);
  mp_row_map map = mp_row_map_create(counts, NULL, own->count);
  const binned_copies copies = {
      map.new_rows, MP_NEW(uint64_t, map.new_rows),
      mp_gather(mesh->points, sizeof(mp_vec), map.new_to_old, map.new_rows),
      MP_NEW(mp_gid, map.new_rows)};
  MP_LAUNCH(mp_key_bins, own->count, mesh->points, bins, map.old_to_new, copies.keys);
  MP_LAUNCH(mp_rows_to_ids, copies.count, map.new_to_old, own->first, copies.ids);
  mp_row_map_free(&map);
  return copies;
}

static void distribute_bins(binned_copies *copies) {
  uint64_t *copy_to_rank = MP_NEW(uint64_t, copies->count);
  MP_LAUNCH(mp_distribute_bins, copies->count, copies->keys, (uint64_t)mp_ranks(), copy_to_rank);
  mp_route route = mp_route_create(copy_to_rank, copies->count);
  copies->count = (mp_lid)route.arrived;
  copies->keys = mp_route_move(&route, copies->keys, sizeof *copies->keys);
  copies->points = mp_route_move(&route, copies->points, sizeof(mp_vec));
  copies->ids = mp_route_move(&route, copies->ids, sizeof *copies->ids);
  mp_route_free(&route);
}

static void sort_bins(binned_copies *copies) {
  MP_SCRATCH mp_lid *order = mp_sort(&copies->keys, copies->count, MP_BIN_KEY_BITS);
  const mp_array_ref arrays[] = {{&copies->points, sizeof(mp_vec)}, {&copies->ids, sizeof(mp_gid)}};
  mp_arrays_gather(arrays, MP_COUNT_OF(arrays), order, copies->count, copies->count);
}

// For each own vertex, the lowest id that a chain of near vertices leads to.
static mp_gid *find_clusters(const mp_mesh *mesh, double tolerance) {
  const mp_bins bins = {tolerance * (1 + 1e-9), 1 / fmax(4 * tolerance, 1e-150)};
  binned_copies copies = copy_to_bins(mesh, bins);
  if (mp_ranks() > 1)
    distribute_bins(&copies);
  sort_bins(&copies);
  if (MP_LAUNCH(mp_find_overfull_bin, (int64_t)copies.count - MAX_IN_A_BIN, copies.keys,
                MAX_IN_A_BIN))
    mp_refuse("tolerance",
              "more than %d vertices lie within a few tolerances of each other; give a "
              "tolerance below the length of the mesh's edges",
              MAX_IN_A_BIN);
  MP_SCRATCH mp_lid *parents = mp_row_numbers(copies.count);
  MP_LAUNCH(mp_unite_near, copies.count, copies.keys, copies.points, tolerance, parents);
  mp_free(copies.keys);
  mp_free(copies.points);
  MP_SCRATCH mp_gid *ids = copies.ids;
  return mp_components_of_forest(mesh->verts.own.count, parents, ids, copies.count);
}

static double measure_moves(const mp_mesh *mesh, const mp_gid *kept_ids) {
  const mp_lid count = mesh->verts.own.count;
  MP_SCRATCH double *ends = mp_look_up(count, mesh->points, 3 * sizeof *ends, kept_ids, count);
  return mp_longest_move_of(mesh->points, ends, count);
}

mp_weld_result mp_mesh_weld(mp_mesh *mesh, const mp_weld_options *options) {
  MP_CHECK_RANGE(options, tolerance, 0, 1e150);
  mp_weld_result result = {.merged_points = mp_mesh_merge_coincident_verts(mesh)};
  if (options->tolerance > 0 && mesh->verts.own.total > 0) {
    MP_SCRATCH mp_gid *kept_ids = find_clusters(mesh, options->tolerance);
    result.largest_move = measure_moves(mesh, kept_ids);
    result.merged_points += mp_mesh_merge_verts(mesh, kept_ids);
  }
  result.cleaned = mp_mesh_clean(mesh);
  return result;
}
