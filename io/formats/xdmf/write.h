// The XML file of XDMF output, in the one form that every reader accepts.
#pragma once

#include "io/hdf5/create.h"

// Arrays are given by their place in the file's spec.
typedef struct {
  const mp_field *field;
  int array;
} mp_xdmf_attribute_spec;

typedef struct {
  const char *name;
  int cell_type; // 0 for Mixed.
  int64_t cells;
  int topology;
  mp_xdmf_attribute_spec *attributes;
  int attribute_count;
} mp_xdmf_grid_spec;

// The XML text for grids whose arrays are in `h5_name`. The points are array 0. NULL on failure.
char *mp_xdmf_compose(const char *h5_name, const mp_array_spec *arrays,
                      const mp_xdmf_grid_spec *grids, int grid_count, const mp_schema *schema);

// A temporal collection, from such a text of one grid for each step.
char *mp_xdmf_compose_series(const char *const *steps, int64_t count);

// A cell type's number in a Mixed stream, or 0.
int mp_xdmf_mixed_id(int cell_type);

// Whether XDMF has a topology type for such cells.
bool mp_xdmf_has_cell_type(int cell_type, int corners);
