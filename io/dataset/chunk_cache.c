// Age is measured in bytes read. A chunk is dropped once 8 MiB, and one more for each thread, have
// been read without it. That keeps what is in use whatever the chunks' shape, and however many
// datasets are read side by side.
#include "io/dataset/chunk_cache.h"

#include "kernels/base/host.h"
#include "kernels/base/host_limit.h"

#include <omp.h>
#include <stdlib.h>
#include <sys/queue.h>

enum {
  MIB = 1 << 20,
  BUCKETS = 1 << 14,
  DATASET_CLOCKS = 256,
  ENTRY_BYTES = 256, // The least that a chunk or a read counts for, which bounds the entries.
  BUDGET_OF_A_THREAD = 32 * MIB,
};

typedef struct entry {
  mp_chunk chunk;
  const mp_chunk_source *source;
  int64_t number;
  uint64_t used_at;
  int users; // The queue counts as one until the chunk is decoded.
  bool is_decoded, is_read, is_listed;
  omp_lock_t decoding;
  LIST_ENTRY(entry) in_bucket;
  TAILQ_ENTRY(entry) by_age;
  STAILQ_ENTRY(entry) in_queue;
} entry;

typedef STAILQ_HEAD(entry_queue, entry) entry_queue;

struct mp_chunk_cache {
  LIST_HEAD(, entry) buckets[BUCKETS];
  TAILQ_HEAD(, entry) by_age;
  entry_queue queue;
  int64_t count;
  size_t bytes;
  uint64_t now, dataset_used_at[DATASET_CLOCKS]; // Datasets that share a clock only stay longer.
};

void *mp_chunk_alloc(size_t bytes) {
  // Every release of scratch memory searches the counted buffers, so those must be few.
  return bytes < MIB / 2 ? mp_host_alloc_unset(bytes) : mp_host_alloc_large(bytes);
}

mp_chunk_cache *mp_chunk_cache_new(void) {
  mp_chunk_cache *cache = MP_HOST_NEW(mp_chunk_cache, 1);
  TAILQ_INIT(&cache->by_age);
  STAILQ_INIT(&cache->queue);
  return cache;
}

static void free_entry(entry *e) {
  omp_destroy_lock(&e->decoding);
  mp_host_free_variable(&e->chunk.values);
  free(e->chunk.fault);
  free(e);
}

void mp_chunk_cache_free(mp_chunk_cache *cache) {
  for (entry *e = cache ? TAILQ_FIRST(&cache->by_age) : NULL, *next; e; e = next) {
    next = TAILQ_NEXT(e, by_age);
    free_entry(e);
  }
  free(cache);
}

// The functions from here to `plan` need the critical section.

static size_t bucket_of(const mp_chunk_source *source, int64_t number) {
  return mp_hash_pair(source->dataset->identity, (uint64_t)number) % BUCKETS;
}

static uint64_t *clock_of(mp_chunk_cache *cache, const mp_chunk_source *source) {
  return &cache->dataset_used_at[source->dataset->identity % DATASET_CLOCKS];
}

static entry *look_up(const mp_chunk_cache *cache, const mp_chunk_source *source, int64_t number) {
  entry *e = LIST_FIRST(&cache->buckets[bucket_of(source, number)]);
  while (e && (e->number != number || e->source->dataset->identity != source->dataset->identity ||
               e->source->bytes != source->bytes))
    e = LIST_NEXT(e, in_bucket);
  return e;
}

static void touch(mp_chunk_cache *cache, entry *e) {
  e->used_at = cache->now;
  TAILQ_REMOVE(&cache->by_age, e, by_age);
  TAILQ_INSERT_TAIL(&cache->by_age, e, by_age);
}

static void unlist(mp_chunk_cache *cache, entry *e) {
  LIST_REMOVE(e, in_bucket);
  TAILQ_REMOVE(&cache->by_age, e, by_age);
  e->is_listed = false;
  cache->count--;
  cache->bytes -= e->source->bytes + ENTRY_BYTES;
}

static size_t budget(void) {
  return (size_t)omp_get_max_threads() * BUDGET_OF_A_THREAD;
}

// Moves the chunks that have outlived their lifetime to `retired`. Over the budget, younger ones go
// too, but never so many that each piece of a read would decode its chunks again.
static void retire(mp_chunk_cache *cache, int64_t band, entry_queue *retired) {
  const uint64_t lifetime = (uint64_t)(8 + omp_get_max_threads()) * MIB;
  for (entry *e = TAILQ_FIRST(&cache->by_age), *next; e; e = next) {
    next = TAILQ_NEXT(e, by_age);
    const bool is_full = cache->bytes > budget() && cache->count > MP_MAX_OPEN_DATASETS + 2 * band;
    if (!is_full && cache->now - e->used_at < lifetime)
      return;
    const bool is_awaited = !e->is_read && cache->now - *clock_of(cache, e->source) < lifetime;
    if (e->users == 0 && (is_full || !is_awaited)) {
      unlist(cache, e);
      STAILQ_INSERT_TAIL(retired, e, in_queue);
    }
  }
}

// Takes a retired chunk's memory where it can, as fresh pages cost about as much as inflating.
static entry *enqueue(mp_chunk_cache *cache, const mp_chunk_source *source, int64_t number,
                      entry_queue *retired) {
  entry *e = MP_HOST_NEW(entry, 1), *spare = STAILQ_FIRST(retired);
  *e = (entry){
      .source = source, .number = number, .used_at = cache->now, .users = 1, .is_listed = true};
  omp_init_lock(&e->decoding);
  if (spare) {
    STAILQ_REMOVE_HEAD(retired, in_queue);
    if (spare->source->bytes == source->bytes)
      MP_SWAP(e->chunk.values, spare->chunk.values);
    free_entry(spare);
  }
  LIST_INSERT_HEAD(&cache->buckets[bucket_of(source, number)], e, in_bucket);
  TAILQ_INSERT_TAIL(&cache->by_age, e, by_age);
  STAILQ_INSERT_TAIL(&cache->queue, e, in_queue);
  cache->count++;
  cache->bytes += source->bytes + ENTRY_BYTES;
  return e;
}

static entry *hold(mp_chunk_cache *cache, entry *e) {
  e->users++;
  e->is_read = true;
  *clock_of(cache, e->source) = cache->now;
  return e;
}

// A faulty chunk is not kept: its fault may only be that another thread had failed.
static void let_go(mp_chunk_cache *cache, entry *e) {
  if (e->chunk.fault && e->is_listed)
    unlist(cache, e);
  if (--e->users == 0 && !e->is_listed)
    free_entry(e);
}

// Holds the forecast's first chunk, and counts those that it has queued.
static entry *plan(mp_chunk_cache *cache, const mp_chunk_source *source,
                   const mp_chunk_forecast *forecast, int *queued) {
  entry *wanted = look_up(cache, source, forecast->numbers[0]);
  if (wanted)
    return hold(cache, wanted);
  *clock_of(cache, source) = cache->now;
  entry_queue retired = STAILQ_HEAD_INITIALIZER(retired);
  retire(cache, forecast->band, &retired);
  wanted = hold(cache, enqueue(cache, source, forecast->numbers[0], &retired));
  *queued = 1;
  // A short read that continues no other, such as a small part's time step, may be the only one.
  const bool goes_on = omp_in_parallel() || look_up(cache, source, forecast->previous);
  const int count = goes_on ? forecast->count : forecast->in_read;
  // Reading ahead must not be what exhausts a memory limit. A chunk may take thrice its size.
  const size_t affordable = mp_host_limit_room_for_spares() / 3 / source->bytes;
  for (int at = 1; at < count && (size_t)*queued < affordable; at++) {
    if (at >= forecast->in_row && cache->bytes + source->bytes > budget())
      break;
    if (!look_up(cache, source, forecast->numbers[at])) {
      enqueue(cache, source, forecast->numbers[at], &retired);
      ++*queued;
    }
  }
  for (entry *e = STAILQ_FIRST(&retired), *next; e; e = next) {
    next = STAILQ_NEXT(e, in_queue);
    free_entry(e);
  }
  return wanted;
}

static void decode(entry *e) {
  if (!e->chunk.values)
    e->chunk.values = mp_chunk_alloc(e->source->bytes + MP_CHUNK_SLACK);
  if (e->chunk.values && !mp_failed())
    e->source->decode(e->source, e->number, &e->chunk);
  if (mp_failed() && !e->chunk.fault)
    e->chunk.fault = mp_format("%s was not read", e->source->dataset->label);
}

static void decode_queue(mp_chunk_cache *cache) {
  for (entry *e = NULL;;) {
#pragma omp critical(chunk_cache)
    {
      if (e) {
        e->is_decoded = true;
        omp_unset_lock(&e->decoding);
        let_go(cache, e);
      }
      e = STAILQ_FIRST(&cache->queue);
      if (e) {
        STAILQ_REMOVE_HEAD(&cache->queue, in_queue);
        omp_set_lock(&e->decoding);
      }
    }
    if (!e)
      return;
    decode(e);
  }
}

static const mp_chunk *wait_for(mp_chunk_cache *cache, entry *e) {
  decode_queue(cache); // After this the chunk is decoded, or another thread holds its lock.
  omp_set_lock(&e->decoding);
  omp_unset_lock(&e->decoding);
  return &e->chunk;
}

const mp_chunk *mp_chunk_find(const mp_chunk_source *source, int64_t number) {
  mp_chunk_cache *cache = source->dataset->pool->chunks;
  entry *e;
  bool is_decoded;
#pragma omp critical(chunk_cache)
  {
    e = look_up(cache, source, number);
    is_decoded = e && hold(cache, e)->is_decoded;
  }
  return !e ? NULL : is_decoded ? &e->chunk : wait_for(cache, e);
}

// In a parallel loop, tasks reach the threads that have run out of work and wait at its end.
static void call_helpers(mp_chunk_cache *cache, int queued) {
  if (omp_in_parallel()) {
    for (int helper = 1; helper < MP_MIN(queued, omp_get_num_threads()); helper++) {
#pragma omp task
      decode_queue(cache);
    }
  } else if (queued > 1) {
#pragma omp parallel
    decode_queue(cache);
  }
}

const mp_chunk *mp_chunk_fetch(const mp_chunk_source *source, const mp_chunk_forecast *forecast) {
  mp_chunk_cache *cache = source->dataset->pool->chunks;
  entry *e;
  int queued = 0;
#pragma omp critical(chunk_cache)
  e = plan(cache, source, forecast, &queued);
  call_helpers(cache, queued);
  return wait_for(cache, e);
}

void mp_chunk_release(const mp_chunk_source *source, const mp_chunk *chunk, size_t bytes_read) {
  mp_chunk_cache *cache = source->dataset->pool->chunks;
  entry *e = (entry *)chunk;
#pragma omp critical(chunk_cache)
  {
    cache->now += MP_MAX(bytes_read, ENTRY_BYTES);
    if (e->is_listed)
      touch(cache, e);
    let_go(cache, e);
  }
}
