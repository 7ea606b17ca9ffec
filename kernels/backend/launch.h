// One source for each kernel. A *_kernels.h header declares its arguments and its body:
//
//   typedef struct { double *values; double factor; } mp_scale_args;
//   MP_KERNEL(mp_scale, row) { a->values[row] *= a->factor; }
//
// and C code runs it on the current back end with MP_LAUNCH(mp_scale, rows, values, 2.0).
// MP_REDUCER declares a kernel whose body returns a uint64_t; its launch returns them combined.
// MP_LARGE_KERNEL holds a body to 128 registers, for one whose rare branches would take more.
//
// A body writes only its own slots, or uses the mp_atomic_ functions so that order does not matter.
// The build compiles every *_kernels.h for CUDA too.
#pragma once

#include "kernels/backend/backend.h"

#ifdef __CUDACC__
#include "kernels/backend/launch_cuda.cuh"
#else
#include "kernels/backend/launch_cpu.h"
#endif

#define MP_LAUNCH(name, count, ...) name(count, (name##_args){__VA_ARGS__})
