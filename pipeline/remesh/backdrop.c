#include "pipeline/remesh/backdrop.h"

#include "kernels/array/primitives.h"
#include "kernels/remesh/metric_kernels.h"
#include "pipeline/geometry/closest_point.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/parallel/comm.h"

static mp_background *home_of(mp_backdrop *backdrop) {
  return mp_ranks() == 1 ? &backdrop->background : &backdrop->home;
}

const mp_background *mp_backdrop_home(const mp_backdrop *backdrop) {
  return mp_ranks() == 1 ? &backdrop->background : &backdrop->home;
}

mp_backdrop mp_backdrop_create(const mp_mesh *mesh, const mp_remesh *remesh,
                               const mp_cell_origin *origins, double reach) {
  const mp_complex *complex = &remesh->complex;
  mp_backdrop backdrop = {.background = {.sizes = {1, 0, INFINITY}, .reach = reach},
                          .verts.own = mp_distribution_from_count(complex->owned),
                          .home_indices = mp_index_map_ids(&mp_mesh_overlap(mesh)->verts)};
  mp_background *home = home_of(&backdrop);
  home->points = mp_duplicate(complex->points, mp_index_map_count(&remesh->verts), sizeof(mp_vec));
  MP_SCRATCH int32_t *is_chosen = MP_NEW(int32_t, complex->cell_count);
  for (int dimension = 1; dimension <= complex->dimension; dimension++) {
    MP_LAUNCH(mp_choose_owned_simplices, complex->cell_count, *complex, dimension, is_chosen);
    mp_row_map chosen = mp_row_map_create(is_chosen, NULL, complex->cell_count);
    home->of_dimension[dimension] = (mp_background_cells){
        mp_gather(complex->cells, sizeof(mp_simplex), chosen.new_to_old, chosen.new_rows),
        mp_gather(origins, sizeof *origins, chosen.new_to_old, chosen.new_rows),
        {.triangle_count = chosen.new_rows}};
    mp_row_map_free(&chosen);
  }
  return backdrop;
}

static void free_background(mp_background *background) {
  for (int dimension = 1; dimension <= 3; dimension++) {
    mp_background_cells *among = &background->of_dimension[dimension];
    mp_free(among->cells);
    mp_free(among->origins);
    mp_bvh_free(&among->tree);
    *among = (mp_background_cells){0};
  }
  MP_FREE(background->points);
  MP_FREE(background->metrics);
}

void mp_backdrop_free(mp_backdrop *backdrop) {
  free_background(&backdrop->background);
  free_background(&backdrop->home);
  mp_bvh_free(&backdrop->cover.bvh);
  mp_index_map_free(&backdrop->verts);
}

void mp_backdrop_take_metrics(mp_backdrop *backdrop, const mp_remesh *remesh) {
  const mp_complex *complex = &remesh->complex;
  double *metrics = mp_duplicate(complex->metrics, (int64_t)complex->owned * complex->metric_width,
                                 sizeof *metrics);
  if (complex->metric_width == MP_TENSOR_WIDTH)
    MP_LAUNCH(mp_take_logarithms, complex->owned, complex->metrics, metrics);
  home_of(backdrop)->metrics = metrics;
  backdrop->metric_width = complex->metric_width;
}

static void plant_tree(mp_background_cells *among, const double *points) {
  enum { LEVELS = 10, LONGEST_TIE = 16 };
  const mp_lid count = among->tree.triangle_count;
  MP_SCRATCH double *centres = MP_NEW(double, 3 * (int64_t)count);
  MP_LAUNCH(mp_centre_simplices, count, among->cells, points, centres);
  MP_SCRATCH mp_lid *order = mp_hilbert_order(centres, count, LEVELS, LONGEST_TIE).sorted_to_old;
  MP_FREE(centres);
  const mp_array_ref arrays[] = {{&among->cells, sizeof *among->cells},
                                 {&among->origins, sizeof *among->origins}};
  mp_arrays_gather(arrays, MP_COUNT_OF(arrays), order, count, count);
  among->tree = mp_bvh_allocate(count);
  MP_LAUNCH(mp_bound_simplices, mp_level_size(&among->tree, 0), *among, points);
  mp_bvh_bound_above_leaves(&among->tree);
}

static void cover_stars(mp_backdrop *backdrop, const mp_remesh *remesh) {
  mp_bvh tree = mp_bvh_allocate(remesh->complex.owned);
  MP_LAUNCH(mp_bound_stars, mp_level_size(&tree, 0), remesh->complex, backdrop->background.reach,
            tree.boxes);
  mp_bvh_bound_above_leaves(&tree);
  mp_bvh_free(&backdrop->cover.bvh);
  backdrop->cover = mp_rank_tree_create(&tree, remesh->verts.own.total);
  mp_bvh_free(&tree);
}

// Sends the cells to the ranks that need them. Stores the arrivals' count and origins, and returns
// their cells, packed.
static mp_packed_simplex *send_copies(mp_backdrop *backdrop, int dimension) {
  const mp_background_cells *home = &backdrop->home.of_dimension[dimension];
  const mp_lid count = home->tree.triangle_count;
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_find_covering_ranks, count, home->cells, backdrop->home.points, backdrop->cover,
            .counts = counts);
  mp_row_map copies = mp_row_map_create(counts, NULL, count);
  uint64_t *copy_to_rank = MP_NEW(uint64_t, copies.new_rows);
  MP_LAUNCH(mp_find_covering_ranks, count, .cells = home->cells, .points = backdrop->home.points,
            .cover = backdrop->cover, .first_copies = copies.old_to_new,
            .copy_to_rank = copy_to_rank);
  mp_route route = mp_route_create(copy_to_rank, copies.new_rows);
  mp_background_cells *arrived = &backdrop->background.of_dimension[dimension];
  arrived->tree.triangle_count = (mp_lid)route.arrived;
  arrived->origins = mp_route_move(
      &route, mp_gather(home->origins, sizeof *home->origins, copies.new_to_old, copies.new_rows),
      sizeof *home->origins);
  mp_packed_simplex *packed = mp_route_move(
      &route,
      mp_pack_cells(home->cells, copies.new_to_old, copies.new_rows, backdrop->home_indices),
      sizeof *packed);
  mp_route_free(&route);
  mp_row_map_free(&copies);
  return packed;
}

static void fetch_copies(mp_backdrop *backdrop, const mp_remesh *remesh) {
  mp_background *background = &backdrop->background;
  free_background(background);
  cover_stars(backdrop, remesh);
  MP_SCRATCH mp_packed_simplex *all = MP_NEW(mp_packed_simplex, 0);
  int64_t count = 0;
  for (int dimension = 1; dimension <= 3; dimension++)
    if (backdrop->dimensions >> dimension & 1) {
      MP_SCRATCH mp_packed_simplex *earlier = all, *more = send_copies(backdrop, dimension);
      const mp_lid added = background->of_dimension[dimension].tree.triangle_count;
      all = mp_join(earlier, count, more, added, sizeof *all);
      count += added;
    }
  MP_SCRATCH mp_gid *corners = mp_packed_corners(all, mp_narrow(count));
  MP_SCRATCH mp_lid *local = mp_index_map_set_ghosts(&backdrop->verts, corners, 4 * count);
  MP_FREE(corners);
  background->points =
      mp_index_map_with_ghosts(&backdrop->verts, backdrop->home.points, sizeof(mp_vec));
  if (backdrop->metric_width > 0)
    background->metrics = mp_index_map_with_ghosts(&backdrop->verts, backdrop->home.metrics,
                                                   (size_t)backdrop->metric_width * sizeof(double));
  int64_t first = 0;
  for (int dimension = 1; dimension <= 3 && !mp_failed(); dimension++) {
    mp_background_cells *among = &background->of_dimension[dimension];
    among->cells = MP_NEW(mp_simplex, among->tree.triangle_count);
    MP_LAUNCH(mp_unpack_simplices, among->tree.triangle_count, all + first, local + 4 * first,
              among->cells);
    first += among->tree.triangle_count;
    plant_tree(among, background->points);
  }
}

void mp_backdrop_supply(mp_backdrop *backdrop, const mp_remesh *remesh, int dimensions) {
  const int added = dimensions & ~backdrop->dimensions;
  backdrop->dimensions |= dimensions;
  if (mp_ranks() > 1 && added)
    fetch_copies(backdrop, remesh);
  for (int dimension = 1; mp_ranks() == 1 && dimension <= 3; dimension++)
    if (added >> dimension & 1)
      plant_tree(&backdrop->background.of_dimension[dimension], backdrop->background.points);
}

void mp_backdrop_follow(mp_backdrop *backdrop, const mp_remesh *remesh, const int32_t *is_touched) {
  if (mp_ranks() > 1 && backdrop->dimensions &&
      mp_comm_sum((int64_t)MP_LAUNCH(mp_count_uncovered_stars, remesh->complex.owned,
                                     remesh->complex, is_touched, backdrop->cover,
                                     backdrop->background.reach)) > 0)
    fetch_copies(backdrop, remesh);
}
