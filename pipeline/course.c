#include "pipeline/course.h"

#include "kernels/host.h"
#include "kernels/memory.h"
#include "kernels/progress.h"
#include "pipeline/comm.h"
#include "pipeline/partition.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static volatile sig_atomic_t is_signalled;

static void note_signal(int signal_number) {
  (void)signal_number;
  is_signalled = true;
}

void mp_course_listen(void) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
}

void mp_course_start_afresh(const mp_course *course) {
  if (mp_rank() == 0 && access(course->checkpoint_path, F_OK) == 0)
    mp_warn("%s is a checkpoint, which this run will replace; stop it and add --resume to go on "
            "from there",
            course->checkpoint_path);
}

json_t *mp_course_resume(mp_course *course, mp_mesh *mesh) {
  const char *path = course->checkpoint_path;
  if (!mp_comm_sum(mp_rank() == 0 && access(path, F_OK) == 0))
    return json_null();
  json_auto_t *header = mp_checkpoint_read_header(path);
  mp_identity_check(&course->identity, header, path);
  if (!mp_agree())
    return json_null();
  mp_progress_enter("resume");
  mp_checkpoint_read(path, header, mesh);
  mp_progress_leave();
  course->saved = json_incref(header);
  course->is_returning = true;
  course->trace = json_incref(json_object_get(header, "trace"));
  course->earlier_warnings = json_incref(json_object_get(header, "warnings"));
  course->first_miss = mp_text_copy(json_string_value(json_object_get(header, "miss")));
  const char *name = json_string_value(json_object_get(header, "stage"));
  mp_say("resuming %s from %s, after %" PRId64 " iterations", name, path,
         mp_json_count(header, "iteration"));
  const json_t *frames = json_object_get(header, "frames");
  const json_t *innermost = json_array_get(frames, json_array_size(frames) - 1);
  return json_pack("{sIsIsIss}", "stage",
                   (json_int_t)mp_json_count(json_array_get(frames, 0), "stage"), "iteration",
                   (json_int_t)mp_json_count(header, "iteration"), "round",
                   (json_int_t)mp_json_count(innermost, "round"), "name", name);
}

void mp_course_end(mp_course *course, bool is_done) {
  if (is_done && mp_rank() == 0)
    unlink(course->checkpoint_path);
  mp_identity_free(&course->identity);
  json_decref(course->earlier_warnings);
  json_decref(course->frames);
  json_decref(course->trace);
  json_decref(course->saved);
  free(course->first_miss);
}

static const json_t *next_saved_frame(const mp_course *course) {
  const json_t *frames = course->is_returning ? json_object_get(course->saved, "frames") : NULL;
  return json_array_get(frames, json_array_size(course->frames));
}

int64_t mp_course_first_round(const mp_course *course) {
  return MP_MAX(mp_json_count(next_saved_frame(course), "round"), 1);
}

char *mp_course_rounds(const mp_course *course) {
  char *rounds = NULL;
  for (size_t at = 1; at < json_array_size(course->frames); at++) {
    MP_HOST_SCRATCH char *outer = rounds;
    rounds = mp_format("%s%s%" PRId64, outer ? outer : "", outer ? "." : "",
                       mp_json_count(json_array_get(course->frames, at), "round"));
  }
  return rounds;
}

int mp_course_enter(mp_course *course, int64_t round, json_t *entries) {
  const json_t *saved = next_saved_frame(course);
  if (saved)
    json_array_extend(entries, json_object_get(saved, "entries"));
  if (!course->frames)
    course->frames = json_array();
  json_array_append_new(course->frames,
                        json_pack("{sIsO}", "round", (json_int_t)round, "entries", entries));
  return saved ? (int)mp_json_count(saved, "stage") - 1 : 0;
}

void mp_course_reach(mp_course *course, int stage, const char *name, const mp_mesh *mesh) {
  mp_json_set_count(json_array_get(course->frames, json_array_size(course->frames) - 1), "stage",
                    stage + 1);
  course->stage_name = name;
  if (course->is_returning) {
    course->is_returning = next_saved_frame(course) != NULL;
    return;
  }
  json_decref(course->saved);
  course->saved = NULL;
  mp_course_pause(course, mesh, &(mp_state){0}, 0, 0);
}

void mp_course_leave(mp_course *course) {
  json_array_remove(course->frames, json_array_size(course->frames) - 1);
}

int64_t mp_course_saved_iterations(const mp_course *course) {
  return mp_json_count(course->saved, "iteration");
}

int64_t mp_course_restore(mp_course *course, const mp_mesh *mesh, const mp_state *state) {
  const int64_t done = mp_course_saved_iterations(course);
  const size_t row_bytes = (size_t)state->components * sizeof(double);
  for (int at = 0; done > 0 && at < state->count; at++) {
    MP_SCRATCH double *rows =
        mp_checkpoint_read_carried(course->checkpoint_path, course->saved, at, row_bytes,
                                   mesh->verts.own.first, mesh->verts.own.count);
    mp_partition_fetch(mesh->partition, rows, row_bytes, *state->variables[at]);
  }
  return done;
}

static void save(mp_course *course, const mp_mesh *mesh, const mp_state *state, int64_t done) {
  mp_progress_enter("checkpoint");
  mp_carried carried = {0};
  const size_t row_bytes = (size_t)state->components * sizeof(double);
  for (int at = 0; at < state->count; at++) {
    void *rows = mp_alloc(mesh->verts.own.count, row_bytes);
    mp_partition_return(mesh->partition, *state->variables[at], row_bytes, rows);
    *MP_APPEND(carried.arrays, carried.count) =
        (mp_carried_array){mesh->verts.own.count, row_bytes, rows, true};
  }
  json_auto_t *header =
      json_pack("{sssssIsOso}", "version", MP_VERSION, "stage", course->stage_name, "iteration",
                (json_int_t)done, "frames", course->frames, "warnings",
                mp_report_warnings(course->earlier_warnings));
  mp_identity_store(&course->identity, mp_json_count(json_array_get(course->frames, 0), "stage"),
                    header);
  if (course->first_miss)
    mp_json_set_text(header, "miss", course->first_miss);
  if (course->trace)
    json_object_set(header, "trace", course->trace);
  if (state->list)
    state->list(state->context, &carried, header);
  if (mp_checkpoint_write(course->checkpoint_path, header, mesh, &carried))
    mp_say("checkpoint of %s after %" PRId64 " iterations in %s", course->stage_name, done,
           course->checkpoint_path);
  for (int at = 0; at < carried.count; at++)
    if (carried.arrays[at].is_owned)
      mp_free(carried.arrays[at].values);
  free(carried.arrays);
  mp_progress_leave();
  course->last_checkpoint = mp_seconds();
}

bool mp_course_pause(mp_course *course, const mp_mesh *mesh, const mp_state *state, int64_t done,
                     int64_t total) {
  enum { MUST_STOP = 1, IS_DUE = 2 };
  mp_backend_wait();
  mp_progress(done, total);
  const bool is_due = mp_seconds() - course->last_checkpoint >= course->checkpoint_seconds;
  const uint64_t asked =
      mp_comm_reduce(MP_ANY_BITS, (is_signalled ? MUST_STOP : 0) | (is_due ? IS_DUE : 0));
  if (asked)
    save(course, mesh, state, done);
  if (asked & MUST_STOP)
    mp_fail(MP_STOPPED,
            "stopped on a signal, with a checkpoint in %s; run the job again with --resume",
            course->checkpoint_path);
  return mp_agree();
}

void mp_course_trace(mp_course *course, const char *what, int64_t iteration, double value) {
  if (!course->traces || !isfinite(value))
    return;
  if (!course->trace)
    course->trace = json_pack("{sss[]}", "of", what, "values");
  json_array_append_new(json_object_get(course->trace, "values"),
                        json_pack("[If]", (json_int_t)iteration, value));
}

int64_t mp_sweeps_between_pauses(const mp_mesh *mesh) {
  const int64_t vertex_sweeps = mp_backend.is_host ? 1 << 24 : 1 << 29;
  return MP_MIN(1024, 1 + vertex_sweeps / (1 + mesh->verts.own.total / mp_ranks()));
}
