#include "pipeline/smooth/layers.h"

#include "kernels/array/primitives.h"
#include "kernels/smooth/grading_kernels.h"
#include "kernels/smooth/layers_kernels.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/components.h"
#include "pipeline/parallel/ghost_groups.h"
#include "pipeline/parallel/statistics.h"

// Noise stretches a few cells here and there, so only a patch of some size counts.
static int32_t *flag_large_patches(const mp_mesh *mesh, const mp_layer_survey *survey) {
  const mp_index_map *verts = &mp_mesh_overlap(mesh)->verts;
  const mp_gid least_size =
      MP_MIN(survey->context.is_volume ? 32 : 16, mesh->own_cells.total / 3 + 1);
  mp_lid *parents = mp_row_numbers(mp_index_map_count(verts));
  MP_SCRATCH int64_t *own_sizes = MP_NEW_ZEROED(int64_t, mp_index_map_count(verts));
  if (mp_comm_sum((int64_t)MP_LAUNCH(mp_join_layer_cells, mesh->own_cells.count, *survey, parents,
                                     own_sizes)) < least_size) {
    mp_free(parents);
    return NULL;
  }
  mp_equivalence patches = mp_components_of(verts, parents);
  MP_SCRATCH int64_t *sizes = mp_equivalence_share_sum(&patches, own_sizes);
  mp_equivalence_free(&patches);
  int32_t *is_in_a_layer = MP_NEW(int32_t, verts->own.count);
  MP_LAUNCH(mp_flag_layer_verts, verts->own.count, sizes, least_size, survey->is_damaged,
            is_in_a_layer);
  if (mp_count_flags(is_in_a_layer, verts->own.count) == 0)
    MP_FREE(is_in_a_layer);
  return is_in_a_layer;
}

// Only the rows that are not zeros travel.
static void fetch_sparse(const mp_index_map *verts, void *rows, size_t row_bytes) {
  mp_ghost_groups plan = mp_ghost_groups_create(verts, NULL, 1, row_bytes);
  if (mp_agree())
    mp_ghost_groups_bcast(&plan, 0, rows);
  mp_ghost_groups_free(&plan);
}

// For the own vertices and the ghosts.
static int32_t *flag_graded(const mp_mesh *mesh, const mp_stars *given, const double *points) {
  const mp_overlap *overlap = mp_mesh_overlap(mesh);
  const mp_index_map *verts = &overlap->verts;
  mp_grid_lines lines = {overlap->shared.cells, given ? *given : mp_overlap_stars(mesh)};
  MP_SCRATCH double *growths = MP_NEW(double, 3 * (int64_t)mp_index_map_count(verts));
  MP_LAUNCH(mp_find_growths, verts->own.count, lines, points, growths);
  fetch_sparse(verts, growths, sizeof(mp_vec));
  MP_SCRATCH int32_t *is_steady = MP_NEW(int32_t, mp_index_map_count(verts));
  MP_LAUNCH(mp_flag_steady_growths, verts->own.count, lines, growths, is_steady);
  fetch_sparse(verts, is_steady, sizeof *is_steady);
  int32_t *is_graded = MP_NEW(int32_t, mp_index_map_count(verts));
  MP_LAUNCH(mp_flag_graded, verts->own.count, lines, is_steady, is_graded);
  if (!given)
    mp_stars_free(&lines.stars);
  fetch_sparse(verts, is_graded, sizeof *is_graded);
  return is_graded;
}

int32_t *mp_find_layer_verts(const mp_guard *guard, const mp_stars *stars) {
  const mp_index_map *verts = &mp_mesh_overlap(guard->mesh)->verts;
  const mp_lid cells = guard->quality_context.cells.layout.rows, count = mp_index_map_count(verts);
  MP_SCRATCH int32_t *is_graded = flag_graded(guard->mesh, stars, guard->start);
  MP_SCRATCH int8_t *structures = MP_NEW(int8_t, cells);
  MP_SCRATCH int32_t *counts = MP_NEW_ZEROED(int32_t, count);
  mp_layer_survey survey = {guard->quality_context, guard->start, structures, .counts = counts,
                            .is_graded = is_graded};
  if (!mp_comm_reduce(MP_OP_OR, MP_LAUNCH(mp_find_structured_cells, cells, survey)))
    return NULL;
  MP_SCRATCH int32_t *scores = survey.scores = MP_NEW_ZEROED(int32_t, count);
  MP_SCRATCH int32_t *is_damaged = survey.is_damaged = MP_NEW_ZEROED(int32_t, count);
  MP_LAUNCH(mp_score_layers, cells, survey);
  mp_index_map_bcast(verts, scores, sizeof *scores);
  return flag_large_patches(guard->mesh, &survey);
}
