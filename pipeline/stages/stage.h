// What a stage is, and running a list of them. kinds.h lists the kinds.
#pragma once

#include "io/config/keys.h"
#include "io/formats/input.h"
#include "io/report/report.h"
#include "pipeline/files/job_files.h"
#include "pipeline/mesh/fields.h"
#include "pipeline/report/section.h"
#include "pipeline/restart/restart.h"

typedef struct mp_stage mp_stage;

typedef struct {
  MP_HOST mp_stage *items;
  int count;
  mp_mesh *kept_input; // While a repeat runs them: where they keep the input as a reference.
} mp_stage_list;

typedef struct {
  const char *op, *summary;
  MP_HOST const mp_key *keys;
  int bytes_a_point; // Optional. Its working memory, if that is more than smooth or weld need.

  bool brings_fields;      // From another file, so input.field_rules may name those.
  bool works_in_any_order; // It does not start by partitioning the mesh.
  // Optional. Checks what the table of keys cannot express, before the mesh is read.
  void (*check)(const mp_stage *stage);

  // Optional. Checks the fields that it names, and adds to `schema` those that it will make.
  void (*check_fields)(const mp_stage *stage, mp_schema *schema);

  // Optional. The same for sets, once the mesh is read.
  void (*check_sets)(const mp_stage *stage, mp_schema *schema);
  // Optional. Lists the files that it reads or writes. `rounds` is the innermost repeat's, or 0.
  void (*list_files)(const mp_stage *stage, int64_t rounds, mp_job_files *files);

  // Optional. Whether the point fields are to stay in space while it moves the vertices.
  bool (*resamples)(const mp_stage *stage);
  // Collective. Does the work, and adds its metrics for the report.
  void (*run)(const mp_stage *stage, mp_mesh *mesh, json_t *metrics);
} mp_stage_kind;

#define MP_RESAMPLE_KEY(options)                                                                   \
  {MP_KEY(options, resample, MP_KEY_FLAG), .default_value = "false",                               \
   .help = "point fields stay where they are in space, and do not ride along"}

struct mp_stage {
  const mp_stage_kind *kind;
  const mp_setting *setting;     // Its table in the job, for messages.
  const mp_input_options *input; // The job's.
  void *options;                 // Filled from the kind's keys.
  mp_stage_list inner;           // From its `stages` key, if the kind has one.

  // While it runs:
  int64_t round; // Of the innermost repeat, or 0.
  mp_restart *restart;
  const mp_monitor *monitor;
  mp_mesh *kept_input; // That of its list; NULL outside a repeat.
};

// Checks the fields that the stages name against the input's, and those that earlier stages make.
void mp_stages_check_fields(const mp_stage_list *stages, const mp_schema *schema);
void mp_stages_check_sets(const mp_stage_list *stages, const mp_schema *schema);
bool mp_stages_bring_fields(const mp_stage_list *stages);
void mp_stages_list_files(const mp_stage_list *stages, int64_t rounds, mp_job_files *files);
void mp_stages_free(mp_stage_list *stages);

// Mixes the stages' names and the selected keys into a hash.
uint64_t mp_stages_hash(uint64_t hash, const mp_stage_list *stages, mp_key_selection selection);

// Adds to `given` the values that the job gives to keys whose default depends on the mesh.
void mp_stages_list_given(const mp_stage_list *stages, json_t *given);

// Records a default that depends on the mesh, so that a checkpoint knows what omitting it meant.
void mp_stage_note_default(const mp_stage *stage, const char *key, const char *value);

// Collective. Runs the stages. It logs a line for each, and adds its entry to the JSON array
// `entries`. `round` is that of the innermost repeat, or 0.
void mp_stages_run(const mp_stage_list *stages, mp_mesh *mesh, mp_restart *restart, int64_t round,
                   json_t *entries);

// If an operation has called mp_refuse, adds the place in the job file to the message.
void mp_stage_locate_refusal(const mp_stage *stage);

// For check_fields: the index of the field that a key names, or -1. `wants` is as in fields.h.
int mp_stage_find_field(const mp_stage *stage, const char *key, const mp_schema *schema, int wants);

// A check_fields for the keys `regions` and `weight`, which several stages share.
void mp_stage_check_regions_and_weight(const mp_stage *stage, mp_schema *schema);

// A check_sets for the key `fixed`, likewise.
void mp_stage_check_fixed(const mp_stage *stage, mp_schema *schema);

// Records a violation of the limit that `key` sets. The job goes on, and fails once all is written.
void mp_stage_note_violation(const mp_stage *stage, const char *key, const char *format, ...)
    MP_PRINTF(3);
