// Tables of keys. One table gives a struct its values, checks them, and prints their help.
#pragma once

#include "io/config/settings.h"

typedef enum {
  MP_KEY_INTEGER,      // int64_t; -1 if it has no value, and MP_CHOSEN_WORD for choices[0]
  MP_KEY_REAL,         // double; NaN if it has no value
  MP_KEY_FLAG,         // bool
  MP_KEY_CHOICE,       // int, the place in `choices`; -1 if it has no value
  MP_KEY_TEXT,         // const char *, owned by the settings; NULL if it has no value
  MP_KEY_PATH,         // the same, relative to the job file's folder, unless it equals choices[0]
  MP_KEY_REAL_OR_TEXT, // mp_real_or_text
  MP_KEY_TEXTS,        // mp_setting *, a list of texts; --set separates them by commas
  MP_KEY_NAMES,        // const char *const *, ended by NULL: one name or number, or a list of those
  MP_KEY_VECTOR,       // double[3], of which the third may be left out; NaN if it has no value
  MP_KEY_TABLE,        // mp_setting *
  MP_KEY_TABLES,       // mp_setting *, a list of tables
  MP_KEY_ANY,          // mp_setting *, which the caller checks
} mp_key_type;

enum { MP_CHOSEN_WORD = -2 };

// A table ends with a key that has no name.
typedef struct {
  const char *name;
  mp_key_type type;
  size_t offset; // Of its value in the struct.
  const char *help;
  const char *default_value; // The default, as it would be given to --set.
  bool is_required;
  double min, max; // For numbers.
  bool excludes_min, excludes_max;
  const char *const *choices;   // Ends with NULL.
  bool takes_integer;           // For a text.
  bool takes_number;            // For a vector: one number stands for three.
  bool only_reports;            // It changes nothing in the mesh.
  bool describes_file;          // Of [input]: it means nothing for a mesh in memory.
  bool default_depends_on_mesh; // For a flag or a choice.
} mp_key;

// Starts the initialiser of a key that is named after its member.
#define MP_KEY(values_type, member, key_type)                                                      \
  .name = #member, .type = (key_type), .offset = offsetof(values_type, member)

// Zeroed room for a struct whose members are all among the keys.
void *mp_keys_alloc_values(const mp_key *keys);

// Fills `values` from `table`, and refuses any key it does not know but `ignored_key`.
bool mp_keys_bind(const mp_key *keys, mp_setting *table, const char *ignored_key,
                  const char *job_path, void *values);

typedef enum {
  MP_KEYS_AS_WRITTEN,
  // Without keys that only report, that equal their default, or whose default depends on the mesh.
  MP_KEYS_THAT_MATTER,
} mp_key_selection;

// Adds the values that `table` sets to `hash`, whatever their spelling or order. Only the base name
// of a path counts, and lists of tables are ignored.
uint64_t mp_keys_hash(uint64_t hash, const mp_key *keys, const mp_setting *table,
                      const void *values, mp_key_selection selection);

// Refuses `word` as an unknown `what`. Suggests the nearest of the NULL-ended `known`, or all.
bool mp_refuse_unknown(const mp_setting *at, const char *what, const char *word,
                       const char *const *known);

// As in "above 0 and at most 2".
char *mp_key_describe_range(const mp_key *key);

// Logs the keys' help as plain text.
void mp_keys_print(const mp_key *keys);

// Logs the keys' help as a Markdown table.
void mp_keys_print_table(const mp_key *keys);
