#include "pipeline/geometry/transform.h"

#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "kernels/geometry/transform_kernels.h"
#include "kernels/mesh/measure_kernels.h"
#include "pipeline/geometry/periodic.h"
#include "pipeline/geometry/rounding.h"
#include "pipeline/mesh/corners.h"
#include "pipeline/mesh/fields.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/parallel/comm.h"

#include <float.h>

void mp_transform_check(const mp_transform_options *options) {
  const mp_vec scale = options->scale;
  mp_motion_check(&options->motion);
  if (scale.x == 0 || scale.y == 0 || scale.z == 0)
    mp_refuse("scale",
              "a scale of 0 would flatten the mesh; give one number, or three that are not 0");
  if (isnan(scale.x) && !mp_motion_is_given(&options->motion))
    mp_refuse(NULL, "transform needs scale, rotate or translate");
}

static bool can_turn(const mp_field *field) {
  const int width = field->components;
  return mp_number_is_real(field->type) && (width == 2 || width == 3 || width == 6 || width == 9);
}

bool *mp_transform_choose_fields(const mp_transform_options *options, const mp_schema *schema) {
  bool *is_named = MP_HOST_NEW(bool, schema->field_count);
  for (const char *const *name = options->fields; name && *name; name++) {
    const int at = mp_schema_require_field(schema, "fields", *name, 0);
    if (at >= 0 && !can_turn(&schema->fields[at]))
      mp_refuse("fields", "%s cannot turn; that needs 2, 3, 6 or 9 real components", *name);
    else if (at >= 0)
      is_named[at] = true;
  }
  return is_named;
}

// The rotation after a scaling.
static mp_matrix turn_after(const mp_affine_map *map, mp_vec scale) {
  const mp_matrix scaling = mp_diagonal_matrix(scale);
  return mp_times_transposed(&map->rotation, &scaling);
}

static mp_matrix orthogonal_part(const mp_affine_map *map) {
  return turn_after(map, mp_vec_of(copysign(1, map->scale.x), copysign(1, map->scale.y),
                                   copysign(1, map->scale.z)));
}

static void turn_field(mp_mesh *mesh, int at, const mp_affine_map *map, bool is_normal) {
  const mp_field *field = &mesh->schema.fields[at];
  const mp_matrix matrix =
      is_normal ? turn_after(map, mp_vec_of(1 / map->scale.x, 1 / map->scale.y, 1 / map->scale.z))
                : orthogonal_part(map);
  if (field->components == 2 && (matrix.rows[2].x != 0 || matrix.rows[2].y != 0))
    mp_refuse(NULL, "%s has two components, and cannot turn out of its plane", field->name);
  mp_schema_note_read(&mesh->schema, at);
  MP_LAUNCH(mp_turn_values, mp_mesh_rows(mesh, field->association)->count, matrix,
            mp_mesh_stored_field(mesh, at), is_normal, mesh->field_values[at]);
}

static int turn_fields(mp_mesh *mesh, const mp_transform_options *options,
                       const mp_affine_map *map) {
  MP_HOST_SCRATCH bool *is_named = mp_transform_choose_fields(options, &mesh->schema);
  const mp_matrix turn = orthogonal_part(map);
  const bool turns = turn.rows[0].x != 1 || turn.rows[1].y != 1 || turn.rows[2].z != 1 ||
                     turn.rows[0].y != 0 || turn.rows[0].z != 0 || turn.rows[1].z != 0;
  const bool shears = map->scale.x != map->scale.y || map->scale.y != map->scale.z;
  MP_HOST_SCRATCH char *unsure = NULL;
  int count = 0;
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    const bool is_normal =
        mp_rule_of(field) == MP_RULE_NORMAL || mp_field_has_role(field, "Normals");
    if (!can_turn(field) || !(turns || (is_normal && shears)))
      continue;
    if (is_named[at] || is_normal || field->is_symmetric_tensor ||
        mp_field_has_role(field, "Vectors") || mp_field_has_role(field, "Tensors")) {
      turn_field(mesh, at, map, is_normal);
      count++;
    } else if (field->components > 2 && !field->role) {
      mp_text_list_add(&unsure, field->name);
    }
  }
  if (unsure && !options->fields)
    mp_warn("transform left these fields as they are, as the file does not call them vectors or "
            "tensors: %s; list those that must turn in its key fields, which may be []",
            unsure);
  return count;
}

static void transform_periodicity(mp_periodicity *periodicity, const mp_affine_map *map) {
  const mp_matrix linear = turn_after(map, map->scale);
  periodicity->center = mp_map_point(map, periodicity->center);
  periodicity->axis = mp_vec_normalize(mp_matrix_times(&linear, periodicity->axis));
  for (mp_periodic_map *side = periodicity->maps; side < periodicity->maps + periodicity->count;
       side++) {
    side->shift = mp_matrix_times(&linear, side->shift);
    side->sine *= copysign(1, map->scale.x * map->scale.y * map->scale.z);
  }
}

// A planar mesh is seen from its own axis, whose sign therefore mirrors nothing.
static bool mirrors(const mp_mesh *mesh, mp_vec scale) {
  const int flat_axis = scale.x < 0 || scale.y < 0 || scale.z < 0 ? mp_mesh_flat_axis(mesh) : -1;
  bool is_mirror = false;
  for (int axis = 0; axis < 3; axis++)
    is_mirror ^= axis != flat_axis && mp_vec_along(scale, axis) < 0;
  return is_mirror;
}

// Multiplies each density by its cell's measure, or divides it again.
static void weigh_densities(mp_mesh *mesh, bool divides) {
  MP_SCRATCH double *measures = NULL;
  for (int at = 0; at < mesh->schema.field_count; at++) {
    if (mesh->schema.fields[at].rule != MP_RULE_DENSITY)
      continue;
    measures = measures ? measures : mp_mesh_cell_measures(mesh);
    const mp_stored_field field = mp_mesh_stored_field(mesh, at);
    MP_LAUNCH(mp_scale_rows, (int64_t)mesh->own_cells.count * field.components, field, measures,
              divides, mesh->field_values[at]);
  }
}

static void move_points(mp_mesh *mesh, const mp_affine_map *map) {
  const bool resizes =
      fabs(map->scale.x) != 1 || fabs(map->scale.y) != 1 || fabs(map->scale.z) != 1;
  if (resizes)
    weigh_densities(mesh, false);
  MP_LAUNCH(mp_map_points, mesh->verts.own.count, *map, mesh->points);
  const mp_box box = mp_mesh_box(mesh);
  const double most = mesh->schema.point_type == MP_FLOAT32 ? (double)FLT_MAX : 1e150;
  if (mesh->verts.own.total > 0 && !(fmax(mp_vec_norm(box.low), mp_vec_norm(box.high)) < most))
    mp_refuse(NULL, "this would take the points beyond %.2g", most);
  mp_mesh_round_points(mesh, "transform");
  if (resizes)
    weigh_densities(mesh, true);
}

mp_transform_result mp_mesh_transform(mp_mesh *mesh, const mp_transform_options *options) {
  mp_transform_check(options);
  const mp_rigid_motion motion = mp_motion_of(&options->motion, 1);
  mp_affine_map map = {isnan(options->scale.x) ? mp_vec_of(1, 1, 1) : options->scale, motion.center,
                       motion.shift, mp_diagonal_matrix(mp_vec_of(1, 1, 1))};
  mp_matrix_add(&map.rotation, 1, &motion.turn);
  mp_transform_result result = {.mirrors = mirrors(mesh, map.scale)};
  if (result.mirrors) {
    mp_mesh_require_second_order(mesh, "a mirror");
    // A surface's lines have sides, as its facets.
    MP_LAUNCH(mp_mirror_cells, mesh->own_cells.count, mesh->cells,
              mp_mesh_dimension(mesh) == 2 ? 1 : 2);
    mp_mesh_discard_derived(mesh);
  }
  move_points(mesh, &map);
  result.turned_fields = turn_fields(mesh, options, &map);
  transform_periodicity(&mesh->schema.periodicity, &map);
  mp_mesh_require_matching_sides(mesh, "transform");
  return result;
}
