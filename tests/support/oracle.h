// Naive serial versions of the stages, written from their definitions.
#pragma once

#include "tests/support/meshes.h"

typedef struct {
  int64_t *starts;
  int32_t *neighbours; // Ascending.
  bool *on_boundary;
} oracle_graph;

oracle_graph oracle_graph_of(const test_mesh *mesh);

typedef struct {
  const char *method;
  int iterations;
  double lambda, mu, pass_band, tolerance;
  bool is_free;
} oracle_smoothing;

// Smooths in place. Returns the iterations made.
int oracle_smooth(test_mesh *mesh, oracle_smoothing how);

test_mesh oracle_compact(const test_mesh *mesh);
test_mesh oracle_weld(const test_mesh *mesh);
