// Vertices on two ranks can be near only where both ranks have some in one block of space, a few
// edges wide. So the ranks compare their lists of blocks, and send only what is in such a block.
#include "pipeline/topology/weld.h"

#include "kernels/array/primitives.h"
#include "kernels/array/ties_kernels.h"
#include "kernels/base/host.h"
#include "kernels/topology/weld_kernels.h"
#include "pipeline/mesh/merge.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/mesh/points.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/components.h"
#include "pipeline/parallel/duplicates.h"
#include "pipeline/parallel/selection.h"

enum { MAX_IN_A_BIN = 2048 }; // Each is tested against all the others.
#define NARROWEST 1e-150

// A power of two from 4 to 8 times the median edge. It decides what is sent, and no result.
static double choose_block_width(const mp_mesh *mesh) {
  enum { EXPONENT_BITS = 11, BIAS = 1023 };
  const mp_distribution *own = &mesh->own_cells;
  mp_lid samples;
  MP_SCRATCH mp_lid *cells =
      mp_sample_rows(own->first, own->count, mp_sampling_stride(own->total), &samples);
  MP_SCRATCH uint64_t *exponents = MP_NEW(uint64_t, samples);
  MP_LAUNCH(mp_gauge_edges, samples, .cells = mesh->cells, .sample_to_cell = cells,
            .owned = mesh->verts.own.count, .points = mesh->points, .exponents = exponents);
  mp_free(mp_sort(&exponents, samples, EXPONENT_BITS));
  MP_HOST_SCRATCH int64_t *below =
      mp_count_all_below(exponents, samples, (int64_t[]){1, 1 << EXPONENT_BITS}, 2);
  if (below[0] == below[1])
    return NARROWEST;
  MP_HOST_SCRATCH int64_t *median =
      mp_select_keys(exponents, samples, EXPONENT_BITS, &(int64_t){(below[0] + below[1]) / 2}, 1);
  return fmin(fmax(ldexp(8, (int)*median - BIAS), NARROWEST), 1 / NARROWEST);
}

// Whether each copy's block has copies on another rank too.
static int32_t *flag_contested(const mp_mesh *mesh, mp_bins bins, double bins_in_a_block,
                               const mp_lid *first_copies, mp_lid copies) {
  MP_SCRATCH uint64_t *blocks = MP_NEW(uint64_t, copies);
  MP_LAUNCH(mp_key_bins, mesh->verts.own.count, .points = mesh->points, .bins = bins,
            .per_block = 1 / bins_in_a_block, .first_copies = first_copies, .keys = blocks);
  return mp_flag_values_on_several_ranks(blocks, copies);
}

static mp_lid *match_within_ranks(const mp_mesh *mesh) {
  return mp_row_keys_match(&(mp_row_keys){mp_ragged_uniform(mesh->verts.own.count, 3), mesh->points,
                                          true, mesh->ids[MP_ON_POINTS]});
}

mp_gid *mp_mesh_find_coincident_verts(const mp_mesh *mesh, const int32_t *is_compared) {
  const mp_distribution *own = &mesh->verts.own;
  mp_row_map sent = mp_row_map_create(is_compared, NULL, own->count);
  const mp_lid count = sent.new_rows;
  MP_SCRATCH double *points = mp_gather(mesh->points, sizeof(mp_vec), sent.new_to_old, count);
  MP_SCRATCH mp_gid *ids =
      mp_ids_of_rows(mp_mesh_own_ids(mesh, MP_ON_POINTS), sent.new_to_old, count);
  const mp_row_keys keys = {mp_ragged_uniform(count, 3), points, true, ids};
  MP_SCRATCH mp_gid *answers =
      mp_find_duplicates_at(&keys, mp_index_map_to_global(&mesh->verts, sent.new_to_old, count),
                            mp_row_keys_bucket(&keys, mp_ranks()));
  mp_gid *firsts = mp_sequence(own->first, own->count);
  mp_place_into(firsts, answers, sizeof *firsts, sent.new_to_old, count);
  mp_row_map_free(&sent);
  return firsts;
}

// For each own vertex, the global index of the first at its position. Of those that a rank has
// there, only its first travels.
static mp_gid *match_between_ranks(const mp_mesh *mesh, const mp_lid *vert_to_first) {
  const mp_distribution *own = &mesh->verts.own;
  if (mp_ranks() == 1)
    return mp_index_map_to_global(&mesh->verts, vert_to_first, own->count);
  MP_SCRATCH mp_lid *each = mp_row_numbers(own->count);
  MP_SCRATCH int32_t *is_sent =
      flag_contested(mesh, (mp_bins){0, 1 / choose_block_width(mesh)}, 1, each, own->count);
  MP_LAUNCH(mp_keep_first_flags, own->count, vert_to_first, is_sent);
  MP_SCRATCH mp_gid *firsts = mp_mesh_find_coincident_verts(mesh, is_sent);
  return mp_gather(firsts, sizeof *firsts, vert_to_first, own->count);
}

// The copies of vertices in one rank's bins. All the copies in a bin are on one rank.
typedef struct {
  mp_lid count;
  uint64_t *keys;
  double *points;
  mp_gid *indices;
} binned_copies;

static void distribute_bins(binned_copies *copies, const int32_t *is_contested) {
  uint64_t *copy_to_rank = MP_NEW(uint64_t, copies->count);
  MP_LAUNCH(mp_distribute_bins, copies->count, .keys = copies->keys, .is_contested = is_contested,
            .own_rank = (uint64_t)mp_rank(), .ranks = (uint64_t)mp_ranks(),
            .copy_to_rank = copy_to_rank);
  mp_route route = mp_route_create(copy_to_rank, copies->count);
  copies->count = (mp_lid)route.arrived;
  copies->keys = mp_route_move(&route, copies->keys, sizeof *copies->keys);
  copies->points = mp_route_move(&route, copies->points, sizeof(mp_vec));
  copies->indices = mp_route_move(&route, copies->indices, sizeof *copies->indices);
  mp_route_free(&route);
}

static binned_copies copy_to_bins(const mp_mesh *mesh, mp_bins bins) {
  const mp_distribution *own = &mesh->verts.own;
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, own->count);
  MP_LAUNCH(mp_count_bins, own->count, mesh->points, bins, counts);
  mp_row_map map = mp_row_map_create(counts, NULL, own->count);
  binned_copies copies = {map.new_rows, MP_NEW(uint64_t, map.new_rows),
                          mp_gather(mesh->points, sizeof(mp_vec), map.new_to_old, map.new_rows),
                          mp_index_map_to_global(&mesh->verts, map.new_to_old, map.new_rows)};
  MP_LAUNCH(mp_key_bins, own->count, .points = mesh->points, .bins = bins, .per_block = 1,
            .first_copies = map.old_to_new, .keys = copies.keys);
  if (mp_ranks() > 1) {
    const double bins_in_a_block =
        ldexp(1, ilogb(fmax(choose_block_width(mesh) * bins.per_length, 1)));
    MP_SCRATCH int32_t *is_contested =
        flag_contested(mesh, bins, bins_in_a_block, map.old_to_new, copies.count);
    distribute_bins(&copies, is_contested);
  }
  mp_row_map_free(&map);
  return copies;
}

static void sort_bins(binned_copies *copies) {
  MP_SCRATCH mp_lid *order = mp_sort(&copies->keys, copies->count, MP_BIN_KEY_BITS);
  const mp_array_ref arrays[] = {{&copies->points, sizeof(mp_vec)},
                                 {&copies->indices, sizeof(mp_gid)}};
  mp_arrays_gather(arrays, MP_COUNT_OF(arrays), order, copies->count, copies->count);
}

static bool has_crowded_bin(const uint64_t *keys, mp_lid count) {
  return MP_LAUNCH(mp_has_long_tie, (int64_t)count - MAX_IN_A_BIN, keys, MAX_IN_A_BIN);
}

// In a crowded bin, such as at a sphere's pole, copies that agree to a thousandth of the tolerance
// are united and count as one. Returns the forest, and leaves the keys and points of those left.
static mp_lid *thin_crowds(binned_copies *copies, double tolerance, mp_row_map *left) {
  const mp_lid count = copies->count;
  MP_SCRATCH int32_t *is_crowded = MP_NEW(int32_t, count), *begins = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_flag_long_ties, count, .sorted = (const int64_t *)copies->keys, .count = count,
            .longest = MAX_IN_A_BIN, .is_tied = is_crowded, .begins_run = begins);
  MP_SCRATCH double *words = MP_NEW(double, 4 * (int64_t)count);
  MP_LAUNCH(mp_snap_crowded, count, .keys = copies->keys, .is_crowded = is_crowded,
            .grain = ldexp(0x1p-11, ilogb(tolerance)), .points = copies->points, .words = words);
  mp_lid *parents =
      mp_row_keys_match(&(mp_row_keys){mp_ragged_uniform(count, 4), words, .are_reals = true});
  *left = mp_row_map_of_firsts(parents, count);
  const mp_array_ref arrays[] = {{&copies->points, sizeof(mp_vec)},
                                 {&copies->keys, sizeof(uint64_t)}};
  mp_row_map_apply(left, arrays, MP_COUNT_OF(arrays));
  return parents;
}

// A union-find forest of the copies. Frees their keys and points.
static mp_lid *unite_near(binned_copies *copies, double tolerance) {
  mp_row_map left = {.new_rows = copies->count};
  const bool is_crowded = has_crowded_bin(copies->keys, copies->count);
  mp_lid *parents =
      is_crowded ? thin_crowds(copies, tolerance, &left) : mp_row_numbers(copies->count);
  if (is_crowded && has_crowded_bin(copies->keys, left.new_rows))
    mp_refuse("tolerance",
              "more than %d vertices lie within a few tolerances of each other; give a "
              "tolerance below the length of the mesh's edges",
              MAX_IN_A_BIN);
  MP_LAUNCH(mp_unite_near, left.new_rows, .sorted_keys = copies->keys, .points = copies->points,
            .tolerance = tolerance, .copy_to_node = left.new_to_old, .parents = parents);
  mp_row_map_free(&left);
  MP_FREE(copies->keys);
  MP_FREE(copies->points);
  return parents;
}

// For each own vertex, the global index of the first vertex that a chain of near ones leads to.
static mp_gid *find_clusters(const mp_mesh *mesh, double tolerance) {
  const mp_distribution *own = &mesh->verts.own;
  const mp_bins bins = {tolerance * (1 + 1e-9), 1 / fmax(4 * tolerance, NARROWEST)};
  binned_copies copies = copy_to_bins(mesh, bins);
  sort_bins(&copies);
  MP_SCRATCH mp_lid *parents = unite_near(&copies, tolerance);
  mp_gid *lowest = mp_components_of_forest(own->count, parents, copies.indices, copies.count);
  mp_free(copies.indices);
  if (!mesh->ids[MP_ON_POINTS])
    return lowest;
  mp_equivalence clusters = mp_equivalence_create(own->count, lowest, own->count);
  mp_free(lowest);
  mp_gid *firsts = mp_equivalence_find_firsts(&clusters, mesh->ids[MP_ON_POINTS], own->first);
  mp_equivalence_free(&clusters);
  return firsts;
}

static double measure_moves(const mp_mesh *mesh, const mp_gid *kept) {
  const mp_lid count = mesh->verts.own.count;
  MP_SCRATCH double *ends = mp_look_up(count, mesh->points, 3 * sizeof *ends, kept, count);
  return mp_longest_move_of(mesh->points, ends, count);
}

mp_gid mp_mesh_merge_coincident_verts(mp_mesh *mesh) {
  mp_mesh_partition(mesh);
  MP_SCRATCH mp_lid *vert_to_first = match_within_ranks(mesh);
  mp_gid merged = 0;
  // Merging on each rank first is faster, but would make the order of a sum depend on the ranks.
  if (!mp_schema_has_merged_fields(&mesh->schema, &(mp_transfer){MP_ON_POINTS, .merger = "weld"})) {
    merged = mp_mesh_merge_own_verts(mesh, vert_to_first);
    if (mp_ranks() == 1)
      return merged;
    mp_free(vert_to_first);
    vert_to_first = mp_row_numbers(mesh->verts.own.count);
  }
  MP_SCRATCH mp_gid *firsts = match_between_ranks(mesh, vert_to_first);
  return merged + mp_mesh_merge_verts(mesh, firsts, "weld");
}

mp_weld_result mp_mesh_weld(mp_mesh *mesh, const mp_weld_options *options) {
  MP_CHECK_RANGE(options, tolerance, 0, 1e150);
  mp_mesh_partition(mesh);
  const mp_totals totals = mp_mesh_take_totals(mesh, MP_TOTALS_OF_THE_MESH);
  mp_weld_result result = {.merged_points = mp_mesh_merge_coincident_verts(mesh)};
  if (options->tolerance > 0 && mesh->verts.own.total > 0) {
    MP_SCRATCH mp_gid *kept = find_clusters(mesh, options->tolerance);
    result.largest_move = measure_moves(mesh, kept);
    result.merged_points += mp_mesh_merge_verts(mesh, kept, "weld");
  }
  result.cleaned = mp_mesh_clean_for(mesh, "weld", totals);
  return result;
}
