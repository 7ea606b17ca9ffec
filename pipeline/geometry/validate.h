// Saying what is wrong with a mesh. A volume's edges and faces are those of its skin.
#pragma once

#include "pipeline/mesh/mesh.h"

typedef struct {
  mp_gid open_edges, non_manifold_edges, intersecting_faces, inverted, hanging_nodes, parts;
  double area;
  double volume; // Of the solids, or that which a surface encloses; NaN if it has open edges.
} mp_validation;

extern const mp_field mp_defects_field;

// Collective. Adds mp_defects_field.
mp_validation mp_mesh_validate(mp_mesh *mesh);

// Collective. Flags the polygons of a mesh without solids that cross another.
int32_t *mp_mesh_flag_crossing_faces(const mp_mesh *mesh, const mp_gid *names);
