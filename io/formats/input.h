// A job's [input]: its keys, and opening the file that they name.
#pragma once

#include "io/source/source.h"

#include <math.h>

extern const mp_key mp_input_keys[];

static inline mp_input_options mp_input_defaults(const char *path) {
  return (mp_input_options){
      .path = path, .step = -1, .time = NAN, .cell_type = -1, .index_base = -1, .sets = true};
}

static inline mp_input_options mp_input_without_fields(mp_input_options options) {
  static const mp_setting none = {.kind = MP_SETTING_LIST};
  options.fields = (mp_setting *)&none;
  options.field_rules = options.periodic = NULL;
  options.sets = false;
  return options;
}

// Collective. Detects the format from the file's content, and reads and checks its header. Close
// the source whether or not this succeeds.
bool mp_source_open(mp_source *source, const mp_input_options *options, mp_io_comm comm,
                    bool wants_global_fields);

// As mp_schema_look_up, but an unknown name fails, with the nearest known one as a hint.
int mp_schema_resolve(const mp_schema *schema, const mp_setting *name);

// Marks as temporary the fields that input.fields leaves out.
void mp_schema_choose_fields(mp_schema *schema, const mp_setting *wanted);
