// Measuring against another mesh's surface, and moving onto it. All calls are collective.
#pragma once

#include "pipeline/mesh/mesh.h"

// The largest distances hold for all points of a surface; the root mean squares are of its
// vertices.
typedef struct {
  double max, rms;           // From the mesh's surface to the reference's.
  double max_back, rms_back; // From the reference's to the mesh's.
} mp_distance_result;

extern const mp_field mp_distance_field;

// Adds each point's distance to the reference as mp_distance_field.
mp_distance_result mp_mesh_add_distance(mp_mesh *mesh, mp_mesh *reference);

typedef struct {
  mp_gid held_back; // Vertices of a volume that stopped short, so as to invert no cell.
  double largest_move;
} mp_project_result;

// Moves each vertex of the mesh's surface to the closest point of the reference's.
mp_project_result mp_mesh_project(mp_mesh *mesh, mp_mesh *reference);
