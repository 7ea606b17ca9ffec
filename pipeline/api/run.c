// Running jobs in a session.
#include "pipeline/api/session.h"

#include "kernels/base/host.h"
#include "pipeline/job/in_memory.h"
#include "pipeline/job/runner.h"
#include "pipeline/parallel/comm.h"

static int count_settings(const char *const *settings) {
  int count = 0;
  while (settings && settings[count])
    count++;
  return count;
}

static bool check_flags(unsigned flags, unsigned allowed) {
  if (flags & ~allowed)
    mp_fail(MP_BAD_INPUT, "this function does not take the flags %u", flags & ~allowed);
  return mp_agree();
}

// Ranks that ran different jobs would wait for each other for ever.
static bool check_same_job(const char *job, const char *const *settings, unsigned flags) {
  uint64_t hash = mp_hash_text(flags, job ? job : "");
  for (int at = 0; at < count_settings(settings); at++)
    hash = mp_hash_text(mp_hash(hash), settings[at]);
  if (!mp_comm_all_equal(hash))
    mp_fail(MP_BAD_INPUT, "every rank must give the same job, settings and flags");
  return mp_agree();
}

// Returns the time that the report counts from.
static double begin_run(meshpipe_session *session) {
  const double start = session->start != 0 ? session->start : mp_seconds();
  session->start = 0;
  mp_session_enter(session);
  mp_session_result_free(&session->result);
  mp_forget_peak();
  return start;
}

static meshpipe_status end_run(meshpipe_session *session) {
  mp_current->hooks.interrupts = mp_current->hooks.asks_to_stop = NULL;
  mp_arrays_free(&session->arrays);
  session->has_arrays = false;
  return mp_session_leave();
}

static void acquire(meshpipe_session *session, const mp_run_options *options) {
  if (session->has_resources && session->asked.backend == options->backend &&
      session->asked.threads == options->threads)
    return;
  session->asked = (mp_run_options){.backend = options->backend, .threads = options->threads};
  session->resources = mp_resources_acquire(options);
  session->has_resources = !mp_failed();
}

static void run_in_memory(meshpipe_session *session, mp_job *job, bool draws_maps, double start) {
  acquire(session, &job->run);
  if (mp_failed())
    return;
  mp_session_result *result = &session->result;
  mp_current->hooks.interrupts = mp_session_must_stop;
  json_auto_t *report = mp_job_run_in_memory(job, &session->resources, &session->arrays.schema,
                                             draws_maps, start, &result->part);
  result->has_maps = draws_maps;
  if (!mp_failed() || mp_current->failure.status == MP_LIMIT_MISSED)
    mp_session_result_describe(result, mp_require_memory(json_dumps(report, JSON_INDENT(2))));
  else
    mp_session_result_free(result);
  mp_forget_peak(); // The caller needs that memory until the next run.
}

meshpipe_status meshpipe_run(meshpipe_session *session, const char *job,
                             const char *const *settings, unsigned flags) {
  const double start = begin_run(session);
  if (check_flags(flags, MESHPIPE_MAPS | MESHPIPE_JOB_FILE) &&
      check_same_job(job, settings, flags)) {
    const bool has_arrays = mp_comm_sum(session->has_arrays) > 0;
    if (has_arrays && !session->has_arrays)
      meshpipe_give_points(session, 0, 0, NULL, MESHPIPE_FLOAT64, NULL);
    const char *text = job ? job : "";
    mp_job parsed;
    if (mp_job_in_memory(&parsed, text, flags & MESHPIPE_JOB_FILE ? text : NULL,
                         has_arrays ? &session->arrays : NULL, settings, count_settings(settings)))
      run_in_memory(session, &parsed, flags & MESHPIPE_MAPS, start);
    mp_job_free(&parsed);
  }
  return end_run(session);
}

meshpipe_status meshpipe_run_job(meshpipe_session *session, const char *path,
                                 const char *const *settings, unsigned flags) {
  const double start = begin_run(session);
  if (session->has_arrays)
    mp_fail(MP_BAD_INPUT, "meshpipe_run_job reads a file; meshpipe_run takes the given mesh");
  if (check_flags(flags, MESHPIPE_RESUME)) {
    session->has_resources = false; // The job takes its own.
    mp_current->hooks.asks_to_stop = mp_session_must_stop;
    const int count = count_settings(settings);
    mp_job job;
    if (path ? mp_job_read(&job, path, settings, count) : mp_job_of_settings(&job, settings, count))
      mp_job_run(&job, flags & MESHPIPE_RESUME, start);
    mp_job_free(&job);
  }
  return end_run(session);
}
