// Moving a boundary, so that the interior follows.
#pragma once

#include "pipeline/geometry/motion.h"
#include "pipeline/mesh/mesh.h"

// Either a displacement, or sets and their motion.
typedef struct {
  const char *displacement; // A point field.
  const char *const *sets;  // Ended by NULL.
  mp_motion_options motion;
} mp_morph_options;

// Refuses options that are wrong whatever the mesh.
void mp_morph_check(const mp_morph_options *options);

// The displacement's field; or -1, with a refusal if the options name one.
int mp_morph_find_field(const mp_morph_options *options, const mp_schema *schema);

typedef struct {
  mp_gid moved_points;
  int steps;
  double least_before, least; // Scaled Jacobians.
  double largest_move;
} mp_morph_result;

// Collective. Refuses a move that would invert a cell, and says how much of it would not.
mp_morph_result mp_mesh_morph(mp_mesh *mesh, const mp_morph_options *options);
