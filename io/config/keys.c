#include "io/config/keys.h"

#include "io/file/paths.h"
#include "kernels/base/host.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

// Parses command-line text as the number or flag that its key needs, if it is one.
static void parse_untyped(mp_setting *setting, mp_key_type type) {
  const char *text = setting->text;
  if (type == MP_KEY_INTEGER || type == MP_KEY_REAL || type == MP_KEY_REAL_OR_TEXT) {
    char *end;
    errno = 0;
    setting->integer = strtoll(text, &end, 10);
    if (end != text && *end == '\0' && errno == 0) {
      setting->kind = MP_SETTING_INTEGER;
      return;
    }
    setting->real = strtod(text, &end);
    if (end != text && *end == '\0')
      setting->kind = MP_SETTING_REAL;
  } else if (type == MP_KEY_FLAG) {
    setting->integer = strcasecmp(text, "true") == 0;
    if (setting->integer || strcasecmp(text, "false") == 0)
      setting->kind = MP_SETTING_BOOLEAN;
  }
}

static double number_of(const mp_setting *setting) {
  return setting->kind == MP_SETTING_INTEGER ? (double)setting->integer
         : setting->kind == MP_SETTING_REAL  ? setting->real
                                             : NAN;
}

static bool bind_number(const mp_key *key, const mp_setting *setting, void *value) {
  const char *wanted = key->type == MP_KEY_INTEGER ? "a whole number" : "a number";
  if (setting->kind == MP_SETTING_TEXT)
    return mp_setting_refuse(setting, "must be %s, written without quotes", wanted);
  if (setting->kind != MP_SETTING_INTEGER && setting->kind != MP_SETTING_REAL)
    return mp_setting_refuse(
        setting, "must be %s%s", wanted,
        setting->text && strchr(setting->text, ',') ? ", with a decimal point and no comma" : "");
  const double number = number_of(setting);
  if (!isfinite(number) || (key->type == MP_KEY_INTEGER && number != floor(number)))
    return mp_setting_refuse(setting, "must be %s, not %.15g", wanted, number);
  if ((key->excludes_min ? number <= key->min : number < key->min) ||
      (key->excludes_max ? number >= key->max : number > key->max)) {
    MP_HOST_SCRATCH char *range = mp_key_describe_range(key);
    return mp_setting_refuse(setting, "must be %s, not %.15g", range, number);
  }
  if (key->type != MP_KEY_INTEGER)
    *(double *)value = number;
  else
    *(int64_t *)value = setting->kind == MP_SETTING_REAL ? (int64_t)number : setting->integer;
  return true;
}

static void spell_integer(mp_setting *setting) {
  if (setting->kind != MP_SETTING_INTEGER)
    return;
  setting->kind = MP_SETTING_TEXT;
  setting->text = mp_format("%" PRId64, setting->integer);
}

static bool bind_text(const mp_key *key, mp_setting *setting, const char *job_path, void *value) {
  if (key->takes_integer)
    spell_integer(setting);
  if (setting->kind != MP_SETTING_TEXT && setting->kind != MP_SETTING_UNTYPED)
    return mp_setting_refuse(setting, "must be text in quotes");
  if (key->type == MP_KEY_CHOICE) {
    for (int at = 0; key->choices[at]; at++)
      if (strcasecmp(setting->text, key->choices[at]) == 0) {
        *(int *)value = at;
        return true;
      }
    return mp_refuse_unknown(setting, key->name, setting->text, key->choices);
  }
  if (setting->text[0] == '\0')
    return mp_setting_refuse(setting, "must not be empty");
  const bool is_word = key->choices && strcmp(setting->text, key->choices[0]) == 0;
  if (key->type == MP_KEY_PATH && setting->kind == MP_SETTING_TEXT && !is_word) {
    MP_HOST_SCRATCH char *written = setting->text;
    setting->text = mp_path_beside(job_path, written);
  }
  *(const char **)value = setting->text;
  return true;
}

static bool bind_tables(const mp_key *key, mp_setting *setting, void *value) {
  if (!mp_setting_parse_inline(setting))
    return false;
  if (key->type == MP_KEY_TABLE && setting->kind != MP_SETTING_TABLE)
    return mp_setting_refuse(
        setting,
        setting->kind == MP_SETTING_UNTYPED
            ? "must be one table; set its keys one by one, as in --set %s.KEY=VALUE"
            : "must be one table, as in [%s]",
        setting->name);
  if (key->type == MP_KEY_TABLES) {
    bool is_list = setting->kind == MP_SETTING_LIST;
    for (int at = 0; at < setting->child_count; at++)
      is_list &= setting->children[at].kind == MP_SETTING_TABLE;
    if (!is_list)
      return mp_setting_refuse(setting,
                               "must be a list of tables, as in %s = [{ ... }] or tables in double "
                               "brackets; --set counts them from 1",
                               key->name);
  }
  *(mp_setting **)value = setting;
  return true;
}

static bool bind_texts(mp_setting *setting, void *value) {
  // A name may start with a bracket, so only a list of quoted names or of numbers counts as TOML.
  if (setting->kind == MP_SETTING_UNTYPED && setting->text[0] == '[' &&
      !mp_setting_parse_inline(setting))
    mp_forget_failure();
  if (setting->kind == MP_SETTING_UNTYPED) {
    setting->kind = MP_SETTING_LIST;
    for (char *rest = setting->text[0] ? setting->text : NULL; rest;) {
      MP_HOST_SCRATCH char *place = mp_format("%d", setting->child_count + 1);
      mp_setting_add(setting, place, setting->origin)->text = mp_text_copy(strsep(&rest, ","));
    }
  }
  bool is_list = setting->kind == MP_SETTING_LIST;
  for (int at = 0; at < setting->child_count; at++)
    is_list &= setting->children[at].text != NULL;
  *(mp_setting **)value = setting;
  return is_list || mp_setting_refuse(setting, "must be a list of names, as in [\"a\", \"b\"]");
}

static bool bind_names(mp_setting *setting, void *value) {
  spell_integer(setting);
  if (setting->kind == MP_SETTING_TEXT) {
    setting->kind = MP_SETTING_LIST;
    mp_setting_add(setting, "1", setting->origin)->text = mp_text_copy(setting->text);
  }
  if (setting->kind == MP_SETTING_UNTYPED && !mp_setting_parse_inline(setting))
    return false;
  for (int at = 0; at < setting->child_count; at++)
    spell_integer(&setting->children[at]);
  mp_setting *list;
  if (!bind_texts(setting, &list))
    return false;
  free(setting->names);
  setting->names = MP_HOST_NEW(const char *, setting->child_count + 1);
  for (int at = 0; at < setting->child_count; at++)
    setting->names[at] = setting->children[at].text;
  *(const char *const **)value = setting->names;
  return true;
}

static bool bind_vector(const mp_key *key, mp_setting *setting, double values[3]) {
  if (setting->kind == MP_SETTING_UNTYPED)
    parse_untyped(setting, MP_KEY_REAL);
  if (!mp_setting_parse_inline(setting))
    return false;
  const bool is_list = setting->kind == MP_SETTING_LIST;
  bool is_vector =
      is_list ? setting->child_count == 2 || setting->child_count == 3 : key->takes_number;
  for (int at = 0; is_vector && at < 3; at++) {
    values[at] = !is_list                    ? number_of(setting)
                 : at < setting->child_count ? number_of(&setting->children[at])
                                             : key->takes_number;
    is_vector = fabs(values[at]) < 1e150;
  }
  return is_vector || mp_setting_refuse(setting, "must be %sthree numbers, as in [1, 0, 0]",
                                        key->takes_number ? "one number, or " : "");
}

static bool bind_number_or_word(const mp_key *key, const mp_setting *setting, void *value) {
  if (!key->choices || (setting->kind != MP_SETTING_TEXT && setting->kind != MP_SETTING_UNTYPED))
    return bind_number(key, setting, value);
  *(int64_t *)value = MP_CHOSEN_WORD;
  return strcasecmp(setting->text, key->choices[0]) == 0 ||
         mp_setting_refuse(setting, "must be a whole number, written without quotes, or \"%s\"",
                           key->choices[0]);
}

static bool bind_value(const mp_key *key, mp_setting *setting, const char *job_path, void *value) {
  if (setting->kind == MP_SETTING_UNTYPED)
    parse_untyped(setting, key->type);
  switch (key->type) {
  case MP_KEY_INTEGER:
    return bind_number_or_word(key, setting, value);
  case MP_KEY_REAL:
    return bind_number(key, setting, value);
  case MP_KEY_VECTOR:
    return bind_vector(key, setting, value);
  case MP_KEY_REAL_OR_TEXT:
    *(mp_real_or_text *)value = (mp_real_or_text){NAN, NULL};
    return setting->kind == MP_SETTING_TEXT || setting->kind == MP_SETTING_UNTYPED
               ? bind_text(key, setting, job_path, &((mp_real_or_text *)value)->text)
               : bind_number(key, setting, &((mp_real_or_text *)value)->real);
  case MP_KEY_FLAG:
    *(bool *)value = setting->integer != 0;
    return setting->kind == MP_SETTING_BOOLEAN ||
           mp_setting_refuse(setting, "must be true or false, without quotes");
  case MP_KEY_TEXTS:
    return bind_texts(setting, value);
  case MP_KEY_NAMES:
    return bind_names(setting, value);
  case MP_KEY_TABLE:
  case MP_KEY_TABLES:
  case MP_KEY_ANY:
    return bind_tables(key, setting, value);
  default:
    return bind_text(key, setting, job_path, value);
  }
}

static void bind_default(const mp_key *key, void *value) {
  if (key->default_value) {
    mp_setting default_value = {.kind = MP_SETTING_UNTYPED,
                                .text = (char *)key->default_value,
                                .name = (char *)key->name,
                                .origin = "a default"};
    bind_value(key, &default_value, NULL, value);
  } else if (key->type == MP_KEY_INTEGER) {
    *(int64_t *)value = -1;
  } else if (key->type == MP_KEY_REAL) {
    *(double *)value = NAN;
  } else if (key->type == MP_KEY_REAL_OR_TEXT) {
    *(mp_real_or_text *)value = (mp_real_or_text){NAN, NULL};
  } else if (key->type == MP_KEY_VECTOR) {
    memcpy(value, (double[]){NAN, NAN, NAN}, sizeof(double[3]));
  } else if (key->type == MP_KEY_CHOICE) {
    *(int *)value = -1;
  }
}

static bool refuse_unknown_keys(const mp_key *keys, const mp_setting *table,
                                const char *ignored_key) {
  MP_HOST_SCRATCH const char **names = NULL;
  int name_count = 0;
  for (const mp_key *key = keys; key->name; key++)
    *MP_APPEND(names, name_count) = key->name;
  *MP_APPEND(names, name_count) = NULL;
  for (int at = 0; table && at < table->child_count; at++) {
    const mp_setting *child = &table->children[at];
    bool is_known = ignored_key && strcmp(child->key, ignored_key) == 0;
    for (const char **name = names; *name; name++)
      is_known |= strcmp(child->key, *name) == 0;
    if (!is_known)
      return mp_refuse_unknown(
          child,
          strncmp(child->origin, "--set", 5) != 0 && child->origin[0] == '-' ? "option" : "key",
          child->key, names);
  }
  return true;
}

void *mp_keys_alloc_values(const mp_key *keys) {
  size_t last = 0;
  for (const mp_key *key = keys; key->name; key++)
    last = MP_MAX(last, key->offset);
  return mp_host_alloc(1, last + sizeof(double[3]));
}

bool mp_keys_bind(const mp_key *keys, mp_setting *table, const char *ignored_key,
                  const char *job_path, void *values) {
  if (mp_failed() || !refuse_unknown_keys(keys, table, ignored_key))
    return false;
  for (const mp_key *key = keys; key->name && !mp_failed(); key++) {
    mp_setting *setting = mp_setting_find(table, key->name);
    void *value = (char *)values + key->offset;
    if (setting)
      bind_value(key, setting, job_path, value);
    else if (key->is_required)
      mp_setting_refuse(table, "\"%s\" is missing; add it: %s", key->name, key->help);
    else
      bind_default(key, value);
  }
  return !mp_failed();
}

static uint64_t hash_value(const mp_key *key, const mp_setting *setting, const void *value) {
  uint64_t hash = 0;
  switch (key->type) {
  case MP_KEY_INTEGER:
  case MP_KEY_REAL:
    memcpy(&hash, value, sizeof hash);
    return hash;
  case MP_KEY_REAL_OR_TEXT:
    return ((const mp_real_or_text *)value)->text
               ? mp_hash_text(0, setting->text)
               : mp_bits_of(((const mp_real_or_text *)value)->real);
  case MP_KEY_VECTOR:
    for (int at = 0; at < 3; at++)
      hash = mp_hash_pair(hash, mp_bits_of(((const double *)value)[at]));
    return hash;
  case MP_KEY_FLAG:
    return *(const bool *)value;
  case MP_KEY_CHOICE:
    return mp_hash_text(0, key->choices[*(const int *)value]);
  case MP_KEY_TEXT:
  case MP_KEY_PATH:
    return mp_hash_text(0, key->type == MP_KEY_PATH ? mp_path_base_name(setting->text)
                                                    : setting->text);
  default:
    for (int at = 0; at < setting->child_count; at++)
      if (setting->children[at].text)
        hash +=
            mp_hash_text(mp_hash_text(0, setting->children[at].key), setting->children[at].text);
    return hash;
  }
}

static bool matters(const mp_key *key, const mp_setting *setting, const void *value) {
  if (key->only_reports || key->default_depends_on_mesh)
    return false;
  if (!key->default_value)
    return true;
  if (key->type == MP_KEY_TEXT || key->type == MP_KEY_PATH)
    return strcmp(setting->text, key->default_value) != 0;
  MP_HOST_SCRATCH void *default_value = mp_host_alloc(1, sizeof(int64_t));
  bind_default(key, default_value);
  return hash_value(key, setting, default_value) != hash_value(key, setting, value);
}

uint64_t mp_keys_hash(uint64_t hash, const mp_key *keys, const mp_setting *table,
                      const void *values, mp_key_selection selection) {
  for (const mp_key *key = keys; key->name; key++) {
    const mp_setting *setting = mp_setting_find(table, key->name);
    const void *value = (const char *)values + key->offset;
    // A sum, so that the order of the keys may change.
    if (setting && (selection == MP_KEYS_AS_WRITTEN || matters(key, setting, value)))
      hash += mp_hash_text(hash_value(key, setting, value), key->name);
  }
  return mp_hash(hash);
}
