#include "pipeline/geometry/reshape.h"

#include "kernels/base/host.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/geometry/normals.h"
#include "pipeline/geometry/periodic.h"
#include "pipeline/geometry/undeclared_axes.h"
#include "pipeline/mesh/sets.h"

#include <stdlib.h>

mp_reshape mp_reshape_begin(const mp_mesh *mesh, mp_outline_fate fate) {
  // Smoothing is meant to change a surface's area, but no material's volume.
  const bool may_resize = (fate == MP_OUTLINE_MOVES_TIED || fate == MP_OUTLINE_CHANGES) &&
                          mp_mesh_memberships(mesh, MP_ON_CELLS).width > 0 &&
                          mp_mesh_fills_space(mesh);
  return (mp_reshape){fate, mp_mesh_take_totals(mesh, MP_TOTALS_OF_EACH_SET),
                      fate == MP_OUTLINE_STAYS || fate == MP_OUTLINE_IS_MOVED
                          ? 0
                          : mp_mesh_find_undeclared_axes(mesh),
                      may_resize ? mp_mesh_measure_sets(mesh) : NULL};
}

static void warn_of_resized_sets(const mp_mesh *mesh, const mp_set_extent *before,
                                 const char *operation) {
  MP_HOST_SCRATCH mp_set_extent *after = mp_mesh_measure_sets(mesh);
  MP_HOST_SCRATCH char *changes = NULL;
  for (int at = 0; at < mesh->schema.set_count; at++) {
    const double share = after[at].measure / before[at].measure - 1;
    if (!(fabs(share) > 0.01 && before[at].measure > 0))
      continue;
    MP_HOST_SCRATCH char *label = mp_set_label(&mesh->schema.sets[at]);
    MP_HOST_SCRATCH char *change = mp_format("%s by %+.1f%%", label, 100 * share);
    mp_text_list_add(&changes, change);
  }
  if (changes)
    mp_warn("%s moved the borders of sets, and changed the measure of %s; boundary = \"fixed\" "
            "holds them",
            operation, changes);
}

void mp_reshape_end(mp_mesh *mesh, mp_reshape reshape, const char *operation) {
  mp_mesh_restore_totals(mesh, reshape.totals);
  mp_mesh_refresh_normals(mesh);
  mp_mesh_warn_of_broken_axes(mesh, reshape.matching_axes, operation);
  if (reshape.extents)
    warn_of_resized_sets(mesh, reshape.extents, operation);
  free(reshape.extents);
  if (reshape.fate != MP_OUTLINE_STAYS && reshape.fate != MP_OUTLINE_MOVES_TIED)
    mp_mesh_require_matching_sides(mesh, operation);
}
