#include "tests/support/support.h"

#include "kernels/array/hilbert.h"
#include "kernels/backend/memory.h"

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
