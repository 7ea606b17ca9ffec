// A surface's feature edges: rims, non-manifold edges, creases, region borders and line cells.
#pragma once

#include "kernels/mesh/stars.h"

MP_BEGIN_C

// Feature edges pass through a ridge vertex. At a corner they meet, end, turn or change kind.
typedef enum { MP_INTERIOR_VERTEX, MP_RIDGE_VERTEX, MP_CORNER_VERTEX } mp_vertex_class;

typedef struct {
  mp_cells cells; // Solids are ignored.
  mp_stars stars;
  const double *points;
  const mp_gid *ids;
  const uint64_t *regions; // For each cell; may be NULL.
  double crease_cosine;    // Below -1 for no creases.
  double corner_cosine;
  bool line_cells_are_corners; // As vertex cells always are.
  bool lists_plain_edges;      // A vertex with no feature edge lists all its edges instead.
} mp_feature_edges_source;

typedef struct {
  mp_ragged layout; // A row for each vertex of the stars.
  mp_lid *ends;     // The far ends of its feature edges, by ascending id.
  uint8_t *classes; // mp_vertex_class
} mp_feature_edges;

// An angle exceeds `degrees` if its cosine is below this. It is below -1 if `degrees` is NaN.
double mp_cosine_beyond(double degrees);

// The cosine below which a turn makes a corner: of the feature angle, or of 30 degrees if NaN.
double mp_corner_cosine(double feature_angle);

mp_feature_edges mp_feature_edges_find(const mp_feature_edges_source *source);
void mp_feature_edges_free(mp_feature_edges *features);

MP_END_C
