#include "pipeline/smooth/orbit_constraints.h"

int32_t *mp_orbits_share_constraints(const mp_mesh *mesh, const mp_orbits *orbits,
                                     mp_constraint *constraints, int32_t *pins) {
  const mp_equivalence *members = &orbits->members;
  const mp_orbit_constraints all = {.periodicity = mesh->schema.periodicity,
                                    .tolerance = orbits->tolerance,
                                    .member_to_vert = orbits->member_to_row,
                                    .member_to_orbit = members->row_to_label,
                                    .points = mesh->points,
                                    .ids = mp_mesh_own_ids(mesh, MP_ON_POINTS),
                                    .constraints = constraints};
  MP_SCRATCH int64_t *keys = MP_NEW(int64_t, members->rows);
  MP_LAUNCH(mp_key_leaders, members->rows, all, keys);
  MP_SCRATCH int64_t *leaders = mp_equivalence_least(members, keys);
  MP_SCRATCH double *directions =
      MP_NEW_ZEROED(double, 3 * (int64_t)mp_index_map_count(&members->labels));
  MP_LAUNCH(mp_post_directions, members->rows, all, leaders, directions);
  mp_index_map_allreduce(&members->labels, (int64_t *)directions, 3, MP_OP_OR);
  int32_t *is_heard = MP_NEW(int32_t, members->rows);
  MP_LAUNCH(mp_follow_leaders, members->rows, .orbits = all, .leaders = leaders,
            .directions = directions, .is_heard = is_heard, .pins = pins);
  mp_orbits_share_flags(orbits, pins);
  MP_LAUNCH(mp_pin_members, members->rows, orbits->member_to_row, pins, constraints);
  return is_heard;
}
