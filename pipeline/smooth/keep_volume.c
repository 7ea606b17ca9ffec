#include "pipeline/smooth/keep_volume.h"

#include "kernels/base/progress.h"
#include "kernels/smooth/keep_volume_kernels.h"
#include "pipeline/geometry/oriented_parts.h"
#include "pipeline/geometry/skin.h"
#include "pipeline/mesh/points.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"

// Its arrays use the mesh's vertices, not the overlap's.
typedef struct {
  const mp_filter *filter;
  mp_skin skin;
  mp_oriented_parts sheets;
  const double *start;
  const int32_t *is_off_lines, *is_held;
  double reach; // No offset is longer.
} keeper;

static double *choose_ways(const keeper *k, const mp_sheet_faces *faces) {
  const mp_index_map *verts = &k->skin.faces.verts;
  const mp_equivalence *parts = &k->sheets.parts;
  const int64_t count = mp_index_map_count(verts);
  MP_SCRATCH mp_gid *names =
      mp_index_map_to_global(&parts->labels, parts->row_to_label, parts->rows);
  MP_SCRATCH int64_t *normals = MP_NEW_ZEROED(int64_t, 3 * count),
                     *bounds = MP_NEW(int64_t, MP_SHEET_BOUNDS *count);
  mp_fill(bounds, MP_HIGHEST_BYTE, MP_SHEET_BOUNDS * (size_t)count * sizeof *bounds);
  MP_LAUNCH(mp_sum_sheet_normals, parts->rows, *faces, names, normals, bounds);
  mp_index_map_reduce(verts, normals, 3, MP_OP_SUM);
  mp_index_map_reduce(verts, bounds, MP_SHEET_BOUNDS, MP_OP_MIN);
  double *ways = MP_NEW(double, 3 * count);
  MP_LAUNCH(mp_choose_ways, verts->own.count, .graph = *k->filter->graph,
            .is_off_lines = k->is_off_lines, .is_held = k->is_held, .weights = k->filter->weights,
            .normals = normals, .bounds = bounds, .ways = ways);
  mp_index_map_bcast(verts, ways, sizeof(mp_vec));
  return ways;
}

// Returns the offsets. `*miss` gets how far off the worst sheet is without them.
static double *find_offsets(const keeper *k, const mp_sheet_faces *faces, const double *ways,
                            double *miss) {
  const mp_equivalence *parts = &k->sheets.parts;
  MP_SCRATCH double *terms = MP_NEW(double, MP_SWEEP_TERMS *(int64_t)parts->rows);
  MP_LAUNCH(mp_list_sweeps, parts->rows, *faces, ways, k->reach, terms);
  mp_sheet_sweeps sweeps;
  for (int term = 0; term < MP_SWEEP_TERMS; term++)
    sweeps.terms[term] =
        mp_equivalence_sum_reals(parts, terms ? terms + (int64_t)term * parts->rows : NULL);
  const mp_lid labels = mp_index_map_count(&parts->labels);
  double *offsets = MP_NEW(double, labels);
  *miss = mp_real_of(
      mp_comm_reduce(MP_OP_MAX, MP_LAUNCH(mp_solve_offsets, labels, sweeps, k->reach, offsets)));
  for (int term = 0; term < MP_SWEEP_TERMS; term++)
    mp_free(sweeps.terms[term]);
  return offsets;
}

// Offsets the sheets if one is off by more than is `allowed`. Returns by how much the worst was.
static double offset_sheets(const keeper *k, double allowed, double *own_points) {
  const mp_index_map *verts = &k->skin.faces.verts;
  MP_SCRATCH double *points = mp_index_map_with_ghosts(verts, own_points, sizeof(mp_vec));
  const mp_sheet_faces faces = {k->skin.faces.cells, k->sheets.relative_signs, k->start, points};
  double miss;
  MP_SCRATCH double *ways = choose_ways(k, &faces), *offsets = find_offsets(k, &faces, ways, &miss);
  if (miss > allowed) {
    MP_SCRATCH uint64_t *bits = MP_NEW_ZEROED(uint64_t, mp_index_map_count(verts));
    MP_LAUNCH(mp_spread_offsets, k->sheets.parts.rows, faces.faces, k->sheets.parts.row_to_label,
              offsets, bits);
    mp_index_map_reduce(verts, (int64_t *)bits, 1, MP_OP_OR);
    MP_LAUNCH(mp_offset_points, verts->own.count, ways, bits, own_points);
  }
  return miss;
}

// What the guard holds back, the other vertices make up for in the next round.
static double offset_and_settle(const keeper *k, const mp_guard *guard, double *points) {
  enum { ROUNDS = 5 };
  const double enough = 1e-3;
  for (int round = 0; mp_agree(); round++) {
    mp_progress_part("volume", NULL);
    const double miss = offset_sheets(k,
                                      round == 0       ? 0
                                      : round < ROUNDS ? enough
                                                       : (double)INFINITY,
                                      points);
    if (round == ROUNDS || (round > 0 && miss <= enough))
      return miss;
    mp_guard_settle(guard, NULL, k->filter->options->max_move, points);
  }
  return 0;
}

mp_gid mp_settle_keeping_volume(const mp_filter *filter, const mp_guard *guard, mp_mesh *mesh,
                                double *points) {
  const mp_lid owned = mesh->verts.own.count;
  if (filter->projector) // Not again later, which would undo the offsets.
    mp_boundary_projector_apply(filter->projector, NULL, points);
  MP_SCRATCH int32_t *is_off_lines = MP_NEW(int32_t, mp_index_map_count(&mesh->verts)),
                     *is_held = MP_NEW_ZEROED(int32_t, owned);
  MP_LAUNCH(mp_flag_off_lines, owned, filter->boundary->features.classes, is_off_lines);
  mp_index_map_bcast(&mesh->verts, is_off_lines, sizeof *is_off_lines);
  MP_SCRATCH double *start = mp_mesh_points_with_ghosts(mesh);
  keeper k = {filter,
              mp_skin_of_boundary(mesh, filter->boundary),
              .start = start,
              .is_off_lines = is_off_lines,
              .is_held = is_held,
              .reach = 2 * mp_longest_move_of(start, points, owned)};
  k.sheets = mp_oriented_parts_create(&k.skin.faces, is_off_lines);
  mp_guard noting = *guard;
  noting.is_held = is_held;
  const double miss = offset_and_settle(&k, &noting, points);
  if (miss > 0.02)
    mp_warn("smooth could not keep every volume: at worst %.0f%% of what a sheet's faces swept is "
            "not made up for, as too many of its vertices are pinned or held back; smooth less",
            100 * miss);
  mp_oriented_parts_free(&k.sheets);
  mp_skin_free(&k.skin);
  return mp_count_flags(is_held, owned);
}
