#include "kernels/geometry/bvh.h"

#include "kernels/array/primitives.h"
#include "kernels/geometry/bvh_kernels.h"

uint64_t *mp_triangle_keys(const mp_triangle *triangles, mp_lid count, const mp_box *extent,
                           int levels) {
  MP_SCRATCH double *centres = MP_NEW(double, 3 * (int64_t)count);
  MP_LAUNCH(mp_centre_triangles, count, triangles, centres);
  return mp_hilbert_keys(centres, count, extent, levels);
}

mp_bvh mp_bvh_create(mp_triangle *triangles, mp_lid count, const mp_box *extent) {
  const int hilbert_levels = 16; // A mesh may be far finer in one place than in the rest.
  MP_SCRATCH uint64_t *keys = mp_triangle_keys(triangles, count, extent, hilbert_levels);
  MP_SCRATCH mp_lid *order = mp_sort(&keys, count, 3 * hilbert_levels);
  mp_bvh bvh = {.triangle_count = count,
                .triangles = mp_gather(triangles, sizeof *triangles, order, count),
                .extent = *extent};
  mp_free(triangles);
  for (mp_lid below = count; below > (bvh.levels > 0); bvh.levels++) {
    below = (below - 1) / MP_BRANCHES + 1;
    bvh.level_starts[bvh.levels + 1] = bvh.level_starts[bvh.levels] + below;
  }
  bvh.boxes = MP_NEW(mp_box, bvh.level_starts[bvh.levels]);
  for (int level = 0; level < bvh.levels; level++)
    MP_LAUNCH(mp_bound_level, mp_level_size(&bvh, level), bvh, level);
  return bvh;
}

void mp_bvh_free(mp_bvh *bvh) {
  MP_FREE(bvh->triangles);
  MP_FREE(bvh->boxes);
}

void mp_bvh_improve(const mp_bvh *bvh, const double *points, mp_lid count, mp_hit *hits) {
  if (bvh->levels == 0)
    return;
  const int hilbert_levels = 7; // Enough that neighbouring searches share the cache.
  MP_SCRATCH uint64_t *keys = mp_hilbert_keys(points, count, &bvh->extent, hilbert_levels);
  MP_SCRATCH mp_lid *order = mp_sort(&keys, count, 3 * hilbert_levels);
  MP_LAUNCH(mp_search_tree, count, *bvh, order, points, hits);
}
