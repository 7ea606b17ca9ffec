// A surface while its edges collapse. It starts from the mesh's partition, and the vertices stay on
// their ranks. A rank has the fans of its own vertices and of two rings of ghosts, and the data of
// a third, renewed after each pass. All calls are collective.
#pragma once

#include "kernels/adapt/one_rings_kernels.h"
#include "kernels/array/compact.h"
#include "pipeline/mesh/monitor.h"

typedef struct {
  mp_index_map verts;
  mp_one_rings one_rings;
  mp_cost_bin *cost_bins; // Of the own blades.
  mp_off own_link_edges;
  mp_gid triangles;

  mp_gid
      *removed_to_kept; // Pairs of the mesh's ids: a vertex that is gone, and the one that took it.
  mp_lid removed_count;
  const mp_schema *schema;
  void **field_values; // Of the real point fields; NULL for the others.
} mp_ring_mesh;

typedef struct {
  const uint64_t *regions; // These two have the mesh's own rows, or are NULL.
  const double *weights;
  double feature_angle; // NaN for no creases.
  bool pins_features;
} mp_one_ring_options;

mp_ring_mesh mp_ring_mesh_create(mp_mesh *mesh, const mp_one_ring_options *options);

// Merges each vertex that does not stay into its partner, whose data are final already.
void mp_ring_mesh_merge(mp_ring_mesh *ring_mesh, const int32_t *stays, const mp_lid *partners);

// To and from a checkpoint.
void mp_ring_mesh_list(const mp_ring_mesh *ring_mesh, mp_restart_arrays *stage_arrays);
mp_ring_mesh mp_ring_mesh_restore(const mp_mesh *mesh, const mp_monitor *monitor);

// Makes the mesh what the fans have become, and frees them.
void mp_ring_mesh_finish(mp_ring_mesh *ring_mesh, mp_mesh *mesh);
