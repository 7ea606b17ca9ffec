// Giving back the volume that smoothing has taken (kernels/smooth/keep_volume_kernels.h).
#pragma once

#include "pipeline/geometry/guard.h"
#include "pipeline/smooth/filter.h"

// Collective. As mp_guard_settle, and offsets each sheet along its normals until it has swept no
// volume. The filter must have its boundary.
mp_gid mp_settle_keeping_volume(const mp_filter *filter, const mp_guard *guard, mp_mesh *mesh,
                                double *points);
