#include "tests/support/support.h"

#include "kernels/backend/memory.h"
#include "kernels/select_backend.h"

#include <omp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void **host_memory, **uploads;
static int host_count, upload_count;
static uint64_t random_state;

void *test_alloc(int64_t count, size_t item_bytes) {
  void *memory = mp_host_alloc((size_t)count, item_bytes);
  *MP_APPEND(host_memory, host_count) = memory;
  return memory;
}

char *test_format(const char *format, ...) {
  enum { MAX_BYTES = 1 << 14 };
  char *text = TEST_NEW(char, MAX_BYTES);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, MAX_BYTES, format, arguments);
  va_end(arguments);
  return text;
}

void test_abort(const char *file, int line, const char *message) {
  cr_assert_fail("%s:%d: %s", file, line, message);
  abort();
}

static uint64_t random_bits(void) {
  return mp_hash(random_state++);
}

int32_t test_random_below(int64_t limit) {
  return (int32_t)(random_bits() % (uint64_t)limit);
}

double test_random_real(void) {
  return (double)(random_bits() >> 11) * 0x1p-52 - 1;
}

int32_t *test_random_permutation(int32_t count) {
  int32_t *order = TEST_NEW(int32_t, count);
  for (int32_t at = 0; at < count; at++) {
    const int32_t other = test_random_below(at + 1);
    order[at] = order[other];
    order[other] = at;
  }
  return order;
}

void *test_random_bytes(int64_t bytes) {
  uint64_t *words = TEST_NEW(uint64_t, bytes / 8 + 1);
  for (int64_t at = 0; at <= bytes / 8; at++)
    words[at] = random_bits();
  return words;
}

bool test_has_gpu(void) {
  const char *why_none;
  return mp_backend_count_gpus(&why_none) > 0;
}

void test_require_gpu(void) {
  const char *why_none = "";
  if (mp_backend_count_gpus(&why_none) > 0)
    return;
  const char *needs_gpu = getenv("MESHPIPE_TEST_NEEDS_GPU");
  REQUIRE(!needs_gpu || !needs_gpu[0], "no GPU: %s", why_none);
  cr_skip_test("no GPU: %s", why_none);
}

void test_open_backend(bool on_gpu, bool checking) {
  omp_set_num_threads(3); // Uneven shares, whatever the machine.
  if (on_gpu) {
    test_require_gpu();
    const char *why_not = mp_backend_use_gpu(0, checking);
    REQUIRE(!why_not, "%s", why_not);
  } else {
    mp_backend_use_cpu(checking);
  }
  REQUIRE(!mp_failed(), "%s", mp_current->failure.message);
}

void test_close_backend(void) {
  while (upload_count > 0)
    mp_free(uploads[--upload_count]);
  mp_backend_wait();
  cr_assert(!mp_failed(), "%s", mp_current->failure.message);
  cr_assert_eq(mp_live_bytes(), 0, "arrays of %zu bytes leaked", mp_live_bytes());
}

void *test_upload(const void *host, int64_t count, size_t item_bytes) {
  void *array = mp_alloc_from_host(host, count, item_bytes);
  *MP_APPEND(uploads, upload_count) = array;
  return array;
}

void *test_download(const void *array, int64_t count, size_t item_bytes) {
  void *host = test_alloc(count, item_bytes);
  mp_download(host, array, (size_t)count * item_bytes);
  REQUIRE(!mp_failed(), "%s", mp_current->failure.message);
  return host;
}
