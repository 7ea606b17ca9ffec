#include "io/source/tally.h"

#include "kernels/base/host.h"

#include <stdlib.h>

enum { STRETCH_VALUES = 1 << 18 };

typedef struct {
  mp_tally *items;
  int count;
} tallies;

static int compare_tallies(const void *one, const void *other) {
  const mp_tally *a = one, *b = other;
  return a->value != b->value ? (a->value < b->value ? -1 : 1)
                              : (a->first > b->first) - (a->first < b->first);
}

static void sort_and_merge(tallies *list) {
  if (list->count == 0)
    return;
  qsort(list->items, (size_t)list->count, sizeof *list->items, compare_tallies);
  int last = 0;
  for (int at = 1; at < list->count; at++)
    if (compare_tallies(&list->items[last], &list->items[at]) == 0)
      list->items[last].count += list->items[at].count;
    else
      list->items[++last] = list->items[at];
  list->count = last + 1;
}

// A small cache of the values met so far merges most repeats before the sort.
static tallies tally_stretch(const mp_dataset *labels, int64_t first, int64_t length) {
  enum { PIECE = 1 << 14, CACHED = 1 << 12 };
  MP_HOST_SCRATCH int64_t *values = MP_HOST_NEW(int64_t, PIECE);
  int cache[CACHED] = {0}; // Places, plus 1.
  tallies list = {0};
  for (int64_t done = 0; done < length; done += PIECE) {
    const int64_t count = MP_MIN(PIECE, length - done);
    if (!mp_dataset_read_values(labels, first + done, count, MP_INT64, values))
      break;
    for (int64_t at = 0, end; at < count; at = end) {
      for (end = at + 1; end < count && values[end] == values[at];)
        end++;
      int *cached = &cache[(uint64_t)values[at] % CACHED];
      if (!*cached || !list.items || list.items[*cached - 1].value != values[at]) {
        *MP_APPEND(list.items, list.count) = (mp_tally){values[at], 0, first, length};
        *cached = list.count;
      }
      list.items[*cached - 1].count += end - at;
    }
  }
  sort_and_merge(&list);
  return list;
}

mp_tally *mp_source_tally(const mp_source *source, const mp_dataset *labels, int most, int *count) {
  enum { ROUND = 64 }; // So that a failure soon ends a dataset of any declared size.
  const int64_t size = mp_dataset_size(labels), step = (int64_t)source->comm.ranks * STRETCH_VALUES;
  tallies own = {0}, all = {0};
  for (int64_t start = (int64_t)source->comm.rank * STRETCH_VALUES; start < size && !mp_failed();
       start += ROUND * step) {
#pragma omp parallel for schedule(dynamic) if (labels->is_parallel && size - start > step)
    for (int64_t first = start; first < MP_MIN(start + ROUND * step, size); first += step) {
      const tallies found = tally_stretch(labels, first, MP_MIN(STRETCH_VALUES, size - first));
      if (found.count > most)
        mp_fail(MP_BAD_INPUT,
                "%s has more than %d different values; input.sets = false leaves them out",
                labels->label, most);
#pragma omp critical(tallies)
      for (int at = 0; at < found.count && !mp_failed(); at++)
        *MP_APPEND(own.items, own.count) = found.items[at];
      free(found.items);
    }
  }
  all.items = source->comm.gather_all(own.items ? own.items : &(mp_tally){0}, own.count,
                                      sizeof *own.items, &all.count);
  free(own.items);
  sort_and_merge(&all);
  *count = all.count;
  return all.items;
}
