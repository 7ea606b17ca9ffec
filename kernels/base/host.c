#include "kernels/base/host.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void *mp_host_alloc(size_t count, size_t item_bytes) {
  return mp_require_memory(calloc(MP_MAX(count, 1), item_bytes));
}

void *mp_host_alloc_unset(size_t bytes) {
  return mp_require_memory(malloc(MP_MAX(bytes, 1)));
}

void *mp_host_append(void *items, int *count, size_t item_bytes) {
  char *grown;
  memcpy(&grown, items, sizeof grown);
  const size_t held = (size_t)(*count)++;
  const bool is_full = (held & (held - 1)) == 0; // The capacity is the next power of two.
  if (is_full)
    grown = mp_require_memory(realloc(grown, MP_MAX(2 * held, 1) * item_bytes));
  memcpy(items, &grown, sizeof grown);
  return memset(grown + held * item_bytes, 0, item_bytes);
}

char *mp_format(const char *format, ...) {
  char *text;
  va_list arguments;
  va_start(arguments, format);
  const int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  return mp_require_memory(length < 0 ? NULL : text);
}

char *mp_text_copy(const char *text_or_null) {
  return text_or_null ? mp_format("%s", text_or_null) : NULL;
}

void mp_text_list_add(char **list, const char *item) {
  char *longer = *list ? mp_format("%s, %s", *list, item) : mp_text_copy(item);
  free(*list);
  *list = longer;
}

double mp_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

uint64_t mp_hash_text(uint64_t hash, const char *text) {
  for (; *text; text++)
    hash = mp_hash_pair(hash, (unsigned char)*text);
  return hash;
}
