#include "io/config/settings.h"

#include "kernels/base/host.h"

#include <stdio.h>
#include <stdlib.h>

static void clear_value(mp_setting *setting) {
  for (int at = 0; at < setting->child_count; at++)
    mp_setting_free(&setting->children[at]);
  free(setting->children);
  free(setting->names);
  free(setting->text);
  free(setting->origin);
  *setting = (mp_setting){.key = setting->key, .name = setting->name};
}

void mp_setting_free(mp_setting *setting) {
  clear_value(setting);
  free(setting->key);
  free(setting->name);
}

mp_setting *mp_setting_add(mp_setting *parent, const char *key, const char *origin) {
  mp_setting *child = MP_APPEND(parent->children, parent->child_count);
  child->key = mp_text_copy(key);
  child->name = parent->name ? mp_format("%s.%s", parent->name, key) : mp_text_copy(key);
  child->origin = mp_text_copy(origin);
  return child;
}

mp_setting *mp_setting_find(const mp_setting *table, const char *key) {
  for (int at = 0; table && at < table->child_count; at++)
    if (strcmp(table->children[at].key, key) == 0)
      return &table->children[at];
  return NULL;
}

void mp_setting_remove(mp_setting *table, const char *key) {
  mp_setting *child = mp_setting_find(table, key);
  if (!child)
    return;
  mp_setting_free(child);
  const mp_setting *end = table->children + --table->child_count;
  memmove(child, child + 1, (size_t)(end - child) * sizeof *child);
}

bool mp_setting_refuse(const mp_setting *setting, const char *format, ...) {
  char message[MP_MESSAGE_BYTES];
  MP_FORMAT_INTO(message, format);
  if (!setting->name || setting->origin[0] == '-') // An option shows the name already.
    return mp_fail(MP_BAD_INPUT, "%s: %s", setting->origin, message);
  return mp_fail(MP_BAD_INPUT, "%s: %s: %s", setting->origin, setting->name, message);
}

static bool is_index(const char *key) {
  return key[0] != '\0' && key[strspn(key, "0123456789")] == '\0';
}

// Finds or adds one part of a dotted key. A list can only be extended at its end.
static mp_setting *descend(mp_setting *parent, const char *key, const char *origin) {
  if (!mp_setting_parse_inline(parent))
    return NULL;
  mp_setting *child = mp_setting_find(parent, key);
  if (child)
    return child;
  if (parent->kind == MP_SETTING_TABLE && parent->name && parent->child_count == 0 && is_index(key))
    parent->kind = MP_SETTING_LIST;
  MP_HOST_SCRATCH char *next_index = mp_format("%d", parent->child_count + 1);
  if (parent->kind == MP_SETTING_LIST && strcmp(key, next_index) != 0)
    mp_fail(MP_BAD_INPUT, "%s: there is no %s.%s; the job has %d there, counted from 1", origin,
            parent->name, key, parent->child_count);
  else if (parent->kind != MP_SETTING_LIST && parent->kind != MP_SETTING_TABLE)
    mp_fail(MP_BAD_INPUT, "%s: %s is a value, and has no keys", origin, parent->name);
  return mp_failed() ? NULL : mp_setting_add(parent, key, origin);
}

bool mp_settings_override(mp_setting *root, const char *assignment) {
  MP_HOST_SCRATCH char *origin = mp_format("--set %s", assignment);
  const char *equals = strchr(assignment, '=');
  if (!equals)
    return mp_fail(MP_BAD_INPUT, "%s: write KEY=VALUE, as in --set stage.1.iterations=50", origin);
  MP_HOST_SCRATCH char *dotted = mp_format("%.*s", (int)(equals - assignment), assignment);
  mp_setting *setting = root;
  char *rest = dotted;
  for (int depth = 0; rest && setting; depth++) {
    const char *key = strsep(&rest, ".");
    if (key[0] == '\0' || depth == MP_MAX_SETTING_DEPTH)
      return mp_fail(MP_BAD_INPUT, "%s: not a key; write one such as stage.1.iterations", origin);
    setting = descend(setting, key, origin);
  }
  if (!setting)
    return false;
  clear_value(setting);
  setting->kind = MP_SETTING_UNTYPED;
  setting->origin = mp_text_copy(origin);
  setting->text = mp_text_copy(equals + 1);
  return true;
}
