// Vertex normals: the mean direction of a vertex's faces, or in a volume of its outer faces.
#pragma once

#include "pipeline/mesh/mesh.h"

// The field that a mesh with this schema gets.
mp_field mp_normals_field(const mp_schema *schema);

// Collective. Adds that field, and returns how many points have no normal.
mp_gid mp_mesh_add_normals(mp_mesh *mesh);

// Collective. Recomputes the fields that have the rule `normal`.
void mp_mesh_refresh_normals(mp_mesh *mesh);
