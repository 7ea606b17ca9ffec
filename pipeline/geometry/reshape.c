#include "pipeline/geometry/reshape.h"

#include "kernels/base/host.h"
#include "kernels/geometry/boundary_kernels.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/geometry/normals.h"
#include "pipeline/geometry/periodic.h"
#include "pipeline/parallel/comm.h"

mp_reshape mp_reshape_begin(const mp_mesh *mesh, mp_outline_fate fate) {
  const bool watches = fate != MP_OUTLINE_STAYS && mesh->schema.periodicity.count == 0;
  return (mp_reshape){mp_mesh_take_totals(mesh), watches ? mp_mesh_find_matching_axes(mesh) : 0};
}

// A closed surface touches its box where it is symmetric, but has no sides.
static bool has_sides(const mp_mesh *mesh) {
  if (mp_mesh_fills_space(mesh))
    return true;
  MP_SCRATCH int64_t *marks = mp_mesh_mark_outline(mesh);
  MP_SCRATCH int32_t *flags = MP_NEW(int32_t, mesh->verts.own.count);
  return mp_comm_sum((int64_t)MP_LAUNCH(mp_flag_marked, mesh->verts.own.count, marks, flags)) > 0;
}

static void warn_of_broken_axes(const mp_mesh *mesh, int axes, const char *operation) {
  MP_HOST_SCRATCH char *names = NULL;
  for (int axis = 0; axis < 3; axis++)
    if (axes >> axis & 1)
      mp_text_list_add(&names, (const char *[]){"x", "y", "z"}[axis]);
  if (names && has_sides(mesh))
    mp_warn("opposite sides across %s matched before %s, and no longer do; if the mesh is "
            "periodic, say so in input.periodic",
            names, operation);
}

void mp_reshape_end(mp_mesh *mesh, mp_reshape reshape, mp_outline_fate fate,
                    const char *operation) {
  mp_mesh_restore_totals(mesh, reshape.totals);
  mp_mesh_refresh_normals(mesh);
  if (reshape.matching_axes)
    warn_of_broken_axes(mesh, reshape.matching_axes & ~mp_mesh_find_matching_axes(mesh), operation);
  if (fate == MP_OUTLINE_CHANGES)
    mp_mesh_require_matching_sides(mesh, operation);
}
