// A netCDF file that is to be written. It is planned whole, as its sizes choose the container:
// 64-bit offset, or else CDF-5.
#pragma once

#include "kernels/mesh/schema.h"

enum { MP_NO_DIMENSION = -1, MP_NO_SECTION = -1, MP_WHOLE_FILE = -1 };

typedef struct {
  char *name;
  int64_t length; // 0 for the record dimension. A plan holds one record.
} mp_planned_dimension;

// One of its last three members gives its values, if it has any.
typedef struct {
  char *name;
  mp_number_type type; // MP_INT32, MP_INT64 or MP_FLOAT64, unless it has texts.
  int dimensions[2];
  char **texts;  // One for each row.
  void *numbers; // int64 for any integer.
  int section;   // The place of its address: the caller stores its values there, big-endian.
} mp_planned_variable;

typedef struct {
  int variable; // Or MP_WHOLE_FILE.
  const char *name;
  char *text;          // NULL for a number.
  mp_number_type type; // Of a number: MP_INT32 or MP_FLOAT32.
  double number;
} mp_planned_attribute;

// It owns all that it points to, but for the names of attributes.
typedef struct {
  const char *label;
  mp_planned_dimension *dimensions;
  mp_planned_variable *variables;
  mp_planned_attribute *attributes;
  int dimension_count, variable_count, attribute_count;
} mp_netcdf_plan;

int mp_plan_add_dimension(mp_netcdf_plan *plan, const char *name, int64_t length);

// The pointer lasts until the next call.
mp_planned_variable *mp_plan_add_variable(mp_netcdf_plan *plan, const char *name,
                                          mp_number_type type, int rows, int columns);
void mp_plan_add_attribute(mp_netcdf_plan *plan, MP_TAKES mp_planned_attribute attribute);

// With record 0, makes the file at its full length, with all but the sections. Otherwise adds that
// record to it. Gives the addresses of the `count` sections, or -1 for those that a later record
// lacks.
bool mp_plan_add_record(const char *path, const mp_netcdf_plan *plan, int64_t record,
                        int64_t *addresses, int count);

// A hash of its dimensions, variables and texts.
uint64_t mp_plan_hash(const mp_netcdf_plan *plan);
void mp_plan_free(mp_netcdf_plan *plan);
