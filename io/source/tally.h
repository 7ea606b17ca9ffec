// Which values a dataset of labels has, and where. The ranks share the reading.
#pragma once

#include "io/source/source.h"

// How often a value occurs in one stretch of the dataset's values.
typedef struct {
  int64_t value, count;
  int64_t first, length; // The stretch.
} mp_tally;

// Collective. The tallies by value and then by place, on all ranks. It fails if a stretch has more
// than `most` distinct values.
MP_HOST mp_tally *mp_source_tally(const mp_source *source, const mp_dataset *labels, int most,
                                  int *count);
