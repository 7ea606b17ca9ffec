#include "pipeline/remesh/survey.h"

#include "kernels/array/primitives.h"
#include "kernels/remesh/survey_kernels.h"
#include "pipeline/geometry/closest_point.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"

double mp_remesh_measure_unit_edges(const mp_remesh *remesh) {
  const mp_complex *complex = &remesh->complex;
  MP_SCRATCH int32_t *edges = MP_NEW(int32_t, complex->owned),
                     *unit = MP_NEW(int32_t, complex->owned);
  MP_LAUNCH(mp_count_unit_edges, complex->owned, *complex, edges, unit);
  uint64_t counts[] = {MP_LAUNCH(mp_sum_counts, complex->owned, unit),
                       MP_LAUNCH(mp_sum_counts, complex->owned, edges)};
  mp_comm_reduce_each(MP_OP_SUM, counts, MP_COUNT_OF(counts));
  return (double)counts[0] / (double)counts[1];
}

static mp_shapes summarize(uint64_t own_least, mp_sample qualities, mp_lid rows) {
  const uint64_t least = mp_comm_reduce(MP_OP_MIN, own_least);
  return (mp_shapes){mp_count_flags(qualities.is_counted, rows),
                     least == MP_NOTHING ? INFINITY : mp_real_of(least),
                     mp_mean_of(qualities, rows, 1)};
}

mp_shapes mp_remesh_measure_shapes(const mp_remesh *remesh) {
  const mp_lid count = remesh->complex.cell_count;
  MP_SCRATCH double *qualities = MP_NEW(double, count);
  MP_SCRATCH int32_t *is_counted = MP_NEW(int32_t, count);
  return summarize(MP_LAUNCH(mp_take_mean_ratios, count, remesh->complex, qualities, is_counted),
                   (mp_sample){qualities, is_counted}, count);
}

mp_shapes mp_remesh_measure_frozen(const mp_remesh *remesh, const mp_mesh *mesh,
                                   const int32_t *is_frozen) {
  const mp_lid count = mesh->own_cells.count;
  MP_SCRATCH double *qualities = MP_NEW(double, count);
  MP_SCRATCH int32_t *is_counted = MP_NEW(int32_t, count);
  return summarize(MP_LAUNCH(mp_take_frozen_mean_ratios, count, .complex = remesh->complex,
                             .cells = mp_mesh_overlap(mesh)->shared.cells, .is_frozen = is_frozen,
                             .qualities = qualities, .is_counted = is_counted),
                   (mp_sample){qualities, is_counted}, count);
}

mp_shapes mp_shapes_join(mp_shapes one, mp_shapes other) {
  const mp_gid cells = one.cells + other.cells;
  return (mp_shapes){cells, fmin(one.least, other.least),
                     (one.mean * (double)one.cells + other.mean * (double)other.cells) /
                         (double)cells};
}

mp_gid mp_remesh_count_top_cells(const mp_remesh *remesh) {
  return mp_comm_sum(
      (int64_t)MP_LAUNCH(mp_count_top_cells, remesh->complex.cell_count, remesh->complex));
}

typedef struct {
  mp_triangle *triangles;
  mp_lid count;
} wall_list;

static wall_list list_curved(const mp_simplex *cells, mp_lid count, const double *points,
                             int dimension, mp_lid owned) {
  MP_SCRATCH int32_t *is_curved = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_flag_curved_cells, count, cells, dimension, owned, is_curved);
  mp_row_map curved = mp_row_map_create(is_curved, NULL, count);
  const wall_list list = {MP_NEW(mp_triangle, curved.new_rows), curved.new_rows};
  MP_LAUNCH(mp_list_wall_triangles, list.count, cells, curved.new_to_old, points, list.triangles);
  mp_row_map_free(&curved);
  return list;
}

// The largest squared distance from the samples of `from` to the triangles of `to`.
static double furthest_from(wall_list from, wall_list to, const mp_mesh *mesh) {
  mp_closest_point_tree tree = mp_closest_point_tree_create(
      mp_duplicate(to.triangles, to.count, sizeof *to.triangles), to.count, mesh);
  MP_SCRATCH double *points = MP_NEW(double, 3 * (int64_t)from.count);
  uint64_t most = 0;
  for (int sample = 0; sample < MP_SAMPLES_OF_A_WALL; sample++) {
    MP_LAUNCH(mp_sample_walls, from.count, from.triangles, sample, points);
    MP_SCRATCH mp_hit *hits = mp_closest_point_tree_find(&tree, points, from.count);
    const uint64_t furthest = MP_LAUNCH(mp_furthest_hit, from.count, hits);
    most = MP_MAX(most, furthest);
  }
  mp_closest_point_tree_free(&tree);
  return mp_real_of(mp_comm_reduce(MP_OP_MAX, most));
}

double mp_remesh_measure_distance(const mp_remesh *remesh, const mp_backdrop *backdrop,
                                  const mp_mesh *mesh) {
  const mp_complex *complex = &remesh->complex;
  const mp_background *home = mp_backdrop_home(backdrop);
  double square = 0;
  for (int dimension = 1; remesh->has_curves && dimension <= 2; dimension++) {
    const mp_background_cells *among = &home->of_dimension[dimension];
    const wall_list old = list_curved(among->cells, among->tree.triangle_count, home->points,
                                      dimension, INT32_MAX),
                    new = list_curved(complex->cells, complex->cell_count, complex->points,
                                      dimension, complex->owned);
    square = fmax(square, furthest_from(old, new, mesh));
    square = fmax(square, furthest_from(new, old, mesh));
    mp_free(old.triangles);
    mp_free(new.triangles);
  }
  return sqrt(square);
}
