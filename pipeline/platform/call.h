// A call is any work between these two functions, such as a job or a few operations. Its first
// failure ends it on all ranks, and does not reach the next call.
#pragma once

#include "kernels/base/context.h"

// Makes the context current, and forgets the last call's failure and warnings. For the length of
// the call, the thread has the context's number of threads and its GPU, the C locale and the
// default arithmetic, and HDF5 prints no errors. A context that has no back end yet gets the CPU.
void mp_call_begin(mp_context *context);

// Collective. All ranks get the same status, and have its message in their context's `failure`.
mp_status mp_call_end(void);

// The same for a call that one rank made by itself.
mp_status mp_call_end_alone(void);

// The number of threads that the program had set before the call.
int mp_call_threads_of_program(void);

// The GPU that the program had made current before the call, or -1.
int mp_call_gpu_of_program(void);
