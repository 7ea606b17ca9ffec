#include "pipeline/export/distinct.h"

#include "kernels/base/host.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>

static int compare_keys(const void *one, const void *other, void *width) {
  const uint32_t *a = one, *b = other;
  for (int at = 0; at < *(const int *)width; at++)
    if (a[at] != b[at])
      return a[at] < b[at] ? -1 : 1;
  return 0;
}

static uint32_t *key_at(const mp_distinct_keys *list, int width, int at) {
  // NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): an empty list is asked for no key.
  return list->keys + (ptrdiff_t)at * width;
}

static void sort_and_merge(mp_distinct_keys *list, int width) {
  if (list->count == 0)
    return;
  const size_t bytes = (size_t)width * sizeof *list->keys;
  qsort_r(list->keys, (size_t)list->count, bytes, compare_keys, &width);
  int last = 0;
  for (int at = 1; at < list->count; at++)
    if (compare_keys(key_at(list, width, last), key_at(list, width, at), &width) != 0)
      memmove(key_at(list, width, ++last), key_at(list, width, at), bytes);
  list->count = last + 1;
}

static int find_key(const mp_distinct_keys *list, int width, const uint32_t *key) {
  int low = 0, high = list->count - 1;
  while (low < high) {
    const int middle = low + (high - low) / 2;
    if (compare_keys(key_at(list, width, middle), key, &width) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

// Lists the keys of some rows, and gives each row a place in that list. A cache of those that it
// has met spares it most repeats.
static mp_distinct_keys list_keys(mp_key_maker *make, const void *context, int width, int64_t first,
                                  int64_t end, int32_t *row_to_key) {
  enum { CACHED = 4096 };
  const size_t bytes = (size_t)width * sizeof(uint32_t);
  mp_distinct_keys list = {0};
  MP_HOST_SCRATCH uint32_t *key = MP_HOST_NEW(uint32_t, width);
  MP_HOST_SCRATCH int *cache = MP_HOST_NEW(int, CACHED); // Places, plus 1.
  for (int64_t row = first; row < end; row++) {
    make(context, row, key);
    uint32_t hash = 0;
    for (int at = 0; at < width; at++)
      hash = (hash + key[at]) * 0x9e3779b1U;
    int *cached = &cache[hash >> 20];
    if (!*cached || compare_keys(key_at(&list, width, *cached - 1), key, &width) != 0) {
      memcpy(mp_host_append(&list.keys, &list.count, bytes), key, bytes);
      *cached = list.count;
    }
    row_to_key[row] = *cached - 1;
  }
  return list;
}

mp_distinct_keys mp_find_distinct_keys(mp_key_maker *make, const void *context, int width,
                                       mp_lid rows, int32_t *row_to_key) {
  enum { STRETCH = 1 << 18 };
  const size_t bytes = (size_t)width * sizeof(uint32_t);
  const int64_t stretches = mp_failed() ? 0 : ((int64_t)rows + STRETCH - 1) / STRETCH;
  MP_HOST_SCRATCH mp_distinct_keys *lists = MP_HOST_NEW(mp_distinct_keys, stretches);
#pragma omp parallel for schedule(dynamic) if (stretches > 1)
  for (int64_t at = 0; at < stretches; at++)
    lists[at] =
        list_keys(make, context, width, at * STRETCH, MP_MIN((at + 1) * STRETCH, rows), row_to_key);

  mp_distinct_keys own = {0}, all = {0};
  for (int64_t at = 0; at < stretches; at++)
    for (int key = 0; key < lists[at].count; key++)
      memcpy(mp_host_append(&own.keys, &own.count, bytes), key_at(&lists[at], width, key), bytes);
  sort_and_merge(&own, width);
  all.keys = mp_comm_gather_all(own.keys, own.count, bytes, &all.count);
  free(own.keys);
  sort_and_merge(&all, width);

#pragma omp parallel for schedule(dynamic) if (stretches > 1)
  for (int64_t at = 0; at < stretches; at++) {
    MP_HOST_SCRATCH int32_t *places = MP_HOST_NEW(int32_t, lists[at].count);
    for (int key = 0; key < lists[at].count; key++)
      places[key] = find_key(&all, width, key_at(&lists[at], width, key));
    for (int64_t row = at * STRETCH; row < MP_MIN((at + 1) * STRETCH, rows); row++)
      row_to_key[row] = places[row_to_key[row]];
    free(lists[at].keys);
  }
  return all;
}
