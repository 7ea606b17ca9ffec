#include "tests/support/support.h"

#include "kernels/array/compact.h"

// Every word size, odd lengths, a very long row, and more arrays than one CUDA launch takes.
static const size_t row_lengths[] = {1,  2,  3,  4,  6, 8, 12,  16,   24, 32,
                                     36, 48, 72, 74, 5, 7, 100, 2051, 20};
enum { ARRAYS = MP_COUNT_OF(row_lengths) };

static void check_attributes(const mp_row_map *map, const int32_t *counts) {
  const char *before[ARRAYS];
  void *arrays[ARRAYS];
  mp_array_ref attributes[ARRAYS];
  for (int at = 0; at < ARRAYS; at++) {
    before[at] = test_random_bytes(map->old_rows * (int64_t)row_lengths[at]);
    arrays[at] = mp_alloc_from_host(before[at], map->old_rows, row_lengths[at]);
    attributes[at] = (mp_array_ref){&arrays[at], row_lengths[at]};
  }
  mp_row_map_apply(map, attributes, ARRAYS);
  for (int at = 0; at < ARRAYS; at++) {
    const size_t bytes = row_lengths[at];
    const char *after = test_download(arrays[at], map->new_rows, bytes);
    for (size_t row = 0; row < (size_t)map->old_rows; row++)
      for (int32_t copy = 0; copy < counts[row]; copy++, after += bytes)
        REQUIRE(memcmp(after, before[at] + row * bytes, bytes) == 0, "row %zu of %zu bytes", row,
                bytes);
    mp_free(arrays[at]);
  }
}

static void check_corners(const mp_row_map *map, const int32_t *counts, const mp_lid *kept_rows,
                          const mp_lid *firsts) {
  const mp_off corners = 3 * (mp_off)map->old_rows + 2;
  mp_lid *verts = TEST_NEW(mp_lid, corners);
  int32_t *copies = TEST_NEW(int32_t, corners);
  for (mp_off at = 0; at < corners; at++) {
    verts[at] = test_random_below(map->old_rows);
    copies[at] = counts[verts[at]] > 0 ? test_random_below(counts[verts[at]]) : 0;
  }
  for (int names_copies = 0; names_copies < 2; names_copies++) {
    mp_lid *rewritten = test_upload(verts, corners, sizeof *verts);
    mp_corners_rewrite(rewritten, corners, map->old_to_new,
                       names_copies ? test_upload(copies, corners, sizeof *copies) : NULL,
                       rewritten);
    const mp_lid *got = test_download(rewritten, corners, sizeof *got);
    for (mp_off at = 0; at < corners; at++) {
      const mp_lid vert = counts[verts[at]] > 0 ? verts[at] : kept_rows[verts[at]];
      REQUIRE(got[at] == firsts[vert] + (names_copies ? copies[at] : 0), "corner %ld", at);
    }
  }
}

static void check_compaction(mp_lid rows, int removed_percent, int split_percent, int most_copies) {
  int32_t *counts = TEST_NEW(int32_t, rows);
  mp_lid *firsts = TEST_NEW(mp_lid, rows + 1), *kept_rows = TEST_NEW(mp_lid, rows);
  for (mp_lid row = 0; row < rows; row++) {
    const int32_t pick = test_random_below(100);
    counts[row] = pick < removed_percent       ? 0
                  : pick < 100 - split_percent ? 1
                                               : 2 + test_random_below(most_copies - 1);
    firsts[row + 1] = firsts[row] + counts[row];
  }
  const bool any_stay = firsts[rows] > 0;
  for (mp_lid row = 0; any_stay && row < rows; row++)
    do
      kept_rows[row] = test_random_below(rows);
    while (counts[kept_rows[row]] == 0);

  mp_row_map map =
      mp_row_map_create(test_upload(counts, rows, sizeof *counts),
                        any_stay ? test_upload(kept_rows, rows, sizeof *kept_rows) : NULL, rows);
  cr_assert_eq(map.new_rows, firsts[rows]);
  check_attributes(&map, counts);
  if (any_stay)
    check_corners(&map, counts, kept_rows, firsts);
  mp_row_map_free(&map);
}

KERNEL_TEST(compaction, removes) {
  check_compaction(9001, 40, 0, 2);
  check_compaction(9001, 99, 0, 2);
}

KERNEL_TEST(compaction, splits) {
  check_compaction(3001, 0, 30, 4);
  check_compaction(3, 0, 100, 3000);
}

KERNEL_TEST(compaction, removes_and_splits_at_once) {
  for (mp_lid rows = 1; rows < 20000; rows = 4 * rows + 1)
    check_compaction(rows, 20, 10, 3);
}

KERNEL_TEST(compaction, keeps_all_or_nothing) {
  check_compaction(2048, 0, 0, 2);
  check_compaction(2048, 100, 0, 2);
  check_compaction(0, 0, 0, 2);
}

// More tiles than the GPU scans in one batch.
KERNEL_TEST(compaction, maps_millions_of_rows) {
  enum { ROWS = 4500000 };
  int32_t *counts = TEST_NEW(int32_t, ROWS);
  for (mp_lid row = 0; row < ROWS; row++)
    counts[row] = test_random_below(3);
  mp_row_map map = mp_row_map_create(test_upload(counts, ROWS, sizeof *counts), NULL, ROWS);
  const mp_lid *new_to_old = test_download(map.new_to_old, map.new_rows, sizeof *new_to_old);
  mp_lid total = 0;
  for (mp_lid row = 0; row < ROWS; row++)
    for (int32_t copy = 0; copy < counts[row]; copy++, total++)
      REQUIRE(total < map.new_rows && new_to_old[total] == row, "row %d", row);
  cr_assert_eq(map.new_rows, total);
  mp_row_map_free(&map);
}

KERNEL_TEST(compaction, refuses_more_rows_than_a_rank_can_index) {
  const int32_t *counts = test_upload((int32_t[]){INT32_MAX, INT32_MAX, 2, 5}, 4, sizeof *counts);
  mp_row_map map = mp_row_map_create(counts, NULL, 4);
  cr_assert(map.new_rows == 0 && strstr(mp_current->failure.message, "use more ranks"));
  mp_row_map_free(&map);
  mp_forget_failure();
}
