// The VTKHDF format.
#pragma once

#include "io/hdf5/create.h"
#include "io/source/format.h"

// VTK's attribute types, such as "Normals". Ends with NULL.
extern const char *const mp_vtkhdf_roles[];

// The groups of a PolyData's cells, in their order.
enum { MP_VTKHDF_TOPOLOGIES = 4 };
extern const char *const mp_vtkhdf_topologies[MP_VTKHDF_TOPOLOGIES];

mp_array_spec mp_vtkhdf_field_array(const mp_field *field);

typedef struct {
  const mp_schema *schema;
  int partitions;
  const int64_t *points; // For each partition.
  int64_t *cells,
      *corners; // Likewise; or for each topology of a PolyData, which has one partition.
  bool has_row_ids, is_polydata;
} mp_vtkhdf_header;

// Serves as an mp_file_spec's write_rest: all but the large arrays.
bool mp_vtkhdf_write_header(hid_t file, const void *vtkhdf_header);
