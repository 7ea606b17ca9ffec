// A surface while its edges collapse. It starts from the mesh's partition, and the vertices stay on
// their ranks. A rank has the fans of its own vertices and of two rings of ghosts, and the data of
// a third, renewed after each pass. All calls are collective.
#pragma once

#include "kernels/bodies/fans.h"
#include "kernels/compact.h"
#include "pipeline/course.h"

typedef struct {
  mp_verts verts;
  mp_fans fans;
  mp_level *levels; // Of the own blades.
  mp_off own_blades;
  mp_gid triangles;

  mp_gid *successions; // Pairs of the mesh's ids: a vertex that is gone, and the one that took it.
  mp_lid succession_count;
  const mp_schema *schema;
  void **field_values; // Of the real point fields; NULL for the others.
} mp_fan_mesh;

typedef struct {
  const uint64_t *regions; // These two have the mesh's own rows, or are NULL.
  const double *weights;
  double feature_angle; // NaN for no creases.
  bool pins_lines;
} mp_fan_options;

mp_fan_mesh mp_fan_mesh_create(mp_mesh *mesh, const mp_fan_options *options);

// Merges each vertex that does not stay into its partner, whose data are final already.
void mp_fan_mesh_merge(mp_fan_mesh *fan_mesh, const int32_t *stays, const mp_lid *partners);

// To and from a checkpoint.
void mp_fan_mesh_list(const mp_fan_mesh *fan_mesh, mp_carried *carried);
mp_fan_mesh mp_fan_mesh_restore(const mp_mesh *mesh, const mp_course *course);

// Makes the mesh what the fans have become, and frees them.
void mp_fan_mesh_finish(mp_fan_mesh *fan_mesh, mp_mesh *mesh);
