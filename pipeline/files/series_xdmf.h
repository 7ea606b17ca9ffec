// A time series as XDMF, with the arrays of all steps in one HDF5 file.
#pragma once

#include "io/formats/xdmf/write.h"
#include "pipeline/files/array_file.h"
#include "pipeline/files/output_options.h"

// Collective. Spools a step's one grid, and with the last step writes the series. It renames the
// file's arrays.
void mp_xdmf_add_step(mp_array_file *file, const mp_xdmf_grid_spec *grid, const mp_schema *schema,
                      const mp_output_options *output, mp_atomic_batch *pending_files);
