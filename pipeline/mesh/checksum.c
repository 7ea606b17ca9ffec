#include "pipeline/mesh/checksum.h"

#include "kernels/base/host.h"
#include "kernels/mesh/rows_kernels.h"
#include "pipeline/parallel/comm.h"

enum { POINTS_SALT = 1, CELLS_SALT = 2, FIELD_SALT = 3 };

// A field counts by its name and shape, not by its place among the fields.
static uint64_t salt_of(const mp_field *field) {
  uint64_t salt = mp_hash_pair(FIELD_SALT + field->association, field->type);
  return mp_hash_text(mp_hash_pair(salt, (uint64_t)field->components), field->name);
}

uint64_t mp_checksum_rows(mp_gid first, int64_t rows, const void *values, mp_number_type type,
                          int components, uint64_t salt) {
  return MP_LAUNCH(mp_checksum_values, rows * components, .values = values,
                   .value_bytes = (int)mp_number_bytes(type), .first = first * components,
                   .salt = salt);
}

static uint64_t checksum_field(const mp_mesh *mesh, const mp_field *field, const void *values,
                               uint64_t salt) {
  const mp_distribution *own = mp_mesh_rows(mesh, field->association);
  return MP_LAUNCH(mp_checksum_values, (int64_t)own->count * field->components, .values = values,
                   .value_bytes = (int)mp_number_bytes(field->type),
                   .first = own->first * field->components, .salt = salt,
                   .ids = mesh->ids[field->association], .components = field->components);
}

uint64_t mp_mesh_checksum(const mp_mesh *mesh) {
  const mp_field points = {.association = MP_ON_POINTS, .type = MP_FLOAT64, .components = 3};
  uint64_t sum = checksum_field(mesh, &points, mesh->points,
                                mp_hash_pair(POINTS_SALT, mesh->schema.point_type));
  MP_SCRATCH mp_gid *vert_ids = mesh->ids[MP_ON_POINTS] ? mp_mesh_vert_ids(mesh) : NULL;
  sum += MP_LAUNCH(mp_checksum_cells, mesh->own_cells.count, mesh->cells,
                   vert_ids ? mp_listed_ids(vert_ids) : mp_index_map_ids(&mesh->verts),
                   mp_mesh_own_ids(mesh, MP_ON_CELLS), mp_hash(CELLS_SALT));
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    if (field->rule != MP_RULE_MEMBERSHIP)
      sum += checksum_field(mesh, field, mesh->field_values[at], salt_of(field));
  }
  return mp_comm_reduce(MP_OP_SUM, sum);
}
