#include "io/text/encoding.h"

#include "kernels/base/host.h"

#include <jansson.h>

char *mp_cursor_name(const mp_cursor *text) {
  MP_HOST_SCRATCH char *name = mp_cursor_rest(text);
  json_auto_t *valid = json_string(name);
  if (valid)
    return mp_text_copy(name);
  char *converted = MP_HOST_NEW(char, 2 * strlen(name) + 1), *end = converted;
  for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
    if (*at >= 0x80)
      *end++ = (char)(0xc0 | *at >> 6);
    *end++ = (char)(*at >= 0x80 ? *at & 0xbf : *at);
  }
  return converted;
}
