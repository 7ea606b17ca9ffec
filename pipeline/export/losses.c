#include "pipeline/export/losses.h"

#include "kernels/base/host.h"
#include "pipeline/parallel/comm.h"

#include <inttypes.h>
#include <stdlib.h>

static void warn_of_list(const mp_model *model, const char *what, MP_TAKES char *list) {
  if (list)
    mp_warn("the %s file leaves out %s: %s", model->format, what, list);
  free(list);
}

static void warn_of_sets(const mp_model *model, const mp_holdings *held) {
  char *lost = NULL, *numbered = NULL, *typed = NULL;
  for (int at = 0; at < model->set_count; at++) {
    const mp_set *set = model->sets[at];
    MP_HOST_SCRATCH char *label = mp_set_label(set);
    if (!(held->some_sets ? held->some_sets[at] : held->sets[set->kind])) {
      mp_text_list_add(&lost, label);
      continue;
    }
    if (!held->set_ids && set->has_id && set->name[0])
      mp_text_list_add(&numbered, label);
    if (!held->boundary_types && set->type && set->kind >= MP_FACET_SET)
      mp_text_list_add(&typed, label);
  }
  warn_of_list(model, "these sets", lost);
  warn_of_list(model, "the ids of these sets", numbered);
  warn_of_list(model, "the types of these boundary conditions", typed);
}

static void warn_of_large_integers(mp_model *model, const mp_holdings *held) {
  const mp_schema *schema = &model->mesh->schema;
  for (int at = 0; held->integer_bits > 0 && at < schema->field_count; at++) {
    const mp_field *field = &schema->fields[at];
    if (!held->fields[at] || (field->type != MP_INT64 && field->type != MP_UINT64) ||
        mp_field_is_hidden(field))
      continue;
    const mp_stored_field values = mp_model_field(model, at);
    if (mp_model_integer_bits(model, field->association, &values) > held->integer_bits)
      mp_warn("the %s file changes the values of %s from 2^%d on; .hdf keeps them", model->format,
              field->name, held->integer_bits);
  }
}

void mp_model_warn_of_losses(mp_model *model, const mp_holdings *held) {
  const mp_schema *schema = &model->mesh->schema;
  warn_of_sets(model, held);
  warn_of_large_integers(model, held);
  char *fields = NULL, *arrays = NULL;
  for (int at = 0; at < schema->field_count; at++)
    if (!mp_field_is_hidden(&schema->fields[at]) && !(held->fields && held->fields[at]))
      mp_text_list_add(&fields, schema->fields[at].name);
  warn_of_list(model, "these fields", fields);
  for (int at = 0; at < schema->global_field_count; at++)
    if (!(held->global_fields && held->global_fields[at]) &&
        (!schema->has_time || strcmp(schema->global_fields[at].name, MP_TIME_FIELD) != 0))
      mp_text_list_add(&arrays, schema->global_fields[at].name);
  warn_of_list(model, "these arrays for the whole mesh", arrays);
  if (schema->has_time && !held->time)
    mp_warn("the %s file leaves out the time, %.15g", model->format, schema->time);
}

void mp_model_check_left_cells(const mp_model *model, const mp_cell_groups *groups,
                               bool holds_sides) {
  if (!mp_agree())
    return;
  MP_HOST_SCRATCH bool *is_lost = MP_HOST_NEW(bool, model->class_count);
  bool loses_any = false;
  for (int at = 0; at < model->class_count; at++) {
    const mp_cell_class *class = &model->classes[at];
    loses_any |= is_lost[at] =
        groups->class_to_group[at] == MP_NO_GROUP &&
        !(holds_sides && !class->is_element && mp_class_is_in_any(model, class, MP_FACET_SET));
    if (is_lost[at] && class->dimension == model->dimension)
      mp_fail(MP_BAD_INPUT,
              "the %s file cannot hold cells of the type %s; write .hdf or .xdmf instead",
              model->format, mp_type_name(class->type));
  }
  uint64_t counts[MP_LAST_LAGRANGE + 1] = {0};
  for (mp_lid cell = 0; loses_any && cell < model->cells.layout.rows; cell++)
    counts[model->cells.types[cell]] += is_lost[model->cell_to_class[cell]];
  mp_comm_reduce_each(MP_OP_SUM, counts, MP_COUNT_OF(counts));
  char *list = NULL;
  for (int type = 0; type < MP_COUNT_OF(counts); type++)
    if (counts[type] > 0) {
      MP_HOST_SCRATCH char *item = mp_format("%" PRIu64 " %s", counts[type], mp_type_name(type));
      mp_text_list_add(&list, item);
    }
  warn_of_list(model, "these cells below the mesh's dimension", list);
}
