// Copies between the host and the back end. A GPU's go through two pinned windows in turn.
#include "kernels/backend/memory.h"

#include "kernels/base/host_limit.h"

#include <assert.h>

typedef struct {
  void *windows[2];
  void (*release)(void *window); // Of the back end that made them.
} window_pair;

static void free_windows(void *part) {
  const window_pair *pair = part;
  for (int which = 0; which < 2; which++)
    if (pair->windows[which]) {
      mp_host_limit_forget(pair->windows[which]);
      pair->release(pair->windows[which]);
    }
}

MP_DEFINE_PART(window_pair, pinned, MP_PART_WINDOWS, free_windows)

static void *pinned_window(int which) {
  void **windows = pinned()->windows;
  pinned()->release = mp_backend()->release_outside_pool;
  if (!windows[which] && !mp_failed())
    windows[which] = mp_host_limit_alloc(mp_backend()->alloc_pinned, MP_STREAM_WINDOW_BYTES);
  return windows[which];
}

static int64_t rows_per_window(size_t row_bytes) {
  assert(row_bytes > 0 && row_bytes <= MP_STREAM_WINDOW_BYTES);
  return (int64_t)(MP_STREAM_WINDOW_BYTES / row_bytes);
}

int64_t mp_stream_windows(int64_t rows, size_t row_bytes) {
  return (rows + rows_per_window(row_bytes) - 1) / rows_per_window(row_bytes);
}

// Walks the array itself, where the host can reach it.
static void stream_in_place(char *array, int64_t rows, size_t row_bytes, mp_window_callback *visit,
                            void *context) {
  const int64_t step = rows_per_window(row_bytes);
  for (int64_t first = 0; first < rows && !mp_failed(); first += step)
    visit(context, first, MP_MIN(step, rows - first), array + (size_t)first * row_bytes);
}

void mp_stream_in(void *array, int64_t rows, size_t row_bytes, mp_window_callback *fill,
                  void *context) {
  if (mp_backend()->is_host) {
    stream_in_place(array, rows, row_bytes, fill, context);
    return;
  }
  const int64_t step = rows_per_window(row_bytes);
  for (int64_t first = 0; first < rows; first += step) {
    const int which = (int)(first / step % 2);
    const int64_t count = MP_MIN(step, rows - first);
    void *window = pinned_window(which);
    mp_backend()->wait_for_event(which);
    if (mp_failed())
      return;
    fill(context, first, count, window);
    mp_copy((char *)array + (size_t)first * row_bytes, window, (size_t)count * row_bytes);
    mp_backend()->record_event(which);
  }
}

void mp_stream_out(const void *array, int64_t rows, size_t row_bytes, mp_window_callback *use,
                   void *context) {
  if (mp_backend()->is_host) {
    stream_in_place((char *)array, rows, row_bytes, use, context);
    return;
  }
  // Double buffering: each turn starts one window's copy, then uses the window before it.
  const int64_t step = rows_per_window(row_bytes);
  for (int64_t first = 0; first < rows + step; first += step) {
    const int which = (int)(first / step % 2);
    if (first < rows) {
      mp_copy(pinned_window(which), (const char *)array + (size_t)first * row_bytes,
              (size_t)MP_MIN(step, rows - first) * row_bytes);
      mp_backend()->record_event(which);
    }
    if (first == 0)
      continue;
    mp_backend()->wait_for_event(!which);
    if (mp_failed())
      return;
    use(context, first - step, MP_MIN(step, rows - first + step), pinned_window(!which));
  }
}

// One core cannot keep up with the link to a GPU, least of all into pages that are new.
static void copy_on_host(char *to, const char *from, int64_t bytes) {
  enum { BLOCK_BYTES = 1 << 20 };
  if (bytes <= BLOCK_BYTES) {
    memcpy(to, from, (size_t)bytes);
    return;
  }
#pragma omp parallel for
  for (int64_t at = 0; at < bytes; at += BLOCK_BYTES)
    memcpy(to + at, from + at, (size_t)MP_MIN(BLOCK_BYTES, bytes - at));
}

static void copy_from_host(void *host, int64_t first, int64_t bytes, void *window) {
  copy_on_host(window, (const char *)host + first, bytes);
}

static void copy_to_host(void *host, int64_t first, int64_t bytes, void *window) {
  copy_on_host((char *)host + first, window, bytes);
}

void mp_upload(void *array, const void *host, size_t bytes) {
  enum { FEW_BYTES = 32 << 10 }; // The driver takes a copy of so few, with no wait for a window.
  if (bytes <= FEW_BYTES)
    mp_copy(array, host, bytes);
  else
    mp_stream_in(array, (int64_t)bytes, 1, copy_from_host, (void *)host);
}

void mp_download(void *host, const void *array, size_t bytes) {
  mp_stream_out(array, (int64_t)bytes, 1, copy_to_host, host);
  if (mp_failed())
    memset(host, 0, bytes);
}

void *mp_alloc_from_host(const void *host, int64_t count, size_t item_bytes) {
  void *array = mp_alloc(count, item_bytes);
  mp_upload(array, host, (size_t)count * item_bytes);
  return array;
}

static bool is_on_backend(const void *memory) {
  return mp_backend()->is_host || mp_backend()->is_on_a_device(memory);
}

void mp_copy_in(void *array, const void *callers, size_t bytes) {
  (is_on_backend(callers) ? mp_copy : mp_upload)(array, callers, bytes);
}

void mp_copy_out(void *callers, const void *array, size_t bytes) {
  (is_on_backend(callers) ? mp_copy : mp_download)(callers, array, bytes);
  mp_backend_wait();
}

void *mp_comm_buffer_alloc(size_t bytes, bool stays_on_gpu) {
  if (mp_backend()->is_host || mp_failed())
    return mp_alloc(1, bytes);
  return stays_on_gpu ? mp_backend()->alloc_shareable(bytes)
                      : mp_host_limit_alloc(mp_backend()->alloc_pinned, bytes);
}

void mp_comm_buffer_free(void *comm_buffer) {
  if (mp_backend()->is_host || !comm_buffer) {
    mp_free(comm_buffer);
    return;
  }
  mp_backend()->wait();
  mp_host_limit_forget(comm_buffer);
  mp_backend()->release_outside_pool(comm_buffer);
}
