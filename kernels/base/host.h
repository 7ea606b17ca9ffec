// Small host allocations: names, tables and per-rank counts. Mesh-sized arrays come from memory.h.
//
// These never return NULL. A process that cannot get a few bytes cannot take part in an orderly
// stop either, so they call the context's out_of_memory hook.
#pragma once

#include "kernels/base/status.h"

MP_BEGIN_C

// Zeroed host memory, for free().
void *mp_host_alloc(size_t count, size_t item_bytes) __attribute__((returns_nonnull));
#define MP_HOST_NEW(type, count) ((type *)mp_host_alloc((size_t)(count), sizeof(type)))

// Uninitialised host memory, for free().
void *mp_host_alloc_unset(size_t bytes) __attribute__((returns_nonnull));

// Grows `*items` by one zeroed item, counts it, and returns it.
void *mp_host_append(void *items, int *count, size_t item_bytes) __attribute__((returns_nonnull));
#define MP_APPEND(items, count)                                                                    \
  ((__typeof__(items))mp_host_append(&(items), &(count), sizeof *(items)))

// A new string, for free().
char *mp_format(const char *format, ...) MP_PRINTF(1) __attribute__((returns_nonnull));
char *mp_text_copy(const char *text_or_null);

// Adds `item` to the comma-separated `*list`, which may be NULL.
void mp_text_list_add(char **list, const char *item);

// Frees a host pointer when its variable leaves scope.
#define MP_HOST_SCRATCH __attribute__((cleanup(mp_host_free_variable)))
void mp_host_free_variable(void *variable);

// For buffers as large as a share of the mesh. Unlike the others, it can fail and return NULL. Hold
// it in an MP_HOST_SCRATCH variable: after a plain free() it would still count in host_limit.h.
void *mp_host_alloc_large(size_t bytes);

// Mixes a text into a hash.
uint64_t mp_hash_text(uint64_t hash, const char *text);

// Seconds on a monotonic clock.
double mp_seconds(void);

MP_END_C
