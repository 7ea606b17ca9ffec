// A time series in one VTKHDF file.
#pragma once

#include "io/formats/vtkhdf/vtkhdf.h"
#include "pipeline/files/array_file.h"
#include "pipeline/files/output_options.h"

// A grid's first arrays, which its fields follow.
enum { MP_GRID_POINTS, MP_GRID_TYPES, MP_GRID_OFFSETS, MP_GRID_CONNECTIVITY, MP_FIRST_GRID_FIELD };

// Collective. Spools a step, and with the last one writes the series.
void mp_vtkhdf_add_step(const mp_array_file *file, const mp_vtkhdf_header *header,
                        const mp_output_options *output, mp_atomic_batch *pending_files);
