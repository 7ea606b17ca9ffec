// The point fields whose error counts in a decimation (kernels/adapt/field_quadrics.h).
#pragma once

#include "kernels/adapt/one_rings.h"
#include "kernels/mesh/interpolate_kernels.h"
#include "pipeline/mesh/mesh.h"

typedef struct {
  MP_HOST int *fields;
  int count, components;
  mp_field_range *ranges; // For each of the components.
} mp_preserved;

// Refuses the option `preserve` unless it names point fields. `names` is ended by NULL, or is
// NULL.
void mp_preserved_check(const mp_schema *schema, const char *const *names);

// Collective.
mp_preserved mp_preserved_create(const mp_mesh *mesh, const char *const *names);
void mp_preserved_free(mp_preserved *preserved);

// Collective. Gives one-rings that use the overlap's vertices their fits, and adds to their
// quadrics.
void mp_preserved_fit(const mp_preserved *preserved, const mp_mesh *mesh, const double *weights,
                      mp_one_rings *rings);

// Gives the kept vertices of these collapses their fitted values, in the fields that are not NULL.
void mp_preserved_store(const mp_preserved *preserved, const mp_mesh *mesh,
                        const mp_one_rings *rings, const mp_edge_point *collapses, mp_lid count,
                        MP_HOST void *const *field_values);
