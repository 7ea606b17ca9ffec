// Making sessions, and entering them.
#include "pipeline/api/session.h"

#include "kernels/base/host.h"
#include "pipeline/parallel/communicator.h"
#include "pipeline/platform/call.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>

#define SAME(public, internal) static_assert((int)(public) == (int)(internal), #public)
SAME(MESHPIPE_REFUSED, MP_BAD_INPUT);
SAME(MESHPIPE_LIMIT_MISSED, MP_LIMIT_MISSED);
SAME(MESHPIPE_FLOAT64, MP_FLOAT64);
SAME(MESHPIPE_ANY_POLYGON, MP_POLYGON_OF_ANY_KIND);
SAME(MESHPIPE_ON_CELLS, MP_ON_CELLS);
SAME(MESHPIPE_NODE_SET, MP_NODE_SET);
SAME(MESHPIPE_PROGRESS, MP_LOG_PROGRESS);

// A process has one current context, so its calls take turns.
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static meshpipe_session *entered;

static void pass_on_log(mp_log_kind kind, const char *text) {
  if (entered->log)
    entered->log(entered->log_user, (meshpipe_log_kind)kind, text);
}

bool mp_session_must_stop(void) {
  return entered->must_stop && entered->must_stop(entered->stop_user);
}

void mp_session_enter(meshpipe_session *session) {
  pthread_mutex_lock(&turn);
  entered = session;
  if (!session->context)
    session->context = mp_context_create((mp_hooks){.log = pass_on_log});
  mp_call_begin(session->context);
  if (session->why_unusable)
    mp_fail(MP_BAD_INPUT, "%s", session->why_unusable);
}

static meshpipe_status end_turn(mp_status status) {
  pthread_mutex_unlock(&turn);
  return (meshpipe_status)status;
}

meshpipe_status mp_session_leave(void) {
  return end_turn(mp_call_end());
}

meshpipe_status mp_session_leave_alone(void) {
  return end_turn(mp_call_end_alone());
}

const char *meshpipe_version(void) {
  return MESHPIPE_VERSION;
}

meshpipe_status meshpipe_create(MPI_Comm comm, meshpipe_session **session) {
  *session = MP_HOST_NEW(meshpipe_session, 1);
  mp_session_enter(*session);
  if (comm != MPI_COMM_NULL && mp_comm_check(comm))
    mp_comm_attach(comm);
  if (mp_failed())
    (*session)->why_unusable = mp_text_copy(mp_current->failure.message);
  return mp_session_leave();
}

static void clear(meshpipe_session *session) {
  mp_arrays_free(&session->arrays);
  session->has_arrays = false;
  mp_session_result_free(&session->result);
}

void meshpipe_clear(meshpipe_session *session) {
  const mp_failure last = session->context->failure;
  mp_session_enter(session);
  clear(session);
  mp_forget_peak();
  mp_session_leave_alone();
  session->context->failure = last;
}

void meshpipe_destroy(meshpipe_session *session) {
  if (!session)
    return;
  mp_session_enter(session);
  clear(session);
  mp_context_empty();
  mp_call_end_alone();
  mp_context_destroy(session->context);
  end_turn(MP_OK);
  free(session->why_unusable);
  free(session);
}

const char *meshpipe_message(const meshpipe_session *session) {
  const mp_failure *failure = &session->context->failure;
  return failure->status == MP_OK ? "" : failure->message;
}

void meshpipe_on_log(meshpipe_session *session,
                     void (*log)(void *user, meshpipe_log_kind kind, const char *text),
                     void *user) {
  session->log = log;
  session->log_user = user;
}

void meshpipe_on_poll(meshpipe_session *session, int (*must_stop)(void *user), void *user) {
  session->must_stop = must_stop;
  session->stop_user = user;
}
