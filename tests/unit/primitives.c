#include "tests/support/support.h"

#include "kernels/array/primitives.h"
#include "kernels/array/ragged.h"

// Empty, tiny, around a warp and a tile, and large enough for threads.
static const mp_lid sizes[] = {0, 1, 2, 31, 33, 1024, 1025, 70001};

KERNEL_TEST(primitives, scans_match_running_sums) {
  for (const mp_lid *size = sizes; size < sizes + MP_COUNT_OF(sizes); size++) {
    int32_t *values = TEST_NEW(int32_t, *size);
    for (mp_lid at = 0; at < *size; at++)
      values[at] = test_random_below(5);
    const int32_t *uploaded = test_upload(values, *size, sizeof *values);
    mp_off wide_total;
    mp_lid total;
    MP_SCRATCH mp_off *offsets = mp_scan_offsets(uploaded, *size, &wide_total);
    MP_SCRATCH mp_lid *rows = mp_scan_rows(uploaded, *size, &total);
    const mp_off *got_offsets = test_download(offsets, *size + 1, sizeof *offsets);
    const mp_lid *got_rows = test_download(rows, *size + 1, sizeof *rows);
    int64_t sum = 0;
    for (mp_lid at = 0; at <= *size; at++) {
      REQUIRE(got_offsets[at] == sum && got_rows[at] == sum, "sum %d of %d", at, *size);
      sum += at < *size ? values[at] : 0;
    }
    cr_assert(wide_total == sum && total == sum);
  }
}

KERNEL_TEST(primitives, offsets_pass_32_bits_and_rows_refuse_to) {
  const int32_t *huge = test_upload((int32_t[]){INT32_MAX, INT32_MAX, 7}, 3, sizeof *huge);
  mp_off wide_total;
  MP_SCRATCH mp_off *offsets = mp_scan_offsets(huge, 3, &wide_total);
  cr_assert_eq(wide_total, 2 * (int64_t)INT32_MAX + 7);
  mp_lid total;
  MP_SCRATCH mp_lid *rows = mp_scan_rows(huge, 3, &total);
  cr_assert(total == 0 && strstr(mp_current->failure.message, "use more ranks"));
  mp_forget_failure();
}

KERNEL_TEST(primitives, a_failed_allocation_stops_later_work) {
  MP_SCRATCH mp_gid *ids = mp_sequence(5, 1);
  cr_assert_null(mp_alloc((int64_t)1 << 50, 8));
  cr_assert(mp_current->failure.status == MP_RUN_FAILED &&
            strstr(mp_current->failure.message, "out of"));
  cr_assert_null(mp_sequence(0, 100));
  mp_gid read = -1;
  mp_download(&read, ids, sizeof read);
  cr_assert_eq(read, 0);
  mp_forget_failure();
}

KERNEL_TEST(primitives, sort_is_stable_for_any_key_width) {
  static const int widths[] = {1, 7, 12, 33, 64};
  for (const mp_lid *size = sizes; size < sizes + MP_COUNT_OF(sizes); size++)
    for (const int *bits = widths; bits < widths + MP_COUNT_OF(widths); bits++) {
      uint64_t *keys = test_random_bytes(8 * (int64_t)*size);
      for (mp_lid at = 0; at < *size; at++)
        keys[at] = keys[at % 4 ? at : at / 2] >> (at % 4 || at == 0 ? 64 - *bits : 0); // Repeats.
      MP_SCRATCH uint64_t *sorted = mp_alloc_from_host(keys, *size, sizeof *keys);
      MP_SCRATCH mp_lid *order = mp_sort(&sorted, *size, *bits);
      MP_SCRATCH mp_lid *inverse = mp_invert(order, *size);
      const uint64_t *got = test_download(sorted, *size, sizeof *sorted);
      const mp_lid *rows = test_download(order, *size, sizeof *order);
      const mp_lid *places = test_download(inverse, *size, sizeof *inverse);
      for (mp_lid at = 0; at < *size; at++) {
        REQUIRE(got[at] == keys[rows[at]] && places[rows[at]] == at, "place %d holds another key",
                at);
        REQUIRE(at == 0 || got[at - 1] < got[at] ||
                    (got[at - 1] == got[at] && rows[at - 1] < rows[at]),
                "place %d of %d is out of order, %d bits", at, *size, *bits);
      }
    }
}

KERNEL_TEST(primitives, count_below_finds_each_limit) {
  const int64_t *values = test_upload((int64_t[]){2, 2, 5, 9, 9, 9}, 6, sizeof *values);
  MP_HOST_SCRATCH int64_t *places = mp_count_below(values, 6, (int64_t[]){0, 2, 3, 9, 10}, 5);
  cr_assert_arr_eq(places, ((int64_t[]){0, 0, 2, 3, 6}), 5 * sizeof *places);
}

KERNEL_TEST(primitives, copies_span_many_windows) {
  const int64_t bytes = 3 * (int64_t)MP_STREAM_WINDOW_BYTES + 13;
  const char *host = test_random_bytes(bytes);
  cr_assert(memcmp(test_download(test_upload(host, bytes, 1), bytes, 1), host, (size_t)bytes) == 0);
}

KERNEL_TEST(primitives, arrays_keep_their_values_while_others_come_and_go) {
  enum { HELD = 5, MAX_IDS = 1 << 20 }; // Large enough for the CPU's pool to split and grow them.
  mp_gid *arrays[HELD] = {0};
  int32_t counts[HELD] = {0};
  for (int turn = 0; turn < 40; turn++) {
    const int at = test_random_below(HELD);
    MP_HOST_SCRATCH mp_gid *ids = MP_HOST_NEW(mp_gid, counts[at]);
    mp_download(ids, arrays[at], (size_t)counts[at] * sizeof *ids);
    for (int32_t row = 0; row < counts[at]; row++)
      REQUIRE(ids[row] == (mp_gid)at * MAX_IDS + row, "array %d was overwritten", at);
    mp_free(arrays[at]);
    counts[at] = test_random_below(MAX_IDS);
    arrays[at] = mp_sequence((mp_gid)at * MAX_IDS, counts[at]);
  }
  for (int at = 0; at < HELD; at++)
    mp_free(arrays[at]);
}

KERNEL_TEST(primitives, ragged_rows_are_gathered_whole) {
  enum { ROWS = 5000, PICKS = 7000 };
  int32_t *lengths = TEST_NEW(int32_t, ROWS), *picks = TEST_NEW(int32_t, PICKS);
  int64_t *starts = TEST_NEW(int64_t, ROWS + 1);
  for (int row = 0; row < ROWS; row++)
    starts[row + 1] = starts[row] + (lengths[row] = test_random_below(9));
  for (int at = 0; at < PICKS; at++)
    picks[at] = test_random_below(ROWS);
  mp_ragged layout = mp_ragged_from_lengths(test_upload(lengths, ROWS, sizeof *lengths), ROWS),
            gathered;
  MP_SCRATCH mp_gid *items = mp_sequence(0, layout.items);
  MP_SCRATCH mp_gid *result = mp_ragged_gather(
      &layout, items, sizeof *items, test_upload(picks, PICKS, sizeof *picks), PICKS, &gathered);
  const mp_gid *got = test_download(result, gathered.items, sizeof *got);
  int64_t place = 0;
  for (int at = 0; at < PICKS; at++)
    for (int64_t item = starts[picks[at]]; item < starts[picks[at] + 1]; item++)
      REQUIRE(got[place++] == item, "pick %d", at);
  cr_assert_eq(gathered.items, place);
  mp_ragged_free(&layout);
  mp_ragged_free(&gathered);
}
