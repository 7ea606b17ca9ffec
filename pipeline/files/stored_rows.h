// Converting the mesh's points and corners to the number types of an output's arrays.
#pragma once

#include "io/hdf5/create.h"
#include "kernels/mesh/rows_kernels.h"

// Int32 if it holds `largest`, which halves the size of the indices; otherwise int64.
mp_number_type mp_index_type_for(int64_t largest);
mp_stored_indices mp_indices_alloc(mp_number_type type, int64_t count);

// A new array; or `points` itself, if they have that form already.
const void *mp_points_as_stored(const mp_array_spec *array, const double *points, mp_lid rows);

// A new array of the corners' ids.
void *mp_corners_as_stored(const mp_array_spec *array, const mp_cells *cells, mp_row_ids ids);
