// Names as a format can hold them. Every change gets a warning.
#pragma once

#include "kernels/mesh/schema.h"

typedef struct {
  const char *format;
  int longest; // In bytes.
  // Bytes that are no letters or digits, and become "_". With NULL, all such bytes do.
  const char *forbidden;
  bool ignores_case, starts_with_a_letter;
  MP_HOST char **taken;
  int taken_count;
} mp_name_space;

// A name that no earlier call has given, which the name space owns. Control characters become "_"
// too. A name that is too long is cut, and one that is taken gets "_2", "_3" and so on. `what` is
// a word for the warning, such as "set"; with NULL the name is not a user's, and there is no
// warning.
const char *mp_name_space_spell(mp_name_space *space, const char *name, const char *what);

// The same for a set. One with no name is called after its kind and id, as in "block_3".
const char *mp_name_space_spell_set(mp_name_space *space, const mp_set *set);
void mp_name_space_free(mp_name_space *space);
