#include "pipeline/collapse.h"

#include "kernels/bodies/collapse.h"
#include "kernels/host.h"
#include "kernels/progress.h"
#include "pipeline/comm.h"

enum { SAMPLES = 8192 }; // At least so many vertices tell how the costs are spread.

// Scores the edges that have changed, and returns a sample's histogram of each vertex's best.
static uint64_t *score(const mp_fan_mesh *fan_mesh, const mp_collapse_limits *limits, uint64_t pass,
                       uint64_t stride, mp_level *best_levels) {
  MP_SCRATCH int32_t *histogram = MP_NEW_ZEROED(int32_t, MP_LEVELS);
  MP_LAUNCH(mp_score_edges, fan_mesh->verts.own.count, fan_mesh->fans, *limits, fan_mesh->levels,
            best_levels, stride - 1, pass, histogram);
  MP_HOST_SCRATCH int32_t *own = MP_HOST_NEW(int32_t, MP_LEVELS);
  mp_download(own, histogram, MP_LEVELS * sizeof *own);
  uint64_t *all = MP_HOST_NEW(uint64_t, MP_LEVELS);
  for (int level = 0; level < MP_LEVELS; level++)
    all[level] = (uint64_t)own[level];
  mp_comm_reduce_each(MP_SUM, all, MP_LEVELS);
  return all;
}

// A larger share takes fewer passes, and strays further from the order of cost. Near the end,
// fewer are admitted, so that none goes which a serial decimator would have left.
static mp_admission admit(const mp_fan_mesh *fan_mesh, const mp_collapse_limits *limits,
                          mp_gid excess, uint64_t pass, mp_level *best_levels) {
  const double verts = (double)fan_mesh->verts.own.total;
  const uint64_t stride = (uint64_t)1
                          << (mp_bits_below(fan_mesh->verts.own.total / SAMPLES + 1) - 1);
  MP_HOST_SCRATCH uint64_t *histogram = score(fan_mesh, limits, pass, stride, best_levels);
  const double wanted = fmax(fmin(0.25 * verts, 0.5 * (double)excess), 0.01 * verts + 1);
  double left = wanted / (double)stride;
  for (int level = 0; level < MP_LEVELS; level++) {
    const double count = (double)histogram[level];
    if (count >= left)
      return (mp_admission){(mp_level)level, (uint32_t)ceil(0x1p16 * left / count), pass};
    left -= count;
  }
  return (mp_admission){MP_LEVELS, 0, pass};
}

typedef struct {
  const mp_fan_mesh *fan_mesh;
  uint64_t number;
  bool vets_proposals;
  mp_gid when_unblocked; // The triangles that there were.

  // What it found:
  bool admitted_all;
  uint64_t refused;
} pass_state;

static mp_proposal *propose(const mp_fan_mesh *fan_mesh, const mp_collapse_limits *limits,
                            mp_gid excess, pass_state *pass, mp_lid *count) {
  const mp_lid owned = fan_mesh->verts.own.count;
  MP_SCRATCH mp_level *best_levels = MP_NEW(mp_level, owned);
  const mp_admission admission = admit(fan_mesh, limits, excess, pass->number, best_levels);
  pass->admitted_all = admission.level == MP_LEVELS;
  MP_SCRATCH int32_t *is_admitted = MP_NEW(int32_t, owned);
  MP_LAUNCH(mp_admit_verts, owned, best_levels, fan_mesh->fans.ids, admission, is_admitted);
  mp_row_map admitted = mp_row_map_create(is_admitted, NULL, owned);
  *count = admitted.new_rows;
  mp_proposal *proposals = MP_NEW(mp_proposal, *count);
  pass->refused = MP_LAUNCH(mp_propose, *count, fan_mesh->fans, *limits, admission,
                            admitted.new_to_old, pass->vets_proposals, fan_mesh->levels, proposals);
  mp_row_map_free(&admitted);
  return proposals;
}

// Returns how many were refused.
static uint64_t choose(const mp_fan_mesh *fan_mesh, const mp_collapse_limits *limits,
                       mp_proposal *proposals, mp_lid count) {
  uint64_t refused = 0;
  MP_SCRATCH int64_t *claims = mp_verts_highest(&fan_mesh->verts);
  for (int round = 0; round < MP_CHOOSING_ROUNDS; round++) {
    const mp_contest contest = {fan_mesh->fans, proposals, claims, round};
    MP_LAUNCH(mp_claim_ends, count, contest);
    mp_verts_pool(&fan_mesh->verts, claims, 1, MP_LOWER);
    refused += MP_LAUNCH(mp_choose_leaders, count, contest, *limits, fan_mesh->levels);
    if (round == MP_CHOOSING_ROUNDS - 1)
      break;
    MP_LAUNCH(mp_lock_neighbours, count, contest);
    mp_verts_pool(&fan_mesh->verts, claims, 1, MP_LOWER);
  }
  return refused;
}

static mp_gid count_doomed(const mp_proposal *proposals, mp_lid count, int64_t last_key) {
  return mp_comm_sum((int64_t)MP_LAUNCH(mp_count_doomed_triangles, count, proposals, last_key));
}

// The lowest key up to which the chosen collapses remove `excess` triangles.
static int64_t find_last_key(const mp_proposal *proposals, mp_lid count, mp_gid excess) {
  int64_t low = 0, high = (int64_t)1 << MP_KEY_BITS;
  while (low < high) {
    const int64_t middle = low + (high - low) / 2;
    const mp_gid doomed = count_doomed(proposals, count, middle);
    if (doomed == excess)
      return middle;
    if (doomed > excess)
      high = middle;
    else
      low = middle + 1;
  }
  return high;
}

static void absorb_victims(mp_fan_mesh *fan_mesh, const mp_collapse_limits *limits,
                           const int32_t *absorbs, const mp_lid *partners,
                           const int64_t *error_bits) {
  mp_row_map survivors = mp_row_map_create(absorbs, NULL, fan_mesh->verts.own.count);
  const mp_lid count = survivors.new_rows;
  MP_SCRATCH mp_edge_point *sources = MP_NEW(mp_edge_point, count);
  MP_SCRATCH mp_gid *earlier = fan_mesh->successions,
                    *successions = MP_NEW(mp_gid, 2 * (int64_t)count);
  MP_LAUNCH(mp_absorb_victims, count, fan_mesh->fans, *limits, survivors.new_to_old, partners,
            error_bits, sources, successions);
  fan_mesh->successions =
      mp_join(earlier, fan_mesh->succession_count, successions, count, 2 * sizeof *earlier);
  fan_mesh->succession_count = mp_narrow((int64_t)fan_mesh->succession_count + count);
  mp_row_map_free(&survivors);
  for (int at = 0; at < fan_mesh->schema->field_count; at++) {
    const mp_field *field = &fan_mesh->schema->fields[at];
    if (fan_mesh->field_values[at])
      MP_LAUNCH(mp_blend_values, (int64_t)count * field->components, sources,
                fan_mesh->field_values[at], (int)mp_number_bytes(field->type), field->components,
                fan_mesh->field_values[at]);
  }
}

static void collapse_chosen(mp_fan_mesh *fan_mesh, const mp_collapse_limits *limits,
                            const mp_proposal *proposals, mp_lid count, int64_t last_key) {
  const mp_lid verts = mp_verts_count(&fan_mesh->verts);
  MP_SCRATCH int64_t *fates = mp_verts_highest(&fan_mesh->verts),
                     *error_bits = mp_verts_highest(&fan_mesh->verts);
  MP_LAUNCH(mp_seal_fates, count, proposals, last_key, mp_verts_ids(&fan_mesh->verts), fates,
            error_bits);
  mp_verts_collect(&fan_mesh->verts, error_bits, 1, MP_LOWER);
  mp_verts_pool(&fan_mesh->verts, fates, 1, MP_LOWER);
  MP_SCRATCH mp_lid *partners = MP_NEW(mp_lid, verts);
  MP_SCRATCH int32_t *stays = MP_NEW(int32_t, verts), *absorbs = MP_NEW(int32_t, verts);
  MP_LAUNCH(mp_read_fates, verts, fates, mp_verts_ids(&fan_mesh->verts), fan_mesh->verts.ghosts,
            partners, stays, absorbs);
  MP_FREE(fates);
  absorb_victims(fan_mesh, limits, absorbs, partners, error_bits);
  mp_fan_mesh_merge(fan_mesh, stays, partners);
}

// Returns the triangles removed.
static mp_gid run_pass(mp_fan_mesh *fan_mesh, const mp_collapse_limits *limits, mp_gid excess,
                       pass_state *pass) {
  mp_lid count;
  MP_SCRATCH mp_proposal *proposals = propose(fan_mesh, limits, excess, pass, &count);
  pass->refused =
      mp_comm_reduce(MP_SUM, pass->refused + choose(fan_mesh, limits, proposals, count));
  int64_t last_key = INT64_MAX;
  mp_gid doomed = count_doomed(proposals, count, last_key);
  if (doomed > excess) {
    last_key = find_last_key(proposals, count, excess);
    doomed = count_doomed(proposals, count, last_key);
  }
  if (doomed > 0)
    collapse_chosen(fan_mesh, limits, proposals, count, last_key);
  return doomed;
}

static void list_state(const void *context, mp_carried *carried, json_t *header) {
  const pass_state *pass = context;
  mp_fan_mesh_list(pass->fan_mesh, carried);
  mp_json_set_count(header, "triangles", pass->fan_mesh->triangles);
  mp_json_set_count(header, "vets_proposals", pass->vets_proposals);
  mp_json_set_count(header, "when_unblocked", pass->when_unblocked);
}

int64_t mp_collapse_edges(mp_fan_mesh *fan_mesh, const mp_collapse_limits *limits, mp_gid target,
                          mp_course *course, const mp_mesh *mesh) {
  pass_state pass = {fan_mesh, (uint64_t)mp_course_saved_iterations(course),
                     .when_unblocked = fan_mesh->triangles};
  if (pass.number > 0) {
    fan_mesh->triangles = mp_json_count(course->saved, "triangles");
    pass.vets_proposals = mp_json_count(course->saved, "vets_proposals");
    pass.when_unblocked = mp_json_count(course->saved, "when_unblocked");
  }
  const mp_state state = {.list = list_state, .context = &pass};
  const mp_gid start = fan_mesh->triangles;
  mp_progress_count("triangles", 0, start - target);
  for (bool goes_on = mp_agree(); goes_on && fan_mesh->triangles > target;) {
    const mp_gid removed = run_pass(fan_mesh, limits, fan_mesh->triangles - target, &pass);
    const bool is_stuck = removed == 0 && pass.admitted_all && pass.vets_proposals;
    fan_mesh->triangles -= removed;
    pass.number++;
    pass.vets_proposals = 4 * (mp_gid)pass.refused >= removed;
    if (is_stuck && fan_mesh->triangles == pass.when_unblocked)
      break;
    // A blocked edge is tried again when a neighbour of one end changes, but not of the other.
    if (is_stuck) {
      pass.when_unblocked = fan_mesh->triangles;
      MP_LAUNCH(mp_unblock_edges, fan_mesh->own_blades, fan_mesh->levels);
    }
    mp_course_trace(course, "triangles", (int64_t)pass.number, (double)fan_mesh->triangles);
    mp_progress(start - fan_mesh->triangles, start - target);
    goes_on = mp_course_pause(course, mesh, &state, (int64_t)pass.number, 0);
  }
  return (int64_t)pass.number;
}

mp_obstacle mp_commonest_obstacle(const mp_fan_mesh *fan_mesh, const mp_collapse_limits *limits) {
  MP_SCRATCH int64_t *own = MP_NEW_ZEROED(int64_t, MP_OBSTACLES);
  MP_LAUNCH(mp_count_obstacles, fan_mesh->verts.own.count, fan_mesh->fans, *limits, own);
  uint64_t counts[MP_OBSTACLES];
  mp_download(counts, own, sizeof counts);
  mp_comm_reduce_each(MP_SUM, counts, MP_OBSTACLES);
  mp_obstacle commonest = MP_NO_OBSTACLE;
  for (mp_obstacle obstacle = MP_TOO_LONG; obstacle < MP_OBSTACLES; obstacle++)
    commonest = counts[obstacle] > counts[commonest] ? obstacle : commonest;
  return commonest;
}
