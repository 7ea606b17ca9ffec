#include "io/dataset/dataset.h"

#include "io/dataset/chunk_cache.h"
#include "io/dataset/numbers.h"
#include "kernels/base/host.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PIECE_VALUES = 1 << 15 };

void *mp_dataset_new(mp_dataset_pool *pool, const mp_dataset_kind *kind, size_t bytes,
                     const char *label) {
  mp_dataset *dataset = *MP_APPEND(pool->datasets, pool->count) = mp_host_alloc(1, bytes);
  *dataset = (mp_dataset){kind,
                          pool,
                          mp_text_copy(label),
                          .identity = mp_hash_pair(pool->salt, (uint64_t)pool->count),
                          .is_numeric = true,
                          .cost = 1};
  return dataset;
}

void mp_dataset_set_shape(mp_dataset *dataset, int rank, const int64_t *extents) {
  dataset->rank = rank;
  dataset->rows = MP_MIN(extents[0], MP_ABSURD_COUNT);
  dataset->components = 1;
  memmove(dataset->extents, extents, (size_t)rank * sizeof *extents);
  for (int axis = 1; axis < rank; axis++)
    if (__builtin_mul_overflow(dataset->components, extents[axis], &dataset->components))
      dataset->components = INT64_MAX;
}

void mp_dataset_pool_free(mp_dataset_pool *pool) {
  mp_chunk_cache_free(pool->chunks);
  for (int at = 0; at < pool->count; at++) {
    if (pool->datasets[at]->kind->release)
      pool->datasets[at]->kind->release(pool->datasets[at]);
    free(pool->datasets[at]->label);
    free(pool->datasets[at]);
  }
  free(pool->datasets);
  mp_input_files_free(&pool->files);
  *pool = (mp_dataset_pool){0};
}

int64_t mp_dataset_size(const mp_dataset *dataset) {
  int64_t size;
  return __builtin_mul_overflow(dataset->rows, dataset->components, &size) ? INT64_MAX : size;
}

// How many values lie between neighbours along each axis.
static void find_pitches(const mp_dataset *dataset, int64_t pitches[MP_MAX_AXES]) {
  pitches[dataset->rank - 1] = 1;
  for (int axis = dataset->rank - 1; axis > 0; axis--)
    pitches[axis - 1] = pitches[axis] * dataset->extents[axis];
}

// Reads a run of values as a few hyperslabs: partial rows at its ends, and whole rows between them.
static bool read_values_as_slabs(const mp_dataset *dataset, int64_t first, int64_t count,
                                 char *out) {
  int64_t pitches[MP_MAX_AXES];
  find_pitches(dataset, pitches);
  while (count > 0) {
    int along = 0;
    while (along + 1 < dataset->rank && (first % pitches[along] != 0 || count < pitches[along]))
      along++;
    mp_axis_range slab[MP_MAX_AXES] = {0};
    for (int axis = 0; axis < dataset->rank; axis++)
      slab[axis] = (mp_axis_range){first / pitches[axis] % dataset->extents[axis], 1,
                                   axis > along ? dataset->extents[axis] : 1};
    slab[along].count = MP_MIN(count / pitches[along], dataset->extents[along] - slab[along].start);
    if (!dataset->kind->read_slab(dataset, slab, out))
      return false;
    const int64_t done = slab[along].count * pitches[along];
    first += done;
    count -= done;
    out += (size_t)done * mp_number_bytes(dataset->type);
  }
  return true;
}

static bool read_unconverted(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  return dataset->kind->read_values ? dataset->kind->read_values(dataset, first, count, out)
                                    : read_values_as_slabs(dataset, first, count, out);
}

static bool read_converted(const mp_dataset *dataset, int64_t first, int64_t count,
                           mp_number_type as, void *out) {
  MP_HOST_SCRATCH void *stored =
      mp_host_alloc_unset((size_t)count * mp_number_bytes(dataset->type));
  if (!read_unconverted(dataset, first, count, stored))
    return false;
  const int64_t misfit = mp_numbers_convert(stored, dataset->type, out, as, count);
  if (misfit < 0)
    return true;
  MP_HOST_SCRATCH char *value = mp_number_text(stored, dataset->type, misfit);
  return mp_fail(MP_BAD_INPUT, "%s, row %" PRId64 ": %s must be read as %s, which cannot hold it",
                 dataset->label, (first + misfit) / dataset->components, value, mp_number_name(as));
}

bool mp_dataset_read_values(const mp_dataset *dataset, int64_t first, int64_t count,
                            mp_number_type as, void *out) {
  if (count == 0 || mp_failed())
    return !mp_failed();
  if (!dataset->is_numeric)
    return mp_fail(MP_BAD_INPUT, "%s must hold numbers of at most 64 bits", dataset->label);
  if (mp_dataset_size(dataset) >= MP_ABSURD_COUNT || count > mp_dataset_size(dataset) - first)
    return mp_fail(MP_BAD_INPUT, "%s has %" PRId64 " values, and cannot give %" PRId64,
                   dataset->label, mp_dataset_size(dataset), first + count);
  const bool converts = as != dataset->type;
  const int64_t step = converts || dataset->kind->needs_buffers ? PIECE_VALUES : count;
  for (int64_t done = 0; done < count && !mp_failed(); done += step) {
    char *piece = (char *)out + (size_t)done * mp_number_bytes(as);
    if (converts)
      read_converted(dataset, first + done, MP_MIN(step, count - done), as, piece);
    else
      read_unconverted(dataset, first + done, MP_MIN(step, count - done), piece);
  }
  return !mp_failed();
}

bool mp_dataset_read(const mp_dataset *dataset, int64_t first, int64_t rows, mp_number_type as,
                     void *out) {
  return mp_dataset_read_values(dataset, first * dataset->components, rows * dataset->components,
                                as, out);
}

// Picks a hyperslab out of a dataset that can only read runs of values.
typedef struct {
  const mp_dataset *dataset;
  const mp_axis_range *slab;
  int64_t pitches[MP_MAX_AXES];
  int dense_axis; // From this axis on, the selected values lie side by side.
  int64_t run;    // The length of each such run.
  int64_t last;   // The place of the last selected value.
  char *out;
  char *buffer; // Holds values [buffer_start, buffer_end), so that short runs share a read.
  int64_t buffer_start, buffer_end;
} slab_picker;

static void pick_run(slab_picker *p, int64_t first) {
  const mp_number_type type = p->dataset->type;
  const size_t bytes = mp_number_bytes(type);
  if (p->run > PIECE_VALUES / 8) {
    mp_dataset_read_values(p->dataset, first, p->run, type, p->out);
  } else {
    if (first + p->run > p->buffer_end) {
      p->buffer_start = first;
      p->buffer_end = MP_MIN(first + PIECE_VALUES, p->last + 1);
      mp_dataset_read_values(p->dataset, first, p->buffer_end - first, type, p->buffer);
    }
    memcpy(p->out, p->buffer + (size_t)(first - p->buffer_start) * bytes, (size_t)p->run * bytes);
  }
  p->out += (size_t)p->run * bytes;
}

static void pick(slab_picker *p, int axis, int64_t first) {
  if (axis == p->dense_axis) {
    pick_run(p, first);
    return;
  }
  for (int64_t at = 0; at < p->slab[axis].count && !mp_failed(); at++)
    pick(p, axis + 1, first + at * p->slab[axis].stride * p->pitches[axis]);
}

bool mp_dataset_read_slab(const mp_dataset *dataset, const mp_axis_range *slab, void *out) {
  if (dataset->kind->read_slab)
    return dataset->kind->read_slab(dataset, slab, out);
  MP_HOST_SCRATCH char *buffer = mp_host_alloc_unset(PIECE_VALUES * sizeof(double));
  slab_picker p = {dataset,  slab,       .dense_axis = dataset->rank,
                   .run = 1, .out = out, .buffer = buffer};
  find_pitches(dataset, p.pitches);
  int64_t first = 0;
  for (int axis = dataset->rank - 1; axis >= 0; axis--) {
    const mp_axis_range range = slab[axis];
    first += range.start * p.pitches[axis];
    p.last += (range.start + (range.count - 1) * range.stride) * p.pitches[axis];
    if (p.dense_axis == axis + 1 &&
        (range.count == 1 || (range.stride == 1 && p.run == p.pitches[axis]))) {
      p.dense_axis = axis;
      p.run *= range.count;
    }
  }
  pick(&p, 0, first);
  return !mp_failed();
}
