// Which way each connected part of a surface should face, and reversing cells.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/math/vec.h"
#include "kernels/mesh/cells.h"
#include "kernels/mesh/side_nodes.h"

// What a polygon adds to its part's sums: its area, area vector and first moments, and three times
// the volume of its cone from the centre of the mesh's box.
enum { MP_AREA, MP_AREA_VECTOR, MP_MOMENTS = 4, MP_CONE = 7, MP_POLYGON_TERMS };

typedef struct {
  mp_cells cells;
  const double *points;
  double *areas;
} mp_measure_polygons_args;

// Twice each polygon's area; 0 for other cells.
MP_KERNEL(mp_measure_polygons, cell) {
  a->areas[cell] = mp_type_is_polygon(a->cells.types[cell])
                       ? mp_vec_norm(mp_polygon_normal(a->points, mp_cell_verts(&a->cells, cell),
                                                       mp_ragged_length(&a->cells.layout, cell)))
                       : 0;
}

typedef struct {
  mp_cells cells;
  const double *points;
  mp_vec centre;
  double per_length, per_area; // Scales to fixed point, such that no sum overflows.
  int64_t *terms;              // Term by term, each for all cells.
} mp_list_polygon_terms_args;

MP_KERNEL(mp_list_polygon_terms, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  const mp_vec normal =
      mp_type_is_polygon(a->cells.types[cell])
          ? mp_vec_scale(a->per_area, mp_polygon_normal(a->points, verts,
                                                        mp_ragged_length(&a->cells.layout, cell)))
          : mp_vec_of(0, 0, 0);
  const mp_vec place =
      mp_vec_scale(a->per_length, mp_vec_sub(mp_vec_at(a->points, verts[0]), a->centre));
  const double area = mp_vec_norm(normal);
  const double terms[MP_POLYGON_TERMS] = {
      area,           normal.x,       normal.y,       normal.z,
      area * place.x, area * place.y, area * place.z, mp_vec_dot(normal, place)};
  for (int term = 0; term < MP_POLYGON_TERMS; term++)
    a->terms[(int64_t)term * a->cells.layout.rows + cell] =
        fabs(terms[term]) < 0x1p62 ? (int64_t)terms[term] : 0;
}

typedef struct {
  const int64_t *sums; // Over each cell's part, laid out like the terms.
  mp_lid cells;
  int64_t *votes;      // On entry, positive if most cells of the part face like this one.
  int32_t *hull_signs; // Where the part is closed, or nearly: 1 facing out and -1 in. Otherwise 0.
} mp_vote_outward_args;

// A part that curves enough to have an inside votes by the sign of the volume that it encloses. A
// flatter one keeps the majority's vote.
MP_KERNEL(mp_vote_outward, cell) {
  double sums[MP_POLYGON_TERMS];
  for (int term = 0; term < MP_POLYGON_TERMS; term++)
    sums[term] = (double)a->sums[(int64_t)term * a->cells + cell];
  const mp_vec facing = mp_vec_at(sums + MP_AREA_VECTOR, 0);
  a->hull_signs[cell] = 0;
  if (!(mp_vec_norm(facing) < 0.6 * sums[MP_AREA]))
    return;
  const double volume =
      sums[MP_CONE] - mp_vec_dot(facing, mp_vec_at(sums + MP_MOMENTS, 0)) / sums[MP_AREA];
  if (volume != 0)
    a->votes[cell] = volume > 0 ? 1 : -1;
  if (volume != 0 && mp_vec_norm(facing) < 0.25 * sums[MP_AREA])
    a->hull_signs[cell] = (int32_t)a->votes[cell];
}

typedef struct {
  int64_t *votes;
} mp_vote_for_self_args;

MP_KERNEL(mp_vote_for_self, cell) {
  a->votes[cell] = 1;
}

typedef struct {
  mp_cells cells;
  const int32_t *is_mirrored;
} mp_turn_cells_args;

// Reverses the orientation of the flagged cells, keeping their first corners. Counts them.
MP_REDUCER(mp_turn_cells, MP_OP_SUM, cell) {
  if (!a->is_mirrored[cell])
    return 0;
  mp_lid *verts = a->cells.corner_to_vert + mp_ragged_start(&a->cells.layout, cell);
  const int corners = mp_ragged_length(&a->cells.layout, cell);
  for (int corner = 1; corner < corners; corner++) {
    const int image = mp_mirrored_corner(a->cells.types[cell], corners, corner);
    if (image > corner)
      MP_SWAP(verts[corner], verts[image]);
  }
  return 1;
}
