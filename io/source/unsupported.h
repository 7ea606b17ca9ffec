// Mesh formats that are not read. These return true if they know the file, and then have failed
// with a command that converts it.
#pragma once

#include "io/hdf5/h5.h"

// `where` names the first such cell.
bool mp_refuse_polyhedra(const char *path, const char *where, bool is_xdmf);

bool mp_refuse_foreign_file(const char *path);
bool mp_refuse_foreign_hdf5(const char *path, hid_t file);
