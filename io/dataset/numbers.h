// Converting numbers between types, without ever changing one.
#pragma once

#include "kernels/mesh/schema.h"

// Returns the place of the first value that `to_type` cannot hold exactly, or -1 if all fit.
int64_t mp_numbers_convert(const void *from, mp_number_type from_type, void *to,
                           mp_number_type to_type, int64_t count);

// One value as text, for messages.
char *mp_number_text(const void *values, mp_number_type type, int64_t at);

// A type that holds the values of both. If there is none, it is int64 or float64, and a conversion
// to it checks that each value fits.
mp_number_type mp_common_number_type(mp_number_type a, mp_number_type b);

// Reverses the byte order of `count` values, in place.
void mp_numbers_swap_bytes(void *values, mp_number_type type, int64_t count);
