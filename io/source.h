// An open mesh file, as columns from which each rank reads its own rows.
#pragma once

#include "io/column.h"

typedef struct {
  mp_schema schema;
  mp_column points;         // three doubles a point
  mp_column types;          // a uint8 a cell
  mp_column lengths;        // an int32 a cell: its number of corners
  mp_column corners;        // an int64 a corner: its vertex's row
  mp_column *field_columns; // One for each of the schema's fields.
  int column_count;
  mp_dataset **datasets; // Everything that the columns refer to.
  int dataset_count;
} mp_source;

// Reads and checks the file's header. Close the source whether or not this succeeds.
bool mp_source_open(mp_source *source, const char *path, bool wants_tables);
void mp_source_close(mp_source *source);

// For the format readers. The source owns what these return.
const mp_dataset *mp_source_open_dataset(mp_source *source, hid_t group, const char *name);
mp_column *mp_source_add_field(mp_source *source, mp_field field);
