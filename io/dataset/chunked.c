#include "io/dataset/chunked.h"

#include "io/dataset/shuffle.h"
#include "kernels/base/host.h"

#include <assert.h>
#include <omp.h>

static int64_t chunks_along(const mp_chunk_source *source, int axis) {
  return (source->dataset->extents[axis] - 1) / source->extents[axis] + 1;
}

void mp_chunked_corner(const mp_chunk_source *source, int64_t number, int64_t *corner) {
  for (int axis = source->dataset->rank - 1; axis >= 0; axis--) {
    corner[axis] = number % chunks_along(source, axis) * source->extents[axis];
    number /= chunks_along(source, axis);
  }
}

// Visits the chunks that hold some of a slab, in row-major order.
typedef struct {
  const mp_chunk_source *source;
  int rank;
  mp_axis_range slab[MP_MAX_AXES];
  int64_t at[MP_MAX_AXES]; // The present chunk's first place in the slab.
} walk;

static int64_t index_along(const walk *w, int axis) {
  return w->slab[axis].start + w->at[axis] * w->slab[axis].stride;
}

// How many of the slab's indices the present chunk has.
static int64_t count_along(const walk *w, int axis) {
  const int64_t extent = w->source->extents[axis], left = extent - index_along(w, axis) % extent;
  return MP_MIN((left - 1) / w->slab[axis].stride + 1, w->slab[axis].count - w->at[axis]);
}

static int64_t chunk_number(const walk *w) {
  int64_t number = 0;
  for (int axis = 0; axis < w->rank; axis++)
    number =
        number * chunks_along(w->source, axis) + index_along(w, axis) / w->source->extents[axis];
  return number;
}

// Returns false after the last chunk.
static bool advance(walk *w) {
  for (int axis = w->rank - 1; axis >= 0; axis--) {
    w->at[axis] += count_along(w, axis);
    if (w->at[axis] < w->slab[axis].count)
      return true;
    w->at[axis] = 0;
  }
  return false;
}

// Several for each thread, so that the threads end together though chunks differ in cost. Not
// many, as those past the end of a rank's rows or of a time step are decoded in vain.
static int chunks_to_decode(const mp_chunk_source *source) {
  enum { BYTES_OF_A_THREAD = 2 << 20, MOST_OF_A_THREAD = 8 };
  const int threads = omp_get_max_threads();
  const size_t each = MP_MIN(BYTES_OF_A_THREAD / source->bytes, MOST_OF_A_THREAD);
  return threads == 1 ? 1 : threads * MP_MAX((int)each, 1);
}

// Expects later reads to continue this one along its outermost axis that has several indices.
static const mp_chunk *fetch_ahead(walk w) {
  const int most = chunks_to_decode(w.source);
  MP_HOST_SCRATCH int64_t *numbers = MP_HOST_NEW(int64_t, most);
  mp_chunk_forecast forecast = {numbers, .band = 1};
  int outer = 0;
  while (outer < w.rank - 1 && w.slab[outer].count == 1)
    outer++;
  int64_t pitch = 1;
  for (int axis = outer + 1; axis < w.rank; axis++) {
    pitch *= chunks_along(w.source, axis);
    const mp_axis_range range = w.slab[axis];
    forecast.band *=
        MP_MIN(range.count, (range.count - 1) * range.stride / w.source->extents[axis] + 2);
  }
  forecast.previous = chunk_number(&w) - pitch;
  mp_axis_range *range = &w.slab[outer];
  const int64_t present = w.at[outer], end = range->count;
  if (range->count > 1)
    range->count = (w.source->dataset->extents[outer] - 1 - range->start) / range->stride + 1;
  do {
    forecast.in_row += w.at[outer] == present;
    forecast.in_read += w.at[outer] < end;
    numbers[forecast.count++] = chunk_number(&w);
  } while (forecast.count < most && advance(&w));
  return mp_chunk_fetch(w.source, &forecast);
}

// One loop of a copy from a chunk to a slab. The steps count values.
typedef struct {
  int64_t count, from_step, to_step;
} loop;

typedef struct {
  const mp_chunk *chunk;
  size_t width, chunk_values;
  loop loops[MP_MAX_AXES + 1]; // The innermost comes first.
} copy;

static void copy_strided(unsigned char *to, const unsigned char *from, loop run, size_t width) {
#define COPY_AS(bytes)                                                                             \
  for (int64_t at = 0; width == (bytes) && at < run.count; at++)                                   \
    memcpy(to + at * run.to_step * (bytes), from + at * run.from_step * (bytes), bytes);
  COPY_AS(1) COPY_AS(2) COPY_AS(4) COPY_AS(8) // A constant size makes each one move.
}

static void copy_run(const copy *c, int64_t from, unsigned char *to) {
  enum { BLOCK = 512 };
  const loop run = c->loops[0];
  const unsigned char *values = c->chunk->values;
  const bool is_dense = run.from_step == 1 && run.to_step == 1;
  if (!c->chunk->is_shuffled && is_dense) {
    memcpy(to, values + (size_t)from * c->width, (size_t)run.count * c->width);
  } else if (!c->chunk->is_shuffled) {
    copy_strided(to, values + (size_t)from * c->width, run, c->width);
  } else if (is_dense) {
    mp_unshuffle(values + from, c->chunk_values, c->width, (size_t)run.count, to);
  } else {
    unsigned char block[BLOCK * sizeof(double)];
    const int64_t step = (BLOCK - 1) / run.from_step + 1;
    for (int64_t at = 0; at < run.count; at += step) {
      const loop part = {MP_MIN(step, run.count - at), run.from_step, run.to_step};
      mp_unshuffle(values + from + at * run.from_step, c->chunk_values, c->width,
                   (size_t)((part.count - 1) * run.from_step + 1), block);
      copy_strided(to + (size_t)(at * run.to_step) * c->width, block, part, c->width);
    }
  }
}

static void copy_loops(const copy *c, int depth, int64_t from, unsigned char *to) {
  const loop l = c->loops[depth];
  if (depth == 0)
    copy_run(c, from, to);
  for (int64_t at = 0; depth > 0 && at < l.count; at++)
    copy_loops(c, depth - 1, from + at * l.from_step, to + (size_t)(at * l.to_step) * c->width);
}

// Copies the present chunk's part of the slab, and returns its size in bytes.
static size_t copy_part(const walk *w, const mp_chunk *chunk, unsigned char *out) {
  enum { SHORT_RUN = 8 };
  const size_t width = mp_number_bytes(w->source->dataset->type);
  copy c = {chunk, width, w->source->bytes / width, {{1, 1, 1}}};
  int depth = 0;
  int64_t from = 0, to = 0, from_pitch = 1, to_pitch = 1, values = 1;
  for (int axis = w->rank - 1; axis >= 0; axis--) {
    const int64_t count = count_along(w, axis);
    const loop l = {count, count > 1 ? from_pitch * w->slab[axis].stride : 1, to_pitch};
    loop *inner = &c.loops[depth];
    if (l.from_step == inner->count * inner->from_step &&
        l.to_step == inner->count * inner->to_step)
      inner->count *= count;
    else if (count > 1)
      c.loops[inner->count > 1 ? ++depth : depth] = l;
    from += index_along(w, axis) % w->source->extents[axis] * from_pitch;
    to += w->at[axis] * to_pitch;
    from_pitch *= w->source->extents[axis];
    to_pitch *= w->slab[axis].count;
    values *= count;
  }
  if (depth > 0 && c.loops[0].count < MP_MIN(SHORT_RUN, c.loops[1].count))
    MP_SWAP(c.loops[0], c.loops[1]);
  copy_loops(&c, depth, from, out + (size_t)to * width);
  return (size_t)values * width;
}

bool mp_chunked_read_slab(const mp_chunk_source *source, const mp_axis_range *slab, void *out) {
  walk w = {.source = source, .rank = source->dataset->rank};
  assert(w.rank >= 1 && w.rank <= MP_MAX_AXES);
  for (int axis = 0; axis < w.rank; axis++) {
    if (slab[axis].count == 0)
      return !mp_failed();
    w.slab[axis] = slab[axis];
  }
  do {
    const mp_chunk *chunk = mp_chunk_find(source, chunk_number(&w));
    if (!chunk)
      chunk = fetch_ahead(w);
    if (chunk->fault)
      mp_fail(MP_BAD_INPUT, "%s", chunk->fault);
    mp_chunk_release(source, chunk, chunk->fault ? 0 : copy_part(&w, chunk, out));
  } while (!mp_failed() && advance(&w));
  return !mp_failed();
}
