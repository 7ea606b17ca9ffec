// Shuffled values lie in planes: the first bytes of all, then the second bytes, and so on.
#pragma once

#include <stddef.h>

// Puts together `count` values of 1, 2, 4 or 8 bytes, from planes that are `pitch` bytes apart.
void mp_unshuffle(const unsigned char *planes, size_t pitch, size_t width, size_t count,
                  unsigned char *out);
