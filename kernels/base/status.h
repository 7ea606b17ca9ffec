// The first failure of a call, and the log.
//
// A failure is sticky. Once one is recorded, allocations return NULL, kernels do not run and
// reads from the back end give zeros, so a list of array operations needs no check between its
// lines. Host code checks mp_failed() before it trusts a result.
#pragma once

#include "kernels/base/context.h"

#include <stdarg.h>
#include <stdio.h>

MP_BEGIN_C

#define MP_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

// Formats the calling function's variable arguments into an array of characters.
#define MP_FORMAT_INTO(text, format)                                                               \
  do {                                                                                             \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    vsnprintf(text, sizeof(text), format, arguments);                                              \
    va_end(arguments);                                                                             \
  } while (false)

// Records the failure unless there is one already. Returns false, for `return mp_fail(...)`.
bool mp_fail(mp_status status, const char *format, ...) MP_PRINTF(2);

// Fails because an operation cannot work with one of its options, or with the mesh if `option` is
// NULL. A job then adds the place in its file.
bool mp_refuse(const char *option, const char *format, ...) MP_PRINTF(2);

// Refuses the member `name` of `options` unless it lies in [low, high]. NaN does not.
#define MP_CHECK_RANGE(options, name, low, high)                                                   \
  (void)(((double)(options)->name >= (double)(low) &&                                              \
          (double)(options)->name <= (double)(high)) ||                                            \
         mp_refuse(#name, "%s must be from %g to %g", #name, (double)(low), (double)(high)))

// The same for a real that NaN switches off.
#define MP_CHECK_RANGE_OR_OFF(options, name, low, high)                                            \
  (__builtin_isnan((options)->name) ? (void)0 : MP_CHECK_RANGE(options, name, low, high))

// The lower bound of an option that must be above 0.
#define MP_ABOVE_ZERO 0x1p-1074

static inline bool mp_failed(void) {
  return mp_current->failure.status != MP_OK;
}

// Withdraws the failure. Either all ranks have agreed on it and dropped what they were doing, or
// no other rank has been told.
void mp_forget_failure(void);

// Withdraws an MP_BAD_INPUT failure that no other rank knows of, and returns a copy of its message.
// With no failure, or one of another kind, it returns NULL.
char *mp_take_refusal(void);

// Narrows a count of rows, or fails and returns 0 if one rank cannot index so many.
mp_lid mp_narrow(int64_t rows);

// Hands a line to the context's log, unless the call has failed.
void mp_log(const char *format, ...) MP_PRINTF(1);

// Logs a warning and keeps it for the report, unless the call has given it already.
void mp_warn(const char *format, ...) MP_PRINTF(1);

// The call's warnings, in order. NULL past the last.
const char *mp_warning(int at);

MP_END_C
