#include "pipeline/stages/kinds.h"

#include "kernels/base/host.h"

#include <strings.h>

#define LIST_KIND(op) &mp_##op##_stage,
#define LIST_NAME(op) #op,

const mp_stage_kind *const mp_stage_kinds[] = {MP_STAGE_KINDS(LIST_KIND) NULL};

const mp_stage_kind *mp_stage_kind_find(const char *op, const mp_setting *where) {
  static const char *const names[] = {MP_STAGE_KINDS(LIST_NAME) NULL};
  for (const mp_stage_kind *const *kind = mp_stage_kinds; *kind; kind++)
    if (strcasecmp(op, (*kind)->op) == 0)
      return *kind;
  mp_refuse_unknown(where, "op", op, names);
  return NULL;
}

static void parse_stage(mp_stage *stage, mp_setting *table, const char *job_path,
                        const mp_input_options *input) {
  const mp_setting *op = mp_setting_find(table, "op");
  if (!op || !op->text) {
    mp_setting_refuse(op ? op : table, "a stage needs its name in quotes, as in op = \"smooth\"");
    return;
  }
  stage->setting = table;
  stage->input = input;
  stage->kind = mp_stage_kind_find(op->text, op);
  if (!stage->kind)
    return;
  stage->options = mp_keys_alloc_values(stage->kind->keys);
  if (!mp_keys_bind(stage->kind->keys, table, "op", job_path, stage->options))
    return;
  stage->inner = mp_stages_parse(mp_setting_find(table, "stages"), job_path, input);
  if (stage->kind->check)
    stage->kind->check(stage);
  mp_stage_locate_refusal(stage);
}

mp_stage_list mp_stages_parse(mp_setting *list, const char *job_path,
                              const mp_input_options *input) {
  mp_stage_list stages = {0};
  for (int at = 0; list && at < list->child_count && !mp_failed(); at++)
    parse_stage(MP_APPEND(stages.items, stages.count), &list->children[at], job_path, input);
  return stages;
}
