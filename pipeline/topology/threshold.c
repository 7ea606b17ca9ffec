#include "pipeline/topology/threshold.h"

#include "kernels/backend/memory.h"
#include "kernels/topology/threshold_kernels.h"
#include "pipeline/mesh/fields.h"

static mp_range range_for(const mp_threshold_options *options, mp_number_type type) {
  mp_range range = {.bytes = (int)mp_number_bytes(type),
                    .is_real = mp_number_is_real(type),
                    .is_signed = mp_number_is_signed(type),
                    .real_low = fmax((double)options->min, -INFINITY),
                    .real_high = fmin((double)options->max, INFINITY),
                    .low = 1};
  const long double shift = range.is_signed ? 0x1p63L : 0;
  const long double low = fmaxl(ceill(options->min) + shift, 0);
  const long double high = fminl(floorl(options->max) + shift, UINT64_MAX);
  if (low <= high) {
    range.low = (uint64_t)low;
    range.high = (uint64_t)high;
  }
  return range;
}

static int32_t *flag_cells(const mp_mesh *mesh, int field, mp_range range) {
  int32_t *is_kept = MP_NEW(int32_t, mesh->own_cells.count);
  if (mesh->schema.fields[field].association == MP_ON_CELLS) {
    MP_LAUNCH(mp_flag_in_range, mesh->own_cells.count, mesh->field_values[field], range, is_kept);
    return is_kept;
  }
  MP_SCRATCH int32_t *is_inside = MP_NEW(int32_t, mp_index_map_count(&mesh->verts));
  MP_LAUNCH(mp_flag_in_range, mesh->verts.own.count, mesh->field_values[field], range, is_inside);
  mp_index_map_bcast(&mesh->verts, is_inside, sizeof *is_inside);
  MP_LAUNCH(mp_flag_cells_by_all_verts, mesh->own_cells.count, mesh->cells, is_inside, is_kept);
  return is_kept;
}

mp_removal mp_mesh_threshold(mp_mesh *mesh, const mp_threshold_options *options) {
  const int field = mp_schema_require_field(&mesh->schema, "field", options->field, MP_WANT_SCALAR);
  if (field < 0) {
    mp_refuse("field", "a threshold needs a field");
    return (mp_removal){0};
  }
  MP_SCRATCH int32_t *is_kept =
      flag_cells(mesh, field, range_for(options, mesh->schema.fields[field].type));
  return mp_mesh_extract_cells(mesh, is_kept);
}
