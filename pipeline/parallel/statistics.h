// Figures over all ranks' values, with the same bits on any number of ranks.
#pragma once

#include "kernels/array/statistics_kernels.h"

// Collective. The largest absolute value, or 0 if there are none.
double mp_largest_of(mp_sample sample, mp_lid rows);

// Collective. The mean of the values to this power, summed in fixed point; 0 if there are none.
double mp_mean_of(mp_sample sample, mp_lid rows, int power);

// Collective. The sum of the values, in fixed point.
double mp_sum_of(mp_sample sample, mp_lid rows);

// Collective. The same, where the result of mp_largest_of is known already.
double mp_sum_up_to(mp_sample sample, mp_lid rows, double largest);

// Collective. How many are not 0.
int64_t mp_count_flags(const int32_t *flags, mp_lid rows);
