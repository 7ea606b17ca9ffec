#include "tests/support/support.h"

#include "kernels/array/match.h"
#include "kernels/backend/memory.h"

enum { ROWS = 6000 };

static const mp_lid *match(const mp_row_keys *keys) {
  MP_SCRATCH mp_lid *lowest = mp_row_keys_match(keys);
  return test_download(lowest, keys->layout.rows, sizeof *lowest);
}

KERNEL_TEST(match, positions_find_their_first_copy_and_zeros_are_equal) {
  double *points = TEST_NEW(double, 3 * ROWS);
  for (int at = 0; at < 3 * ROWS; at++)
    points[at] = test_random_below(8) * (test_random_below(2) ? 0.1 : -0.1);
  const mp_row_keys keys = {mp_ragged_uniform(ROWS, 3),
                            test_upload(points, ROWS, 3 * sizeof *points), .are_reals = true};
  const mp_lid *lowest = match(&keys);
  MP_SCRATCH uint64_t *buckets = mp_row_keys_bucket(&keys, 5);
  const uint64_t *bucket = test_download(buckets, ROWS, sizeof *bucket);
  int bucket_sizes[5] = {0};
  for (int64_t row = 0; row < ROWS; row++) {
    const double *point = points + 3 * row, *first = points;
    while (first[0] != point[0] || first[1] != point[1] || first[2] != point[2])
      first += 3;
    REQUIRE(lowest[row] == (first - points) / 3, "row %ld", row);
    REQUIRE(bucket[row] < 5 && bucket[row] == bucket[lowest[row]], "row %ld's bucket", row);
    bucket_sizes[bucket[row]]++;
  }
  for (int at = 0; at < 5; at++)
    cr_assert_gt(bucket_sizes[at], ROWS / 7);
}

KERNEL_TEST(match, keys_of_other_lengths_differ) {
  int32_t *lengths = TEST_NEW(int32_t, ROWS);
  int64_t *words = TEST_NEW(int64_t, 5 * ROWS), *starts = TEST_NEW(int64_t, ROWS + 1);
  for (int row = 0; row < ROWS; row++)
    starts[row + 1] = starts[row] + (lengths[row] = 1 + test_random_below(5));
  for (int64_t at = 0; at < starts[ROWS]; at++)
    words[at] = test_random_below(2) ? 0 : test_random_below(2) ? INT64_MIN : 1; // Not -0 here.
  mp_row_keys keys = {mp_ragged_from_lengths(test_upload(lengths, ROWS, sizeof *lengths), ROWS),
                      test_upload(words, starts[ROWS], sizeof *words), .are_reals = false};
  const mp_lid *lowest = match(&keys);
  for (int row = 0; row < ROWS; row++) {
    int first = 0;
    while (lengths[first] != lengths[row] || memcmp(words + starts[first], words + starts[row],
                                                    (size_t)lengths[row] * sizeof *words) != 0)
      first++;
    REQUIRE(lowest[row] == first, "row %d", row);
  }
  mp_ragged_free(&keys.layout);
}

KERNEL_TEST(match, first_copies_are_found_across_the_hosts_batches) {
  const mp_lid rows = 2500000, period = 1100000;
  int64_t *words = TEST_NEW(int64_t, rows);
  for (mp_lid row = 0; row < rows; row++)
    words[row] = row % period;
  const mp_lid *lowest = match(&(mp_row_keys){
      mp_ragged_uniform(rows, 1), test_upload(words, rows, sizeof *words), .are_reals = false});
  for (mp_lid row = 0; row < rows; row++)
    REQUIRE(lowest[row] == row % period, "row %d", row);
}
