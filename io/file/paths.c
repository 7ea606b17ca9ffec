#include "io/file/paths.h"

#include "kernels/base/host.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

char *mp_path_beside(const char *anchor, const char *path) {
  const char *slash = strrchr(anchor, '/');
  if (path[0] == '/' || !slash)
    return mp_text_copy(path);
  return mp_format("%.*s/%s", (int)(slash - anchor), anchor, path);
}

bool mp_path_has_suffix(const char *path, const char *suffix) {
  const size_t length = strlen(path), suffix_length = strlen(suffix);
  return length >= suffix_length && strcasecmp(path + length - suffix_length, suffix) == 0;
}

const char *mp_path_base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

char *mp_path_shorten_name(const char *name, size_t longest) {
  if (strlen(name) <= longest)
    return mp_text_copy(name);
  while (longest > 0 && ((unsigned char)name[longest] & 0xc0) == 0x80) // Inside a UTF-8 character.
    longest--;
  return mp_format("%.*s-%016" PRIx64, (int)longest, name, mp_hash_text(0, name));
}

static bool are_one_file(const char *first, const char *second) {
  struct stat a, b;
  return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

bool mp_paths_coincide(const char *first, const char *second) {
  MP_HOST_SCRATCH char *first_folder = mp_path_beside(first, ".");
  MP_HOST_SCRATCH char *second_folder = mp_path_beside(second, ".");
  return are_one_file(first, second) ||
         (strcmp(mp_path_base_name(first), mp_path_base_name(second)) == 0 &&
          are_one_file(first_folder, second_folder));
}

char *mp_path_follow_links(const char *path) {
  struct stat status;
  char *target = lstat(path, &status) == 0 && S_ISLNK(status.st_mode) ? realpath(path, NULL) : NULL;
  return target ? target : mp_text_copy(path);
}

bool mp_path_check_writable(const char *path, const char *what) {
  struct stat status;
  const bool exists = stat(path, &status) == 0;
  if (!exists && errno == ENAMETOOLONG)
    return mp_fail(MP_BAD_INPUT, "%s: the name of the %s is too long; shorten it", path, what);
  if (exists && !S_ISREG(status.st_mode))
    return mp_fail(MP_BAD_INPUT, "%s: not a regular file; give the %s another name", path, what);
  if (exists && access(path, W_OK) != 0)
    return mp_fail(MP_BAD_INPUT, "%s: cannot replace the file: %s; give the %s another name", path,
                   strerror(errno), what);
  MP_HOST_SCRATCH char *target = mp_path_follow_links(path);
  MP_HOST_SCRATCH char *folder = mp_path_beside(target, ".");
  if (access(folder, W_OK | X_OK) != 0)
    return mp_fail(MP_BAD_INPUT,
                   "%s: cannot write the %s in that folder: %s; create the folder, or name another",
                   path, what, strerror(errno));
  return true;
}

size_t mp_file_read_head(const char *path, char head[MP_HEAD_BYTES]) {
  memset(head, 0, MP_HEAD_BYTES);
  struct stat status;
  FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rb") : NULL;
  if (!file)
    return 0;
  const size_t bytes = fread(head, 1, MP_HEAD_BYTES - 1, file);
  fclose(file);
  return bytes;
}

char *mp_file_read_small(const char *path, const char *what, size_t max_bytes, size_t *bytes) {
  struct stat status; // A pipe has no size.
  const bool has_size = stat(path, &status) == 0 && S_ISREG(status.st_mode);
  const size_t room = 1 + (has_size ? MP_MIN((size_t)status.st_size, max_bytes) : max_bytes);
  char *text = MP_HOST_NEW(char, room + 1);
  FILE *file = fopen(path, "rb");
  *bytes = file ? fread(text, 1, room, file) : 0;
  if (!file || ferror(file))
    mp_fail(MP_BAD_INPUT, "%s: cannot read the %s: %s; check the path", path, what,
            strerror(errno));
  else if (*bytes > max_bytes)
    mp_fail(MP_BAD_INPUT, "%s: too large for a %s, which may have %zu bytes; check the path", path,
            what, max_bytes);
  if (file)
    fclose(file);
  if (!mp_failed())
    return text;
  free(text);
  return NULL;
}

char *mp_path_with_word(const char *path, const char *mark, const char *word) {
  const char *found = path ? strstr(path, mark) : NULL;
  if (!found)
    return mp_text_copy(path);
  MP_HOST_SCRATCH char *rest = mp_path_with_word(found + strlen(mark), mark, word);
  return mp_format("%.*s%s%s", (int)(found - path), path, word, rest);
}

char *mp_path_with_number(const char *path, const char *mark, int64_t number) {
  MP_HOST_SCRATCH char *word = mp_format("%lld", (long long)number);
  return mp_path_with_word(path, mark, word);
}
