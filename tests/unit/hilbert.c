#include "tests/support/support.h"

#include "kernels/array/hilbert.h"
#include "kernels/backend/memory.h"
#include "kernels/geometry/bvh.h"

#include <math.h>

static void require_single_steps(int levels) {
  const int side = 1 << levels, cells = side * side * side;
  double *points = TEST_NEW(double, 3 * cells);
  for (int at = 0; at < 3 * cells; at++)
    points[at] = (at / 3 >> levels * (at % 3)) % side + 0.5;
  const mp_box box = {{0, 0, 0}, {side, side, side}};
  MP_SCRATCH uint64_t *keys =
      mp_hilbert_keys(test_upload(points, cells, 3 * sizeof *points), cells, &box, levels);
  const uint64_t *key = test_download(keys, cells, sizeof *key);
  const double **visited = TEST_NEW(const double *, cells);
  for (int64_t cell = 0; cell < cells; cell++) {
    REQUIRE(key[cell] < (uint64_t)cells && !visited[key[cell]], "cell %ld has key %lu", cell,
            key[cell]);
    visited[key[cell]] = points + 3 * cell;
  }
  for (int at = 1; at < cells; at++) {
    const double *a = visited[at - 1], *b = visited[at];
    REQUIRE(fabs(a[0] - b[0]) + fabs(a[1] - b[1]) + fabs(a[2] - b[2]) == 1, "step %d jumps", at);
  }
}

KERNEL_TEST(hilbert, visits_every_cell_once_in_single_steps) {
  for (int levels = 1; levels <= 5; levels++)
    require_single_steps(levels);
}

KERNEL_TEST(hilbert, bounds_are_the_extremes) {
  enum { POINTS = 5000 };
  double *points = TEST_NEW(double, 3 * POINTS);
  double low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
  for (int at = 0; at < 3 * POINTS; at++) {
    const int axis = at % 3;
    points[at] = test_random_real() + 5 * (axis - 1);
    low[axis] = fmin(low[axis], points[at]);
    high[axis] = fmax(high[axis], points[at]);
  }
  uint64_t bounds[6];
  mp_bounds_measure(test_upload(points, POINTS, 3 * sizeof *points), POINTS, bounds);
  const mp_box box = mp_box_from_bounds(bounds);
  for (int axis = 0; axis < 3; axis++)
    cr_assert(mp_vec_along(box.low, axis) == low[axis] &&
              mp_vec_along(box.high, axis) == high[axis]);
}

// The mean step along the order of a shuffled grid, which lies among `outliers` ever farther
// points.
static double mean_step_beside(int outliers) {
  enum { SIDE = 128, NODES = SIDE * SIDE, COPRIME = 7919 };
  const int count = NODES + outliers;
  double *points = TEST_NEW(double, 3 * count);
  for (int64_t at = 0; at < count; at++) {
    const int64_t node = at * COPRIME % NODES, row = node / SIDE;
    points[3 * at] = at < NODES ? (double)(node % SIDE) : pow(-1e6, (double)(at - NODES + 1));
    points[3 * at + 1] = (double)row;
  }
  const mp_curve_order order = mp_hilbert_order(test_upload(points, count, 3 * sizeof *points),
                                                count, mp_hilbert_levels(count), 16);
  const mp_lid *rows = test_download(order.sorted_to_old, count, sizeof *rows);
  mp_free(order.sorted_to_old);
  REQUIRE(!order.has_long_ties, "no points coincide");
  bool *is_seen = TEST_NEW(bool, count);
  const double *last = NULL;
  double length = 0;
  for (int at = 0; at < count; at++) {
    REQUIRE(!is_seen[rows[at]], "row %d comes twice", rows[at]);
    is_seen[rows[at]] = true;
    const double *point = points + 3 * (int64_t)rows[at];
    if (rows[at] >= NODES)
      continue;
    length += last ? hypot(point[0] - last[0], point[1] - last[1]) : 0;
    last = point;
  }
  return length / (double)NODES;
}

KERNEL_TEST(hilbert, far_points_do_not_spoil_the_order) {
  for (int outliers = 0; outliers < 5; outliers++)
    cr_assert_lt(mean_step_beside(outliers), 2.5);
}

KERNEL_TEST(hilbert, a_tree_keeps_one_of_many_equal_triangles) {
  enum { COUNT = 3000, KINDS = 3 };
  mp_triangle *triangles = TEST_NEW(mp_triangle, COUNT);
  for (int at = 0; at < COUNT; at++) {
    const double size = at % KINDS;
    triangles[at] = (mp_triangle){{-size, -size, 0}, {size, -size, 0}, {0, size, 0}};
  }
  mp_bvh bvh = mp_bvh_create(mp_alloc_from_host(triangles, COUNT, sizeof *triangles), COUNT);
  cr_assert_eq(bvh.triangle_count, KINDS);
  mp_bvh_free(&bvh);
}
