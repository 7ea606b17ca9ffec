// Host memory for large arrays. Faulting a page in costs more than most kernels spend on it, so
// freed mappings are kept and resized for the next array, up to the most that was ever in use.
#include "kernels/cpu/cpu.h"

#include "kernels/base/host_limit.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, MAX_SPARES = 32 };

typedef struct {
  void *memory;
  size_t bytes;
} mapping;

typedef struct {
  mapping spares[MAX_SPARES];
  int spare_count;
  size_t spare_bytes, used_bytes, peak_bytes;
} page_pool;

static void free_pool(void *part) {
  const page_pool *state = part;
  for (int at = 0; at < state->spare_count; at++)
    munmap(state->spares[at].memory, state->spares[at].bytes);
}

MP_DEFINE_PART(page_pool, pool, MP_PART_CPU_POOL, free_pool)

static bool is_pooled(size_t bytes) {
  return bytes >= HUGE_PAGE && !mp_backend()->is_checking; // Sanitizers see only malloc's bounds.
}

static size_t whole_pages(size_t bytes) {
  return (bytes + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
}

static size_t size_gap(mapping spare, size_t bytes) {
  return spare.bytes > bytes ? spare.bytes - bytes : bytes - spare.bytes;
}

static mapping take_nearest_spare(size_t bytes) {
  int best = 0;
  for (int at = 1; at < pool()->spare_count; at++)
    if (size_gap(pool()->spares[at], bytes) < size_gap(pool()->spares[best], bytes))
      best = at;
  const mapping spare = pool()->spares[best];
  pool()->spares[best] = pool()->spares[--pool()->spare_count];
  pool()->spare_bytes -= spare.bytes;
  return spare;
}

static void keep_spare(void *memory, size_t bytes) {
  if (pool()->spare_count == MAX_SPARES) {
    munmap(memory, bytes);
    return;
  }
  pool()->spares[pool()->spare_count++] = (mapping){memory, bytes};
  pool()->spare_bytes += bytes;
}

static void trim_spares(size_t allowed_bytes) {
  while (pool()->spare_count > 0 && pool()->spare_bytes > allowed_bytes) {
    const mapping spare = take_nearest_spare(pool()->spare_bytes - allowed_bytes);
    munmap(spare.memory, spare.bytes);
  }
}

// Grows a spare mapping, or splits it and keeps the rest. Returns MAP_FAILED if it cannot.
static void *resize_spare(mapping spare, size_t bytes) {
  if (spare.bytes > bytes)
    keep_spare((char *)spare.memory + bytes, spare.bytes - bytes);
  if (spare.bytes >= bytes)
    return spare.memory;
  void *memory = mremap(spare.memory, spare.bytes, bytes, MREMAP_MAYMOVE);
  if (memory == MAP_FAILED)
    munmap(spare.memory, spare.bytes);
  return memory;
}

static void *map_pages(size_t bytes) {
  void *memory =
      pool()->spare_count > 0 ? resize_spare(take_nearest_spare(bytes), bytes) : MAP_FAILED;
  if (memory == MAP_FAILED) {
    trim_spares(0);
    memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
      return NULL;
    madvise(memory, bytes, MADV_HUGEPAGE);
  }
  pool()->used_bytes += bytes;
  pool()->peak_bytes = MP_MAX(pool()->peak_bytes, pool()->used_bytes);
  return memory;
}

// Unmaps the spares that the memory limits leave no room for.
static void trim_to_limits(void) {
  const size_t room = mp_host_limit_room_for_spares();
  trim_spares(MP_MIN(pool()->peak_bytes - pool()->used_bytes, room));
  mp_host_limit_post_spares(pool()->spare_bytes, trim_to_limits);
}

static size_t held_for(size_t bytes) {
  return is_pooled(bytes) ? whole_pages(bytes) : bytes;
}

void *mp_cpu_alloc(size_t bytes) {
  if (!mp_host_limit_reserve(held_for(bytes)))
    return NULL;
  void *memory = is_pooled(bytes) ? map_pages(whole_pages(bytes)) : malloc(bytes);
  if (!memory)
    mp_host_limit_release(held_for(bytes));
  trim_to_limits();
  return memory;
}

void mp_cpu_release(void *memory, size_t bytes) {
  if (is_pooled(bytes)) {
    pool()->used_bytes -= whole_pages(bytes);
    keep_spare(memory, whole_pages(bytes));
  } else {
    free(memory);
  }
  mp_host_limit_release(held_for(bytes));
  trim_to_limits();
}

void mp_cpu_trim(void) {
  pool()->peak_bytes = pool()->used_bytes;
  trim_to_limits();
}
