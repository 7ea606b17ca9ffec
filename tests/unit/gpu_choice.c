#include "pipeline/platform/resources.h"
#include "tests/support/support.h"

Test(gpu_choice, ranks_that_see_the_same_gpus_take_turns) {
  static const struct {
    uint64_t views[4];
    int gpus, expected[4];
  } cases[] = {
      {{7, 7, 7, 7}, 4, {0, 1, 2, 3}}, {{7, 7, 7, 7}, 2, {0, 1, 0, 1}},
      {{1, 2, 3, 4}, 1, {0, 0, 0, 0}}, {{1, 1, 2, 2}, 2, {0, 1, 0, 1}},
      {{1, 2, 1, 2}, 2, {0, 0, 1, 1}},
  };
  for (int at = 0; at < MP_COUNT_OF(cases); at++)
    for (int rank = 0; rank < 4; rank++)
      cr_assert_eq(mp_choose_gpu(cases[at].views, rank, cases[at].gpus), cases[at].expected[rank]);
}
