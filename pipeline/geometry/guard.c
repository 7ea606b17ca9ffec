#include "pipeline/geometry/guard.h"

#include "kernels/backend/memory.h"
#include "kernels/base/progress.h"
#include "kernels/geometry/guard_kernels.h"
#include "kernels/mesh/points_kernels.h"
#include "pipeline/geometry/orientation.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/ghost_groups.h"

double mp_guard_min_quality(const mp_guard *guard, const double *points) {
  const uint64_t least =
      mp_comm_reduce(MP_OP_MIN, MP_LAUNCH(mp_min_quality, guard->quality_context.cells.layout.rows,
                                          guard->quality_context, guard->start, points));
  return least == MP_NOTHING ? INFINITY : mp_real_of_ordered(least);
}

mp_guard mp_guard_create(mp_mesh *mesh, bool checks_cells) {
  const mp_overlap *overlap = mp_overlap_of(mesh);
  mp_guard guard = {.mesh = mesh,
                    .start = mp_overlap_fetched(overlap, mesh->points, sizeof(mp_vec)),
                    .checks_cells = checks_cells};
  if (!checks_cells)
    return guard;
  const bool is_volume = mesh->types & MP_SOLID_TYPES;
  guard.quality_context = (mp_quality_context){overlap->shared.cells, NULL, is_volume,
                                               is_volume ? -1 : mp_mesh_flat_axis(mesh)};
  guard.floor = mp_guard_min_quality(&guard, guard.start);
  if (guard.floor > 0)
    return guard;
  MP_SCRATCH int32_t *is_mirrored = mp_mesh_find_mirrored(mesh);
  guard.quality_context.is_mirrored =
      mp_shared_cells_fetch(&overlap->shared, is_mirrored, sizeof *is_mirrored);
  guard.floor = mp_guard_min_quality(&guard, guard.start);
  return guard;
}

void mp_guard_free(mp_guard *guard) {
  MP_FREE(guard->start);
  MP_FREE(guard->quality_context.is_mirrored);
}

// Projects the vertices that have just moved onto the boundary, ties periodic ones, and rounds
// points as stored.
static void project_and_round(const mp_guard *guard, const mp_boundary_projector *projector,
                              const mp_advance *advance) {
  const mp_lid owned = mp_mesh_overlap(guard->mesh)->verts.own.count;
  if (projector) {
    MP_SCRATCH int32_t *is_under_way = MP_NEW(int32_t, owned);
    MP_LAUNCH(mp_flag_under_way, owned, *advance, is_under_way);
    mp_boundary_projector_apply(projector, is_under_way, advance->points);
  }
  mp_ties_apply(guard->ties, advance->start, advance->points, advance->has_moved);
  if (guard->mesh->schema.point_type == MP_FLOAT32)
    MP_LAUNCH(mp_round_to_float, 3 * (int64_t)owned, advance->points);
}

mp_gid mp_guard_settle(const mp_guard *guard, const mp_boundary_projector *projector,
                       double max_move, double *points) {
  const mp_index_map *verts = &mp_mesh_overlap(guard->mesh)->verts;
  const mp_lid owned = verts->own.count;
  mp_ties_apply(guard->ties, guard->start, points, NULL);
  MP_SCRATCH double *targets = mp_duplicate(points, owned, sizeof(mp_vec));
  MP_SCRATCH double *shares = MP_NEW(double, owned);
  MP_SCRATCH uint8_t *retreats = MP_NEW(uint8_t, owned);
  MP_SCRATCH int32_t *has_moved = MP_NEW(int32_t, mp_index_map_count(verts));
  MP_SCRATCH int32_t *must_retreat = MP_NEW_ZEROED(int32_t, mp_index_map_count(verts));
  const mp_advance advance = {guard->start, targets,   points,      shares,
                              retreats,     has_moved, must_retreat};
  MP_LAUNCH(mp_begin_advance, owned, advance);
  const bool checks = guard->checks_cells || guard->crossings;
  mp_ghost_groups ghosts =
      checks ? mp_ghost_groups_create(verts, NULL, 1, sizeof(mp_vec)) : (mp_ghost_groups){0};
  MP_SCRATCH double *seen =
      mp_failed() ? NULL
                  : mp_duplicate(guard->start + 3 * (int64_t)owned, verts->ghosts, sizeof(mp_vec));
  mp_progress_part("guard", NULL);
  do {
    project_and_round(guard, projector, &advance);
    if (checks && mp_agree()) {
      mp_ghost_groups_bcast(&ghosts, 0, points);
      MP_LAUNCH(mp_note_ghost_moves, verts->ghosts, advance, owned, seen);
      if (guard->checks_cells)
        MP_LAUNCH(mp_check_cells, guard->quality_context.cells.layout.rows, advance, owned,
                  guard->quality_context, guard->floor);
      if (guard->crossings)
        mp_crossing_guard_check(guard->crossings, points, has_moved, must_retreat);
      if (guard->ties)
        mp_orbits_share_flags(guard->ties->orbits, must_retreat);
    }
  } while (mp_comm_sum((int64_t)MP_LAUNCH(mp_retreat, owned, advance, max_move)) > 0);
  mp_ghost_groups_free(&ghosts);
  return mp_comm_sum((int64_t)MP_LAUNCH(mp_count_held_back, owned, retreats, guard->is_held));
}
