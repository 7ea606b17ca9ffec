// What is behind a meshpipe_session, for the library's own files and the program.
#pragma once

#include "pipeline/api/meshpipe.h"
#include "pipeline/files/arrays.h"
#include "pipeline/mesh/part.h"
#include "pipeline/platform/resources.h"

// The role by which the interface shows mp_field.is_symmetric_tensor.
#define MP_SYMMETRIC_ROLE "SymmetricTensor"

typedef struct {
  char *report; // NULL if there is no result.
  mp_mesh_part part;
  bool has_maps;
  meshpipe_sizes sizes;
  MP_HOST meshpipe_field *fields;
  MP_HOST meshpipe_set *sets;
} mp_session_result;

struct meshpipe_session {
  mp_context *context;
  char *why_unusable; // If meshpipe_create has failed.
  void (*log)(void *user, meshpipe_log_kind kind, const char *text);
  int (*must_stop)(void *user);
  void *log_user, *stop_user;
  double start; // If not 0, the next report counts its seconds from here.

  // The next run in memory keeps the back end and the threads, if it asks for the same.
  bool has_resources;
  mp_run_options asked;
  mp_resources resources;

  bool has_arrays;
  mp_mesh_arrays arrays;
  mp_session_result result;
};

// Begins a call in the session's context, once no other thread is in one. The context is current
// until either of the two functions below.
void mp_session_enter(meshpipe_session *session);

// Collective.
meshpipe_status mp_session_leave(void);
meshpipe_status mp_session_leave_alone(void);

// Within a call: the hook that asks the session's `must_stop`.
bool mp_session_must_stop(void);

// Within a call. Describes the part in `result`, which takes the report.
void mp_session_result_describe(mp_session_result *result, MP_TAKES char *report);
void mp_session_result_free(mp_session_result *result);
