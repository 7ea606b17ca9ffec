#include "io/formats/model_keys.h"

#include "io/formats/input.h"
#include "kernels/base/host.h"
#include "kernels/math/trig.h"

#include <strings.h>

// What a field must be to take the rule, if it is not; or NULL.
static const char *unmet_need(const mp_field *field, mp_field_rule rule) {
  const bool is_real = mp_number_is_real(field->type);
  if (rule == MP_RULE_AMOUNT && !is_real)
    return "a real field, as whole numbers cannot be shared evenly";
  if (rule == MP_RULE_DENSITY && (!is_real || field->association != MP_ON_CELLS))
    return "a real cell field";
  if (rule == MP_RULE_ID && (is_real || field->components != 1))
    return "an integer field of one component";
  return rule == MP_RULE_NORMAL && (!is_real || field->components != 3)
             ? "a real field of three components"
             : NULL;
}

static int resolve_key(const mp_schema *schema, const mp_setting *entry) {
  mp_setting name = *entry;
  name.text = entry->key;
  return mp_schema_resolve(schema, &name);
}

void mp_schema_check_rule_names(const mp_schema *schema, const mp_input_options *options) {
  for (int at = 0; options->field_rules && at < options->field_rules->child_count; at++)
    resolve_key(schema, &options->field_rules->children[at]);
}

static void apply_rule(mp_schema *schema, const mp_setting *entry, bool may_be_absent) {
  const int at = may_be_absent ? mp_schema_look_up(schema, entry->key) : resolve_key(schema, entry);
  int rule = 0;
  while (entry->text && mp_rule_names[rule] && strcasecmp(entry->text, mp_rule_names[rule]) != 0)
    rule++;
  if (!entry->text)
    mp_setting_refuse(entry, "must be a rule in quotes, such as \"copy\"; a field's name needs "
                             "them too if it has a dot");
  else if (!mp_rule_names[rule])
    mp_refuse_unknown(entry, "rule", entry->text, mp_rule_names);
  if (at < 0 || mp_failed())
    return;
  mp_field *field = &schema->fields[at];
  field->rule = (mp_field_rule)(MP_RULE_BLEND + rule);
  if (field->is_temporary)
    mp_setting_refuse(entry, "input.fields leaves that field out; add it there");
  if (unmet_need(field, field->rule))
    mp_setting_refuse(entry, "the rule %s needs %s", mp_rule_names[rule],
                      unmet_need(field, field->rule));
}

static bool are_parallel(mp_vec one, mp_vec other) {
  return mp_vec_norm(mp_vec_cross(one, other)) <= 1e-9 * mp_vec_norm(one) * mp_vec_norm(other);
}

typedef struct {
  double rotate;
  mp_vec translate, axis, center;
} map_options;

static mp_periodic_map read_rotation(mp_periodicity *periodicity, mp_setting *entry,
                                     const map_options *given) {
  const double degrees = given->rotate;
  const mp_vec axis = isnan(given->axis.x) ? mp_axis(2) : mp_vec_normalize(given->axis);
  const mp_vec center = isnan(given->center.x) ? mp_vec_of(0, 0, 0) : given->center;
  if (mp_vec_norm2(axis) == 0 || fmod(degrees, 360) == 0)
    mp_setting_refuse(entry, "this rotation moves nothing; give it an angle and an axis");
  if (!periodicity->rotates) {
    periodicity->rotates = true;
    periodicity->axis = axis;
    periodicity->center = center;
  }
  if (!are_parallel(axis, periodicity->axis) ||
      !are_parallel(axis, mp_vec_sub(center, periodicity->center)))
    mp_setting_refuse(entry, "all rotations must be about one axis");
  const double angle = copysign(MP_PI / 180, mp_vec_dot(axis, periodicity->axis)) * degrees;
  return (mp_periodic_map){.cosine = mp_cos(angle), .sine = mp_sin(angle)};
}

static mp_periodic_map read_map(mp_periodicity *periodicity, mp_setting *entry) {
  static const mp_key keys[] = {{MP_KEY(map_options, translate, MP_KEY_VECTOR)},
                                {MP_KEY(map_options, rotate, MP_KEY_REAL), .min = -360, .max = 360},
                                {MP_KEY(map_options, axis, MP_KEY_VECTOR)},
                                {MP_KEY(map_options, center, MP_KEY_VECTOR)},
                                {0}};
  map_options given = {0};
  if (!mp_keys_bind(keys, entry, NULL, NULL, &given))
    return (mp_periodic_map){0};
  const bool translates = !isnan(given.translate.x);
  if (translates ? entry->child_count > 1 : isnan(given.rotate))
    mp_setting_refuse(entry, "give either translate, or rotate with axis and center");
  if (!translates)
    return mp_failed() ? (mp_periodic_map){0} : read_rotation(periodicity, entry, &given);
  if (mp_vec_norm2(given.translate) == 0)
    mp_setting_refuse(mp_setting_find(entry, "translate"), "must not be zero");
  return (mp_periodic_map){.shift = given.translate};
}

static void read_periodicity(mp_periodicity *periodicity, const mp_setting *list) {
  if (list->child_count > MP_MAX_PERIODIC_MAPS)
    mp_setting_refuse(list, "may list at most %d maps", MP_MAX_PERIODIC_MAPS);
  for (int at = 0; at < list->child_count && !mp_failed(); at++) {
    const mp_periodic_map map = read_map(periodicity, &list->children[at]);
    periodicity->maps[periodicity->count++] = map;
  }
  for (int at = 0; at < periodicity->count; at++)
    if (periodicity->rotates && !are_parallel(periodicity->maps[at].shift, periodicity->axis))
      mp_setting_refuse(&list->children[at],
                        "beside a rotation, a translation must run along its axis");
}

void mp_schema_apply_model_keys(mp_schema *schema, const mp_input_options *options) {
  for (int at = 0; options->field_rules && at < options->field_rules->child_count; at++)
    apply_rule(schema, &options->field_rules->children[at], options->shares_rules);
  if (options->periodic)
    read_periodicity(&schema->periodicity, options->periodic);
}

uint64_t mp_schema_hash_model_keys(const mp_schema *schema) {
  uint64_t sum = 0;
  for (const mp_field *field = schema->fields; field < schema->fields + schema->field_count;
       field++)
    if (field->rule != MP_RULE_BY_DEFAULT && field->rule != MP_RULE_MEMBERSHIP)
      sum += mp_hash_text(mp_hash_pair(field->rule, field->association), field->name);
  for (int at = 0; at < 2 * schema->periodicity.count; at++) {
    const mp_vec image = mp_periodic_image(&schema->periodicity, at, mp_vec_of(1, 2, 3));
    sum +=
        mp_hash_pair(mp_hash_pair(mp_bits_of(image.x), mp_bits_of(image.y)), mp_bits_of(image.z));
  }
  return sum;
}
