// What belongs to the process and to no context: MPI's start and end, the environment, signals, and
// standard output.
#pragma once

#include "kernels/base/context.h"

// Starts MPI, and begins a call in a context of all the ranks. Only rank 0 prints.
void mp_process_start(void);

// From now on only warnings and errors are printed.
void mp_process_be_quiet(void);

// Ends the call and MPI, and prints the failure if there is one. Returns the exit code.
int mp_process_finish(void);
