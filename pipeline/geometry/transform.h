// Scaling a mesh about the origin, and then turning and moving it.
#pragma once

#include "pipeline/geometry/motion.h"
#include "pipeline/mesh/mesh.h"

typedef struct {
  mp_vec scale; // NaN for none.
  mp_motion_options motion;
  const char *const *fields; // Further fields that turn, ended by NULL; or NULL.
} mp_transform_options;

// Refuses options that are wrong whatever the mesh.
void mp_transform_check(const mp_transform_options *options);

// Refuses `fields` unless they are real vectors or tensors. Flags each that they name.
MP_HOST bool *mp_transform_choose_fields(const mp_transform_options *options,
                                         const mp_schema *schema);

typedef struct {
  int turned_fields;
  bool mirrors;
} mp_transform_result;

// Collective.
mp_transform_result mp_mesh_transform(mp_mesh *mesh, const mp_transform_options *options);
