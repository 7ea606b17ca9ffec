#include "pipeline/restart/restart.h"

#include "io/file/atomic_file.h"
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "kernels/base/progress.h"
#include "pipeline/files/spool_seal.h"
#include "pipeline/mesh/file_order.h"
#include "pipeline/parallel/comm.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

void mp_restart_start_afresh(const mp_restart *restart) {
  if (mp_rank() == 0 && access(restart->checkpoint_path, F_OK) == 0)
    mp_warn("%s is a checkpoint, which this run will replace; stop it and add --resume to go on "
            "from there",
            restart->checkpoint_path);
}

static bool exists(const char *path) {
  return mp_comm_sum(mp_rank() == 0 && access(path, F_OK) == 0);
}

bool mp_restart_is_without_sets(const char *path) {
  json_auto_t *header = exists(path) ? mp_checkpoint_read_header(path) : NULL;
  return mp_checkpoint_is_without_model(header);
}

bool mp_restart_has_checkpoint(const mp_restart *restart) {
  return exists(restart->checkpoint_path);
}

static void require_same_steps(const char *path, const json_t *header, bool is_series) {
  if (header && !json_object_get(header, "series") == is_series)
    mp_fail(MP_BAD_INPUT,
            "%s: the checkpoint is of another input.step; restore that, or remove the checkpoint "
            "to start afresh",
            path);
}

json_t *mp_restart_read_series(const mp_restart *restart) {
  const char *path = restart->checkpoint_path;
  json_auto_t *header = exists(path) ? mp_checkpoint_read_header(path) : NULL;
  require_same_steps(path, header, true);
  return json_incref(json_object_get(header, "series"));
}

json_t *mp_restart_resume(mp_restart *restart, mp_mesh *mesh) {
  const char *path = restart->checkpoint_path;
  if (!exists(path))
    return json_null();
  json_auto_t *header = mp_checkpoint_read_header(path);
  require_same_steps(path, header, restart->series);
  mp_identity_check(&restart->identity, header, path);
  if (!mp_agree())
    return json_null();
  mp_progress_enter("resume");
  mp_checkpoint_read(path, header, mesh);
  mp_progress_leave();
  restart->saved = json_incref(header);
  restart->is_returning = true;
  restart->trace = json_incref(json_object_get(header, "trace"));
  restart->earlier_warnings = json_incref(json_object_get(header, "warnings"));
  restart->first_violation = mp_text_copy(json_string_value(json_object_get(header, "miss")));
  const char *name = json_string_value(json_object_get(header, "stage"));
  mp_log("resuming %s from %s, after %" PRId64 " iterations", name, path,
         mp_json_count(header, "iteration"));
  const json_t *frames = json_object_get(header, "frames");
  const json_t *innermost = json_array_get(frames, json_array_size(frames) - 1);
  return json_pack("{sIsIsIsssO*}", "stage",
                   (json_int_t)mp_json_count(json_array_get(frames, 0), "stage"), "iteration",
                   (json_int_t)mp_json_count(header, "iteration"), "round",
                   (json_int_t)mp_json_count(innermost, "round"), "name", name, "step",
                   json_object_get(json_object_get(header, "series"), "step"));
}

void mp_restart_end(mp_restart *restart, bool is_done) {
  if (is_done && mp_rank() == 0)
    unlink(restart->checkpoint_path);
  mp_identity_free(&restart->identity);
  json_decref(restart->earlier_warnings);
  json_decref(restart->frames);
  json_decref(restart->trace);
  json_decref(restart->saved);
  free(restart->first_violation);
}

static const json_t *next_saved_frame(const mp_restart *restart) {
  const json_t *frames = restart->is_returning ? json_object_get(restart->saved, "frames") : NULL;
  return json_array_get(frames, json_array_size(restart->frames));
}

int64_t mp_restart_first_round(const mp_restart *restart) {
  return MP_MAX(mp_json_count(next_saved_frame(restart), "round"), 1);
}

char *mp_restart_rounds(const mp_restart *restart) {
  char *rounds = NULL;
  for (size_t at = 1; at < json_array_size(restart->frames); at++) {
    MP_HOST_SCRATCH char *outer = rounds;
    rounds = mp_format("%s%s%" PRId64, outer ? outer : "", outer ? "." : "",
                       mp_json_count(json_array_get(restart->frames, at), "round"));
  }
  return rounds;
}

int mp_restart_enter(mp_restart *restart, int64_t round, json_t *entries) {
  const json_t *saved = next_saved_frame(restart);
  if (saved)
    json_array_extend(entries, json_object_get(saved, "entries"));
  if (!restart->frames)
    restart->frames = json_array();
  json_array_append_new(restart->frames,
                        json_pack("{sIsO}", "round", (json_int_t)round, "entries", entries));
  return saved ? (int)mp_json_count(saved, "stage") - 1 : 0;
}

void mp_restart_leave(mp_restart *restart) {
  json_array_remove(restart->frames, json_array_size(restart->frames) - 1);
}

static void save(mp_restart *restart, const mp_mesh *mesh, const mp_restart_state *state,
                 int64_t done) {
  mp_progress_enter("checkpoint");
  mp_restart_arrays stage_arrays = {0};
  const size_t row_bytes = (size_t)state->components * sizeof(double);
  for (int at = 0; at < state->count; at++) {
    mp_lid count;
    void *rows = mp_mesh_vert_rows_in_file_order(mesh, *state->variables[at], row_bytes, &count);
    *MP_APPEND(stage_arrays.arrays, stage_arrays.count) =
        (mp_restart_array){count, row_bytes, rows, true};
  }
  json_auto_t *header =
      json_pack("{sssssIsOso}", "version", MP_VERSION, "stage", restart->stage_name, "iteration",
                (json_int_t)done, "frames", restart->frames, "warnings",
                mp_report_warnings(restart->earlier_warnings));
  mp_identity_store(&restart->identity, mp_json_count(json_array_get(restart->frames, 0), "stage"),
                    header);
  if (restart->first_violation)
    mp_json_set_text(header, "miss", restart->first_violation);
  if (restart->series)
    json_object_set(header, "series", restart->series);
  if (restart->spool) {
    mp_spool_seal(restart->spool);
    mp_atomic_file_watch(restart->spool->path, false);
  }
  if (restart->trace)
    json_object_set(header, "trace", restart->trace);
  if (state->list)
    state->list(state->context, &stage_arrays);
  for (int at = 0; at < MP_COUNT_OF(stage_arrays.numbers) && stage_arrays.numbers[at].name; at++)
    mp_json_set_count(header, stage_arrays.numbers[at].name, stage_arrays.numbers[at].value);
  mp_mesh view = mp_mesh_view_in_file_order(mesh);
  if (mp_checkpoint_write(restart->checkpoint_path, header, &view, &stage_arrays))
    mp_log("checkpoint of %s after %" PRId64 " iterations in %s", restart->stage_name, done,
           restart->checkpoint_path);
  mp_mesh_free_view(&view, mesh);
  for (int at = 0; at < stage_arrays.count; at++)
    if (stage_arrays.arrays[at].is_owned)
      mp_free(stage_arrays.arrays[at].values);
  free(stage_arrays.arrays);
  mp_progress_leave();
  restart->last_checkpoint = mp_seconds();
}

enum { MUST_STOP = 1, IS_DUE = 2 };

static uint64_t ask(const mp_restart *restart) {
  const bool is_due = mp_seconds() - restart->last_checkpoint >= restart->checkpoint_seconds;
  const bool must_stop = mp_current->hooks.asks_to_stop && mp_current->hooks.asks_to_stop();
  return mp_comm_reduce(MP_OP_OR, (must_stop ? MUST_STOP : 0) | (is_due ? IS_DUE : 0));
}

bool mp_restart_is_due(const mp_restart *restart) {
  return ask(restart) != 0;
}

static void save_if_due(void *context, const mp_mesh *mesh, const mp_restart_state *state,
                        int64_t done) {
  mp_restart *restart = context;
  const uint64_t asked = ask(restart);
  if (asked)
    save(restart, mesh, state, done);
  if (asked & MUST_STOP)
    mp_fail(MP_STOPPED,
            "stopped on a signal, with a checkpoint in %s; run the job again with --resume",
            restart->checkpoint_path);
}

static void note_trace(void *context, const char *what, int64_t iteration, double value) {
  mp_restart *restart = context;
  if (!isfinite(value))
    return;
  if (!restart->trace)
    restart->trace = json_pack("{sss[]}", "of", what, "values");
  json_array_append_new(json_object_get(restart->trace, "values"),
                        json_pack("[If]", (json_int_t)iteration, value));
}

static int64_t saved_number(void *restart, const char *name) {
  return mp_json_count(((const mp_restart *)restart)->saved, name);
}

static int64_t saved_rows(void *restart, int array) {
  return mp_checkpoint_stage_array_rows(((const mp_restart *)restart)->saved, array);
}

static void *read_saved(void *context, int array, size_t row_bytes, mp_gid first, int64_t rows) {
  const mp_restart *restart = context;
  return mp_checkpoint_read_stage_array(restart->checkpoint_path, restart->saved, array, row_bytes,
                                        first, rows);
}

mp_monitor mp_restart_monitor(mp_restart *restart) {
  return (mp_monitor){restart,      save_if_due, restart->traces ? note_trace : NULL,
                      saved_number, saved_rows,  read_saved};
}

void mp_restart_begin_stage(mp_restart *restart, int stage, const char *name, const mp_mesh *mesh) {
  mp_json_set_count(json_array_get(restart->frames, json_array_size(restart->frames) - 1), "stage",
                    stage + 1);
  restart->stage_name = name;
  if (restart->is_returning) {
    restart->is_returning = next_saved_frame(restart) != NULL;
    return;
  }
  json_decref(restart->saved);
  restart->saved = NULL;
  save_if_due(restart, mesh, &(mp_restart_state){0}, 0);
}

void mp_restart_save_before_stages(mp_restart *restart, const mp_mesh *mesh) {
  json_auto_t *entries = json_array();
  restart->is_returning = false; // As it still is after a resumed job with no stages.
  mp_restart_enter(restart, 0, entries);
  mp_restart_begin_stage(restart, 0, "stage.1", mesh);
  mp_restart_leave(restart);
}
