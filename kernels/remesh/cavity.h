// The one operator. A change joins an apex to the rim of a cavity within the star of one vertex:
//
//   change     cavity                    apex
//   collapse   the star                  a neighbour
//   move       the star                  a new place
//   split      the cells round an edge   new, on the edge
//   swap       the cells round an edge   a vertex of their ring
//
// A cell that has the apex goes. Any other has a child for the vertex, and one for the edge's other
// end, in which the apex takes that corner's place.
#pragma once

#include "kernels/remesh/walls.h"

typedef struct {
  mp_lid vert;
  mp_lid end;  // The edge's other end; or the vertex again, if the cavity is its star.
  mp_lid apex; // MP_NO_VERT if it is new.
  mp_site site;
} mp_change;

// What a pass allows. Lengths are in the metric, and qualities are scores.
typedef struct {
  double split_above, collapse_below;
  double longest;       // Collapses, and swaps of good cells, lengthen no edge beyond it.
  double floor;         // No change lowers a cell below it, and cells below it are collapsed away.
  double swap_below;    // Better cells are left alone.
  double move_floor;    // Moves for better lengths keep to it, and cells below it move for quality.
  double valence_floor; // Swaps of triangles for better valences keep to it.
  double max_distance;
  bool stirs; // Triangles swap for equal valences too, so that odd ones wander until they cancel.
  bool splits_poor_cells; // Where max_distance keeps edges short, the sizes round them then grade.
  bool is_float32;
  uint64_t salt;
} mp_pass_rules;

// All that a kernel needs to judge a change.
typedef struct {
  mp_complex complex;
  mp_background background;
  mp_pass_rules rules;
} mp_remesh_view;

MP_INLINE int mp_children_of(const mp_simplex *cell, mp_lid vert, mp_lid end, mp_lid apex) {
  return apex >= 0 && mp_has_corner(cell, apex) ? 0 : end == vert ? 1 : 2;
}

// How many children a change gives a cell: 0 if the cell goes, or lies outside the cavity.
MP_INLINE int mp_children_in(const mp_change *change, const mp_simplex *cell) {
  return mp_has_corner(cell, change->end)
             ? mp_children_of(cell, change->vert, change->end, change->apex)
             : 0;
}

MP_INLINE double mp_least_score(const mp_complex *complex, mp_star cells, mp_lid end) {
  float least = 1;
  for (int at = 0; at < cells.count; at++) {
    const mp_simplex *cell = &complex->cells[cells.cells[at]];
    if (mp_has_corner(cell, end))
      least = MP_MIN(least, cell->score);
  }
  return least;
}

// The score of a cell with `site` in place of a corner. A triangle that turns over scores 0, unless
// it is on a curved wall and had next to no area, and so no normal to keep.
MP_INLINE double mp_child_score(const mp_complex *complex, const mp_simplex *cell, mp_lid replaced,
                                mp_site site) {
  mp_site corners[4];
  mp_gather_corners(complex, cell, replaced, site, corners);
  if (complex->dimension == 3)
    return mp_tet_score(complex, corners);
  mp_site before[4];
  mp_corners_of(complex, cell, before);
  const bool may_turn = cell->label & MP_IS_CURVED && cell->score < 1e-3F;
  return may_turn || mp_vec_dot(mp_normal_of(corners), mp_normal_of(before)) > 0
             ? mp_triangle_score(complex->metric_width, corners)
             : 0;
}

// The least score of the new cells; or 0, as soon as one has less than is `needed`.
MP_INLINE double mp_score_after(const mp_complex *complex, mp_star cells, const mp_change *change,
                                double needed) {
  double least = 1;
  for (int at = 0; at < cells.count; at++) {
    const mp_simplex *cell = &complex->cells[cells.cells[at]];
    const int children = mp_is_top_cell(complex, cell) ? mp_children_in(change, cell) : 0;
    for (int child = 0; child < children; child++) {
      const double score =
          mp_child_score(complex, cell, child ? change->end : change->vert, change->site);
      if (!(score >= needed && score > 0))
        return 0;
      least = MP_MIN(least, score);
    }
  }
  return least;
}

// A bit for each dimension in which one of the cells has both vertices.
MP_INLINE int mp_dimensions_joining(const mp_complex *complex, mp_star cells, mp_lid end,
                                    mp_lid one, mp_lid other) {
  int dimensions = 0;
  for (int at = 0; at < cells.count; at++) {
    const mp_simplex *cell = &complex->cells[cells.cells[at]];
    if (mp_has_corner(cell, end) && mp_has_corner(cell, one) && mp_has_corner(cell, other))
      dimensions |= 1 << mp_dimension_of(cell);
  }
  return dimensions;
}

// The link condition. On a curved wall, an edge from the apex may exist already outside the cavity.
MP_INLINE bool mp_repeats_an_edge(const mp_complex *complex, mp_star cells, const mp_change *change,
                                  const mp_simplex *cell) {
  const int dimension = mp_dimension_of(cell);
  const mp_vertex *apex = &complex->verts[change->apex];
  for (int corner = 0; corner <= dimension; corner++) {
    const mp_lid other = cell->verts[corner];
    if (other == change->vert || other == change->end)
      continue;
    const int joining = mp_dimensions_joining(complex, cells, change->end, change->apex, other);
    if ((!(joining >> dimension & 1) &&
         mp_may_be_joined(apex, &complex->verts[other], dimension)) ||
        (!joining && mp_may_be_joined(apex, &complex->verts[other], complex->dimension)))
      return true;
  }
  return false;
}

// Three triangles that become one may close up the last of a body.
MP_INLINE bool mp_may_flatten_a_body(const mp_complex *complex, const mp_change *change) {
  const mp_vertex *vertex = &complex->verts[change->vert], *apex = &complex->verts[change->apex];
  return change->end == change->vert && vertex->stratum == 2 && vertex->valence == 3 &&
         (apex->stratum != 2 || apex->valence == 3);
}

typedef enum { MP_REFUSED, MP_ALLOWED, MP_ALLOWED_ON_A_CURVE } mp_verdict;

// Judges what a change does to the triangles and lines in its cavity.
MP_INLINE mp_verdict mp_judge_walls(const mp_remesh_view *view, mp_star cells,
                                    const mp_change *change) {
  enum { MOST_CELLS = 1024 }; // The link condition takes their square.
  const mp_complex *complex = &view->complex;
  mp_verdict verdict = MP_ALLOWED;
  for (int at = 0; complex->verts[change->vert].stratum < 3 && at < 2 * cells.count; at++) {
    const mp_simplex *cell = &complex->cells[cells.cells[at / 2]];
    const int child = at % 2;
    const bool is_curved = cell->label & MP_IS_CURVED;
    if (cell->verts[3] >= 0 || cell->label & MP_IS_FACET || child >= mp_children_in(change, cell))
      continue;
    if (is_curved && change->apex >= 0 && child == 0) {
      if (cells.count > MOST_CELLS || mp_may_flatten_a_body(complex, change) ||
          mp_repeats_an_edge(complex, cells, change, cell))
        return MP_REFUSED;
      verdict = MP_ALLOWED_ON_A_CURVE;
    }
    mp_site before[4], after[4];
    mp_corners_of(complex, cell, before);
    mp_gather_corners(complex, cell, child ? change->end : change->vert, change->site, after);
    if (!mp_keeps_shape(&view->background, cell, before, after, view->rules.max_distance))
      return MP_REFUSED;
  }
  return verdict;
}

// Puts a point onto a curved wall or line, and rounds it as it will be stored. False if that is out
// of reach.
MP_INLINE bool mp_settle_point(const mp_remesh_view *view, mp_host_stratum in, mp_vec *point) {
  if (in.dimension < 3 && in.label & MP_IS_CURVED) {
    const mp_place place = mp_find_closest(&view->background, in.dimension, in.label, *point);
    if (place.cell < 0)
      return false;
    *point = place.point;
  }
  *point = mp_as_stored(*point, view->rules.is_float32);
  return true;
}
