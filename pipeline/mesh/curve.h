// Sharing points out among the ranks, in stretches of a Hilbert curve.
#pragma once

#include "pipeline/parallel/distribution.h"

// Collective. A rank for each own point, such that the ranks get equal shares of the samples.
// Those are global indices of any ranks' points, and may repeat.
uint64_t *mp_cut_curve(const mp_distribution *own, const double *points, const mp_gid *samples,
                       mp_lid sample_count);
