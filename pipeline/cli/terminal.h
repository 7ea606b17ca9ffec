#pragma once

#include <stdbool.h>

// Whether standard output ends on a terminal, through mpirun too.
bool mp_output_is_watched(void);
