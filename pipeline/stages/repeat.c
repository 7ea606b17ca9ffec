#include "pipeline/stages/stage.h"

#include "pipeline/parallel/comm.h"

typedef struct {
  int64_t times;
  mp_setting *stages;
} repeat_options;

static const mp_key keys[] = {
    {MP_KEY(repeat_options, times, MP_KEY_INTEGER), .is_required = true, .max = 100000,
     .help = "how many rounds to run"},
    {MP_KEY(repeat_options, stages, MP_KEY_TABLES), .is_required = true,
     .help = "the stages of one round"},
    {0},
};

enum { MAX_DEPTH = 8 };

static int depth_of(const mp_stage *stage) {
  int below = 0;
  for (int at = 0; at < stage->inner.count; at++) {
    const int depth = depth_of(&stage->inner.items[at]);
    below = MP_MAX(below, depth);
  }
  return below + (stage->inner.count > 0);
}

static void check(const mp_stage *stage) {
  const repeat_options *options = stage->options;
  if (depth_of(stage) > MAX_DEPTH)
    mp_setting_refuse(stage->setting, "repeats may be nested at most %d deep", MAX_DEPTH);
  if (options->stages->child_count == 0)
    mp_setting_refuse(options->stages, "the list is empty; add a stage, or remove the repeat");
}

static void list_files(const mp_stage *stage, int64_t rounds, mp_job_files *files) {
  (void)rounds;
  const repeat_options *options = stage->options;
  mp_stages_list_files(&stage->inner, MP_MAX(options->times, 1), files);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const repeat_options *options = stage->options;
  json_t *entries = json_array();
  mp_mesh input = {0};
  mp_stage_list inner = stage->inner;
  inner.kept_input = stage->kept_input ? stage->kept_input : &input;
  mp_progress_part(NULL, "rounds");
  for (int64_t round = mp_restart_first_round(stage->restart);
       round <= options->times && mp_agree(); round++) {
    mp_progress(round - 1, options->times);
    mp_stages_run(&inner, mesh, stage->restart, round, entries);
  }
  mp_mesh_free(&input);
  mp_json_set_count(metrics, "times", options->times);
  json_object_set_new(metrics, "stages", entries);
}

const mp_stage_kind mp_repeat_stage = {
    .op = "repeat",
    .summary = "runs its stages in turn, again and again",
    .keys = keys,
    .check = check,
    .list_files = list_files,
    .run = run,
};
