// The metric that a job asks for. All calls are collective.
#pragma once

#include "pipeline/remesh/backdrop.h"
#include "pipeline/remesh/options.h"

// Gives a complex that has just been imported its metrics, and the backdrop what it needs of them.
// Refuses fields that are no sizes or metrics.
void mp_remesh_make_metric(mp_remesh *remesh, mp_backdrop *backdrop, const mp_mesh *mesh,
                           const mp_adapt_options *options);

// How many top cells of unit size would fill the complex.
double mp_remesh_expect_cells(const mp_remesh *remesh);

// Scales the sizes, within their limits, so that about so many cells are expected.
void mp_remesh_scale_metric(mp_remesh *remesh, mp_backdrop *backdrop, double cells);
