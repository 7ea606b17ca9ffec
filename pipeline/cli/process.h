// What belongs to the process and to no session: MPI's start and end, the environment, signals, and
// standard output.
#pragma once

#include "pipeline/api/meshpipe.h"

// Starts MPI, and returns a session of all the ranks. Only rank 0 prints.
meshpipe_session *mp_process_start(void);

// From now on only warnings and errors are printed.
void mp_process_be_quiet(void);

// Prints the session's failure if there is one, and ends MPI. Returns the exit code.
int mp_process_finish(const meshpipe_session *session, meshpipe_status status);
