// Paths, and reading small files.
#pragma once

#include "kernels/base/base.h"

// `path` as seen from the folder that holds `anchor`.
char *mp_path_beside(const char *anchor, const char *path);

const char *mp_path_base_name(const char *path);
bool mp_path_has_suffix(const char *path, const char *suffix);

// Cuts a name of over `longest` bytes between two characters, and adds 17 bytes of hash to keep it
// unique. A shorter name is copied.
char *mp_path_shorten_name(const char *name, size_t longest);

// A copy with each `mark` replaced by `word`. NULL gives NULL.
char *mp_path_with_word(const char *path, const char *mark, const char *word);

// As mp_path_with_word, for a number in decimal.
char *mp_path_with_number(const char *path, const char *mark, int64_t number);

// Where a symbolic link leads, or the path itself.
char *mp_path_follow_links(const char *path);

// Whether two names lead to one file, now or once it is written.
bool mp_paths_coincide(const char *first, const char *second);

// Fails, as bad input, unless a file can be written at `path`. `what` names it in the message.
bool mp_path_check_writable(const char *path, const char *what);

enum { MP_HEAD_BYTES = 8192 };

// The start of a regular file, with NULs after it. Returns its length: 0 if it cannot be read.
size_t mp_file_read_head(const char *path, char head[MP_HEAD_BYTES]);

// A whole small file with a NUL after it; NULL on failure.
char *mp_file_read_small(const char *path, const char *what, size_t max_bytes, size_t *bytes);
