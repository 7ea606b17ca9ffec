#include "pipeline/job/series.h"

#include "io/file/paths.h"
#include "kernels/base/host.h"
#include "pipeline/files/load.h"
#include "pipeline/files/spool_seal.h"
#include "pipeline/job/phases.h"
#include "pipeline/job/replay.h"
#include "pipeline/mesh/file_order.h"
#include "pipeline/parallel/comm.h"

#include <inttypes.h>
#include <unistd.h>

typedef struct {
  mp_job *job;
  mp_restart *restart;
  json_t *report;
  json_t *state; // What a checkpoint keeps: the step, the report's entries so far, and the spool's
                 // directory.
  int64_t steps;
  mp_spool *spool; // NULL if each step has a file.
  mp_replay replay;
} series;

static void open_step(const series *s, int64_t step, mp_source *source) {
  s->job->input.step = step;
  if (mp_input_open(source, &s->job->input, true) && s->spool)
    mp_global_history_add(&s->spool->globals, step, &source->schema);
}

static void run_in_full(series *s, bool resumes, mp_mesh *mesh) {
  const int64_t step = s->job->input.step;
  if (s->replay.why_not)
    mp_log("step %" PRId64 " runs in full: %s", step, s->replay.why_not);
  mp_job_prepare_stages(s->job, resumes, mesh, s->restart, s->report);
  // A checkpoint may be from within a stage, and no tape can begin there.
  mp_replay_begin(&s->replay, !resumes && step + 1 < s->steps && mp_agree() ? mesh : NULL);
  mp_job_run_stages(s->job, mesh, s->restart, s->report);
  mp_mesh_return_to_file_order(mesh);
  mp_replay_end(&s->replay, mesh);
}

// Returns whether it was replayed.
static bool make_result(series *s, bool resumes, int64_t step, json_t *entry) {
  const mp_section section = mp_section_begin("read");
  const bool is_due = mp_restart_is_due(s->restart) && !resumes;
  mp_source source;
  open_step(s, step, &source);
  mp_job_report_step(&source, entry);
  if (mp_replay_source(&s->replay, &source, !is_due)) {
    mp_source_close(&source);
    json_object_update(section.metrics, entry);
    json_object_update(json_object_get(s->report, "input"), entry);
    json_decref(mp_section_finish(section, "replay", &s->replay.result, json_object()));
    return true;
  }
  mp_stages_check_fields(&s->job->stages, &source.schema);
  json_auto_t *earlier = json_incref(json_object_get(s->report, "input"));
  mp_mesh mesh;
  mp_job_read_mesh(s->job, &source, section, &mesh, s->report);
  if (is_due) {
    mp_job_identify_input(&mesh, s->restart);
    mp_restart_save_before_stages(s->restart, &mesh);
  }
  const bool is_replayed = mp_replay_mesh(&s->replay, &mesh);
  if (is_replayed) {
    json_object_update_missing(json_object_get(s->report, "input"), earlier);
    mp_log("step %" PRId64 " is replayed", step);
  } else {
    run_in_full(s, resumes, &mesh);
  }
  mp_mesh_free(&mesh);
  return is_replayed;
}

static void write_result(series *s, int64_t step, mp_atomic_batch *pending_files) {
  mp_output_options output = s->job->output;
  MP_HOST_SCRATCH char *path = mp_path_with_number(output.path, MP_STEP_MARK, step);
  output.path = path;
  output.page = step + 1 < s->steps ? NULL : output.page;
  output.spool = s->spool;
  if (s->spool)
    s->spool->step = step;
  mp_job_write_mesh(s->job, &output, &s->replay.result, s->report, pending_files);
  if (step + 1 < s->steps) {
    mp_atomic_batch_commit(pending_files);
    mp_atomic_files_settle();
    *pending_files = (mp_atomic_batch){0};
  }
}

static void run_step(series *s, bool resumes, int64_t step, mp_atomic_batch *pending_files) {
  const double start = mp_seconds();
  json_auto_t *entry = json_object();
  mp_json_set_count(s->state, "step", step);
  const bool is_replayed = make_result(s, resumes, step, entry);
  if (!mp_agree())
    return;
  write_result(s, step, pending_files);
  json_object_set_new(entry, "replayed", json_boolean(is_replayed));
  static const char *const keys[] = {"path", "points", "cells", "checksum"};
  for (int at = 0; at < MP_COUNT_OF(keys); at++)
    json_object_set(entry, keys[at],
                    json_object_get(json_object_get(s->report, "output"), keys[at]));
  mp_json_set_real(entry, "seconds", mp_seconds() - start);
  json_array_append(json_object_get(s->state, "entries"), entry);
}

static json_t *first_state(const series *s, bool resumes) {
  json_t *saved = resumes ? mp_restart_read_series(s->restart) : NULL;
  if (saved && mp_json_count(saved, "steps") != s->steps)
    mp_fail(MP_BAD_INPUT,
            "%s: the checkpoint is of an input with %" PRId64
            " steps; restore that, or remove the checkpoint to start afresh",
            s->restart->checkpoint_path, mp_json_count(saved, "steps"));
  return saved ? saved
               : json_pack("{sisIs[]}", "step", 0, "steps", (json_int_t)s->steps, "entries");
}

static void run_steps(series *s, bool resumes, mp_atomic_batch *pending_files) {
  const int64_t first = mp_json_count(s->state, "step");
  for (int64_t step = 0; step < first && s->spool && mp_agree();
       step++) { // For their global fields.
    mp_source source;
    open_step(s, step, &source);
    mp_source_close(&source);
  }
  for (int64_t step = first; step < s->steps && mp_agree(); step++)
    run_step(s, resumes && step == first, step, pending_files);
}

void mp_job_run_series(mp_job *job, bool resumes, mp_restart *restart, json_t *report,
                       mp_atomic_batch *pending_files) {
  mp_source source;
  mp_job_open_input(job, &source);
  mp_source_close(&source);
  series s = {job, restart, report, .steps = job->files.steps};
  json_auto_t *state = restart->series = s.state = first_state(&s, resumes && mp_agree());
  resumes = resumes && mp_restart_has_checkpoint(restart);
  if (!mp_agree())
    return;
  if (!resumes)
    mp_restart_start_afresh(restart);
  if (!resumes && mp_rank() == 0) // It would go on from steps that are about to be replaced.
    unlink(restart->checkpoint_path);
  mp_spool spool;
  if (job->spool_path) {
    spool =
        mp_spool_open(job->spool_path, job->output.path, s.steps, json_object_get(state, "spool"));
    json_object_set(state, "spool", spool.directory);
    s.spool = &spool;
    if (resumes)
      mp_spool_rewind(&spool);
    restart->spool = &spool;
    mp_atomic_file_watch(spool.path, !resumes);
  }
  run_steps(&s, resumes, pending_files);
  mp_replay_free(&s.replay);
  json_object_set(report, "steps", json_object_get(state, "entries"));
  if (s.spool) {
    mp_atomic_file_watch(spool.path, false);
    mp_spool_close(&spool, !mp_agree() && access(restart->checkpoint_path, F_OK) == 0);
  }
  restart->series = NULL;
  restart->spool = NULL;
}
