// Figures over all ranks' finite values, with the same bits on any number of them.
#pragma once

#include "kernels/array/statistics_kernels.h"

// Collective. Both are 0 for no values.
double mp_largest_of(mp_sample sample, mp_lid rows);
double mp_mean_of(mp_sample sample, mp_lid rows, int power);
