// The VTKHDF format.
#pragma once

#include "io/source/format.h"

// VTK's attribute types, such as "Normals". Ends with NULL.
extern const char *const mp_vtkhdf_roles[];

typedef struct {
  const mp_schema *schema;
  int partitions;
  const int64_t *points, *cells, *corners; // For each partition.
  bool has_row_ids;
} mp_vtkhdf_header;

// Serves as an mp_file_spec's write_rest: all of an UnstructuredGrid but its large arrays.
bool mp_vtkhdf_write_header(hid_t file, const void *vtkhdf_header);
