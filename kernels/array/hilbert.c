#include "kernels/array/hilbert.h"

#include "kernels/array/combine_kernels.h"
#include "kernels/array/compact.h"
#include "kernels/array/hilbert_kernels.h"
#include "kernels/array/primitives.h"
#include "kernels/array/ties_kernels.h"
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

// Rows whose keys tie in runs of more than `longest`.
typedef struct {
  mp_row_map rows;
  mp_lid runs;
  mp_lid *runs_before; // For each of those rows, and one more: how many runs have begun before it.
} tied_runs;

static tied_runs find_tied_runs(const uint64_t *sorted, mp_lid count, mp_lid longest) {
  MP_SCRATCH int32_t *is_tied = MP_NEW(int32_t, count), *begins_run = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_flag_long_ties, count, .sorted = (const int64_t *)sorted, .count = count,
            .longest = longest, .is_tied = is_tied, .begins_run = begins_run);
  tied_runs ties = {.rows = mp_row_map_create(is_tied, NULL, count)};
  MP_SCRATCH int32_t *begins =
      mp_gather(begins_run, sizeof *begins, ties.rows.new_to_old, ties.rows.new_rows);
  ties.runs_before = mp_scan_rows(begins, ties.rows.new_rows, &ties.runs);
  return ties;
}

// Keys that keep the runs apart, and follow a curve through each run's own box. NULL if the points
// of every run coincide.
static uint64_t *key_within_runs(const tied_runs *ties, const double *points, const mp_lid *rows) {
  const mp_lid count = ties->rows.new_rows;
  MP_SCRATCH double *zoomed = mp_gather(points, sizeof(mp_vec), rows, count);
  MP_SCRATCH int64_t *bounds = MP_NEW(int64_t, 6 * (int64_t)ties->runs);
  mp_fill(bounds, MP_HIGHEST_BYTE, 6 * (size_t)ties->runs * sizeof *bounds);
  MP_LAUNCH(mp_bound_runs, count, zoomed, ties->runs_before, bounds);
  if (!MP_LAUNCH(mp_zoom_into_runs, count, zoomed, ties->runs_before, bounds))
    return NULL;
  uint64_t *keys = mp_hilbert_keys(zoomed, count, &(mp_box){{0, 0, 0}, {1, 1, 1}}, MP_ZOOM_LEVELS);
  MP_LAUNCH(mp_prefix_runs, count, ties->runs_before, keys);
  return keys;
}

// Sorts each long run of equal keys again. `order` has the rows of the sorted keys. Returns whether
// long ties remain.
static bool break_ties(const double *points, const uint64_t *sorted, mp_lid *order, mp_lid count,
                       mp_lid longest, int zooms_left) {
  if (!MP_LAUNCH(mp_has_long_tie, (int64_t)count - longest, sorted, longest))
    return false;
  if (zooms_left == 0)
    return true;
  tied_runs ties = find_tied_runs(sorted, count, longest);
  const mp_lid tied = ties.rows.new_rows;
  MP_SCRATCH mp_lid *rows = mp_gather(order, sizeof *order, ties.rows.new_to_old, tied);
  MP_SCRATCH uint64_t *keys = key_within_runs(&ties, points, rows);
  MP_FREE(ties.runs_before);
  bool ties_remain = true;
  if (keys) {
    MP_SCRATCH mp_lid *within = mp_sort(&keys, tied, 3 * MP_ZOOM_LEVELS + mp_bits_below(ties.runs));
    mp_arrays_gather(&(mp_array_ref){&rows, sizeof *rows}, 1, within, tied, tied);
    ties_remain = break_ties(points, keys, rows, tied, longest, zooms_left - 1);
    mp_place_into(order, rows, sizeof *rows, ties.rows.new_to_old, tied);
  }
  mp_row_map_free(&ties.rows);
  return ties_remain;
}

mp_curve_order mp_hilbert_order(const double *points, mp_lid count, int levels,
                                mp_lid longest_tie) {
  enum { MAX_ZOOMS = 64 }; // Each sees at least three more digits.
  uint64_t bounds[6];
  mp_bounds_measure(points, count, bounds);
  const mp_box box = mp_box_from_bounds(bounds);
  MP_SCRATCH uint64_t *keys = mp_hilbert_keys(points, count, &box, levels);
  mp_lid *order = mp_sort(&keys, count, 3 * levels);
  return (mp_curve_order){order, break_ties(points, keys, order, count, longest_tie, MAX_ZOOMS)};
}
