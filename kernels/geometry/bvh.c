#include "kernels/geometry/bvh.h"

#include "kernels/array/match.h"
#include "kernels/array/primitives.h"
#include "kernels/geometry/bvh_kernels.h"

double *mp_triangle_centres(const mp_triangle *triangles, mp_lid count) {
  double *centres = MP_NEW(double, 3 * (int64_t)count);
  MP_LAUNCH(mp_centre_triangles, count, triangles, centres);
  return centres;
}

// A search would have to test every copy of a triangle that is nearest.
static void drop_copies(mp_bvh *bvh) {
  const mp_lid count = bvh->triangle_count;
  MP_SCRATCH mp_lid *row_to_first = mp_row_keys_match(&(mp_row_keys){
      mp_ragged_uniform(count, sizeof(mp_triangle) / sizeof(double)), .words = bvh->triangles});
  mp_row_map distinct = mp_row_map_of_firsts(row_to_first, count);
  mp_row_map_apply(&distinct, &(mp_array_ref){&bvh->triangles, sizeof(mp_triangle)}, 1);
  bvh->triangle_count = distinct.new_rows;
  mp_row_map_free(&distinct);
}

// Adds levels above one of `lowest` boxes, up to a single box, and allocates them all.
static void lay_out_levels(mp_bvh *bvh, mp_lid lowest) {
  for (mp_lid boxes = lowest; boxes > 0; boxes = boxes > 1 ? (boxes - 1) / MP_BRANCHES + 1 : 0) {
    bvh->level_starts[bvh->levels + 1] = bvh->level_starts[bvh->levels] + boxes;
    bvh->levels++;
  }
  bvh->boxes = MP_NEW(mp_box, bvh->level_starts[bvh->levels]);
}

static void bound_levels(const mp_bvh *bvh, int first) {
  for (int level = first; level < bvh->levels; level++)
    MP_LAUNCH(mp_bound_level, mp_level_size(bvh, level), *bvh, level);
}

mp_bvh mp_bvh_create(mp_triangle *triangles, mp_lid count) {
  enum { LEVELS = 16, LONGEST_TIE = 16 }; // A mesh may be far finer in one place than in the rest.
  MP_SCRATCH double *centres = mp_triangle_centres(triangles, count);
  const mp_curve_order order = mp_hilbert_order(centres, count, LEVELS, LONGEST_TIE);
  MP_FREE(centres);
  mp_bvh bvh = {.triangle_count = count,
                .triangles = mp_gather(triangles, sizeof *triangles, order.sorted_to_old, count)};
  mp_free(order.sorted_to_old);
  mp_free(triangles);
  if (order.has_long_ties)
    drop_copies(&bvh);
  lay_out_levels(&bvh, (mp_lid)(((int64_t)bvh.triangle_count + MP_BRANCHES - 1) / MP_BRANCHES));
  bound_levels(&bvh, 0);
  return bvh;
}

mp_bvh mp_bvh_of_boxes(const mp_box *boxes, mp_lid count) {
  mp_bvh bvh = {0};
  lay_out_levels(&bvh, count);
  mp_upload(bvh.boxes, boxes, (size_t)count * sizeof *boxes);
  bound_levels(&bvh, 1);
  return bvh;
}

mp_bvh mp_bvh_allocate(mp_lid items) {
  mp_bvh bvh = {.triangle_count = items};
  lay_out_levels(&bvh, (mp_lid)(((int64_t)items + MP_BRANCHES - 1) / MP_BRANCHES));
  return bvh;
}

void mp_bvh_bound_above_leaves(const mp_bvh *bvh) {
  bound_levels(bvh, 1);
}

void mp_bvh_free(mp_bvh *bvh) {
  MP_FREE(bvh->triangles);
  MP_FREE(bvh->boxes);
}

void mp_bvh_improve(const mp_bvh *bvh, const double *points, mp_lid count, mp_hit *hits) {
  if (bvh->levels == 0)
    return;
  enum { LEVELS = 7, FEW = 4096 }; // Enough that neighbouring searches share the cache.
  MP_SCRATCH mp_lid *order =
      mp_hilbert_order(points, count, LEVELS, FEW + count / 64).sorted_to_old;
  MP_LAUNCH(mp_search_tree, count, *bvh, order, points, hits);
}
