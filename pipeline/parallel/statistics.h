// Figures over all ranks' values, with the same bits on any number of ranks.
#pragma once

#include "kernels/array/statistics_kernels.h"

// Collective. The largest absolute value, or 0 if there are none.
double mp_largest_of(mp_sample sample, mp_lid rows);

// Collective. The mean of the values to this power, summed in fixed point; 0 if there are none.
double mp_mean_of(mp_sample sample, mp_lid rows, int power);
