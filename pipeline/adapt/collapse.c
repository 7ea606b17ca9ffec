#include "pipeline/adapt/collapse.h"

#include "kernels/adapt/collapse_kernels.h"
#include "kernels/base/host.h"
#include "kernels/base/progress.h"
#include "pipeline/adapt/collapse_veto.h"
#include "pipeline/adapt/periodic_collapse.h"
#include "pipeline/adapt/ring_halo.h"
#include "pipeline/mesh/blend.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/ghost_minima.h"

#include <assert.h>

enum { SAMPLES = 8192 }; // The histogram of costs samples at least about so many vertices.

// Launches the kernel that is compiled for all that the one-rings carry, or the plain one.
#define LAUNCH_FOR(rings, name, ...)                                                               \
  ((rings).balls || (rings).preserved ? MP_LAUNCH(name##_in_full, __VA_ARGS__)                     \
                                      : MP_LAUNCH(name, __VA_ARGS__))

// Updates the stale costs. Returns this rank's histogram of the best costs of one vertex in
// `stride`.
static MP_HOST int32_t *update_costs(const mp_ring_mesh *ring_mesh,
                                     const mp_collapse_limits *limits, uint64_t pass,
                                     uint64_t stride, mp_cost_bin *best_cost_bins) {
  MP_SCRATCH int32_t *histogram = MP_NEW_ZEROED(int32_t, MP_COST_BINS);
  LAUNCH_FOR(ring_mesh->rings, mp_update_edge_costs, ring_mesh->verts.own.count,
             .rings = ring_mesh->rings, .limits = *limits, .cost_bins = ring_mesh->cost_bins,
             .best_cost_bins = best_cost_bins, .sample_mask = stride - 1, .pass = pass,
             .histogram = histogram);
  int32_t *own = MP_HOST_NEW(int32_t, MP_COST_BINS);
  mp_download(own, histogram, MP_COST_BINS * sizeof *own);
  return own;
}

// The ranks sum their histograms in two steps of so many groups, as the whole is long to send.
enum { GROUPS = 128 };
static_assert(GROUPS * GROUPS == MP_COST_BINS, "two steps must reach a single bin");

// Finds the first group of `width` bins whose running total reaches `*left`, or returns GROUPS. It
// subtracts the earlier groups from `*left`, and gives the group's own count in `*count`.
static int find_group(const int32_t *bins, int width, double *left, double *count) {
  uint64_t counts[GROUPS] = {0};
  for (int at = 0; at < GROUPS * width; at++)
    counts[at / width] += (uint64_t)bins[at];
  mp_comm_reduce_each(MP_OP_SUM, counts, GROUPS);
  int group = 0;
  for (; group < GROUPS && (*count = (double)counts[group]) < *left; group++)
    *left -= *count;
  return group;
}

// Aims at the cheapest quarter of the vertices: more would take fewer passes, but stray further
// from the order of cost. Near the target it takes fewer, to spare what a serial decimator would.
static mp_candidate_cut choose_candidates(const mp_ring_mesh *ring_mesh,
                                          const mp_collapse_limits *limits, mp_gid excess,
                                          uint64_t pass, mp_cost_bin *best_cost_bins) {
  const double verts = (double)ring_mesh->verts.own.total;
  const uint64_t stride = (uint64_t)1
                          << (mp_bits_below(ring_mesh->verts.own.total / SAMPLES + 1) - 1);
  MP_HOST_SCRATCH int32_t *histogram =
      update_costs(ring_mesh, limits, pass, stride, best_cost_bins);
  const double wanted = fmax(fmin(0.25 * verts, 0.5 * (double)excess), 0.01 * verts + 1);
  double left = wanted / (double)stride, count;
  const int first = GROUPS * find_group(histogram, GROUPS, &left, &count);
  const int within =
      first < MP_COST_BINS ? find_group(histogram + first, 1, &left, &count) : GROUPS;
  if (within == GROUPS)
    return (mp_candidate_cut){MP_COST_BINS, 0, pass};
  return (mp_candidate_cut){(mp_cost_bin)(first + within), (uint32_t)ceil(0x1p16 * left / count),
                            pass};
}

typedef struct {
  const mp_ring_mesh *ring_mesh;
  uint64_t number;
  bool validates_proposals;
  mp_gid when_unblocked; // The number of triangles when blocked edges were last reset.

  // Results of the pass:
  bool all_are_candidates;
  uint64_t refused;
  mp_gid vetoed;
} pass_state;

static mp_proposal *propose(const mp_ring_mesh *ring_mesh, const mp_collapse_limits *limits,
                            mp_gid excess, pass_state *pass, mp_lid *count) {
  const mp_lid owned = ring_mesh->verts.own.count;
  MP_SCRATCH mp_cost_bin *best_cost_bins = MP_NEW(mp_cost_bin, owned);
  const mp_candidate_cut cut =
      choose_candidates(ring_mesh, limits, excess, pass->number, best_cost_bins);
  pass->all_are_candidates = cut.cost_bin == MP_COST_BINS;
  MP_SCRATCH int32_t *is_candidate = MP_NEW(int32_t, owned);
  MP_LAUNCH(mp_flag_candidates, owned, best_cost_bins, ring_mesh->rings.ids, cut, is_candidate);
  mp_rim_add_candidates(ring_mesh, is_candidate);
  mp_row_map candidates = mp_row_map_create(is_candidate, NULL, owned);
  *count = candidates.new_rows;
  mp_proposal *proposals = MP_NEW(mp_proposal, *count);
  LAUNCH_FOR(ring_mesh->rings, mp_propose, *count, .rings = ring_mesh->rings, .limits = *limits,
             .cut = cut, .proposal_to_vert = candidates.new_to_old,
             .validates = pass->validates_proposals, .cost_bins = ring_mesh->cost_bins,
             .proposals = proposals);
  mp_row_map_free(&candidates);
  return proposals;
}

// A value above any key for each vertex that has a one-ring.
static int64_t *start_minima(const mp_ring_mesh *ring_mesh) {
  const mp_lid verts = mp_ghost_layers_count(&ring_mesh->verts, MP_RING_LAYERS);
  int64_t *values = MP_NEW(int64_t, verts);
  mp_fill(values, MP_HIGHEST_BYTE, (size_t)verts * sizeof *values);
  return values;
}

// Chooses an independent set of the proposals.
static void choose(const mp_ring_mesh *ring_mesh, const mp_collapse_limits *limits,
                   const mp_ghost_minima *minima, mp_proposal *proposals, mp_lid count,
                   bool are_validated) {
  MP_SCRATCH int64_t *claims = start_minima(ring_mesh);
  for (int round = 0; round < MP_CHOOSING_ROUNDS; round++) {
    const mp_selection selection = {ring_mesh->rings, proposals, claims, round};
    MP_LAUNCH(mp_claim_ends, count, selection);
    mp_ghost_minima_share(minima, &(mp_pooled_array){claims, MP_PARTNER_LAYERS, MP_RING_LAYERS}, 1);
    LAUNCH_FOR(ring_mesh->rings, mp_choose_independent_set, count, selection, *limits,
               ring_mesh->cost_bins, are_validated);
    if (round == MP_CHOOSING_ROUNDS - 1)
      break;
    MP_LAUNCH(mp_lock_neighbours, count, selection);
    mp_ghost_minima_share(minima, &(mp_pooled_array){claims, MP_RING_LAYERS, MP_PARTNER_LAYERS}, 1);
  }
}

typedef struct {
  mp_gid removed_triangles;
  uint64_t refused;
} outcomes;

static outcomes count_outcomes(const mp_proposal *proposals, mp_lid count, int64_t last_key) {
  const uint64_t both = MP_LAUNCH(mp_count_outcomes, count, proposals, last_key);
  uint64_t counts[2] = {both & UINT32_MAX, both >> 32};
  mp_comm_reduce_each(MP_OP_SUM, counts, MP_COUNT_OF(counts));
  return (outcomes){(mp_gid)counts[0], counts[1]};
}

// The lowest key up to which the chosen collapses remove `excess` triangles.
static int64_t find_last_key(const mp_proposal *proposals, mp_lid count, mp_gid excess) {
  int64_t low = 0, high = (int64_t)1 << MP_KEY_BITS;
  while (low < high) {
    const int64_t middle = low + (high - low) / 2;
    const mp_gid removed = count_outcomes(proposals, count, middle).removed_triangles;
    if (removed == excess)
      return middle;
    if (removed > excess)
      high = middle;
    else
      low = middle + 1;
  }
  return high;
}

// What each vertex that has a one-ring does in the chosen collapses.
typedef struct {
  mp_lid *partners;
  int32_t *stays, *absorbs;
  int64_t *error_bits;
} pairing;

static pairing pair_up(const mp_ring_mesh *ring_mesh, const mp_ghost_minima *minima,
                       const mp_proposal *proposals, mp_lid count, int64_t last_key) {
  const mp_lid verts = mp_ghost_layers_count(&ring_mesh->verts, MP_RING_LAYERS);
  const mp_layered_ids ids = mp_ghost_layers_ids(&ring_mesh->verts);
  MP_SCRATCH int64_t *partner_codes = start_minima(ring_mesh);
  const pairing pairs = {MP_NEW(mp_lid, verts), MP_NEW(int32_t, verts), MP_NEW(int32_t, verts),
                         start_minima(ring_mesh)};
  MP_LAUNCH(mp_encode_partners, count, .proposals = proposals, .last_key = last_key, .ids = ids.all,
            .partner_codes = partner_codes, .error_bits = pairs.error_bits);
  const mp_pooled_array pooled[] = {{partner_codes, MP_PARTNER_LAYERS, MP_RING_LAYERS},
                                    {pairs.error_bits, MP_PARTNER_LAYERS, 0}};
  mp_ghost_minima_share(minima, pooled, MP_COUNT_OF(pooled));
  MP_LAUNCH(mp_decode_partners, verts, .partner_codes = partner_codes, .ids = ids,
            .partners = pairs.partners, .stays = pairs.stays, .absorbs = pairs.absorbs);
  return pairs;
}

static void free_pairing(pairing *pairs) {
  MP_FREE(pairs->partners);
  MP_FREE(pairs->stays);
  MP_FREE(pairs->absorbs);
  MP_FREE(pairs->error_bits);
}

static void absorb_removed(mp_ring_mesh *ring_mesh, const mp_collapse_limits *limits,
                           const pairing *pairs) {
  mp_row_map kept_rows = mp_row_map_create(pairs->absorbs, NULL, ring_mesh->verts.own.count);
  const mp_lid count = kept_rows.new_rows;
  MP_SCRATCH mp_edge_point *sources = MP_NEW(mp_edge_point, count);
  MP_SCRATCH mp_gid *earlier = ring_mesh->removed_to_kept,
                    *removed_to_kept = MP_NEW(mp_gid, 2 * (int64_t)count);
  LAUNCH_FOR(ring_mesh->rings, mp_absorb_removed, count, .rings = ring_mesh->rings,
             .limits = *limits, .collapse_to_kept = kept_rows.new_to_old,
             .partners = pairs->partners, .error_bits = pairs->error_bits,
             .origins = ring_mesh->origins, .sources = sources, .removed_to_kept = removed_to_kept);
  ring_mesh->removed_to_kept =
      mp_join(earlier, ring_mesh->removed_count, removed_to_kept, count, 2 * sizeof *earlier);
  ring_mesh->removed_count = mp_narrow((int64_t)ring_mesh->removed_count + count);
  mp_row_map_free(&kept_rows);
  for (int at = 0; at < ring_mesh->mesh->schema.field_count; at++)
    if (ring_mesh->field_values[at])
      mp_mesh_blend_on_edges(ring_mesh->mesh, at, sources, count, ring_mesh->field_values[at],
                             ring_mesh->field_values[at]);
  mp_preserved_store(&ring_mesh->preserved, ring_mesh->mesh, &ring_mesh->rings, sources, count,
                     ring_mesh->field_values);
}

// Returns the triangles removed.
static mp_gid run_pass(mp_ring_mesh *ring_mesh, const mp_collapse_limits *limits, mp_gid excess,
                       pass_state *pass) {
  mp_lid count;
  MP_SCRATCH mp_proposal *proposals = propose(ring_mesh, limits, excess, pass, &count);
  mp_ghost_minima minima = mp_ghost_minima_create(&ring_mesh->verts, MP_RING_LAYERS);
  mp_rim_pass rim = mp_rim_pass_begin(ring_mesh, limits, proposals, count);
  choose(ring_mesh, limits, &minima, proposals, count, pass->validates_proposals);
  mp_rim_pass_settle(&rim);
  int64_t last_key = INT64_MAX;
  const outcomes all = count_outcomes(proposals, count, last_key);
  mp_gid removed = all.removed_triangles;
  pass->refused = all.refused;
  if (removed > excess) {
    last_key = find_last_key(proposals, count, excess);
    removed = count_outcomes(proposals, count, last_key).removed_triangles;
  }
  pairing pairs =
      removed > 0 ? pair_up(ring_mesh, &minima, proposals, count, last_key) : (pairing){0};
  pass->vetoed = 0;
  if (removed > 0 && limits->avoids_crossings) {
    mp_collapse_veto veto =
        mp_collapse_veto_create(ring_mesh, limits, &minima, pairs.partners, pairs.stays);
    for (mp_gid vetoed; (vetoed = mp_collapse_veto_run(&veto, pairs.partners, pairs.stays,
                                                       proposals, count)) > 0;) {
      pass->vetoed += vetoed;
      mp_rim_pass_settle(&rim);
      free_pairing(&pairs);
      pairs = pair_up(ring_mesh, &minima, proposals, count, last_key);
    }
    mp_collapse_veto_free(&veto);
    if (pass->vetoed > 0)
      removed = count_outcomes(proposals, count, last_key).removed_triangles;
  }
  mp_rim_pass_free(&rim);
  if (removed > 0) {
    absorb_removed(ring_mesh, limits, &pairs);
    mp_ring_mesh_merge(ring_mesh, pairs.stays, pairs.partners);
  }
  free_pairing(&pairs);
  mp_ghost_minima_free(&minima);
  return removed;
}

// The names are those of checkpoint format 1.
static void list_state(const void *context, mp_restart_arrays *listed) {
  const pass_state *pass = context;
  *listed = (mp_restart_arrays){.numbers = {{"triangles", pass->ring_mesh->triangles},
                                            {"vets_proposals", pass->validates_proposals},
                                            {"when_unblocked", pass->when_unblocked}}};
  mp_ring_mesh_list(pass->ring_mesh, listed);
}

int64_t mp_collapse_edges(mp_ring_mesh *ring_mesh, const mp_collapse_limits *limits, mp_gid target,
                          const mp_monitor *monitor, const mp_mesh *mesh) {
  pass_state pass = {ring_mesh,
                     ring_mesh->is_restored ? (uint64_t)mp_monitor_saved_iterations(monitor) : 0,
                     .when_unblocked = ring_mesh->triangles};
  if (pass.number > 0) {
    ring_mesh->triangles = monitor->saved_number(monitor->context, "triangles");
    pass.validates_proposals = monitor->saved_number(monitor->context, "vets_proposals");
    pass.when_unblocked = monitor->saved_number(monitor->context, "when_unblocked");
  }
  const mp_restart_state state = {.list = list_state, .context = &pass};
  const mp_gid start = ring_mesh->triangles;
  mp_progress_count("triangles", 0, start - target);
  for (bool goes_on = mp_agree(); goes_on && ring_mesh->triangles > target;) {
    const mp_gid removed = run_pass(ring_mesh, limits, ring_mesh->triangles - target, &pass);
    const bool is_stuck =
        removed == 0 && pass.vetoed == 0 && pass.all_are_candidates && pass.validates_proposals;
    ring_mesh->triangles -= removed;
    pass.number++;
    pass.validates_proposals = 4 * (mp_gid)pass.refused >= removed;
    if (is_stuck && ring_mesh->triangles == pass.when_unblocked)
      break;
    // Only changes next to its proposer unblock an edge, so retry them all before giving up.
    if (is_stuck) {
      pass.when_unblocked = ring_mesh->triangles;
      MP_LAUNCH(mp_unblock_edges, ring_mesh->own_link_edges, ring_mesh->cost_bins);
    }
    if (mp_monitor_traces(monitor))
      monitor->trace(monitor->context, "triangles", (int64_t)pass.number,
                     (double)ring_mesh->triangles);
    mp_progress(start - ring_mesh->triangles, start - target);
    goes_on = mp_monitor_poll(monitor, mesh, &state, (int64_t)pass.number, 0);
  }
  return (int64_t)pass.number;
}

mp_obstacle mp_commonest_obstacle(const mp_ring_mesh *ring_mesh, const mp_collapse_limits *limits) {
  MP_SCRATCH int64_t *own = MP_NEW_ZEROED(int64_t, MP_OBSTACLES);
  MP_LAUNCH(mp_count_obstacles, ring_mesh->verts.own.count, ring_mesh->rings, *limits, own);
  uint64_t counts[MP_OBSTACLES];
  mp_download(counts, own, sizeof counts);
  mp_comm_reduce_each(MP_OP_SUM, counts, MP_OBSTACLES);
  counts[MP_CROSSING] = limits->avoids_crossings ? counts[MP_NO_OBSTACLE] : 0;
  counts[MP_NO_OBSTACLE] -= counts[MP_CROSSING];
  mp_obstacle commonest = MP_NO_OBSTACLE;
  for (mp_obstacle obstacle = MP_TOO_LONG; obstacle < MP_OBSTACLES; obstacle++)
    commonest = counts[obstacle] > counts[commonest] ? obstacle : commonest;
  return commonest;
}
