#include "pipeline/files/arrays.h"

#include "io/formats/input.h"
#include "io/formats/model_keys.h"
#include "kernels/base/host.h"
#include "kernels/mesh/cell_types.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"

#include <inttypes.h>
#include <stdlib.h>

bool mp_arrays_refuse(const char *format, ...) {
  char text[MP_MESSAGE_BYTES];
  MP_FORMAT_INTO(text, format);
  return mp_ranks() > 1 ? mp_fail(MP_BAD_INPUT, MP_ARRAYS_NAME ", on rank %d: %s", mp_rank(), text)
                        : mp_fail(MP_BAD_INPUT, MP_ARRAYS_NAME ": %s", text);
}

void mp_arrays_refuse_type(int64_t cell, int type) {
  mp_arrays_refuse("cell %" PRId64 " has the type %d (%s), which meshpipe does not read; %s", cell,
                   type, mp_name_of_unread_type(type),
                   type == 0 ? "remove such cells" : "triangulate the mesh");
}

static void check_points(const mp_mesh_arrays *arrays) {
  const int64_t count = arrays->counts[MP_ON_POINTS];
  if (arrays->owned < 0 || arrays->owned > count)
    mp_arrays_refuse("it cannot own %" PRId64 " of %" PRId64 " points", arrays->owned, count);
  if (arrays->owned < count && !arrays->ids[MP_ON_POINTS])
    mp_arrays_refuse("points that it does not own need ids");
  if (arrays->owned > 0 && !arrays->points)
    mp_arrays_refuse("the coordinates are NULL");
  mp_narrow(count);
}

static void check_cells(const mp_mesh_arrays *arrays) {
  const int64_t count = arrays->counts[MP_ON_CELLS];
  if (count < 0)
    mp_arrays_refuse("it cannot have %" PRId64 " cells", count);
  if (count <= 0)
    return;
  const mp_type_shape shape = mp_shape_of(arrays->cell_type);
  if (!arrays->corners || !arrays->types != !arrays->offsets)
    mp_arrays_refuse("the cells' corners, types or offsets are NULL");
  if (!arrays->types && !shape.linear)
    mp_arrays_refuse_type(0, arrays->cell_type);
  if (!arrays->types && shape.or_more)
    mp_arrays_refuse("cells of type %d need offsets, as their corners vary", arrays->cell_type);
  if (arrays->ids[MP_ON_CELLS] && !arrays->ids[MP_ON_POINTS])
    mp_arrays_refuse("the cells have ids, so the points need them too");
  mp_narrow(count);
}

static void check_role(const mp_field *field) {
  for (const char *const *role = mp_role_names; *role; role++)
    if (mp_field_has_role(field, *role))
      return;
  MP_HOST_SCRATCH char *name = mp_format("field %s", field->name);
  mp_refuse_unknown(&(mp_setting){.origin = MP_ARRAYS_NAME, .name = name}, "role", field->role,
                    mp_role_names);
}

static void check_field(const mp_mesh_arrays *arrays, int at) {
  const mp_field *field = &arrays->schema.fields[at];
  if (arrays->counts[field->association] > 0 && !arrays->field_values[at])
    mp_arrays_refuse("the values of the field %s are NULL", field->name);
  if (strcmp(field->name, MP_GHOST_FIELD) == 0 &&
      (field->type != MP_UINT8 || field->components != 1))
    mp_arrays_refuse("the field %s must be one uint8 for each row", field->name);
  if (field->is_symmetric_tensor && field->components != 6)
    mp_arrays_refuse("the field %s is a symmetric tensor, so it needs 6 components", field->name);
  if (field->role)
    check_role(field);
}

static uint64_t hash_sets(const mp_schema *schema) {
  uint64_t hash = 0;
  for (const mp_set *set = schema->sets; set < schema->sets + schema->set_count; set++)
    hash = mp_hash_pair(hash, mp_set_hash(set));
  return hash;
}

bool mp_arrays_check(const mp_mesh_arrays *arrays) {
  const mp_schema *schema = &arrays->schema;
  if (arrays->refusal)
    mp_arrays_refuse("%s", arrays->refusal);
  check_points(arrays);
  check_cells(arrays);
  for (int at = 0; at < schema->field_count; at++)
    check_field(arrays, at);
  for (int at = 0; at < schema->set_count; at++)
    if (arrays->counts[mp_set_association(&schema->sets[at])] > 0 && !arrays->set_marks[at])
      mp_arrays_refuse("the marks of the set \"%s\" are NULL", schema->sets[at].name);
  if (!mp_comm_all_equal(mp_hash_pair(mp_schema_hash_fields(schema), hash_sets(schema))))
    mp_fail(MP_BAD_INPUT,
            MP_ARRAYS_NAME ": every rank must give points of the same type, and the "
                           "same fields and sets in the same order, even with no rows");
  for (mp_association association = MP_ON_POINTS; association <= MP_ON_CELLS; association++) {
    const uint64_t way = arrays->counts[association] == 0 ? 0 : arrays->ids[association] ? 1 : 2;
    if (mp_comm_reduce(MP_OP_OR, way) == 3)
      mp_fail(MP_BAD_INPUT, MP_ARRAYS_NAME ": only some ranks give ids for their %s",
              association == MP_ON_POINTS ? "points" : "cells");
  }
  return mp_agree();
}

mp_schema mp_arrays_describe(const mp_input_options *input) {
  const mp_schema *given = &input->arrays->schema;
  mp_schema schema = {.point_type = given->point_type};
  for (int at = 0; at < given->field_count; at++)
    mp_schema_put(&schema, given->fields[at]);
  mp_schema_choose_fields(&schema, input->fields);
  if (!mp_failed())
    mp_schema_apply_model_keys(&schema, input);
  return schema;
}

void mp_arrays_free(mp_mesh_arrays *arrays) {
  mp_schema_free(&arrays->schema);
  free((void *)arrays->field_values);
  free((void *)arrays->set_marks);
  free(arrays->refusal);
  *arrays = (mp_mesh_arrays){0};
}
