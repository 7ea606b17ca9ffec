// Settings that a program has made, as JSON.
#include "io/config/settings.h"

#include "kernels/base/host.h"

#include <jansson.h>

static void convert(json_t *value, mp_setting *setting, int depth) {
  const char *key;
  size_t at;
  json_t *child;
  if (depth > MP_MAX_SETTING_DEPTH) {
    mp_setting_refuse(setting, "tables and lists may be nested at most %d deep",
                      MP_MAX_SETTING_DEPTH);
  } else if (json_is_object(value)) {
    json_object_foreach(value, key, child) {
      if (!json_is_null(child))
        convert(child, mp_setting_add(setting, key, setting->origin), depth + 1);
    }
  } else if (json_is_array(value)) {
    setting->kind = MP_SETTING_LIST;
    json_array_foreach(value, at, child) {
      MP_HOST_SCRATCH char *place = mp_format("%zu", at + 1);
      convert(child, mp_setting_add(setting, place, setting->origin), depth + 1);
    }
  } else if (json_is_null(value)) {
    mp_setting_refuse(setting, "has no value; give one, or leave it out");
  } else {
    setting->kind = json_is_string(value)    ? MP_SETTING_TEXT
                    : json_is_integer(value) ? MP_SETTING_INTEGER
                    : json_is_real(value)    ? MP_SETTING_REAL
                                             : MP_SETTING_BOOLEAN;
    setting->text = mp_text_copy(json_string_value(value));
    setting->integer = json_is_true(value) ? 1 : json_integer_value(value);
    setting->real = json_real_value(value);
  }
}

bool mp_settings_parse_json(mp_setting *root, const char *text, const char *origin) {
  *root = (mp_setting){.origin = mp_text_copy(origin)};
  json_error_t error;
  json_auto_t *object = json_loads(text, JSON_REJECT_DUPLICATES, &error);
  if (!object)
    return mp_fail(MP_BAD_INPUT, "%s: not valid JSON: %s", origin, error.text);
  convert(object, root, 0);
  return !mp_failed();
}
