// Unsupported formats. On finding one, these fail with a command that converts it, and return true.
#pragma once

#include "io/hdf5/h5.h"

// `where` names the first such cell.
bool mp_refuse_polyhedra(const char *path, const char *where, bool is_xdmf);

// Recognises legacy VTK, Medit, SU2 and Abaqus by the start of the file, or by its suffix.
bool mp_refuse_foreign_file(const char *path);

// Recognises MOAB by the members of the root group.
bool mp_refuse_foreign_hdf5(const char *path, hid_t file);
