#pragma once

#include "pipeline/mesh.h"

// Collective. A hash of the points, cells and fields in row order, whatever the ranks or format.
uint64_t mp_mesh_checksum(const mp_mesh *mesh);
