// Decoded chunks, shared by the threads that read an input. A thread that misses one queues it with
// those that are likely to follow, and all threads decode the queue.
#pragma once

#include "io/dataset/dataset.h"

// Room after a chunk's values, for a checksum that was compressed with them.
enum { MP_CHUNK_SLACK = 4 };

typedef struct {
  unsigned char *values;
  bool is_shuffled; // The first bytes of all values come first, then the second bytes, and so on.
  char *fault;      // Or NULL. Why it cannot be read, as the message of a failure.
} mp_chunk;

// A dataset's chunks, numbered in row-major order. Those of datasets of one identity are shared.
typedef struct mp_chunk_source mp_chunk_source;
struct mp_chunk_source {
  const mp_dataset *dataset;
  int64_t extents[MP_MAX_AXES]; // Of a chunk.
  size_t bytes;
  // Called on any thread. Damage is a `fault` and no failure, as the chunk may never be asked for.
  void (*decode)(const mp_chunk_source *source, int64_t number, mp_chunk *chunk);
};

// A chunk that is wanted now, and then those that should follow it.
typedef struct {
  int64_t *numbers;
  int count;
  int in_row;       // How many of the numbers the present row needs.
  int in_read;      // How many the present read needs.
  int64_t band;     // How many chunks each row of the read crosses.
  int64_t previous; // The chunk that a read of the rows before would have used, or negative.
} mp_chunk_forecast;

mp_chunk_cache *mp_chunk_cache_new(void);
void mp_chunk_cache_free(mp_chunk_cache *cache);

// The chunk, once it is decoded; or NULL if nobody has asked for it lately.
const mp_chunk *mp_chunk_find(const mp_chunk_source *source, int64_t number);

// The forecast's first chunk. The others are decoded with it, as far as there is room.
const mp_chunk *mp_chunk_fetch(const mp_chunk_source *source, const mp_chunk_forecast *forecast);

// Ends the use of a chunk that was found or fetched, of which `bytes_read` bytes were copied.
void mp_chunk_release(const mp_chunk_source *source, const mp_chunk *chunk, size_t bytes_read);

// Unset memory for a chunk, to hold in an MP_HOST_SCRATCH variable. It can fail and return NULL.
void *mp_chunk_alloc(size_t bytes);
