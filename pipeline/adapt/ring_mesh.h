// A surface as one-rings, while its edges collapse. It starts from the mesh's overlap, and vertices
// never change rank. Their ghosts (ring_halo.h) are renewed after each pass. All calls are
// collective.
#pragma once

#include "kernels/adapt/one_rings_kernels.h"
#include "kernels/array/compact.h"
#include "pipeline/adapt/preserved.h"
#include "pipeline/mesh/monitor.h"
#include "pipeline/parallel/ghost_layers.h"

typedef struct {
  mp_ghost_layers verts;
  mp_one_rings rings;
  mp_cost_bin *cost_bins; // For each link edge of the own vertices.
  mp_off own_link_edges;
  mp_gid triangles;

  mp_gid *origins;         // Each vertex's global index in the mesh.
  mp_gid *removed_to_kept; // A pair of those for each collapse so far.
  mp_lid removed_count;
  bool has_orbits;
  mp_gid *orbits; // The label of each vertex's periodic orbit, or MP_NO_ORBIT.
  mp_lid own_orbit_labels;
  bool is_restored; // Its vertices are then in file order, and otherwise along a curve.
  bool has_balls;
  mp_preserved preserved;
  const mp_mesh *mesh;

  // A back-end array for each blended point field; NULL for the others.
  MP_HOST void **field_values;
} mp_ring_mesh;

typedef struct {
  const uint64_t *regions;            // For each own cell, or NULL.
  const double *weights;              // For each own vertex, or NULL.
  double feature_angle, corner_angle; // NaN for no creases, and for the default.
  bool pins_features;
  const int32_t *pins; // For each own vertex, or NULL.
} mp_one_ring_options;

// What the vertices carry besides their quadrics.
typedef struct {
  bool bounds_error;
  const char *const *preserve; // Names of point fields, ended by NULL; or NULL.
} mp_ring_extras;

// The mesh must have its overlap, which this discards once it has copied what it needs.
mp_ring_mesh mp_ring_mesh_create(mp_mesh *mesh, const mp_one_ring_options *options,
                                 mp_ring_extras extras);

// Merges each vertex that does not stay into its partner, whose data must be updated already.
void mp_ring_mesh_merge(mp_ring_mesh *ring_mesh, const int32_t *stays, const mp_lid *partners);

// Appends the arrays that a checkpoint must save.
void mp_ring_mesh_list(const mp_ring_mesh *ring_mesh, mp_restart_arrays *stage_arrays);

// Reads those arrays back, on any number of ranks.
mp_ring_mesh mp_ring_mesh_restore(mp_mesh *mesh, const mp_monitor *monitor, mp_ring_extras extras);

// Whether there is a saved state that will do. Version 0.1.0 saved no bounds on the error.
bool mp_ring_mesh_can_restore(const mp_mesh *mesh, const mp_monitor *monitor,
                              mp_ring_extras extras);

void mp_ring_mesh_free(mp_ring_mesh *ring_mesh);

// Applies all the collapses to the mesh.
void mp_ring_mesh_finish(MP_TAKES mp_ring_mesh *ring_mesh, mp_mesh *mesh);
