// Checking that all ranks see the same files, as nodes with disks of their own may not. All calls
// are collective, and fail as bad input.
#pragma once

#include "io/file/input_files.h"

// Compares the files that have been listed for reading since the last call. Copies with equal bytes
// count as the same.
void mp_compare_input_files(mp_input_files *files);

// Checks that every rank can write to a file that rank 0 makes beside `path`. Only rank 0's `path`
// is read.
void mp_check_folder_is_shared(const char *path);
