#include "kernels/backend/memory.h"

#include "kernels/base/host.h"
#include "kernels/base/progress.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum { POISON_BYTE = 0xf7 }; // Negative as an index, and huge as a real.

typedef struct {
  void *memory;
  size_t bytes;
} allocation;

// Few arrays are live at once, and the newest tend to go first, so a list will do.
typedef struct {
  allocation *live;
  int live_count;
  size_t live_bytes, peak_bytes;
} array_list;

static void free_list(void *part) {
  free(((array_list *)part)->live);
}

MP_DEFINE_PART(array_list, arrays, MP_PART_ARRAYS, free_list)

void mp_fail_for_memory(double needed_bytes) {
  const double mebibyte = 1 << 20, margin = 1.3,
               whole = fmax(needed_bytes, mp_current->budget.expected_bytes);
  const double room = fmin(mp_current->budget.bytes_for_a_rank, needed_bytes);
  mp_fail(
      MP_RUN_FAILED,
      "out of %s memory: a rank needs %.0f MiB now and about %.0f MiB at its peak, and has under "
      "%.0f MiB; about %.0f ranks would do, %s",
      mp_backend()->is_host ? "host" : "GPU", ceil(needed_bytes / mebibyte), ceil(whole / mebibyte),
      ceil(room / mebibyte), ceil(mp_current->budget.ranks * margin * whole / room),
      mp_backend()->is_host ? "with as much for each" : "with as much GPU memory for each");
}

void *mp_alloc(int64_t count, size_t item_bytes) {
  mp_progress_tick();
  if (mp_failed())
    return NULL;
  assert(count >= 0);
  size_t bytes;
  const bool overflows =
      __builtin_mul_overflow((size_t)count, item_bytes, &bytes) || bytes > SIZE_MAX / 2;
  bytes = MP_MAX(bytes, 1);
  void *memory = overflows ? NULL : mp_backend()->alloc(bytes);
  if (!memory) {
    mp_fail_for_memory((double)arrays()->live_bytes + (double)count * (double)item_bytes);
    return NULL;
  }
  *MP_APPEND(arrays()->live, arrays()->live_count) = (allocation){memory, bytes};
  arrays()->live_bytes += bytes;
  arrays()->peak_bytes = MP_MAX(arrays()->peak_bytes, arrays()->live_bytes);
  if (mp_backend()->is_checking)
    mp_fill(memory, POISON_BYTE, bytes);
  return memory;
}

void *mp_alloc_zeroed(int64_t count, size_t item_bytes) {
  void *array = mp_alloc(count, item_bytes);
  mp_fill(array, 0, (size_t)count * item_bytes);
  return array;
}

void mp_free(const void *array) {
  if (!array)
    return;
  int at = arrays()->live_count - 1;
  while (at >= 0 && arrays()->live[at].memory != array)
    at--;
  if (at < 0) // It is no array of the current context.
    abort();
  mp_backend()->release(arrays()->live[at].memory, arrays()->live[at].bytes);
  arrays()->live_bytes -= arrays()->live[at].bytes;
  arrays()->live[at] = arrays()->live[--arrays()->live_count];
}

void mp_free_variable(void *variable) {
  void *array;
  memcpy(&array, variable, sizeof array);
  mp_free(array);
  memset(variable, 0, sizeof array);
}

size_t mp_live_bytes(void) {
  return arrays()->live_bytes;
}

size_t mp_peak_bytes(void) {
  return arrays()->peak_bytes;
}

void mp_forget_peak(void) {
  arrays()->peak_bytes = arrays()->live_bytes;
  mp_backend()->trim();
}

void mp_fill(void *array, int byte, size_t bytes) {
  if (bytes > 0 && !mp_failed())
    mp_backend()->fill(array, byte, bytes);
}

void mp_copy(void *to, const void *from, size_t bytes) {
  if (bytes > 0 && !mp_failed())
    mp_backend()->copy(to, from, bytes);
}

void *mp_duplicate(const void *array, int64_t count, size_t item_bytes) {
  return mp_join(array, count, NULL, 0, item_bytes);
}

void *mp_join(const void *head, int64_t head_count, const void *tail, int64_t tail_count,
              size_t item_bytes) {
  char *joined = mp_alloc(head_count + tail_count, item_bytes);
  if (joined) {
    mp_copy(joined, head, (size_t)head_count * item_bytes);
    mp_copy(joined + (size_t)head_count * item_bytes, tail, (size_t)tail_count * item_bytes);
  }
  return joined;
}
