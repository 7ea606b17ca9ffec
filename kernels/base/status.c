#include "kernels/base/status.h"

#include "kernels/base/host.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  char **texts;
  int count;
} warning_list;

static void free_warnings(void *state) {
  const warning_list *list = state;
  for (int at = 0; at < list->count; at++)
    free(list->texts[at]);
  free(list->texts);
}

MP_DEFINE_PART(warning_list, warnings, MP_PART_WARNINGS, free_warnings)

bool mp_fail(mp_status status, const char *format, ...) {
#pragma omp critical(failure)
  if (!mp_failed()) {
    MP_FORMAT_INTO(mp_current->failure.message, format);
    mp_current->failure.status = status;
  }
  return false;
}

bool mp_refuse(const char *option, const char *format, ...) {
  if (mp_failed())
    return false;
  mp_failure *failure = &mp_current->failure;
  MP_FORMAT_INTO(failure->message, format);
  snprintf(failure->option, sizeof failure->option, "%s", option ? option : "");
  failure->blames_options = true;
  failure->status = MP_BAD_INPUT;
  return false;
}

void mp_forget_failure(void) {
  mp_current->failure.status = MP_OK;
  mp_current->failure.is_agreed = mp_current->failure.blames_options = false;
  mp_current->failure.option[0] = '\0';
}

char *mp_take_refusal(void) {
  if (mp_current->failure.status != MP_BAD_INPUT)
    return NULL;
  mp_forget_failure();
  return mp_text_copy(mp_current->failure.message);
}

mp_lid mp_narrow(int64_t rows) {
  if (rows < INT32_MAX)
    return (mp_lid)rows;
  mp_fail(MP_RUN_FAILED,
          "one rank would hold %" PRId64 " rows or more, and can index %d; use more ranks", rows,
          INT32_MAX - 1);
  return 0;
}

void mp_log(const char *format, ...) {
  if (!mp_current->hooks.log || mp_failed())
    return;
  char *text;
  va_list arguments;
  va_start(arguments, format);
  const int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  mp_current->hooks.log(MP_LOG_LINE, mp_require_memory(length < 0 ? NULL : text));
  free(text);
}

void mp_warn(const char *format, ...) {
  if (mp_failed())
    return;
  char text[MP_MESSAGE_BYTES];
  MP_FORMAT_INTO(text, format);
  warning_list *given = warnings();
  for (int at = 0; at < given->count; at++)
    if (strcmp(given->texts[at], text) == 0)
      return;
  *MP_APPEND(given->texts, given->count) = mp_text_copy(text);
  if (mp_current->hooks.log)
    mp_current->hooks.log(MP_LOG_WARNING, text);
}

const char *mp_warning(int at) {
  return at < warnings()->count ? warnings()->texts[at] : NULL;
}
