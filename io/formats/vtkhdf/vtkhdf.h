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

// A dataset of the group Steps, with a row for each step.
typedef struct {
  char *name;
  int64_t *values;
  int columns;
} mp_vtkhdf_step_table;

typedef struct {
  int64_t count;
  const double *times;
  mp_vtkhdf_step_table *tables;
  int table_count;
} mp_vtkhdf_steps;

typedef struct {
  const mp_schema *schema;
  int partitions;
  const int64_t *points; // For each partition.
  // For each partition; or for each topology of a PolyData, which has one partition.
  int64_t *cells, *corners;
  bool has_row_ids, is_polydata;
  // NULL unless it is a series. The partitions are then those of all its steps.
  const mp_vtkhdf_steps *steps;
} mp_vtkhdf_header;

// Serves as an mp_file_spec's write_rest: all but the large arrays.
bool mp_vtkhdf_write_header(hid_t file, const void *vtkhdf_header);
