// The lines of a surface: its rims, non-manifold edges, creases, region borders and line cells.
#pragma once

#include "kernels/mesh/stars.h"

MP_BEGIN_C

// How far a vertex is held. It is a corner where lines meet or end, or one turns or changes kind.
typedef enum { MP_INTERIOR_VERTEX, MP_RIDGE_VERTEX, MP_CORNER_VERTEX } mp_vertex_class;

typedef struct {
  mp_cells cells; // Solids among them are passed over.
  mp_stars stars;
  const double *points;
  const mp_gid *ids;
  const uint64_t *regions; // For each cell; may be NULL.
  double crease_cosine;    // Below -1 for no creases.
  double corner_cosine;
  bool line_cells_are_corners; // As vertex cells always are.
  bool lists_plain_edges;      // For the vertices that are off the lines.
} mp_feature_edges_source;

typedef struct {
  mp_ragged layout; // For each vertex of the stars, the far ends of its lines' edges, by id.
  mp_lid *ends;
  uint8_t *classes;
} mp_feature_edges;

// The cosine below which an angle counts as more than so many degrees.
double mp_cosine_beyond(double degrees);

// The same for a line's turn at a corner: beyond the feature angle, or 30 degrees if that is NaN.
double mp_corner_cosine(double feature_angle);

mp_feature_edges mp_feature_edges_find(const mp_feature_edges_source *source);
void mp_feature_edges_free(mp_feature_edges *features);

MP_END_C
