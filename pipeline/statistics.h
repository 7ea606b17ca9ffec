// Figures over all ranks' finite values, with the same bits on any number of them.
#pragma once

#include "kernels/bodies/statistics.h"

// Collective. The ranks' histograms summed, on the host and for free().
uint64_t *mp_sum_histograms(const int32_t *counts, int bins);

// Collective. Both are 0 for no values.
double mp_largest_of(mp_sample sample, mp_lid rows);
double mp_mean_of(mp_sample sample, mp_lid rows, int power);
