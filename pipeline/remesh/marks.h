// Carrying node sets, markers and loads through `adapt`. All calls are collective.
#pragma once

#include "pipeline/mesh/transfer.h"
#include "pipeline/remesh/remesh.h"

// A point field with the rule `amount`, at the input's own vertices.
typedef struct {
  int dimension; // Of the cells that it is spread over; 0 if it has only point loads.
  double *densities, *point_loads;
} mp_load;

typedef struct {
  const mp_mesh *mesh;
  const mp_remesh *remesh;
  MP_HOST mp_load *loads; // For each field.
} mp_marks;

// For a complex that has just been imported. Makes corners where those fields end.
mp_marks mp_marks_create(const mp_mesh *mesh, mp_remesh *remesh);
void mp_marks_free(mp_marks *marks);

// The `spread` of an mp_resampling, whose context is the marks.
void *mp_marks_carry(const void *context, const mp_resampling *resampling, int field);
