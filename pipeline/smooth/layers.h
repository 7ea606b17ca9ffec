// Boundary layers and graded blocks, which `smooth` and `optimize` leave as they are.
#pragma once

#include "pipeline/geometry/guard.h"

// Collective. Flags the own vertices that are in one; NULL if no rank has any. The guard must check
// cells. `stars` are the overlap's, if the caller has them, or NULL.
int32_t *mp_find_layer_verts(const mp_guard *guard, const mp_stars *stars);
