#include "io/report.h"

#include "io/draft.h"
#include "kernels/host.h"

#include <math.h>

json_t *mp_json_text(const char *text) {
  json_t *valid = json_string(text);
  if (valid)
    return valid;
  MP_HOST_SCRATCH char *ascii = mp_text_copy(text);
  for (char *at = ascii; *at; at++)
    if ((unsigned char)*at > 127)
      *at = '?';
  return json_string(ascii);
}

int64_t mp_json_count(const json_t *object, const char *key) {
  return json_integer_value(json_object_get(object, key));
}

void mp_json_set_count(json_t *object, const char *key, int64_t count) {
  json_object_set_new(object, key, json_integer(count));
}

void mp_json_set_real(json_t *object, const char *key, double value) {
  json_object_set_new(object, key, isfinite(value) ? json_real(value) : json_null());
}

void mp_json_set_text(json_t *object, const char *key, const char *text) {
  json_object_set_new(object, key, mp_json_text(text));
}

bool mp_report_write(const json_t *report, const char *path) {
  MP_HOST_SCRATCH char *text = json_dumps(report, JSON_INDENT(2));
  if (!text)
    return mp_fail(MP_RUN_FAILED, "%s: out of host memory for the report", path);
  MP_HOST_SCRATCH char *with_newline = mp_format("%s\n", text);
  mp_draft draft;
  mp_draft_create_text(&draft, path, with_newline);
  return mp_draft_finish(&draft);
}

char *mp_report_describe(json_t *entry) {
  char *list = NULL;
  const char *key;
  json_t *value;
  json_object_foreach(entry, key, value) {
    MP_HOST_SCRATCH char *marked = mp_format(" %s ", key);
    if (strstr(" op round seconds points cells cells_by_rank ", marked))
      continue;
    const bool is_list = json_is_integer(json_array_get(value, 0));
    MP_HOST_SCRATCH char *numbers = is_list ? json_dumps(value, JSON_COMPACT) : NULL;
    const char *text = is_list ? numbers : json_string_value(value);
    MP_HOST_SCRATCH char *item =
        json_is_integer(value) ? mp_format("%s %lld", key, json_integer_value(value))
        : json_is_real(value)  ? mp_format("%s %.3g", key, json_real_value(value))
        : text                 ? mp_format("%s %s", key, text)
                               : NULL;
    if (item)
      mp_text_list_add(&list, item);
  }
  return list;
}
