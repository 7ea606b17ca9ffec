// Where the variables lie in netCDF's classic containers: CDF-1, CDF-2 and CDF-5. The library does
// not tell, trusts the counts in a header, and gives zeros past the end of a file.
#pragma once

#include "kernels/base/base.h"

typedef struct {
  int64_t address, bytes; // Of the first record, if it has records.
  bool has_records;
} mp_classic_variable;

typedef struct {
  mp_classic_variable *variables; // By netCDF's ids. For free().
  int count;
  int64_t record_bytes;
} mp_classic_layout;

bool mp_classic_recognise(const char *path);

// Fails unless the header is sound, and the file has all that it declares.
mp_classic_layout mp_classic_read_layout(const char *path);
