#include "pipeline/platform/call.h"

#include "io/hdf5/h5.h"
#include "kernels/select_backend.h"
#include "pipeline/parallel/comm.h"

#include <fenv.h>
#include <float.h>
#include <locale.h>
#include <omp.h>

// What the program had set before the call.
typedef struct {
  locale_t locale;
  mp_h5_error_handler h5_errors;
  mp_gpu_binding gpu;
  int threads;
  int threads_reset; // How many of its threads have had their arithmetic reset.
} program_settings;

MP_DEFINE_PART(program_settings, before_call, MP_PART_CALL, NULL)

static _Thread_local fenv_t arithmetic_before_call;
static _Thread_local bool has_reset_arithmetic;

// Solvers often trap on NaN, or flush tiny numbers to zero. The first would end the process, and
// the second change the result's bits.
static bool has_default_arithmetic(void) {
  if (fegetexcept() != 0 || fegetround() != FE_TONEAREST)
    return false;
  static volatile double least = DBL_TRUE_MIN;
  return least + least > 0;
}

// OpenMP's threads start with their parent's arithmetic. So they are woken only if that is unusual.
static int reset_arithmetic(int threads) {
  const int team = has_default_arithmetic() ? 1 : threads;
#pragma omp parallel num_threads(team)
  {
    has_reset_arithmetic = fegetenv(&arithmetic_before_call) == 0;
    fesetenv(FE_DFL_ENV);
  }
  return team;
}

static void restore_arithmetic(int team) {
#pragma omp parallel num_threads(team)
  if (has_reset_arithmetic) {
    has_reset_arithmetic = false;
    fesetenv(&arithmetic_before_call);
  }
}

void mp_call_begin(mp_context *context) {
  mp_current = context;
  mp_forget_failure();
  mp_context_reset_part(MP_PART_WARNINGS);
  const int threads = omp_get_max_threads();
  const int team = reset_arithmetic(MP_MAX(threads, context->threads));
  locale_t plain = mp_require_memory(newlocale(LC_ALL_MASK, "C", NULL));
  *before_call() =
      (program_settings){uselocale(plain), mp_h5_catch_errors(), mp_backend_bind(), threads, team};
  if (!mp_backend()->name)
    mp_backend_use_cpu(false);
  omp_set_num_threads(context->threads);
}

mp_status mp_call_end_alone(void) {
  const program_settings *before = before_call();
  omp_set_num_threads(before->threads);
  mp_backend_unbind(before->gpu);
  mp_h5_restore_errors(before->h5_errors);
  freelocale(uselocale(before->locale));
  restore_arithmetic(before->threads_reset);
  return mp_current->failure.status;
}

mp_status mp_call_end(void) {
  mp_agree();
  return mp_call_end_alone();
}

int mp_call_threads_of_program(void) {
  return before_call()->threads > 0 ? before_call()->threads : omp_get_max_threads();
}

int mp_call_gpu_of_program(void) {
  return before_call()->gpu.context ? before_call()->gpu.device : -1;
}
