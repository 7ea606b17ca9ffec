#include "pipeline/stages/stage.h"

#include "kernels/bodies/ids.h"
#include "kernels/bodies/primitives.h"
#include "kernels/bodies/weld.h"
#include "kernels/compact.h"
#include "pipeline/clean.h"
#include "pipeline/comm.h"
#include "pipeline/components.h"
#include "pipeline/moves.h"

enum { MOST_IN_A_BIN = 2048 }; // Each is tested against all the others.

typedef struct {
  double tolerance;
} weld_options;

static const mp_key keys[] = {
    {MP_KEY(weld_options, tolerance, MP_KEY_REAL), .fallback = "0", .most = 1e150,
     .help = "vertices this near each other merge, and so do chains of them"},
    {0},
};

// The copies of vertices in one rank's bins.
typedef struct {
  mp_lid count;
  uint64_t *keys;
  double *points;
  mp_gid *ids;
} binned_copies;

static binned_copies copy_to_bins(const mp_mesh *mesh, mp_bins bins) {
  const mp_blocks *own = &mesh->verts.own;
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

static void deal_bins(binned_copies *copies) {
  uint64_t *copy_to_rank = MP_NEW(uint64_t, copies->count);
  MP_LAUNCH(mp_deal_bins, copies->count, copies->keys, (uint64_t)mp_ranks(), copy_to_rank);
  mp_route route = mp_route_create(copy_to_rank, copies->count);
  copies->count = (mp_lid)route.arrived;
  copies->keys = mp_route_move(&route, copies->keys, sizeof *copies->keys);
  copies->points = mp_route_move(&route, copies->points, sizeof(mp_vec));
  copies->ids = mp_route_move(&route, copies->ids, sizeof *copies->ids);
  mp_route_free(&route);
}

static void sort_bins(binned_copies *copies) {
  MP_SCRATCH mp_lid *order = mp_sort(&copies->keys, copies->count, MP_BIN_KEY_BITS);
  const mp_attribute attributes[] = {{&copies->points, sizeof(mp_vec)},
                                     {&copies->ids, sizeof(mp_gid)}};
  mp_attributes_gather(attributes, MP_COUNT_OF(attributes), order, copies->count, copies->count);
}

// For each own vertex, the lowest id that a chain of near vertices leads to.
static mp_gid *find_clusters(const mp_stage *stage, const mp_mesh *mesh, double tolerance) {
  const mp_bins bins = {tolerance * (1 + 1e-9), 1 / fmax(4 * tolerance, 1e-150)};
  binned_copies copies = copy_to_bins(mesh, bins);
  if (mp_ranks() > 1)
    deal_bins(&copies);
  sort_bins(&copies);
  if (MP_LAUNCH(mp_find_overfull_bin, (int64_t)copies.count - MOST_IN_A_BIN, copies.keys,
                MOST_IN_A_BIN))
    mp_setting_refuse(mp_setting_find(stage->setting, "tolerance"),
                      "more than %d vertices lie within a few tolerances of each other; give a "
                      "tolerance below the length of the mesh's edges",
                      MOST_IN_A_BIN);
  MP_SCRATCH mp_lid *parents = MP_NEW(mp_lid, copies.count);
  MP_LAUNCH(mp_number_rows, copies.count, parents);
  MP_LAUNCH(mp_unite_near, copies.count, copies.keys, copies.points, tolerance, parents);
  mp_free(copies.keys);
  mp_free(copies.points);
  MP_SCRATCH mp_gid *ids = copies.ids;
  return mp_components_of_forest(mesh->verts.own.count, parents, ids, copies.count);
}

static double measure_moves(const mp_mesh *mesh, const mp_gid *survivors) {
  const mp_lid count = mesh->verts.own.count;
  MP_SCRATCH double *ends = mp_look_up(count, mesh->points, sizeof(mp_vec), survivors, count);
  return mp_longest_move_of(mesh->points, ends, count);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *measured) {
  const weld_options *options = stage->options;
  mp_gid merged = mp_mesh_merge_coincident_verts(mesh);
  double move = 0;
  if (options->tolerance > 0 && mesh->verts.own.total > 0) {
    MP_SCRATCH mp_gid *survivors = find_clusters(stage, mesh, options->tolerance);
    move = measure_moves(mesh, survivors);
    merged += mp_mesh_merge_verts(mesh, survivors);
  }
  mp_json_set_count(measured, "merged_points", merged);
  mp_json_set_real(measured, "largest_move", move);
  mp_compact_stage.run(stage, mesh, measured);
}

const mp_stage_kind mp_weld_stage = {
    .op = "weld",
    .summary = "merges vertices at or near one position into the first of them, then compacts",
    .keys = keys,
    .options_bytes = sizeof(weld_options),
    .run = run,
};
