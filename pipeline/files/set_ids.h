// Numbering sets for an output. An id that changes gets a warning.
#pragma once

#include "kernels/mesh/schema.h"

// Distinct ids in [least, most], for sets that share a format's numbering. Each keeps its own if it
// can. A NULL entry stands for a set that the writer adds.
MP_HOST int64_t *mp_choose_ids(const mp_set *const *sets, int count, int64_t least, int64_t most,
                               const char *format);
