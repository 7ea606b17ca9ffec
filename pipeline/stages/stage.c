#include "pipeline/stages/stage.h"

#include "io/formats/model_keys.h"
#include "kernels/base/host.h"
#include "pipeline/locate/resample.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/report/summary.h"

#include <stdio.h>
#include <stdlib.h>

void mp_stage_locate_refusal(const mp_stage *stage) {
  const mp_failure failure = mp_current->failure;
  if (!failure.blames_options)
    return;
  const mp_setting *key = mp_setting_find(stage->setting, failure.option);
  mp_forget_failure();
  mp_setting_refuse(key ? key : stage->setting, "%s", failure.message);
  mp_current->failure.is_agreed = failure.is_agreed;
}

static void check_names(const mp_stage_list *stages, bool of_sets, mp_schema *schema) {
  for (int at = 0; at < stages->count && !mp_failed(); at++) {
    const mp_stage *stage = &stages->items[at];
    void (*check)(const mp_stage *, mp_schema *) =
        of_sets ? stage->kind->check_sets : stage->kind->check_fields;
    if (check)
      check(stage, schema);
    mp_stage_locate_refusal(stage);
    check_names(&stage->inner, of_sets, schema);
  }
}

void mp_stages_check_sets(const mp_stage_list *stages, const mp_schema *schema) {
  mp_schema growing = {0};
  for (int at = 0; at < schema->set_count; at++)
    mp_schema_add_set(&growing, schema->sets[at]);
  check_names(stages, true, &growing);
  mp_schema_free(&growing);
}

void mp_stage_check_fixed(const mp_stage *stage, mp_schema *schema) {
  const mp_setting *fixed = mp_setting_find(stage->setting, "fixed");
  free(mp_schema_choose_sets(schema, "fixed", fixed ? fixed->names : NULL, false));
}

void mp_stages_check_fields(const mp_stage_list *stages, const mp_schema *schema) {
  mp_schema growing = {.point_type = schema->point_type};
  for (int at = 0; at < schema->field_count; at++)
    mp_schema_put(&growing, schema->fields[at]);
  check_names(stages, false, &growing);
  const mp_input_options *input = stages->count > 0 ? stages->items->input : NULL;
  if (input && input->shares_rules)
    mp_schema_check_rule_names(&growing, input);
  mp_schema_free(&growing);
}

bool mp_stages_bring_fields(const mp_stage_list *stages) {
  for (const mp_stage *stage = stages->items; stage < stages->items + stages->count; stage++)
    if ((stage->kind && stage->kind->brings_fields) || mp_stages_bring_fields(&stage->inner))
      return true;
  return false;
}

void mp_stages_list_files(const mp_stage_list *stages, int64_t rounds, mp_job_files *files) {
  for (const mp_stage *stage = stages->items; stage < stages->items + stages->count; stage++) {
    files->stage += rounds == 0;
    if (stage->kind->list_files)
      stage->kind->list_files(stage, rounds, files);
  }
}

int mp_stage_find_field(const mp_stage *stage, const char *key, const mp_schema *schema,
                        int wants) {
  const mp_setting *name = mp_setting_find(stage->setting, key);
  const bool is_known = name && mp_schema_resolve(schema, name) >= 0;
  return is_known ? mp_schema_require_field(schema, key, name->text, wants) : -1;
}

void mp_stage_check_regions_and_weight(const mp_stage *stage, mp_schema *schema) {
  mp_stage_find_field(stage, "regions", schema, MP_WANT_CELLS);
  mp_stage_find_field(stage, "weight", schema, MP_WANT_POINTS | MP_WANT_SCALAR);
}

void mp_stage_note_violation(const mp_stage *stage, const char *key, const char *format, ...) {
  if (stage->restart->first_violation)
    return;
  char text[256];
  MP_FORMAT_INTO(text, format);
  const mp_setting *limit = mp_setting_find(stage->setting, key);
  stage->restart->first_violation = mp_format("%s: %s: %s", limit->origin, limit->name, text);
}

uint64_t mp_stages_hash(uint64_t hash, const mp_stage_list *stages, mp_key_selection selection) {
  for (const mp_stage *stage = stages->items; stage < stages->items + stages->count; stage++) {
    hash = mp_keys_hash(mp_hash_text(hash, stage->kind->op), stage->kind->keys, stage->setting,
                        stage->options, selection);
    hash = mp_stages_hash(hash, &stage->inner, selection);
  }
  return mp_hash(hash);
}

void mp_stages_list_given(const mp_stage_list *stages, json_t *given) {
  for (const mp_stage *stage = stages->items; stage < stages->items + stages->count; stage++) {
    for (const mp_key *key = stage->kind->keys; key->name; key++) {
      if (!key->default_depends_on_mesh || !mp_setting_find(stage->setting, key->name))
        continue;
      const void *value = (const char *)stage->options + key->offset;
      MP_HOST_SCRATCH char *name = mp_format("%s.%s", stage->setting->name, key->name);
      mp_json_set_text(given, name,
                       key->type == MP_KEY_CHOICE ? key->choices[*(const int *)value]
                       : *(const bool *)value     ? "true"
                                                  : "false");
    }
    mp_stages_list_given(&stage->inner, given);
  }
}

void mp_stage_note_default(const mp_stage *stage, const char *key, const char *value) {
  MP_HOST_SCRATCH char *name = mp_format("%s.%s", stage->setting->name, key);
  mp_identity_note_default(&stage->restart->identity, name, value);
}

void mp_stages_free(mp_stage_list *stages) {
  for (int at = 0; at < stages->count; at++) {
    mp_stages_free(&stages->items[at].inner);
    free(stages->items[at].options);
  }
  free(stages->items);
  *stages = (mp_stage_list){0};
}

// As in " 2.1: smooth", with the round of each repeat under way.
static char *label_of(const mp_stage *stage) {
  MP_HOST_SCRATCH char *rounds = mp_restart_rounds(stage->restart);
  return rounds ? mp_format(" %s: %s", rounds, stage->kind->op) : mp_text_copy(stage->kind->op);
}

static void warn_of_emptied_sets(const mp_stage *stage, const mp_mesh *mesh, const bool *was_filled,
                                 int count) {
  MP_HOST_SCRATCH bool *is_filled = mp_mesh_find_filled_sets(mesh);
  MP_HOST_SCRATCH char *names = NULL;
  for (int at = 0; at < count && stage->inner.count == 0; at++) {
    MP_HOST_SCRATCH char *label = mp_set_label(&mesh->schema.sets[at]);
    if (was_filled[at] && !is_filled[at])
      mp_text_list_add(&names, label);
  }
  if (names)
    mp_warn("%s left these sets empty: %s", stage->kind->op, names);
}

// On the partition, that needs only the ghosts at the ranks' borders.
static void measure_input(const mp_stage *stage, mp_mesh *mesh) {
  if (!stage->kind->works_in_any_order)
    mp_mesh_partition(mesh);
  mp_mesh_survey_input(mesh, stage->restart->unmeasured_input);
  stage->restart->unmeasured_input = NULL;
}

static void run_and_resample(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const bool resamples = stage->kind->resamples && stage->kind->resamples(stage);
  double *before = resamples ? mp_resample_begin(mesh, stage->kind->op) : NULL;
  if (!mp_failed())
    stage->kind->run(stage, mesh, metrics);
  if (resamples)
    mp_json_set_count(metrics, "outside", mp_resample_end(mesh, before));
}

static json_t *run_stage(const mp_stage *stage, mp_mesh *mesh) {
  const mp_section section = mp_section_begin(stage->kind->op);
  json_t *metrics = section.metrics;
  const bool had_cells = mesh->own_cells.total > 0;
  if (stage->restart->unmeasured_input)
    measure_input(stage, mesh);
  const int sets = mesh->schema.set_count;
  MP_HOST_SCRATCH bool *was_filled = mp_mesh_find_filled_sets(mesh);
  if (!mp_failed())
    run_and_resample(stage, mesh, metrics);
  mp_stage_locate_refusal(stage);
  warn_of_emptied_sets(stage, mesh, was_filled, sets);
  if (stage->restart->trace)
    json_object_set_new(metrics, "convergence", stage->restart->trace);
  stage->restart->trace = NULL;
  if (mp_mesh_rebalance(mesh))
    json_object_set_new(metrics, "rebalanced", json_true());
  if (had_cells && mesh->own_cells.total == 0 && stage->inner.count == 0)
    mp_warn("%s left no cells", stage->kind->op);

  json_t *entry = json_object();
  mp_json_set_text(entry, "op", stage->kind->op);
  if (stage->round > 0)
    mp_json_set_count(entry, "round", stage->round);
  MP_HOST_SCRATCH char *label = label_of(stage);
  return mp_section_finish(section, label, mesh, entry);
}

void mp_stages_run(const mp_stage_list *stages, mp_mesh *mesh, mp_restart *restart, int64_t round,
                   json_t *entries) {
  const mp_monitor monitor = mp_restart_monitor(restart);
  for (int at = mp_restart_enter(restart, round, entries); at < stages->count && mp_agree(); at++) {
    mp_stage stage = stages->items[at];
    stage.round = round;
    stage.restart = restart;
    stage.monitor = &monitor;
    stage.kept_input = stages->kept_input;
    mp_restart_begin_stage(restart, at, stage.setting->name, mesh);
    if (mp_agree())
      json_array_append_new(entries, run_stage(&stage, mesh));
  }
  mp_restart_leave(restart);
}
