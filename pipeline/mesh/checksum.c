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
  return MP_LAUNCH(mp_checksum_values, rows * components, values, (int)mp_number_bytes(type),
                   first * components, salt);
}

uint64_t mp_mesh_checksum(const mp_mesh *mesh) {
  uint64_t sum =
      mp_checksum_rows(mesh->verts.own.first, mesh->verts.own.count, mesh->points, MP_FLOAT64, 3,
                       mp_hash_pair(POINTS_SALT, mesh->schema.point_type));
  sum += MP_LAUNCH(mp_checksum_cells, mesh->own_cells.count, mesh->cells,
                   mp_index_map_ids(&mesh->verts), mesh->own_cells.first, mp_hash(CELLS_SALT));
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    const mp_distribution *own = mp_mesh_rows(mesh, field->association);
    if (field->rule != MP_RULE_MEMBERSHIP)
      sum += mp_checksum_rows(own->first, own->count, mesh->field_values[at], field->type,
                              field->components, salt_of(field));
  }
  return mp_comm_reduce(MP_OP_SUM, sum);
}
