#include "pipeline/stages/stage.h"

#include "pipeline/geometry/threshold.h"
#include "pipeline/mesh/sets.h"

#include <stdlib.h>
#include <strings.h>

typedef struct {
  const char *field;
  double min, max;
  const char *component, *cut;
  const char *const *sets;
} threshold_options;

static const mp_key keys[] = {
    {MP_KEY(threshold_options, field, MP_KEY_TEXT),
     .help = "a cell field, or a point field that must be in range at all of a cell's vertices"},
    {MP_KEY(threshold_options, min, MP_KEY_REAL), .min = -INFINITY, .max = INFINITY,
     .help = "the least value kept"},
    {MP_KEY(threshold_options, max, MP_KEY_REAL), .min = -INFINITY, .max = INFINITY,
     .help = "the greatest value kept"},
    {MP_KEY(threshold_options, component, MP_KEY_TEXT), .takes_integer = true,
     .help = "of a field with several, from 0; any keeps a row if one is in range"},
    {MP_KEY(threshold_options, sets, MP_KEY_NAMES),
     .help = "in place of field: keeps the cells of these sets"},
    {MP_KEY(threshold_options, cut, MP_KEY_TEXT),
     .help = "the name of a facet set for the faces that the cut lays open"},
    {0},
};

static int component_of(const mp_stage *stage) {
  const char *text = ((const threshold_options *)stage->options)->component;
  if (!text || strcasecmp(text, "any") == 0)
    return text ? MP_ANY_COMPONENT : MP_ONLY_COMPONENT;
  char *end;
  const long number = strtol(text, &end, 10);
  if (*end || number < 0 || number >= MP_MAX_COMPONENTS)
    mp_setting_refuse(mp_setting_find(stage->setting, "component"),
                      "must be a whole number from 0, or \"any\"");
  return (int)number;
}

static void check(const mp_stage *stage) {
  const threshold_options *options = stage->options;
  const bool has_bound = !isnan(options->min) || !isnan(options->max);
  if (!options->field && !options->sets)
    mp_setting_refuse(stage->setting, "\"field\" is missing; add it, or sets");
  if (options->sets && (options->field || has_bound || options->component))
    mp_setting_refuse(mp_setting_find(stage->setting, "sets"),
                      "this takes the place of field, min, max and component; remove those");
  if (options->sets && !options->sets[0])
    mp_setting_refuse(mp_setting_find(stage->setting, "sets"), "the list is empty; name a set");
  if (options->field && !has_bound)
    mp_setting_refuse(stage->setting, "a threshold needs min, max or both");
  if (options->min > options->max)
    mp_setting_refuse(mp_setting_find(stage->setting, "min"), "must not be above max");
  component_of(stage);
}

// An integer as it was written, which a double may have rounded.
static long double exact_bound(const mp_stage *stage, const char *key, double value) {
  const mp_setting *bound = mp_setting_find(stage->setting, key);
  return bound && bound->kind == MP_SETTING_INTEGER ? (long double)bound->integer : value;
}

static mp_threshold_options options_of(const mp_stage *stage) {
  const threshold_options *given = stage->options;
  return (mp_threshold_options){given->field,
                                exact_bound(stage, "min", given->min),
                                exact_bound(stage, "max", given->max),
                                component_of(stage),
                                given->sets,
                                given->cut};
}

static void check_fields(const mp_stage *stage, mp_schema *schema) {
  const mp_threshold_options options = options_of(stage);
  if (mp_stage_find_field(stage, "field", schema, 0) >= 0)
    mp_threshold_find_field(schema, &options);
}

static void check_sets(const mp_stage *stage, mp_schema *schema) {
  const threshold_options *options = stage->options;
  free(mp_schema_choose_sets(schema, "sets", options->sets, true));
  if (options->cut)
    mp_schema_add_set(schema, (mp_set){(char *)options->cut, .kind = MP_FACET_SET});
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const mp_threshold_options options = options_of(stage);
  const mp_removal result = mp_mesh_threshold(mesh, &options);
  mp_json_set_count(metrics, "removed_cells", result.removed_cells);
  mp_json_set_count(metrics, "unused_points", result.unused_points);
}

const mp_stage_kind mp_threshold_stage = {
    .op = "threshold",
    .summary = "keeps the cells where a field lies in a closed range, or those of some sets",
    .keys = keys,
    .check = check,
    .works_in_any_order = true,
    .check_fields = check_fields,
    .check_sets = check_sets,
    .run = run,
};
