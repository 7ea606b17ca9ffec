#include "kernels/array/hilbert.h"

#include "kernels/array/hilbert_kernels.h"
#include "kernels/backend/memory.h"

enum { STATES = MP_HILBERT_STATES, MAX_LEVELS = 21 };

void mp_bounds_measure(const double *points, int64_t count, uint64_t bounds[6]) {
  for (int at = 0; at < 6; at++)
    bounds[at] = INT64_MAX;
  MP_SCRATCH int64_t *least = mp_alloc_from_host(bounds, 6, sizeof *bounds);
  MP_LAUNCH(mp_lower_bounds, (count + MP_BOUNDS_BATCH - 1) / MP_BOUNDS_BATCH, points, count, least);
  mp_download(bounds, least, 6 * sizeof *bounds);
  for (int at = 0; at < 6; at++)
    bounds[at] = mp_failed() ? MP_NOTHING : bounds[at] ^ MP_SIGN_BIT;
}

mp_box mp_box_from_bounds(const uint64_t bounds[6]) {
  double corners[6] = {0};
  for (int axis = 0; axis < 3 && bounds[axis] != MP_NOTHING; axis++) {
    corners[axis] = mp_real_of_ordered(bounds[axis]);
    corners[3 + axis] = mp_real_of_ordered(~bounds[3 + axis]);
  }
  return (mp_box){mp_vec_at(corners, 0), mp_vec_at(corners, 1)};
}

int mp_hilbert_levels(mp_gid vert_count) {
  return MP_MIN(mp_bits_below(vert_count) / 2 + 3, MAX_LEVELS);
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

// Composes by_one with itself, so that a key takes half as many look-ups.
static void pair_steps(mp_hilbert_steps *steps) {
  for (unsigned at = 0; at < STATES * 64; at++) {
    const unsigned upper = (at >> 1 & 1) | (at >> 2 & 2) | (at >> 3 & 4);
    const unsigned lower = (at & 1) | (at >> 1 & 2) | (at >> 2 & 4);
    const unsigned first = steps->by_one[at / 64 * 8 + upper];
    const unsigned second = steps->by_one[first / 8 * 8 + lower];
    steps->by_two[at] = (uint16_t)(second / 8 * 64 + first % 8 * 8 + second % 8);
  }
}

uint64_t *mp_hilbert_keys(const double *points, mp_lid count, const mp_box *box, int levels) {
  mp_hilbert_steps host_steps;
  tabulate_steps(host_steps.by_one);
  pair_steps(&host_steps);
  MP_SCRATCH mp_hilbert_steps *steps = mp_alloc_from_host(&host_steps, 1, sizeof host_steps);
  double side = 0;
  for (int axis = 0; axis < 3; axis++)
    side = MP_MAX(side, mp_vec_along(box->high, axis) - mp_vec_along(box->low, axis));
  uint64_t *keys = MP_NEW(uint64_t, count);
  MP_LAUNCH(mp_key_points, count, .points = points, .steps = steps,
            .low = {box->low.x, box->low.y, box->low.z},
            .cells_per_length = (double)(1 << levels) / side, .levels = levels, .keys = keys);
  return keys;
}
