// Closest points on a surface that is spread over the ranks. A query goes to the rank whose part
// looks nearest, and from there to any others that may hold something closer.
// All calls are collective.
#pragma once

#include "kernels/bodies/locate.h"

typedef struct {
  mp_bvh bvh;
  mp_outline *outlines; // Of all ranks; NULL if there is one.
} mp_locator;

// Takes the shards, which may be on any rank.
mp_locator mp_locator_create(mp_shard *shards, mp_lid count);

// Of the polygons, the lines or the vertex cells among `cells`.
mp_locator mp_locator_of_cells(const mp_cells *cells, const double *points, int dimension);

void mp_locator_free(mp_locator *locator);

mp_hit *mp_locator_find(const mp_locator *locator, const double *points, mp_lid count);

// Moves the flagged points to their closest ones.
void mp_locator_project(const mp_locator *locator, const int32_t *is_moved, mp_lid count,
                        double *points);
