#include "kernels/base/status.h"

#include "kernels/base/host.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

mp_failure mp_first_failure;

static mp_verbosity current_verbosity = MP_LOG_ALL;
static char **warnings;
static int warning_count;

bool mp_fail(mp_status status, const char *format, ...) {
#pragma omp critical(failure)
  if (!mp_failed()) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(mp_first_failure.message, sizeof mp_first_failure.message, format, arguments);
    va_end(arguments);
    mp_first_failure.status = status;
  }
  return false;
}

char *mp_take_refusal(void) {
  if (mp_first_failure.status != MP_BAD_INPUT)
    return NULL;
  mp_first_failure.status = MP_OK;
  return mp_text_copy(mp_first_failure.message);
}

mp_lid mp_narrow(int64_t rows) {
  if (rows < INT32_MAX)
    return (mp_lid)rows;
  mp_fail(MP_RUN_FAILED,
          "one rank would hold %" PRId64 " rows or more, and can index %d; use more ranks", rows,
          INT32_MAX - 1);
  return 0;
}

void mp_set_verbosity(mp_verbosity verbosity) {
  current_verbosity = verbosity;
}

void mp_log_live(const char *text) {
  static bool is_shown;
  if (current_verbosity < MP_LOG_ALL || (!text && !is_shown))
    return;
  printf("\r%s\033[K", text ? text : "");
  fflush(stdout);
  is_shown = text != NULL;
}

void mp_log(const char *format, ...) {
  if (current_verbosity < MP_LOG_ALL || mp_failed())
    return;
  mp_log_live(NULL);
  va_list arguments;
  va_start(arguments, format);
  vprintf(format, arguments);
  va_end(arguments);
  putchar('\n');
  fflush(stdout);
}

void mp_warn(const char *format, ...) {
  if (current_verbosity < MP_LOG_WARNINGS || mp_failed())
    return;
  char text[sizeof mp_first_failure.message];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  for (int at = 0; at < warning_count; at++)
    if (strcmp(warnings[at], text) == 0)
      return;
  mp_log_live(NULL);
  fprintf(stderr, "meshpipe: warning: %s\n", text);
  *MP_APPEND(warnings, warning_count) = mp_text_copy(text);
}

const char *mp_warning(int at) {
  return at < warning_count ? warnings[at] : NULL;
}
