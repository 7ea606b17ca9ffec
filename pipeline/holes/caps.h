// Refining and fairing the caps of holes (kernels/holes/caps_kernels.h). All ranks make the same
// passes, so that a cap does not depend on which others its rank has.
#pragma once

#include "pipeline/holes/span.h"

// Collective. No edge of the caps repeats another, or one of the mesh. `marks` are those of
// mp_mesh_mark_outline.
mp_caps mp_caps_create(const mp_mesh *mesh, const int64_t *marks, const mp_holes *holes);
void mp_caps_free(mp_caps *caps);
