// Copying a session's result into the caller's arrays.
#include "pipeline/api/session.h"

#include "kernels/files/output_kernels.h"
#include "kernels/mesh/ids_kernels.h"
#include "kernels/mesh/rows_kernels.h"
#include "pipeline/mesh/sets.h"

// Where a kernel writes what is meant for a caller's array: on the CPU, that array itself.
typedef struct {
  void *values, *callers;
  size_t bytes;
} outlet;

static outlet open_outlet(void *callers, int64_t count, size_t item_bytes) {
  return (outlet){mp_backend()->is_host ? callers : mp_alloc(count, item_bytes), callers,
                  (size_t)count * item_bytes};
}

static void close_outlet(outlet out) {
  if (mp_backend()->is_host)
    return;
  mp_copy_out(out.callers, out.values, out.bytes);
  mp_free(out.values);
}

static void take(void *callers, const void *array, int64_t count, size_t item_bytes) {
  if (callers && !mp_failed())
    mp_copy_out(callers, array, (size_t)count * item_bytes);
}

// The ids of the listed rows, or of the first `count` if `rows` is NULL.
static void take_ids(void *callers, bool are_wide, mp_row_ids ids, const mp_lid *rows,
                     int64_t count) {
  if (!callers)
    return;
  const outlet out = open_outlet(callers, count, are_wide ? sizeof(int64_t) : sizeof(int32_t));
  MP_LAUNCH(mp_store_ids, count, rows, ids, {out.values, are_wide});
  close_outlet(out);
}

static bool enter_result(meshpipe_session *session) {
  mp_session_enter(session);
  return session->result.report ||
         mp_fail(MP_BAD_INPUT, "there is no result to take; meshpipe_run makes one");
}

static void take_owners(const mp_mesh *mesh, int32_t *owners) {
  const mp_lid count = mp_index_map_count(&mesh->verts);
  MP_SCRATCH mp_gid *indices = mp_index_map_to_global(&mesh->verts, NULL, count);
  MP_SCRATCH uint64_t *ranks = mp_distribution_find_owners(&mesh->verts.own, indices, count);
  take_ids(owners, false, mp_listed_ids((const mp_gid *)ranks), NULL, count);
}

static void take_coordinates(const mp_session_result *result, meshpipe_type type, void *xyz) {
  const int64_t count = 3 * result->sizes.points;
  if (type == MESHPIPE_FLOAT64) {
    take(xyz, result->part.mesh.points, count, sizeof(double));
  } else if (type == MESHPIPE_FLOAT32 && result->sizes.point_type == type) {
    const outlet out = open_outlet(xyz, count, sizeof(float));
    MP_LAUNCH(mp_store_points, count, result->part.mesh.points, 3, true, out.values);
    close_outlet(out);
  } else {
    mp_fail(MP_BAD_INPUT, "that type cannot hold the result's coordinates; take them as float64");
  }
}

meshpipe_status meshpipe_take_points(meshpipe_session *session, int64_t *ids, int32_t *owners,
                                     meshpipe_type type, void *xyz) {
  if (!enter_result(session))
    return mp_session_leave_alone();
  const mp_mesh_part *part = &session->result.part;
  if (xyz)
    take_coordinates(&session->result, type, xyz);
  take_ids(ids, true,
           part->vert_ids ? mp_listed_ids(part->vert_ids) : mp_index_map_ids(&part->mesh.verts),
           NULL, session->result.sizes.points);
  if (owners)
    take_owners(&part->mesh, owners);
  return mp_session_leave_alone();
}

meshpipe_status meshpipe_take_cells(meshpipe_session *session, int64_t *ids, uint8_t *types,
                                    meshpipe_type index_type, void *offsets, void *corners) {
  if (!enter_result(session))
    return mp_session_leave_alone();
  const mp_mesh *mesh = &session->result.part.mesh;
  const mp_ragged *layout = &mesh->cells.layout;
  const bool is_wide = index_type == MESHPIPE_INT64;
  if ((offsets || corners) && !is_wide &&
      (index_type != MESHPIPE_INT32 || (offsets && layout->items > INT32_MAX)))
    mp_fail(MP_BAD_INPUT, "that type cannot hold the result's cells; take them as int64");
  take_ids(ids, true, mp_mesh_own_ids(mesh, MP_ON_CELLS), NULL, layout->rows);
  take(types, mesh->cells.types, layout->rows, sizeof *types);
  take_ids(corners, is_wide, (mp_row_ids){.owned = INT32_MAX}, mesh->cells.corner_to_vert,
           layout->items);
  if (offsets) {
    const outlet out =
        open_outlet(offsets, layout->rows + 1, is_wide ? sizeof(int64_t) : sizeof(int32_t));
    MP_LAUNCH(mp_store_offsets, layout->rows + 1, *layout, 0, 0, {out.values, is_wide});
    close_outlet(out);
  }
  return mp_session_leave_alone();
}

static bool require_field(const mp_session_result *result, const meshpipe_field *wanted) {
  const char *name = wanted && wanted->name ? wanted->name : "";
  for (int at = 0; wanted && at < result->sizes.fields; at++) {
    const meshpipe_field *field = &result->fields[at];
    if (field->on == wanted->on && strcmp(field->name, name) == 0)
      return (field->type == wanted->type && field->components == wanted->components) ||
             mp_fail(MP_BAD_INPUT, "the result's field %s is %s, with %d to a row", name,
                     field->type == MESHPIPE_TEXT ? "text"
                                                  : mp_number_name((mp_number_type)field->type),
                     field->components);
  }
  mp_fail(MP_BAD_INPUT, "the result has no field \"%s\" in that place", name);
  return false;
}

static void take_global_field(const mp_global_field *field, void *values) {
  if (field->rows > 0 && field->texts)
    memcpy(values, (const void *)field->texts, (size_t)field->rows * sizeof *field->texts);
  else if (field->rows > 0)
    memcpy(values, field->numbers,
           (size_t)(field->rows * field->components) * mp_number_bytes(field->type));
}

meshpipe_status meshpipe_take_field(meshpipe_session *session, const meshpipe_field *field,
                                    void *values) {
  if (!enter_result(session) || !require_field(&session->result, field) || !values)
    return mp_session_leave_alone();
  const mp_mesh_part *part = &session->result.part;
  const mp_schema *schema = &part->mesh.schema;
  if (field->on == MESHPIPE_ON_MESH) {
    take_global_field(&schema->global_fields[mp_schema_find_global_field(schema, field->name)],
                      values);
  } else {
    const mp_association association = (mp_association)field->on;
    const int at = mp_schema_find(schema, association, field->name);
    take(values, part->mesh.field_values[at], mp_mesh_part_rows(part, association),
         mp_field_row_bytes(&schema->fields[at]));
  }
  return mp_session_leave_alone();
}

meshpipe_status meshpipe_take_set(meshpipe_session *session, int at, uint8_t *marks) {
  if (enter_result(session) && !meshpipe_result_set(session, at))
    mp_fail(MP_BAD_INPUT, "the result has no set at %d", at);
  if (mp_failed() || !marks)
    return mp_session_leave_alone();
  const mp_mesh_part *part = &session->result.part;
  const mp_set *set = &part->mesh.schema.sets[at];
  const mp_lid rows = mp_mesh_part_rows(part, mp_set_association(set));
  const outlet out = open_outlet(marks, rows, sizeof *marks);
  MP_LAUNCH(mp_store_marks, rows, mp_mesh_memberships(&part->mesh, mp_set_association(set)),
            set->slot, set->kind == MP_FACET_SET, out.values);
  close_outlet(out);
  return mp_session_leave_alone();
}

meshpipe_status meshpipe_take_maps(meshpipe_session *session, meshpipe_place on,
                                   int64_t *old_to_new, int64_t *new_to_old) {
  if (enter_result(session) && !session->result.has_maps)
    mp_fail(MP_BAD_INPUT, "the result has no maps; give meshpipe_run the flag MESHPIPE_MAPS");
  if (on != MESHPIPE_ON_POINTS && on != MESHPIPE_ON_CELLS) {
    mp_fail(MP_BAD_INPUT, "only points and cells have maps");
    return mp_session_leave_alone();
  }
  const mp_mesh_part *part = &session->result.part;
  take(old_to_new, part->old_to_new[on], part->old_rows[on], sizeof *old_to_new);
  take(new_to_old, part->new_to_old[on], mp_mesh_part_rows(part, (mp_association)on),
       sizeof *new_to_old);
  return mp_session_leave_alone();
}
