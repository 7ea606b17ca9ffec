#include "pipeline/geometry/undeclared_axes.h"

#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "kernels/geometry/boundary_kernels.h"
#include "kernels/geometry/undeclared_axes_kernels.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/parallel/comm.h"

static int find_matching_axes(const mp_mesh *mesh) {
  enum { FEWEST_ON_A_SIDE = 3, STEPS = 65521 };
  const mp_box box = mp_mesh_box(mesh);
  MP_SCRATCH int64_t *own = MP_NEW_ZEROED(int64_t, MP_SIDE_SUMS);
  mp_hash_box_sides_args args = {mesh->points, .sums = own};
  for (int axis = 0; axis < 3; axis++) {
    args.low[axis] = mp_vec_along(box.low, axis);
    args.high[axis] = mp_vec_along(box.high, axis);
    const double length = args.high[axis] - args.low[axis];
    const bool has_sides = length > 1e-150 && length < 1e150;
    args.thickness[axis] = has_sides ? 1e-9 * length : 0;
    args.per_length[axis] = has_sides ? (double)STEPS / length : 0;
  }
  mp_hash_box_sides(mesh->verts.own.count, args);
  uint64_t sums[3][4];
  mp_download(sums, own, sizeof sums);
  mp_comm_reduce_each(MP_OP_SUM, (uint64_t *)sums, MP_SIDE_SUMS);
  int axes = 0;
  for (int axis = 0; axis < 3; axis++)
    axes |= (sums[axis][0] >= FEWEST_ON_A_SIDE && sums[axis][1] == sums[axis][3]) << axis;
  return axes;
}

// Whether a translation runs along the axis but falls well short of the far side.
static bool has_short_period(const mp_periodicity *periodicity, mp_box box, int axis) {
  const double length = mp_vec_along(box.high, axis) - mp_vec_along(box.low, axis);
  for (int map = 0; map < periodicity->count; map++) {
    const mp_vec shift = periodicity->maps[map].shift;
    const double along = fabs(mp_vec_along(shift, axis));
    if (along > 0.999 * mp_vec_norm(shift) && along < 0.75 * length)
      return true;
  }
  return false;
}

int mp_mesh_find_undeclared_axes(const mp_mesh *mesh) {
  if (mesh->schema.periodicity.count == 0)
    return find_matching_axes(mesh);
  const mp_box box = mp_mesh_box(mesh);
  int axes = 0;
  for (int axis = 0; axis < 3; axis++)
    axes |= has_short_period(&mesh->schema.periodicity, box, axis) << axis;
  return axes ? axes & find_matching_axes(mesh) : 0;
}

// A closed surface touches its box where it is symmetric, but has no sides.
static bool has_sides(const mp_mesh *mesh) {
  if (mp_mesh_fills_space(mesh))
    return true;
  MP_SCRATCH int64_t *marks = mp_mesh_mark_outline(mesh);
  MP_SCRATCH int32_t *flags = MP_NEW(int32_t, mesh->verts.own.count);
  return mp_comm_sum((int64_t)MP_LAUNCH(mp_flag_marked, mesh->verts.own.count, marks, flags)) > 0;
}

void mp_mesh_warn_of_broken_axes(const mp_mesh *mesh, int matched, const char *operation) {
  const int broken = matched && mesh->own_cells.total > 0 ? matched & ~find_matching_axes(mesh) : 0;
  MP_HOST_SCRATCH char *names = NULL;
  for (int axis = 0; axis < 3; axis++)
    if (broken >> axis & 1)
      mp_text_list_add(&names, (const char *[]){"x", "y", "z"}[axis]);
  if (names && has_sides(mesh))
    mp_warn("opposite sides across %s matched before %s, and no longer do; %s", names, operation,
            mesh->schema.periodicity.count > 0
                ? "check the length in input.periodic"
                : "if the mesh is periodic, say so in input.periodic");
}
