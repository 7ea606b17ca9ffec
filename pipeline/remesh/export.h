// From an adapted complex back to the mesh that it was imported from.
#pragma once

#include "pipeline/remesh/backdrop.h"
#include "pipeline/remesh/marks.h"

// Collective. Replaces the mesh's vertices and cells by the complex's and the frozen ones, in the
// order of a Hilbert curve, and gives them their fields. It frees the backdrop and the complex.
void mp_remesh_export(mp_remesh *remesh, mp_backdrop *backdrop, const mp_marks *marks,
                      const int32_t *is_frozen, mp_mesh *mesh);
