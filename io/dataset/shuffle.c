#include "io/dataset/shuffle.h"

static inline void interleave(const unsigned char *restrict planes, size_t pitch, size_t width,
                              size_t count, unsigned char *restrict out) {
  for (size_t at = 0; at < count; at++)
    for (size_t byte = 0; byte < width; byte++)
      out[at * width + byte] = planes[byte * pitch + at];
}

// With a constant width, the loop vectorises.
void mp_unshuffle(const unsigned char *planes, size_t pitch, size_t width, size_t count,
                  unsigned char *out) {
  if (width == 8)
    interleave(planes, pitch, 8, count, out);
  else if (width == 4)
    interleave(planes, pitch, 4, count, out);
  else if (width == 2)
    interleave(planes, pitch, 2, count, out);
  else
    interleave(planes, pitch, 1, count, out);
}
