// Cleaning the names that a file gives its fields, sets and meshes. Each result is a new string.
#pragma once

#include <stddef.h>

// With "_" for each slash, which HDF5 would take for a group's separator.
char *mp_name_without_slashes(const char *name);

// At most `bytes` bytes of a name, without the spaces that pad its end.
char *mp_name_trim(const char *name, size_t bytes);
