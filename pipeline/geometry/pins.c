#include "pipeline/geometry/pins.h"

#include "kernels/geometry/pins_kernels.h"
#include "pipeline/geometry/orbits.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/statistics.h"

int32_t *mp_mesh_find_pins(const mp_mesh *mesh, const char *const *fixed, bool moves_outline) {
  const bool may_be_cohesive =
      mesh->types & (MP_TYPE_BIT(MP_HEX) | MP_TYPE_BIT(MP_WEDGE) | MP_TYPE_BIT(MP_QUAD));
  mp_orbits twins = moves_outline ? mp_mesh_find_twins(mesh) : (mp_orbits){0};
  if (!fixed && !may_be_cohesive && !twins.exist)
    return NULL;
  int32_t *pins = fixed ? mp_mesh_flag_verts_of_sets(mesh, "fixed", fixed)
                        : MP_NEW_ZEROED(int32_t, mp_index_map_count(&mesh->verts));
  mp_orbits_flag_members(&twins, pins);
  if (may_be_cohesive) {
    MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
    MP_LAUNCH(mp_pin_cohesive, mesh->own_cells.count, mesh->cells, points, pins);
    mp_index_map_reduce_flags(&mesh->verts, pins);
  }
  mp_orbits_free(&twins);
  if (mp_count_flags(pins, mesh->verts.own.count) == 0)
    MP_FREE(pins);
  return pins;
}

void mp_mesh_hold_node_set_ends(const mp_mesh *mesh, const mp_feature_edges *features) {
  const mp_memberships own = mp_mesh_memberships(mesh, MP_ON_POINTS);
  if (own.width == 0)
    return;
  MP_SCRATCH uint32_t *words =
      mp_overlap_fetched(mp_mesh_overlap(mesh), own.words, (size_t)own.width * sizeof *words);
  MP_LAUNCH(mp_hold_node_set_ends, mesh->verts.own.count, *features, {words, own.width});
}
