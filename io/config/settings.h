// A job's settings as a tree that remembers where each one was written.
#pragma once

#include "kernels/base/status.h"

MP_BEGIN_C

typedef enum {
  MP_SETTING_TABLE,
  MP_SETTING_LIST,
  MP_SETTING_TEXT,
  MP_SETTING_INTEGER,
  MP_SETTING_REAL,
  MP_SETTING_BOOLEAN,
  MP_SETTING_DATE,
  MP_SETTING_UNTYPED, // From the command line: text that takes the type of its key.
} mp_setting_kind;

enum { MP_MAX_SETTING_DEPTH = 64 };

typedef struct mp_setting {
  mp_setting_kind kind;
  char *key;    // In its table; in a list, its place from 1.
  char *name;   // Dotted, from the root.
  char *origin; // "job.toml:12", or the command-line option
  char *text;
  int64_t integer; // Booleans too.
  double real;
  struct mp_setting *children;
  int child_count;
  const char **names; // Its children's texts and then NULL, once a key has asked for those.
} mp_setting;

// Parses TOML into `root`. Free the tree whether or not this succeeds.
bool mp_settings_parse(mp_setting *root, const char *text, size_t bytes, const char *path);

// The same for a JSON object, in which a key that is null counts as left out.
bool mp_settings_parse_json(mp_setting *root, const char *text, const char *origin);

// Applies "dotted.key=value", adding tables on the way as needed.
bool mp_settings_override(mp_setting *root, const char *assignment);

// Parses command-line text that starts with a bracket or brace as a TOML list or table.
bool mp_setting_parse_inline(mp_setting *setting);

void mp_setting_free(mp_setting *setting);

// Appends a child, which the parent owns. The pointer is valid until the next child is added.
mp_setting *mp_setting_add(mp_setting *parent, const char *key, const char *origin);

// NULL if `table` is NULL or lacks the key.
mp_setting *mp_setting_find(const mp_setting *table, const char *key);

// Removes a key from a table, if it is there. Pointers to the later ones then lapse.
void mp_setting_remove(mp_setting *table, const char *key);

// Fails with "origin: name: " before the message. Returns false.
bool mp_setting_refuse(const mp_setting *setting, const char *format, ...) MP_PRINTF(2);

MP_END_C
