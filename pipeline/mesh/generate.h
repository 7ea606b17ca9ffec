// Meshes for trials and benchmarks.
#pragma once

#include "pipeline/mesh/mesh.h"

typedef struct {
  int shape; // An mp_generated_shape.
  int64_t vertices;
  double noise;
  int64_t seed;
  bool shuffle, soup;
} mp_generate_options;

// Collective. The mesh has about as many vertices as asked, before `soup` multiplies them.
void mp_mesh_generate(mp_mesh *mesh, const mp_generate_options *options);
