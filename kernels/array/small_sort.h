// Sorting a short list within one kernel thread, where no library sort is available.
#pragma once

#include "kernels/base/base.h"

MP_INLINE int64_t mp_id_itself(mp_gid id, const void *context) {
  (void)context;
  return id;
}

// Defines name(items, count, context), which sorts in place by key(item, context). Long lists take
// a heap sort, so that a vertex with a huge valence does not take quadratic time.
#define MP_DEFINE_SMALL_SORT(name, item_type, context_type, key)                                   \
  MP_INLINE void name##_sift(item_type items[], int64_t at, int64_t count, context_type context) { \
    const item_type sinking = items[at];                                                           \
    for (int64_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {              \
      child += child + 1 < count && key(items[child], context) < key(items[child + 1], context);   \
      if (key(items[child], context) <= key(sinking, context))                                     \
        break;                                                                                     \
      items[at] = items[child];                                                                    \
    }                                                                                              \
    items[at] = sinking;                                                                           \
  }                                                                                                \
  MP_INLINE void name(item_type items[], int64_t count, context_type context) {                    \
    if (count <= 48) {                                                                             \
      for (int64_t next = 1; next < count; next++) {                                               \
        const item_type item = items[next];                                                        \
        const int64_t item_key = key(item, context);                                               \
        int64_t at = next;                                                                         \
        for (; at > 0 && key(items[at - 1], context) > item_key; at--)                             \
          items[at] = items[at - 1];                                                               \
        items[at] = item;                                                                          \
      }                                                                                            \
      return;                                                                                      \
    }                                                                                              \
    for (int64_t at = count / 2 - 1; at >= 0; at--)                                                \
      name##_sift(items, at, count, context);                                                      \
    for (int64_t last = count - 1; last > 0; last--) {                                             \
      const item_type largest = items[0];                                                          \
      items[0] = items[last];                                                                      \
      items[last] = largest;                                                                       \
      name##_sift(items, 0, last, context);                                                        \
    }                                                                                              \
  }
