#include "kernels/base/context.h"

#include <math.h>
#include <stdlib.h>

static mp_context first_context = {.budget = {1, INFINITY, 0}};
mp_context *mp_current = &first_context;

void *mp_require_memory(void *memory) {
  if (memory)
    return memory;
  if (mp_current->hooks.out_of_memory)
    mp_current->hooks.out_of_memory();
  abort();
}

mp_context *mp_context_create(mp_hooks hooks) {
  mp_context *context = mp_require_memory(malloc(sizeof *context));
  *context = (mp_context){.hooks = hooks, .budget = {1, INFINITY, 0}};
  return mp_current = context;
}

void mp_context_empty(void) {
  for (int part = MP_PARTS - 1; part > MP_PART_CALL; part--)
    mp_context_reset_part((mp_part)part);
}

void mp_context_destroy(mp_context *context) {
  mp_context *next = mp_current == context ? &first_context : mp_current;
  mp_current = context;
  mp_context_empty();
  mp_context_reset_part(MP_PART_CALL);
  mp_current = next;
  free(context);
}

void *mp_context_add_part(mp_part part, size_t bytes, void (*release)(void *state)) {
  mp_current->parts[part].release = release;
  return mp_current->parts[part].state = mp_require_memory(calloc(1, bytes));
}

void mp_context_reset_part(mp_part part) {
  void *state = mp_current->parts[part].state;
  if (state && mp_current->parts[part].release)
    mp_current->parts[part].release(state);
  mp_current->parts[part].state = NULL;
  free(state);
}
