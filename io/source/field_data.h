// Global fields in an HDF5 group named FieldData, as in VTKHDF and in meshpipe's XDMF output.
#pragma once

#include "io/hdf5/h5.h"
#include "io/source/source.h"

// Opens an array. Warns and returns NULL for a subgroup, as made by a name with a slash.
const mp_dataset *mp_source_open_array(mp_source *source, hid_t group, const char *name);

// May narrow an array's rows to those of the time step.
typedef void mp_row_chooser(const void *context, const char *name, const mp_dataset *dataset,
                            int64_t *first, int64_t *rows);

// Adds the arrays of `parent`'s FieldData, if it has any, to the source. `choose` may be NULL.
void mp_field_data_read(mp_source *source, hid_t parent, mp_row_chooser *choose,
                        const void *context);

// Writes the global fields and the time to FieldData in `parent`. It can serve as a write_rest.
bool mp_field_data_write(hid_t parent, const void *mesh_schema);
