#include "pipeline/stages/field_keys.h"

#include "io/source/source.h"
#include "kernels/backend/memory.h"
#include "kernels/mesh/fields_kernels.h"
#include "pipeline/parallel/comm.h"

#include <inttypes.h>

int mp_stage_find_field(const mp_stage *stage, const char *key, const mp_schema *schema,
                        int wants) {
  const mp_setting *name = mp_setting_find(stage->setting, key);
  if (!name)
    return -1;
  int at = wants & MP_WANT_CELLS ? mp_schema_find(schema, MP_ON_CELLS, name->text) : -1;
  if (at < 0)
    at = mp_schema_resolve(schema, name);
  if (at < 0)
    return -1;
  const mp_field *field = &schema->fields[at];
  if (field->is_temporary)
    mp_setting_refuse(name, "input.fields leaves that field out; add it there");
  if (wants & (field->association == MP_ON_POINTS ? MP_WANT_CELLS : MP_WANT_POINTS))
    mp_setting_refuse(name, "that is a %s field; name a %s field",
                      wants & MP_WANT_CELLS ? "point" : "cell",
                      wants & MP_WANT_CELLS ? "cell" : "point");
  if (wants & MP_WANT_SCALAR && field->components != 1)
    mp_setting_refuse(name, "that field has %d components; name one that has 1", field->components);
  if (wants & MP_WANT_REAL && !mp_number_is_real(field->type))
    mp_setting_refuse(name, "that field is %s, and integers are never blended; name a real one",
                      mp_number_name(field->type));
  return mp_failed() ? -1 : at;
}

void mp_stage_check_regions_and_weight(const mp_stage *stage, mp_schema *schema) {
  mp_stage_find_field(stage, "regions", schema, MP_WANT_CELLS);
  mp_stage_find_field(stage, "weight", schema, MP_WANT_POINTS | MP_WANT_SCALAR);
}

uint64_t *mp_stage_regions(const mp_stage *stage, const mp_mesh *mesh) {
  const int at = mp_stage_find_field(stage, "regions", &mesh->schema, MP_WANT_CELLS);
  return at < 0 ? NULL : mp_mesh_label_rows(mesh, at);
}

double *mp_stage_reals(const mp_stage *stage, const char *key, const mp_mesh *mesh,
                       mp_value_rule rule) {
  const int at = mp_stage_find_field(stage, key, &mesh->schema, MP_WANT_POINTS | MP_WANT_SCALAR);
  if (at < 0)
    return NULL;
  const mp_distribution *own = &mesh->verts.own;
  double *reals = MP_NEW(double, own->count);
  const uint64_t stray = MP_LAUNCH(mp_widen_values, own->count, mp_mesh_stored_field(mesh, at),
                                   rule.least, rule.most, rule.allows_nan, reals);
  if (stray != MP_NOTHING) {
    double value;
    mp_download(&value, reals + stray, sizeof value);
    mp_setting_refuse(mp_setting_find(stage->setting, key),
                      "that field is %.9g at point %" PRId64 "; it must be %s", value,
                      own->first + (mp_gid)stray, rule.wording);
  }
  mp_agree();
  return reals;
}

double *mp_stage_weights(const mp_stage *stage, const mp_mesh *mesh) {
  return mp_stage_reals(stage, "weight", mesh, (mp_value_rule){0, 1, false, "from 0 to 1"});
}
