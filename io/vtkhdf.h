// The VTKHDF format.
#pragma once

#include "io/source.h"

// The uses that VTK knows for a field. Ends with NULL.
extern const char *const mp_vtkhdf_roles[];

// Fills a source from the file's /VTKHDF group.
bool mp_vtkhdf_describe(mp_source *source, hid_t file);

// The output's large arrays. The schema's fields follow these, in its order.
enum { MP_ARRAY_POINTS, MP_ARRAY_TYPES, MP_ARRAY_OFFSETS, MP_ARRAY_CONNECTIVITY, MP_ARRAY_FIELDS };

typedef struct {
  const mp_schema *schema;
  int64_t points, cells, corners;
} mp_vtkhdf_header;

// The type of Offsets and Connectivity: int32 wherever it will do, which halves them.
mp_number_type mp_vtkhdf_index_type(const mp_vtkhdf_header *header);

// Writes a whole one-partition UnstructuredGrid but for the values of its large arrays, and gives
// the byte address of each. They are contiguous, so any process can then write any of their rows.
// Messages call the file `label`.
bool mp_vtkhdf_create(const char *path, const char *label, const mp_vtkhdf_header *header,
                      int64_t *addresses);
