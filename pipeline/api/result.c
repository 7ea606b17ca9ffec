// Describing a session's result in the interface's terms.
#include "pipeline/api/session.h"

#include "kernels/base/host.h"

#include <stdlib.h>

static int only_type(mp_type_set types) {
  for (int type = 1; __builtin_popcountll(types) == 1 && type <= MP_LAST_LAGRANGE; type++)
    if (mp_type_set_holds(types, type))
      return type;
  return 0;
}

static void list_fields(mp_session_result *result) {
  const mp_schema *schema = &result->part.mesh.schema;
  for (const mp_field *field = schema->fields; field < schema->fields + schema->field_count;
       field++)
    if (!mp_field_is_hidden(field))
      *MP_APPEND(result->fields, result->sizes.fields) = (meshpipe_field){
          field->name, (meshpipe_place)field->association, (meshpipe_type)field->type,
          field->components, .role = field->is_symmetric_tensor ? MP_SYMMETRIC_ROLE : field->role};
  for (int at = 0; at < schema->global_field_count; at++) {
    const mp_global_field *field = &schema->global_fields[at];
    *MP_APPEND(result->fields, result->sizes.fields) = (meshpipe_field){
        field->name, MESHPIPE_ON_MESH, field->texts ? MESHPIPE_TEXT : (meshpipe_type)field->type,
        field->texts ? 1 : field->components, .rows = field->rows};
  }
}

void mp_session_result_describe(mp_session_result *result, char *report) {
  const mp_mesh *mesh = &result->part.mesh;
  result->report = report;
  result->sizes = (meshpipe_sizes){.points = mp_mesh_part_rows(&result->part, MP_ON_POINTS),
                                   .owned_points = mesh->verts.own.count,
                                   .cells = mesh->own_cells.count,
                                   .corners = mesh->cells.layout.items,
                                   .point_type = (meshpipe_type)mesh->schema.point_type,
                                   .cell_type = only_type(mesh->types)};
  list_fields(result);
  for (int at = 0; at < mesh->schema.set_count; at++) {
    const mp_set *set = &mesh->schema.sets[at];
    *MP_APPEND(result->sets, result->sizes.sets) = (meshpipe_set){
        set->name, (meshpipe_set_kind)set->kind, set->has_id, set->id, set->type, set->tag_field};
  }
}

void mp_session_result_free(mp_session_result *result) {
  mp_mesh_part_free(&result->part);
  free(result->report);
  free(result->fields);
  free(result->sets);
  *result = (mp_session_result){0};
}

const meshpipe_sizes *meshpipe_result_sizes(const meshpipe_session *session) {
  return session->result.report ? &session->result.sizes : NULL;
}

const char *meshpipe_result_report(const meshpipe_session *session) {
  return session->result.report;
}

const meshpipe_field *meshpipe_result_field(const meshpipe_session *session, int at) {
  return at >= 0 && at < session->result.sizes.fields ? &session->result.fields[at] : NULL;
}

const meshpipe_set *meshpipe_result_set(const meshpipe_session *session, int at) {
  return at >= 0 && at < session->result.sizes.sets ? &session->result.sets[at] : NULL;
}
