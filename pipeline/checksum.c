#include "pipeline/checksum.h"

#include "kernels/bodies/rows.h"
#include "pipeline/comm.h"

enum { POINTS_SALT = 1, CELLS_SALT = 2, FIELD_SALT = 3 };

// A field counts by its name and shape, not by its place among the fields.
static uint64_t salt_of(const mp_field *field) {
  uint64_t salt = mp_hash_pair(FIELD_SALT + field->center, field->type);
  salt = mp_hash_pair(salt, (uint64_t)field->components);
  for (const char *letter = field->name; *letter; letter++)
    salt = mp_hash_pair(salt, (unsigned char)*letter);
  return salt;
}

static uint64_t sum_rows(const mp_blocks *own, const void *values, mp_number_type type,
                         int components, uint64_t salt) {
  return MP_LAUNCH(mp_checksum_values, (int64_t)own->count * components, values,
                   (int)mp_number_bytes(type), own->first * components, salt);
}

uint64_t mp_mesh_checksum(const mp_mesh *mesh) {
  uint64_t sum = sum_rows(&mesh->verts.own, mesh->points, MP_FLOAT64, 3,
                          mp_hash_pair(POINTS_SALT, mesh->schema.point_type));
  sum += MP_LAUNCH(mp_checksum_cells, mesh->own_cells.count, mesh->cells,
                   mp_verts_ids(&mesh->verts), mesh->own_cells.first, mp_hash(CELLS_SALT));
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    sum += sum_rows(mp_mesh_rows(mesh, field->center), mesh->field_values[at], field->type,
                    field->components, salt_of(field));
  }
  return mp_comm_reduce(MP_SUM, sum);
}
