// Finding vertices that lie near each other, on any ranks.
#pragma once

#include "io/config/settings.h"
#include "pipeline/mesh/mesh.h"

// Collective. For each own vertex, the lowest id that a chain of near vertices leads to. A
// tolerance that takes in too many is refused at `where`.
mp_gid *mp_mesh_find_clusters(const mp_mesh *mesh, double tolerance, const mp_setting *where);
