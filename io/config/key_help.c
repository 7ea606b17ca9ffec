// Messages about keys: their ranges, their help, and suggestions for a misspelt one.
#include "io/config/keys.h"

#include "kernels/base/host.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

// Levenshtein distance, without regard to case.
static int edit_distance(const char *word, const char *known) {
  const int length = (int)strlen(known);
  MP_HOST_SCRATCH int *row = MP_HOST_NEW(int, length + 1);
  for (int at = 0; at <= length; at++)
    row[at] = at;
  for (; *word; word++) {
    int diagonal = row[0]++;
    for (int at = 1; at <= length; at++) {
      const int replaced =
          diagonal + (tolower((unsigned char)*word) != tolower((unsigned char)known[at - 1]));
      diagonal = row[at];
      row[at] = MP_MIN(replaced, MP_MIN(row[at], row[at - 1]) + 1);
    }
  }
  return row[length];
}

static char *join(const char *const *words) {
  char *list = NULL;
  for (; *words; words++)
    mp_text_list_add(&list, *words);
  return list;
}

bool mp_refuse_unknown(const mp_setting *at, const char *what, const char *word,
                       const char *const *known) {
  if (!known[0])
    return mp_setting_refuse(at, "unknown %s \"%s\"; there are none here, so remove it", what,
                             word);
  const char *nearest = known[0];
  for (const char *const *other = known; *other; other++)
    if (edit_distance(word, *other) < edit_distance(word, nearest))
      nearest = *other;
  const bool is_near = edit_distance(word, nearest) <= MP_MAX(2, (int)strlen(nearest) / 2) ||
                       (word[0] && strncasecmp(word, nearest, strlen(word)) == 0);
  if (is_near)
    return mp_setting_refuse(at, "unknown %s \"%s\"; did you mean \"%s\"?", what, word, nearest);
  MP_HOST_SCRATCH char *list = join(known);
  return mp_setting_refuse(at, "unknown %s \"%s\"; use one of: %s", what, word, list);
}

char *mp_key_describe_range(const mp_key *key) {
  if (isinf(key->min))
    return mp_text_copy("any number");
  if (key->min == key->max)
    return mp_format("%.15g", key->min);
  MP_HOST_SCRATCH char *from =
      mp_format(key->excludes_min ? "above %.15g" : "at least %.15g", key->min);
  if (isinf(key->max))
    return mp_text_copy(from);
  return mp_format(key->excludes_max ? "%s and below %.15g" : "%s and at most %.15g", from,
                   key->max);
}

static char *describe_values(const mp_key *key) {
  if (key->type == MP_KEY_VECTOR)
    return mp_text_copy(key->takes_number ? "a number, or [x, y, z]" : "[x, y, z]");
  if (key->type == MP_KEY_INTEGER || key->type == MP_KEY_REAL || key->type == MP_KEY_REAL_OR_TEXT)
    return mp_key_describe_range(key);
  return key->type == MP_KEY_CHOICE ? join(key->choices)
         : key->type == MP_KEY_FLAG ? mp_text_copy("true, false")
                                    : NULL;
}

void mp_keys_print_table(const mp_key *keys) {
  if (keys->name)
    mp_log("\n| key | default | values | meaning |\n|---|---|---|---|");
  for (const mp_key *key = keys; key->name; key++) {
    MP_HOST_SCRATCH char *values = describe_values(key);
    mp_log("| `%s` | %s | %s | %s |", key->name,
           key->is_required     ? "required"
           : key->default_value ? key->default_value
                                : "",
           values ? values : "", key->help);
  }
}

void mp_keys_print(const mp_key *keys) {
  for (const mp_key *key = keys; key->name; key++) {
    MP_HOST_SCRATCH char *facts = describe_values(key);
    MP_HOST_SCRATCH char *default_value =
        key->default_value ? mp_format("default %s", key->default_value) : NULL;
    const char *need = key->is_required ? "required" : default_value;
    mp_log("  %-12s %s", key->name, key->help);
    if (facts || need)
      mp_log("  %-12s (%s%s%s)", "", facts ? facts : "", facts && need ? "; " : "",
             need ? need : "");
  }
}
