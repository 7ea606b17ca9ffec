// Checksums of a mesh and its arrays, which do not depend on the number of ranks.
#pragma once

#include "pipeline/mesh/mesh.h"

// Collective. A hash of the points, cells and fields in row order, whatever the ranks or format.
// The ids must have no gaps.
uint64_t mp_mesh_checksum(const mp_mesh *mesh);

// These rows' part of an array's hash. The parts of all ranks add up.
uint64_t mp_checksum_rows(mp_gid first, int64_t rows, const void *values, mp_number_type type,
                          int components, uint64_t salt);
