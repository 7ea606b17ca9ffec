// The process's first failure, and what it says to the user.
//
// A failure is sticky. Once one is recorded, allocations return NULL, kernels do not run and
// reads from the back end give zeros, so a list of array operations needs no check between its
// lines. Host code checks mp_failed() before it trusts a result.
#pragma once

#include "kernels/base/base.h"

MP_BEGIN_C

#define MP_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

// The values are the program's exit codes.
typedef enum {
  MP_OK = 0,
  MP_RUN_FAILED = 1,
  MP_BAD_INPUT = 2,
  MP_LIMIT_MISSED = 3,
  MP_STOPPED = 75
} mp_status;

typedef struct {
  mp_status status;
  char message[4096];
} mp_failure;

extern mp_failure mp_first_failure;

// Records the failure unless there is one already. Returns false, for `return mp_fail(...)`.
bool mp_fail(mp_status status, const char *format, ...) MP_PRINTF(2);

static inline bool mp_failed(void) {
  return mp_first_failure.status != MP_OK;
}

// Withdraws this process's failure if it is one of bad input, and returns its message for free().
// Otherwise NULL. Only for work that began without a failure, and has told no other rank of it.
char *mp_take_refusal(void);

// Narrows a count of rows, or fails and returns 0 if one rank cannot index so many.
mp_lid mp_narrow(int64_t rows);

typedef enum { MP_LOG_NOTHING, MP_LOG_WARNINGS, MP_LOG_ALL } mp_verbosity;

// All ranks but one say nothing, so that each line appears once.
void mp_set_verbosity(mp_verbosity verbosity);
void mp_log(const char *format, ...) MP_PRINTF(1);

// Shows a line that the next one replaces; NULL only clears it.
void mp_log_live(const char *text);

// Says nothing that it has said before.
void mp_warn(const char *format, ...) MP_PRINTF(1);

// The warnings that this process has printed, in order. NULL past the last.
const char *mp_warning(int at);

MP_END_C
