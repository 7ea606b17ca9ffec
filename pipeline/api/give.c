// Noting the arrays that a caller gives. No context is current here, so a fault waits for the run.
#include "pipeline/api/session.h"

#include "kernels/base/host.h"

static mp_mesh_arrays *arrays_of(meshpipe_session *session) {
  if (!session->has_arrays)
    session->arrays = (mp_mesh_arrays){.index_type = MP_INT32, .schema.point_type = MP_FLOAT64};
  session->has_arrays = true;
  return &session->arrays;
}

// Returns false.
MP_PRINTF(2) static bool refuse(mp_mesh_arrays *arrays, const char *format, ...) {
  char text[MP_MESSAGE_BYTES];
  MP_FORMAT_INTO(text, format);
  if (!arrays->refusal)
    arrays->refusal = mp_text_copy(text);
  return false;
}

void meshpipe_give_points(meshpipe_session *session, int64_t count, int64_t owned,
                          const int64_t *ids, meshpipe_type type, const void *xyz) {
  mp_mesh_arrays *arrays = arrays_of(session);
  if (type != MESHPIPE_FLOAT32 && type != MESHPIPE_FLOAT64)
    refuse(arrays, "coordinates must be float32 or float64");
  if (arrays->counts[MP_ON_POINTS] != 0)
    refuse(arrays, "the points are given twice; give them all in one call");
  arrays->counts[MP_ON_POINTS] = count;
  arrays->owned = owned;
  arrays->ids[MP_ON_POINTS] = ids;
  arrays->schema.point_type = (mp_number_type)type;
  arrays->points = xyz;
}

void meshpipe_give_cells(meshpipe_session *session, int64_t count, const int64_t *ids,
                         int cell_type, meshpipe_type index_type, const void *corners) {
  mp_mesh_arrays *arrays = arrays_of(session);
  if (index_type != MESHPIPE_INT32 && index_type != MESHPIPE_INT64)
    refuse(arrays, "corners must be int32 or int64");
  if (arrays->counts[MP_ON_CELLS] != 0)
    refuse(arrays, "the cells are given twice; give them all in one call, as mixed cells");
  arrays->counts[MP_ON_CELLS] = count;
  arrays->ids[MP_ON_CELLS] = ids;
  arrays->cell_type = cell_type;
  arrays->index_type = (mp_number_type)index_type;
  arrays->corners = corners;
}

void meshpipe_give_mixed_cells(meshpipe_session *session, int64_t count, const int64_t *ids,
                               const uint8_t *types, meshpipe_type index_type, const void *offsets,
                               const void *corners) {
  meshpipe_give_cells(session, count, ids, 0, index_type, corners);
  session->arrays.types = types;
  session->arrays.offsets = offsets;
}

static bool check_field(mp_mesh_arrays *arrays, const meshpipe_field *field) {
  if (!field || !field->name || !field->name[0])
    return refuse(arrays, "a field has no name");
  const bool is_global = field->on == MESHPIPE_ON_MESH;
  if ((unsigned)field->on > MESHPIPE_ON_MESH ||
      (unsigned)field->type > (is_global ? MESHPIPE_TEXT : MESHPIPE_FLOAT64))
    return refuse(arrays, "the field %s must hold numbers, on points, cells or the whole mesh",
                  field->name);
  const int most = field->type == MESHPIPE_TEXT ? 1 : MP_MAX_COMPONENTS;
  if (field->components < 1 || field->components > most)
    return refuse(arrays, "the field %s must have 1 to %d components", field->name, most);
  const int earlier = is_global
                          ? mp_schema_find_global_field(&arrays->schema, field->name)
                          : mp_schema_find(&arrays->schema, (mp_association)field->on, field->name);
  return earlier < 0 || refuse(arrays, "the field %s is given twice", field->name);
}

static void give_global_field(mp_mesh_arrays *arrays, const meshpipe_field *field,
                              const void *values) {
  enum { MOST_VALUES = 1 << 27 };
  if (field->rows < 0 || field->rows > MOST_VALUES / field->components ||
      (field->rows > 0 && !values)) {
    refuse(arrays, "the field %s must have 0 to %d values", field->name, MOST_VALUES);
    return;
  }
  mp_global_field *copy =
      MP_APPEND(arrays->schema.global_fields, arrays->schema.global_field_count);
  *copy = (mp_global_field){mp_text_copy(field->name), .rows = field->rows,
                            .components = field->components};
  if (field->type == MESHPIPE_TEXT) {
    const char *const *texts = values;
    copy->texts = MP_HOST_NEW(char *, field->rows);
    for (int64_t row = 0; row < field->rows; row++)
      copy->texts[row] = mp_text_copy(texts[row] ? texts[row] : "");
    return;
  }
  copy->type = (mp_number_type)field->type;
  const size_t bytes = (size_t)(field->rows * field->components) * mp_number_bytes(copy->type);
  copy->numbers = mp_host_alloc_unset(bytes);
  if (field->rows > 0)
    memcpy(copy->numbers, values, bytes);
}

void meshpipe_give_field(meshpipe_session *session, const meshpipe_field *field,
                         const void *values) {
  mp_mesh_arrays *arrays = arrays_of(session);
  if (!check_field(arrays, field))
    return;
  if (field->on == MESHPIPE_ON_MESH) {
    give_global_field(arrays, field, values);
    return;
  }
  const bool is_symmetric = field->role && strcmp(field->role, MP_SYMMETRIC_ROLE) == 0;
  int count = arrays->schema.field_count;
  *MP_APPEND(arrays->field_values, count) = values;
  // NOLINTBEGIN(clang-analyzer-optin.core.EnumCastOutOfRange): check_field has seen to that.
  mp_schema_put(&arrays->schema,
                (mp_field){(char *)field->name, is_symmetric ? NULL : (char *)field->role,
                           (mp_association)field->on, (mp_number_type)field->type,
                           field->components, .is_symmetric_tensor = is_symmetric});
  // NOLINTEND(clang-analyzer-optin.core.EnumCastOutOfRange)
}

static bool check_set(mp_mesh_arrays *arrays, const mp_set *set) {
  const mp_schema *schema = &arrays->schema;
  if (!set->name[0] && !set->has_id)
    return refuse(arrays, "a set has neither a name nor an id");
  if ((unsigned)set->kind > MP_NODE_SET)
    return refuse(arrays, "the set \"%s\" is of no known kind", set->name);
  if (schema->set_count == MP_MAX_SETS)
    return refuse(arrays, "a mesh can have at most %d sets", MP_MAX_SETS);
  for (const mp_set *other = schema->sets; other < schema->sets + schema->set_count; other++)
    if (other->kind == set->kind && other->has_id == set->has_id && other->id == set->id &&
        strcmp(other->name, set->name) == 0)
      return refuse(arrays, "the set \"%s\" is given twice", set->name);
  return true;
}

void meshpipe_give_set(meshpipe_session *session, const meshpipe_set *set, const uint8_t *marks) {
  mp_mesh_arrays *arrays = arrays_of(session);
  const meshpipe_set given = set ? *set : (meshpipe_set){0};
  const mp_set copy = {
      given.name ? (char *)given.name : "", (mp_set_kind)given.kind, given.has_id,
      given.has_id ? given.id : 0,          (char *)given.tag_field, .type = (char *)given.type};
  if (!check_set(arrays, &copy))
    return;
  int count = arrays->schema.set_count;
  *MP_APPEND(arrays->set_marks, count) = marks;
  mp_schema_add_set(&arrays->schema, copy);
}
