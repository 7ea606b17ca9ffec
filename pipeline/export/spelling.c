#include "pipeline/export/spelling.h"

#include "kernels/base/host.h"

#include <stdlib.h>
#include <strings.h>

static bool is_letter(char byte) {
  return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

static bool is_allowed(const mp_name_space *space, char byte) {
  return is_letter(byte) || (byte >= '0' && byte <= '9') ||
         (space->forbidden && (unsigned char)byte >= ' ' && !strchr(space->forbidden, byte));
}

static bool is_taken(const mp_name_space *space, const char *name) {
  for (int at = 0; at < space->taken_count; at++)
    if ((space->ignores_case ? strcasecmp : strcmp)(space->taken[at], name) == 0)
      return true;
  return false;
}

// It cuts between the characters of UTF-8.
static char *with_ending(const mp_name_space *space, const char *stem, const char *ending) {
  size_t length = MP_MIN(strlen(stem), (size_t)space->longest - strlen(ending));
  while (length > 0 && (stem[length] & 0xc0) == 0x80)
    length--;
  return mp_format("%.*s%s", (int)length, stem, ending);
}

const char *mp_name_space_spell(mp_name_space *space, const char *name, const char *what) {
  const bool needs_letter = !name[0] || (space->starts_with_a_letter && !is_letter(name[0]));
  MP_HOST_SCRATCH char *stem = mp_format("%s%s", needs_letter ? "x" : "", name);
  for (char *at = stem; *at; at++)
    if (!is_allowed(space, *at))
      *at = '_';
  char *spelt = with_ending(space, stem, "");
  for (int copy = 2; is_taken(space, spelt); copy++) {
    MP_HOST_SCRATCH char *ending = mp_format("_%d", copy);
    free(spelt);
    spelt = with_ending(space, stem, ending);
  }
  if (what && strcmp(spelt, name) != 0)
    mp_warn("the %s \"%s\" is called \"%s\" in the %s file", what, name, spelt, space->format);
  return *MP_APPEND(space->taken, space->taken_count) = spelt;
}

const char *mp_name_space_spell_set(mp_name_space *space, const mp_set *set) {
  MP_HOST_SCRATCH char *name = mp_set_full_name(set);
  return mp_name_space_spell(space, name, set->name[0] ? "set" : NULL);
}

void mp_name_space_free(mp_name_space *space) {
  for (int at = 0; at < space->taken_count; at++)
    free(space->taken[at]);
  free((void *)space->taken);
  space->taken = NULL;
  space->taken_count = 0;
}
