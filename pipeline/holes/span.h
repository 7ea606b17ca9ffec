// The first triangles across holes (kernels/holes/span_kernels.h).
#pragma once

#include "kernels/holes/caps_kernels.h"
#include "pipeline/holes/rims.h"

// Caps without their stars.
mp_caps mp_span_holes(const mp_holes *holes);
