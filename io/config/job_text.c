#include "io/config/job_text.h"

#include "kernels/base/host.h"

#include <iconv.h>
#include <regex.h>
#include <stdlib.h>

// NULL for UTF-8. A job starts with an ASCII character, whose zero byte shows the byte order.
static const char *utf16_form(const unsigned char *text, size_t bytes) {
  if (bytes < 2)
    return NULL;
  if ((text[0] == 0xff && text[1] == 0xfe) || text[1] == 0)
    return "UTF-16LE";
  return (text[0] == 0xfe && text[1] == 0xff) || text[0] == 0 ? "UTF-16BE" : NULL;
}

char *mp_job_text_decode(const char *text, size_t *bytes, const char *path) {
  if (mp_failed())
    return NULL;
  size_t left = *bytes, room = 2 * *bytes;
  char *utf8 = MP_HOST_NEW(char, room + 1), *end = utf8;
  const char *form = utf16_form((const unsigned char *)text, *bytes);
  if (!form)
    return memcpy(utf8, text, *bytes);
  iconv_t converter = iconv_open("UTF-8", form);
  if ((intptr_t)converter != -1) {
    iconv(converter, (char **)&text, &left, &end, &room);
    iconv_close(converter);
  }
  *bytes = (size_t)(end - utf8);
  if (left == 0)
    return utf8;
  free(utf8);
  mp_fail(MP_BAD_INPUT, "%s: not UTF-8 or UTF-16 text; save the job as UTF-8", path);
  return NULL;
}

const char *mp_job_text_hint(const char *text, unsigned line) {
  static const char *const typos[][2] = {
      {"= *[-+]?[0-9]+,[0-9]", "; write a decimal point, not a comma"},
      {"= *[-+]?(\\.[0-9]|[0-9]+\\.([^0-9]|$))",
       "; write a digit on each side of the decimal point"},
      {"= *(True|TRUE|False|FALSE)", "; write true or false in small letters"},
      {"= *\"[^\"]*\\\\", "; put a path with backslashes in single quotes"},
      {"“|”|‘|’", "; use straight quotes"},
      {"= *([0-9_-]*[A-Za-z/.~][^ ]*[A-Za-z]|[^][ {\"'0-9+-])",
       "; put text, such as a path, in quotes"},
  };
  for (; line > 1 && strchr(text, '\n'); line--)
    text = strchr(text, '\n') + 1;
  MP_HOST_SCRATCH char *written = mp_format("%.*s", (int)MP_MIN(strcspn(text, "\r\n"), 1000), text);
  for (int at = 0; at < MP_COUNT_OF(typos); at++) {
    regex_t pattern;
    if (regcomp(&pattern, typos[at][0], REG_EXTENDED | REG_NOSUB) != 0)
      continue;
    const bool matches = regexec(&pattern, written, 0, NULL, 0) == 0;
    regfree(&pattern);
    if (matches)
      return typos[at][1];
  }
  return "";
}
