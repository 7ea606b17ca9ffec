// The curve runs through the samples' box. Where many keys tie at a cut, as when a far point is
// among the samples, the tied points are cut again along a curve through their own box. Points that
// coincide are cut by their indices.
#include "pipeline/mesh/curve.h"

#include "kernels/array/primitives.h"
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "kernels/mesh/partition_kernels.h"
#include "pipeline/mesh/mesh.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/selection.h"

enum { LEVELS = 10, MAX_ZOOMS = 64 };

typedef struct {
  const double *points;
  const mp_gid *indices;
  mp_lid count;
} point_set;

typedef struct {
  point_set rows, samples;
  MP_HOST const int64_t *positions; // Among the samples of all ranks, at which to cut.
  int cuts;
  int64_t harmless_tie; // In samples.
  int index_bits, zooms_left;
} cut_task;

static uint64_t *cut(const cut_task *task);

// The points that have this key. `map` gets their rows.
static point_set choose_tied(const point_set *set, const uint64_t *keys, int64_t key,
                             mp_row_map *map) {
  MP_SCRATCH int32_t *is_tied = MP_NEW(int32_t, set->count);
  MP_LAUNCH(mp_flag_key, set->count, keys, (uint64_t)key, is_tied);
  *map = mp_row_map_create(is_tied, NULL, set->count);
  return (point_set){mp_gather(set->points, sizeof(mp_vec), map->new_to_old, map->new_rows),
                     mp_gather(set->indices, sizeof(mp_gid), map->new_to_old, map->new_rows),
                     map->new_rows};
}

// The cuts from `first` to `end` all fall on `key`, below which lie `before` samples.
typedef struct {
  int64_t key, before;
  int first, end;
} tied_cuts;

static void cut_tied(const cut_task *task, const uint64_t *keys, const uint64_t *sample_keys,
                     tied_cuts tie, uint64_t *row_to_part) {
  MP_HOST_SCRATCH int64_t *positions = MP_HOST_NEW(int64_t, tie.end - tie.first);
  for (int at = tie.first; at < tie.end; at++)
    positions[at - tie.first] = task->positions[at] - tie.before;
  cut_task inner = *task;
  mp_row_map rows, samples;
  inner.rows = choose_tied(&task->rows, keys, tie.key, &rows);
  inner.samples = choose_tied(&task->samples, sample_keys, tie.key, &samples);
  inner.positions = positions;
  inner.cuts = tie.end - tie.first;
  inner.zooms_left--;
  MP_SCRATCH uint64_t *parts = cut(&inner);
  MP_LAUNCH(mp_place_parts, rows.new_rows, parts, (uint64_t)tie.first, rows.new_to_old,
            row_to_part);
  const void *spent[] = {inner.rows.points, inner.rows.indices, inner.samples.points,
                         inner.samples.indices};
  for (int at = 0; at < MP_COUNT_OF(spent); at++)
    mp_free(spent[at]);
  mp_row_map_free(&rows);
  mp_row_map_free(&samples);
}

static uint64_t *key_points(const point_set *set, const mp_box *box) {
  return box ? mp_hilbert_keys(set->points, set->count, box, LEVELS)
             : mp_duplicate(set->indices, set->count, sizeof(uint64_t));
}

// For each row, how many of the cuts lie at or before it.
static uint64_t *cut(const cut_task *task) {
  const mp_box box = mp_box_of(task->samples.points, task->samples.count);
  const bool has_extent =
      box.high.x > box.low.x || box.high.y > box.low.y || box.high.z > box.low.z;
  const mp_box *curve = has_extent && task->zooms_left > 0 ? &box : NULL;
  const int key_bits = curve ? 3 * LEVELS : task->index_bits, cuts = task->cuts;
  const mp_lid samples = task->samples.count;
  MP_SCRATCH uint64_t *keys = key_points(&task->rows, curve);
  MP_SCRATCH uint64_t *sample_keys = key_points(&task->samples, curve);
  MP_SCRATCH uint64_t *sorted = mp_duplicate(sample_keys, samples, sizeof *sorted);
  mp_free(mp_sort(&sorted, samples, key_bits));
  MP_HOST_SCRATCH int64_t *splitters =
      mp_select_keys(sorted, samples, key_bits, task->positions, cuts);

  MP_SCRATCH int64_t *starts = mp_alloc_from_host(splitters, cuts, sizeof *starts);
  uint64_t *row_to_part = MP_NEW(uint64_t, task->rows.count);
  MP_LAUNCH(mp_count_cuts, task->rows.count, keys, starts, cuts, row_to_part);
  if (!curve)
    return row_to_part;

  MP_HOST_SCRATCH int64_t *limits = MP_HOST_NEW(int64_t, 2 * cuts);
  for (int at = 0; at < 2 * cuts; at++)
    limits[at] = splitters[at % cuts] + at / cuts;
  MP_HOST_SCRATCH int64_t *below = mp_count_all_below(sorted, samples, limits, 2 * cuts);
  for (int first = 0, end = 0; first < cuts && !mp_failed(); first = end) {
    while (end < cuts && splitters[end] == splitters[first])
      end++;
    if (below[cuts + first] - below[first] > task->harmless_tie)
      cut_tied(task, keys, sample_keys, (tied_cuts){splitters[first], below[first], first, end},
               row_to_part);
  }
  return row_to_part;
}

uint64_t *mp_cut_curve(const mp_distribution *own, const double *points, const mp_gid *samples,
                       mp_lid sample_count) {
  enum { TIES_IN_A_SHARE = 64 };
  MP_SCRATCH mp_gid *indices = mp_sequence(own->first, own->count);
  MP_SCRATCH double *sample_points =
      mp_look_up(own->count, points, sizeof(mp_vec), samples, sample_count);
  MP_HOST_SCRATCH int64_t *positions = mp_even_positions(sample_count, mp_ranks());
  return cut(&(cut_task){.rows = {points, indices, own->count},
                         .samples = {sample_points, samples, sample_count},
                         .positions = positions + 1,
                         .cuts = mp_ranks() - 1,
                         .harmless_tie = 1 + positions[1] / TIES_IN_A_SHARE,
                         .index_bits = mp_bits_below(own->total),
                         .zooms_left = MAX_ZOOMS});
}
