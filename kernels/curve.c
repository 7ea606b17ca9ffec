#include "kernels/curve.h"

#include "kernels/bodies/curve.h"
#include "kernels/memory.h"

enum { STATES = 24, MOST_LEVELS = 21 };

void mp_bounds_measure(const double *points, int64_t count, uint64_t bounds[6]) {
  for (int axis = 0; axis < 3; axis++) {
    bounds[axis] = MP_LAUNCH(mp_least_coordinate, count, points, axis, 0);
    bounds[3 + axis] = MP_LAUNCH(mp_least_coordinate, count, points, axis, UINT64_MAX);
  }
}

mp_box mp_box_from_bounds(const uint64_t bounds[6]) {
  mp_box box = {0};
  for (int axis = 0; axis < 3 && bounds[axis] != MP_NOTHING; axis++) {
    box.low[axis] = mp_real_of_ordered(bounds[axis]);
    box.high[axis] = mp_real_of_ordered(~bounds[3 + axis]);
  }
  return box;
}

int mp_curve_levels(mp_gid vert_count) {
  return MP_MIN(mp_bits_below(vert_count) / 2 + 3, MOST_LEVELS);
}

static unsigned gray_code(unsigned place) {
  return place ^ place >> 1;
}

static unsigned rotate_octant(unsigned octant, unsigned turns) {
  return (octant << turns % 3 | octant >> (3 - turns % 3)) & 7;
}

// A state is the corner where the curve enters a cube, and the axis along which it leaves. The
// curve visits the octants in Gray code order, turned and reflected to suit the state.
static void tabulate_steps(uint8_t steps[STATES * 8]) {
  for (unsigned state = 0; state < STATES; state++) {
    const unsigned entry = state % 8, axis = state / 8;
    for (unsigned place = 0; place < 8; place++) {
      const unsigned octant = rotate_octant(gray_code(place), axis + 1) ^ entry;
      const unsigned child_entry = place ? gray_code((place - 1) & ~1U) : 0;
      const unsigned child_axis = place ? (unsigned)__builtin_ctz(~((place - 1) | 1)) % 3 : 0;
      const unsigned next =
          (entry ^ rotate_octant(child_entry, axis + 1)) + 8 * ((axis + child_axis + 1) % 3);
      steps[8 * state + octant] = (uint8_t)(8 * next + place);
    }
  }
}

uint64_t *mp_curve_keys(const double *points, mp_lid count, const mp_box *box, int levels) {
  uint8_t host_steps[STATES * 8];
  tabulate_steps(host_steps);
  MP_SCRATCH uint8_t *steps = mp_alloc_from_host(host_steps, sizeof host_steps, 1);
  double side = 0;
  for (int axis = 0; axis < 3; axis++)
    side = MP_MAX(side, box->high[axis] - box->low[axis]);
  uint64_t *keys = MP_NEW(uint64_t, count);
  MP_LAUNCH(mp_key_points, count, points, steps, {box->low[0], box->low[1], box->low[2]},
            (double)(1 << levels) / side, levels, keys);
  return keys;
}
