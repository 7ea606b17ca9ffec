// The VTKHDF format.
#pragma once

#include "io/hdf5/h5.h"
#include "io/source/source.h"

// The uses that VTK knows for a field. Ends with NULL.
extern const char *const mp_vtkhdf_roles[];

// Fills a source from the file's /VTKHDF group.
bool mp_vtkhdf_describe(mp_source *source, hid_t file);

// Adds the arrays of `parent`'s FieldData group, which has no time steps, to the source.
void mp_vtkhdf_describe_global_fields(mp_source *source, hid_t parent);

// Partitioned output has these fields, which give each row's place in the whole mesh. An attribute
// of the file's root says so, and the reader then restores that order and drops them.
#define MP_POINT_IDS_FIELD "vtkGlobalPointIds"
#define MP_CELL_IDS_FIELD "vtkGlobalCellIds"
#define MP_ROW_IDS_MARK "meshpipe_row_ids"

typedef struct {
  const mp_schema *schema;
  int partitions;
  const int64_t *points, *cells, *corners; // For each partition.
  bool has_row_ids;
} mp_vtkhdf_header;

// Each serves as an mp_file_spec's write_rest: an UnstructuredGrid but for its large arrays, and
// just its FieldData group.
bool mp_vtkhdf_write_header(hid_t file, const void *vtkhdf_header);
bool mp_vtkhdf_write_global_fields(hid_t parent, const void *schema_with_global_fields);
