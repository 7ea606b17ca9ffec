#include "pipeline/locate/resample.h"

#include "kernels/array/primitives.h"
#include "kernels/base/progress.h"
#include "kernels/locate/interpolate_kernels.h"
#include "pipeline/locate/materials.h"
#include "pipeline/locate/samples.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/parallel/comm.h"

double *mp_resample_begin(mp_mesh *mesh, const char *operation) {
  mp_mesh_require_linear(mesh, operation);
  if (!(mesh->types & mp_searched_types(mp_mesh_dimension(mesh))))
    mp_refuse("resample",
              "resample needs solids, polygons or lines of two points to interpolate in");
  mp_overlap_of(mesh);
  return mp_duplicate(mesh->points, mesh->verts.own.count, sizeof(mp_vec));
}

// Ids, markers, loads and sets belong to their vertices, and normals are made afresh.
static bool is_resampled(const mp_field *field) {
  return field->association == MP_ON_POINTS && !field->is_original_ids &&
         strcmp(field->name, MP_GHOST_FIELD) != 0 &&
         (mp_rule_of(field) == MP_RULE_BLEND || mp_rule_of(field) == MP_RULE_COPY);
}

mp_gid mp_resample_end(mp_mesh *mesh, double *before) {
  MP_SCRATCH double *owned = before;
  if (!mp_agree())
    return 0;
  mp_progress_part("resample", NULL);
  mp_mesh old = *mesh;
  old.points = before;
  MP_SCRATCH int32_t *has_moved = MP_NEW(int32_t, mesh->verts.own.count);
  MP_LAUNCH(mp_flag_moved_points, mesh->verts.own.count, before, mesh->points, has_moved);
  mp_row_map moved = mp_row_map_create(has_moved, NULL, mesh->verts.own.count);
  MP_SCRATCH int64_t *of_cells = mp_mesh_share_materials(mesh, &mesh->schema),
                     *materials = mp_mesh_vert_materials(mesh, of_cells);
  if (materials)
    mp_row_map_apply(&moved, &(mp_array_ref){&materials, sizeof *materials}, 1);
  MP_SCRATCH double *points =
      mp_gather(mesh->points, sizeof(mp_vec), moved.new_to_old, moved.new_rows);
  mp_locator locator = mp_locator_create(&old, mp_mesh_dimension(mesh), of_cells);
  mp_outliers outliers = {0};
  mp_samples samples = mp_samples_create(
      &locator, MP_ON_POINTS,
      mp_locator_find(&locator, points, materials, moved.new_rows, &outliers, NULL),
      moved.new_rows);
  mp_locator_free(&locator);
  for (int at = 0; at < mesh->schema.field_count; at++) {
    if (!is_resampled(&mesh->schema.fields[at]))
      continue;
    MP_SCRATCH void *rows = mp_samples_take(&samples, at);
    mp_place_into(mesh->field_values[at], rows, mp_field_row_bytes(&mesh->schema.fields[at]),
                  moved.new_to_old, moved.new_rows);
  }
  mp_samples_free(&samples);
  mp_row_map_free(&moved);
  return outliers.count;
}
