#include "io/text/names.h"

#include "kernels/base/host.h"

char *mp_name_without_slashes(const char *name) {
  char *copy = mp_format("%s", name);
  for (char *slash = copy; (slash = strchr(slash, '/'));)
    *slash = '_';
  return copy;
}

char *mp_name_trim(const char *name, size_t bytes) {
  size_t length = strnlen(name, bytes);
  while (length > 0 && name[length - 1] == ' ')
    length--;
  return mp_format("%.*s", (int)length, name);
}
