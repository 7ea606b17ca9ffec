#include "io/formats/gmsh/tags.h"

#include "kernels/base/host.h"

#include <stdlib.h>

enum { BATCH_ROWS = 1 << 20 };

// This rank's share of the tags, a batch at a time.
typedef struct {
  const mp_dataset *dataset;
  int64_t first, count, end;
  int64_t *tags;
} share;

static share open_share(const mp_source *source, const mp_dataset *tags) {
  const int64_t each = tags->rows / source->comm.ranks + 1;
  return (share){tags, each * source->comm.rank, 0,
                 MP_MIN(each * (source->comm.rank + 1), tags->rows),
                 mp_host_alloc_unset((size_t)MP_MIN(each, BATCH_ROWS) * sizeof(int64_t))};
}

// Frees the batch after the last.
static bool next_batch(share *s) {
  s->first += s->count;
  s->count = MP_MIN(s->end - s->first, BATCH_ROWS);
  mp_segment all = mp_segment_of(s->dataset); // A column is read on several threads.
  mp_column_read(&(mp_column){MP_INT64, 1, all.rows, &all, 1}, s->first, s->count, s->tags);
  if (s->count > 0 && !mp_failed())
    return true;
  free(s->tags);
  return false;
}

static bool reaches(const mp_gmsh_range *range, int64_t value) {
  return value >= range->first && (value <= range->last || value - 1 == range->last);
}

static void add_range(mp_gmsh_ranges *list, mp_gmsh_range range) {
  mp_gmsh_range *last = list->count > 0 ? &list->ranges[list->count - 1] : NULL;
  if (last && reaches(last, range.first))
    last->last = MP_MAX(last->last, range.last);
  else
    *MP_APPEND(list->ranges, list->count) = range;
}

static int compare_firsts(const void *one, const void *other) {
  const mp_gmsh_range *a = one, *b = other;
  return (a->first > b->first) - (a->first < b->first);
}

static mp_gmsh_ranges unite(mp_source *source, MP_TAKES mp_gmsh_ranges own) {
  int count;
  MP_HOST_SCRATCH mp_gmsh_range *all = source->comm.gather_all(
      own.ranges ? own.ranges : &(mp_gmsh_range){0}, own.count, sizeof *all, &count);
  free(own.ranges);
  if (count > 0)
    qsort(all, (size_t)count, sizeof *all, compare_firsts);
  mp_gmsh_ranges united = {0};
  for (int at = 0; at < count; at++)
    add_range(&united, all[at]);
  mp_source_keep(source, united.ranges);
  return united;
}

mp_gmsh_ranges mp_gmsh_list_tags(mp_source *source, const mp_dataset *tags) {
  mp_gmsh_ranges own = {0};
  for (share s = open_share(source, tags); next_batch(&s);)
    for (int64_t at = 0; at < s.count; at++)
      add_range(&own, (mp_gmsh_range){s.tags[at], s.tags[at]});
  return unite(source, own);
}

static int compare_with_range(const void *tag, const void *range) {
  const int64_t value = *(const int64_t *)tag;
  return (value > ((const mp_gmsh_range *)range)->last) -
         (value < ((const mp_gmsh_range *)range)->first);
}

mp_gmsh_ranges mp_gmsh_find_tags(mp_source *source, const mp_dataset *tags,
                                 const mp_gmsh_ranges *sought) {
  mp_gmsh_ranges own = {0};
  for (share s = open_share(source, tags); next_batch(&s);)
    for (int64_t at = 0; at < s.count; at++)
      if (bsearch(&s.tags[at], sought->ranges, (size_t)sought->count, sizeof *sought->ranges,
                  compare_with_range))
        add_range(&own, (mp_gmsh_range){s.first + at, s.first + at});
  return unite(source, own);
}

bool mp_gmsh_tags_are_in_order(mp_source *source, const mp_dataset *tags,
                               mp_association association) {
  const mp_column *numbers = &source->numbers[association];
  if (tags->rows != numbers->rows)
    return false;
  bool is_in_order = true;
  for (share s = open_share(source, tags); next_batch(&s);) {
    const size_t bytes = (size_t)s.count * sizeof *s.tags;
    MP_HOST_SCRATCH int64_t *expected = mp_host_alloc_unset(bytes);
    mp_column_read(numbers, s.first, s.count, expected);
    is_in_order = is_in_order && !mp_failed() && memcmp(s.tags, expected, bytes) == 0;
  }
  return !mp_io_any(&source->comm, !is_in_order) && is_in_order;
}
