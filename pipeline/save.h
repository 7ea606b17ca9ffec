#pragma once

#include "pipeline/mesh.h"

// Fails, as bad input, unless `path` has a known extension and can be written.
bool mp_mesh_check_output(const char *path);

// Collective. Each rank writes its own rows. The file appears under its name only when whole.
bool mp_mesh_save(const mp_mesh *mesh, const char *path);
