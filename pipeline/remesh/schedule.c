#include "pipeline/remesh/schedule.h"

#include "kernels/base/progress.h"
#include "kernels/remesh/upkeep_kernels.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/remesh/metric.h"
#include "pipeline/remesh/pass.h"
#include "pipeline/remesh/survey.h"

typedef enum { SIZING, FITTING, FINISHING, POLISHING, PHASES } phase;

static const char *const names[PHASES] = {"sizing", "fitting", "finishing", "polishing"};

// A phase repeats a cycle of passes. Qualities are mean ratios, and the rest is as in
// mp_pass_rules.
typedef struct {
  const char *passes; // s splits, c collapses, x swaps and m moves.
  int least_cycles, most_cycles;
  double calm; // It ends when a cycle splits, collapses or swaps for fewer of the vertices.
  double split_above, collapse_below, longest;
  double floor, swap_below, move_floor, valence_floor;
} phase_plan;

// Sizing leaves a wide band of lengths alone: splits at sqrt(2) in a mesh that is not smooth yet
// would make far too many vertices. Polishing only raises the worst cells.
// clang-format off
static const phase_plan plans[2][PHASES] = {
  {{"sssxccxm", 1, 120, 0.15, 1.8, 0.65,  1.8,   0.35, 1,   0.5,  0.4},  // Triangles
   {"scxmmxmm", 1, 100, 0.05, 1.5, 0.707, 1.6,   0.5,  1,   0.6,  0.2},
   {"sxcxmm",   3, 8,  0.01, MP_LONGEST_UNIT, MP_SHORTEST_UNIT, MP_LONGEST_UNIT, 0.75, 1, 0.8, 0.6},
   {"sxcmm",    2, 3,  0.002, INFINITY, 0, MP_LONGEST_UNIT, 0.8, 1, 0.85, 0.8}},
  {{"sssxccxm", 1, 120, 0.15, 1.8, 0.65,  1.8,   0.3,  0.6, 0.5,  0},    // Tets
   {"ssxmccxm", 1, 100, 0.08, 1.5, 0.707, 1.6,   0.3,  0.6, 0.6,  0},
   {"sxcxmm",   2, 4,  0.06, MP_LONGEST_UNIT, MP_SHORTEST_UNIT, MP_LONGEST_UNIT, 0.45, 0.7, 0.6, 0},
   {"sxcmm",    2, 6,  0.003, INFINITY, 0, MP_LONGEST_UNIT, 0.6, 0.66, 0.66, 0}}};
// clang-format on

typedef struct {
  mp_remesh *remesh;
  mp_backdrop *backdrop;
  const mp_schedule_options *options;
  int64_t cycles;
  phase phase;
  int cycles_of_phase, corrections;
  double aim; // The count for which the metric is scaled, so that the real one comes out right.
} schedule;

enum { STIRRING_CYCLES = 10, MOST_CORRECTIONS = 4, STEP_BASE = 256 };

static void list_state(const void *context, mp_restart_arrays *listed) {
  const schedule *s = context;
  mp_remesh_list(s->remesh, listed);
  listed->numbers[0].name = "step";
  listed->numbers[0].value =
      (s->corrections * STEP_BASE + (int)s->phase) * STEP_BASE + s->cycles_of_phase;
  listed->numbers[1].name = "scale_bits";
  listed->numbers[1].value = (int64_t)mp_bits_of(s->backdrop->background.sizes.scale);
  listed->numbers[2].name = "aim_bits";
  listed->numbers[2].value = (int64_t)mp_bits_of(s->aim);
}

// Solvers judge an even mesh by its scaled Jacobians too, which the mean ratio bounds only loosely.
static bool minds_jacobian(const schedule *s) {
  return s->options->mends && s->phase == POLISHING && s->remesh->complex.dimension == 3;
}

static void restore(schedule *s, const mp_monitor *monitor) {
  const int64_t step = monitor->saved_number(monitor->context, "step");
  s->cycles_of_phase = (int)(step % STEP_BASE);
  s->phase = (phase)(step / STEP_BASE % STEP_BASE);
  s->corrections = (int)(step / STEP_BASE / STEP_BASE);
  s->backdrop->background.sizes.scale =
      mp_real_of((uint64_t)monitor->saved_number(monitor->context, "scale_bits"));
  s->aim = mp_real_of((uint64_t)monitor->saved_number(monitor->context, "aim_bits"));
  s->remesh->complex.minds_jacobian = minds_jacobian(s);
  mp_remesh_restore(s->remesh, monitor);
  mp_backdrop_follow(s->backdrop, s->remesh, NULL);
}

static double count_roughly(const schedule *s) {
  return (s->remesh->complex.dimension == 3 ? 5.5 : 2) * (double)s->remesh->verts.own.total;
}

// On a surface, even valences are wanted for their own sake.
static bool stirs(const schedule *s) {
  return s->phase == FITTING && !s->options->fills_space;
}

static void refuse_if_too_large(const schedule *s, double cells) {
  const bool has_tets = s->remesh->complex.dimension == 3;
  const double bytes = cells * (has_tets ? 130 : 200) / mp_ranks();
  if (bytes > mp_current->budget.bytes_for_a_rank || cells / mp_ranks() > INT32_MAX / 4)
    mp_refuse(NULL,
              "this would make about %.2g cells, which need %.2g GiB on each rank where there are "
              "%.3g; set cells or min_size, or use more ranks on more nodes",
              cells, bytes / 0x1p30, mp_current->budget.bytes_for_a_rank / 0x1p30);
}

static void rescale(schedule *s) {
  mp_remesh_scale_metric(s->remesh, s->backdrop, s->aim);
  mp_free(mp_remesh_rescore(s->remesh, true));
}

// The estimate improves as the mesh resolves the metric. Returns it.
static double keep_on_course(schedule *s) {
  double expected = mp_remesh_expect_cells(s->remesh);
  if (s->options->cells > 0 && fabs(expected / s->aim - 1) > 0.05) {
    rescale(s);
    expected = mp_remesh_expect_cells(s->remesh);
  }
  refuse_if_too_large(s, expected);
  return expected;
}

static mp_pass_rules rules_of(const schedule *s, const phase_plan *plan, mp_change_kind kind,
                              int pass) {
  // Chords cut into a curved body on one side only, so half of the distance is kept back for its
  // volume. On a surface a little is, so that splits still have room.
  const double share = kind == MP_SPLIT ? 1 : s->options->fills_space ? 0.5 : 0.9;
  return (mp_pass_rules){plan->split_above,
                         plan->collapse_below,
                         plan->longest,
                         MP_SCORE_OF(plan->floor),
                         MP_SCORE_OF(plan->swap_below),
                         MP_SCORE_OF(plan->move_floor),
                         MP_SCORE_OF(plan->valence_floor),
                         share * s->options->max_distance,
                         .stirs = stirs(s),
                         .splits_poor_cells = s->phase > SIZING && s->remesh->has_curves &&
                                              s->remesh->complex.metric_width == MP_SIZE_WIDTH,
                         .is_float32 = s->options->is_float32,
                         .salt = (uint64_t)(STEP_BASE * s->cycles + pass)};
}

// The arguments are a cycle's shares of the vertices. A thin layer or a dense spot may be far from
// its size while the bulk is calm, and where the metric cannot be met, splits and collapses may
// undo each other for ever.
static bool is_calm(const schedule *s, const phase_plan *plan, double changes, double urgent,
                    double drift) {
  const bool is_late = s->cycles_of_phase > 12;
  const bool is_costly = count_roughly(s) > 3e4;
  if (s->cycles_of_phase > 30 && drift < 0.002 && is_costly)
    return true;
  if (s->phase == SIZING)
    return urgent <= 0.2 * changes && (changes <= plan->calm || (is_late && drift < 0.005));
  if (s->phase == FITTING && is_late)
    return urgent <= 0.2 * changes && drift < 0.005;
  return changes <= plan->calm && drift < 0.015 &&
         (s->phase != FITTING || urgent <= 0.01 * changes);
}

static double expect_cells(schedule *s) {
  if (s->phase == SIZING)
    return keep_on_course(s);
  if (s->options->cells > 0)
    return (double)s->options->cells;
  return s->phase == POLISHING ? count_roughly(s) : mp_remesh_expect_cells(s->remesh);
}

static void name_phase(const schedule *s) {
  mp_progress_part(names[s->phase], s->phase == SIZING ? "cells" : "passes");
}

static int least_cycles(const schedule *s, const phase_plan *plan) {
  return stirs(s) ? STIRRING_CYCLES : plan->least_cycles;
}

static void show_progress(const schedule *s, const phase_plan *plan, int pass, double expected) {
  const int passes = (int)strlen(plan->passes);
  if (s->phase == SIZING)
    mp_progress((int64_t)fmin(count_roughly(s), expected),
                (int64_t)fmax(count_roughly(s), expected));
  else
    mp_progress(s->cycles_of_phase * passes + pass,
                MP_MAX(s->cycles_of_phase + 1, least_cycles(s, plan)) * passes);
}

// Returns whether its phase is over.
static bool run_cycle(schedule *s) {
  static const char letters[] = {
      [MP_SPLIT] = 's', [MP_COLLAPSE] = 'c', [MP_SWAP] = 'x', [MP_MOVE] = 'm', '\0'};
  const phase_plan *plan = &plans[s->remesh->complex.dimension - 2][s->phase];
  const double verts = (double)s->remesh->verts.own.total;
  if (s->cycles_of_phase == 0) {
    MP_LAUNCH(mp_wake_verts, s->remesh->complex.owned, s->remesh->complex.verts);
    name_phase(s);
  }
  const double expected = expect_cells(s);
  // However hard the metric, the mesh cannot outgrow it.
  const double most_cells = 3 * expected + 1.5 * (double)s->options->input_cells + 2000;
  mp_gid changes[MP_CHANGE_KINDS] = {0}, urgent = 0;
  for (int at = 0; plan->passes[at] && mp_agree(); at++) {
    const mp_change_kind kind = (mp_change_kind)(strchr(letters, plan->passes[at]) - letters);
    if (kind == MP_SPLIT && count_roughly(s) > most_cells)
      continue;
    show_progress(s, plan, at, expected);
    const mp_pass_rules rules = rules_of(s, plan, kind, at);
    const mp_pass_result made = mp_remesh_pass(s->remesh, s->backdrop, kind, &rules);
    changes[kind] += made.changes;
    urgent += kind == MP_SWAP ? 0 : made.urgent;
  }
  if (mp_remesh_rebalance(s->remesh))
    mp_backdrop_follow(s->backdrop, s->remesh, NULL);
  s->cycles++;
  s->cycles_of_phase++;
  const mp_gid counted =
      s->phase == POLISHING ? changes[MP_SWAP] : changes[MP_SPLIT] + changes[MP_COLLAPSE];
  const double drift = fabs((double)s->remesh->verts.own.total / verts - 1);
  return s->cycles_of_phase >= plan->most_cycles ||
         (s->cycles_of_phase >= least_cycles(s, plan) &&
          is_calm(s, plan, (double)counted / verts, (double)urgent / verts, drift));
}

// Goes back to fit a scaled metric, if the count is off and that can help.
static bool corrects_count(schedule *s) {
  if (s->options->cells <= 0 || s->corrections == MOST_CORRECTIONS)
    return false;
  const double ratio = (double)s->options->cells / (double)mp_remesh_count_top_cells(s->remesh);
  if (fabs(ratio - 1) < 0.06)
    return false;
  // A mesh that fits already follows a small change only in part.
  const double before = mp_remesh_expect_cells(s->remesh);
  s->aim = before * fmin(fmax(ratio * sqrt(ratio), 0.4), 2.5);
  s->corrections++;
  rescale(s);
  return fabs(mp_remesh_expect_cells(s->remesh) / before - 1) > 0.01;
}

static void next_phase(schedule *s) {
  s->phase = s->phase == FINISHING && corrects_count(s) ? FITTING : s->phase + 1;
  s->cycles_of_phase = 0;
  if (minds_jacobian(s) == s->remesh->complex.minds_jacobian)
    return;
  s->remesh->complex.minds_jacobian = minds_jacobian(s);
  if (s->phase < PHASES)
    mp_free(mp_remesh_rescore(s->remesh, true));
}

int64_t mp_remesh_run(mp_remesh *remesh, mp_backdrop *backdrop, const mp_schedule_options *options,
                      const mp_monitor *monitor, const mp_mesh *mesh) {
  schedule s = {remesh, backdrop, options, mp_monitor_saved_iterations(monitor),
                .aim = (double)options->cells};
  const int64_t first = s.cycles;
  if (first > 0 && mp_agree())
    restore(&s, monitor);
  name_phase(&s);
  const mp_restart_state state = {.list = list_state, .context = &s};
  while (s.phase < PHASES && mp_agree()) {
    if (s.cycles > first && !mp_monitor_poll(monitor, mesh, &state, s.cycles, 0))
      break;
    if (run_cycle(&s))
      next_phase(&s);
  }
  return s.cycles;
}
