// What all the Criterion tests share. Each test is a process of its own.
#pragma once

#include "kernels/base/host.h"

#include <criterion/criterion.h>

// Zeroed host memory that lasts until the test ends.
void *test_alloc(int64_t count, size_t item_bytes);
#define TEST_NEW(type, count) ((type *)test_alloc(count, sizeof(type)))
char *test_format(const char *format, ...) MP_PRINTF(1);

// These draw on one stream of random numbers, which starts alike in every test.
int32_t test_random_below(int64_t limit);
double test_random_real(void); // In [-1, 1).
int32_t *test_random_permutation(int32_t count);
void *test_random_bytes(int64_t bytes);

bool test_has_gpu(void);

// Skips the test unless there is a GPU; fails it instead if MESHPIPE_TEST_NEEDS_GPU is set.
void test_require_gpu(void);

void test_open_backend(bool on_gpu, bool checking);

// Checks that nothing failed or leaked on the back end.
void test_close_backend(void);

// Copies that last until the test ends.
void *test_upload(const void *host, int64_t count, size_t item_bytes);
void *test_download(const void *array, int64_t count, size_t item_bytes);

// Defines a test for each back end, with its tuned kernels and in checking mode.
#define KERNEL_TEST_ON(suite, name, variant, on_gpu, checking)                                     \
  Test(suite, name##_##variant, .timeout = 120) {                                                  \
    test_open_backend(on_gpu, checking);                                                           \
    suite##_##name##_body();                                                                       \
    test_close_backend();                                                                          \
  }
#define KERNEL_TEST(suite, name)                                                                   \
  static void suite##_##name##_body(void);                                                         \
  KERNEL_TEST_ON(suite, name, cpu, false, false)                                                   \
  KERNEL_TEST_ON(suite, name, cpu_checking, false, true)                                           \
  KERNEL_TEST_ON(suite, name, cuda, true, false)                                                   \
  KERNEL_TEST_ON(suite, name, cuda_checking, true, true)                                           \
  static void suite##_##name##_body(void)

// cr_assert reports every pass to the runner, which is too slow for an inner loop.
#define REQUIRE(condition, ...)                                                                    \
  do {                                                                                             \
    if (!(condition))                                                                              \
      test_abort(__FILE__, __LINE__, test_format(__VA_ARGS__));                                    \
  } while (0)
_Noreturn void test_abort(const char *file, int line, const char *message);
