#include "pipeline/geometry/normals.h"

#include "kernels/geometry/normals_kernels.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/parallel/comm.h"

mp_field mp_normals_field(const mp_schema *schema) {
  return (mp_field){.name = "Normals",
                    .role = "Normals",
                    .association = MP_ON_POINTS,
                    .type = schema->point_type,
                    .components = 3};
}

static int64_t *sum_normals(mp_mesh *mesh) {
  mp_facets outer = {0};
  const bool is_volume = mesh->types & MP_SOLID_TYPES;
  if (is_volume)
    outer = mp_mesh_outer_faces(mesh);
  const mp_cells *cells = is_volume ? &outer.cells : &mesh->cells;
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  int64_t *sums = MP_NEW_ZEROED(int64_t, 3 * (int64_t)mp_index_map_count(&mesh->verts));
  MP_LAUNCH(mp_sum_normals, cells->layout.rows, *cells, points, sums);
  mp_facets_free(&outer);
  mp_index_map_reduce(&mesh->verts, sums, 3, MP_OP_SUM);
  return sums;
}

mp_gid mp_mesh_add_normals(mp_mesh *mesh) {
  mp_mesh_require_linear(mesh, "normals");
  mp_mesh_partition(mesh);
  MP_SCRATCH int64_t *sums = sum_normals(mesh);
  const mp_field field = mp_normals_field(&mesh->schema);
  void *normals = mp_alloc(mesh->verts.own.count, mp_field_row_bytes(&field));
  const uint64_t without = MP_LAUNCH(mp_finish_normals, mesh->verts.own.count, sums,
                                     (int)mp_number_bytes(field.type), normals);
  mp_schema_vacate_role(&mesh->schema, &field);
  mp_mesh_add_field(mesh, field, normals);
  return mp_comm_sum((int64_t)without);
}

static int64_t *list_cell_normals(const mp_mesh *mesh) {
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  int64_t *sums = MP_NEW(int64_t, 3 * (int64_t)mesh->own_cells.count);
  MP_LAUNCH(mp_list_cell_normals, mesh->own_cells.count, mesh->cells, points, sums);
  return sums;
}

// A field that points against the cells' orientation nearly everywhere goes on doing so.
static void refresh(mp_mesh *mesh, int at) {
  const mp_field *field = &mesh->schema.fields[at];
  const mp_lid rows = mp_mesh_rows(mesh, field->association)->count;
  const int bytes = (int)mp_number_bytes(field->type);
  MP_SCRATCH int64_t *sums =
      field->association == MP_ON_POINTS ? sum_normals(mesh) : list_cell_normals(mesh);
  const uint64_t both = MP_LAUNCH(mp_compare_normals, rows, sums, bytes, mesh->field_values[at]);
  uint64_t votes[2] = {both & UINT32_MAX, both >> 32};
  mp_comm_reduce_each(MP_OP_SUM, votes, MP_COUNT_OF(votes));
  MP_LAUNCH(mp_replace_normals, rows, sums, votes[1] > 9 * votes[0] ? -1 : 1, bytes,
            mesh->field_values[at]);
}

void mp_mesh_refresh_normals(mp_mesh *mesh) {
  for (int at = 0; at < mesh->schema.field_count && !(mesh->types & ~MP_LINEAR_TYPES); at++)
    if (mp_rule_of(&mesh->schema.fields[at]) == MP_RULE_NORMAL)
      refresh(mesh, at);
}
