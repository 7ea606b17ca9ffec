#include "io/report/report.h"

#include "kernels/base/host.h"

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

json_t *mp_report_warnings(const json_t *earlier) {
  json_t *all = earlier ? json_deep_copy(earlier) : json_array();
  for (int at = 0; mp_warning(at); at++) {
    json_auto_t *text = mp_json_text(mp_warning(at));
    bool is_new = true;
    for (size_t before = 0; before < json_array_size(earlier); before++)
      is_new &= !json_equal(json_array_get(earlier, before), text);
    if (is_new)
      json_array_append(all, text);
  }
  return all;
}

bool mp_report_write(const json_t *report, const char *path, mp_atomic_batch *batch) {
  MP_HOST_SCRATCH char *text = json_dumps(report, JSON_INDENT(2));
  if (!text)
    return mp_fail(MP_RUN_FAILED, "%s: out of host memory for the report", path);
  MP_HOST_SCRATCH char *with_newline = mp_format("%s\n", text);
  return mp_atomic_batch_add_text(batch, path, with_newline);
}

char *mp_report_describe(json_t *entry) {
  char *list = NULL;
  const char *key;
  json_t *value;
  json_object_foreach(entry, key, value) {
    MP_HOST_SCRATCH char *marked = mp_format(" %s ", key);
    if (strstr(" op round seconds exchange_bytes exchange_seconds points cells cells_by_rank ",
               marked))
      continue;
    const bool is_list = json_is_integer(json_array_get(value, 0));
    MP_HOST_SCRATCH char *numbers = is_list ? json_dumps(value, JSON_COMPACT) : NULL;
    const char *text = is_list ? numbers : json_string_value(value);
    MP_HOST_SCRATCH char *item =
        json_is_integer(value) ? mp_format("%s %lld", key, json_integer_value(value))
        : json_is_real(value)
            ? mp_format("%s %.*g", key, strcmp(key, "time") == 0 ? 9 : 3, json_real_value(value))
        : text ? mp_format("%s %s", key, text)
               : NULL;
    if (item)
      mp_text_list_add(&list, item);
  }
  return list;
}

json_t *mp_bytes_of_text(const char *text) {
  json_t *bytes = text ? json_array() : json_null();
  for (; text && *text; text++)
    json_array_append_new(bytes, json_integer((unsigned char)*text));
  return bytes;
}

char *mp_text_of_bytes(const json_t *bytes) {
  char *text = json_is_array(bytes) ? MP_HOST_NEW(char, json_array_size(bytes) + 1) : NULL;
  for (size_t at = 0; text && at < json_array_size(bytes); at++)
    text[at] = (char)json_integer_value(json_array_get(bytes, at));
  return text;
}
