#include "pipeline/geometry/hausdorff.h"

#include "kernels/base/progress.h"
#include "kernels/geometry/hausdorff_kernels.h"
#include "pipeline/geometry/visits.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"

// Whether a proof succeeds may depend on the ranks, and the result must not. So a distance counts
// only if it exceeds the largest so far by more than any proof allows.
#define PROVEN 1.02
#define CLOSE_ENOUGH 1.035

typedef struct {
  mp_triangle *triangles;
  mp_lid count;
} piece_list;

static void keep_open(piece_list *pieces, const int32_t *is_open) {
  mp_row_map map = mp_row_map_create(is_open, NULL, pieces->count);
  mp_row_map_apply(&map, &(mp_array_ref){&pieces->triangles, sizeof(mp_triangle)}, 1);
  pieces->count = map.new_rows;
  mp_row_map_free(&map);
}

static void drop_proven(const mp_spread_tree *surface, const mp_triangle *triangles,
                        piece_list *pieces, double limit) {
  const mp_lid count = pieces->count;
  MP_SCRATCH mp_box *boxes = surface->is_spread ? MP_NEW(mp_box, count) : NULL;
  MP_LAUNCH(mp_surround_triangles, surface->is_spread ? count : 0, pieces->triangles, limit, boxes);
  mp_visits visits = mp_visits_plan(surface, boxes, count);
  MP_FREE(boxes);
  MP_SCRATCH mp_triangle *with_guests =
      surface->is_spread
          ? mp_visits_with_guests(&visits, pieces->triangles, count, sizeof(mp_triangle))
          : NULL;
  MP_SCRATCH int64_t *evidence = MP_NEW(int64_t, MP_EVIDENCE *(count + visits.route.arrived));
  MP_LAUNCH(mp_gather_evidence, count + visits.route.arrived, .tree = surface->own,
            .surface = triangles, .pieces = with_guests ? with_guests : pieces->triangles,
            .limit = limit, .evidence = evidence);
  MP_FREE(with_guests);
  mp_visits_add_up(&visits, evidence, MP_EVIDENCE);
  mp_visits_free(&visits);
  MP_SCRATCH int32_t *is_open = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_flag_unproven, count, evidence, is_open);
  MP_FREE(evidence);
  keep_open(pieces, is_open);
}

// Measures from the centroids, and drops the pieces that are too small to matter then.
static void sample(const mp_closest_point_tree *surface, piece_list *pieces, double resolution,
                   double *largest) {
  MP_SCRATCH double *centres = MP_NEW(double, 3 * (int64_t)pieces->count);
  MP_LAUNCH(mp_centre_pieces, pieces->count, pieces->triangles, centres);
  MP_SCRATCH double *distances = mp_closest_point_tree_measure(surface, centres, pieces->count);
  const double found = mp_largest_of((mp_sample){distances, NULL}, pieces->count);
  if (found > PROVEN * fmax(*largest, resolution))
    *largest = found;
  MP_SCRATCH int32_t *is_open = MP_NEW(int32_t, pieces->count);
  MP_LAUNCH(mp_flag_open_pieces, pieces->count, pieces->triangles, distances,
            CLOSE_ENOUGH * fmax(*largest, resolution), is_open);
  keep_open(pieces, is_open);
}

static void halve(piece_list *pieces, double thin) {
  MP_SCRATCH mp_triangle *wholes = pieces->triangles;
  const mp_lid count = pieces->count;
  pieces->count = mp_narrow(2 * (int64_t)count);
  pieces->triangles = MP_NEW(mp_triangle, pieces->count);
  MP_LAUNCH(mp_halve_pieces, count, wholes, thin, pieces->triangles);
}

double mp_largest_distance(const mp_closest_point_tree *surface, mp_triangle *triangles,
                           mp_lid count, mp_hausdorff_start start) {
  piece_list pieces = {triangles, count};
  const mp_gid most = 4 * mp_comm_sum(count) + (1 << 22);
  mp_spread_tree boxes = mp_closest_point_tree_boxes(surface);
  double largest = start.known;
  for (mp_gid left = 1; left > 0 && isfinite(largest); mp_progress_tick()) {
    drop_proven(&boxes, surface->bvh.triangles, &pieces, PROVEN * fmax(largest, start.resolution));
    sample(surface, &pieces, start.resolution, &largest);
    halve(&pieces, 0.004 * fmax(largest, start.resolution));
    left = mp_comm_sum(pieces.count);
    if (left > most) {
      mp_warn("distance could not rule out that some places between the vertices are further than "
              "%.3g from the other surface",
              largest);
      break;
    }
  }
  mp_spread_tree_free(&boxes);
  mp_free(pieces.triangles);
  return largest;
}
