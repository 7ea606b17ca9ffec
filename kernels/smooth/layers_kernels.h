// Structure that was built on purpose: boundary layers, and the grading of a good block.
#pragma once

#include "kernels/geometry/guard_kernels.h"
#include "kernels/mesh/components_kernels.h"
#include "kernels/topology/sides_kernels.h"

// What a cell says of its vertices. A cube, or a piece of one, may lie between two graded layers.
// A very thin extrusion outweighs the plain cells on its other side, so that a single layer counts.
typedef enum { MP_PLAIN = -1, MP_NEUTRAL = 0, MP_STRUCTURED = 1, MP_VERY_THIN = 16 } mp_structure;

// A cell of a boundary layer is stretched, with its shortest edge nearly normal to the others: at
// every corner, or at one of a simplex. The nearer to normal, the less stretch a non-simplex needs.
MP_INLINE bool mp_corner_is_layered(const mp_vec *edges, int count, bool is_simplex) {
  int shortest = 0;
  for (int at = 1; at < count; at++)
    shortest = mp_vec_norm2(edges[at]) < mp_vec_norm2(edges[shortest]) ? at : shortest;
  const double thickness = mp_vec_norm2(edges[shortest]);
  double longest = 0, lean = 0; // Squares: of a length, and of a cosine.
  for (int at = 0; at < count; at++) {
    const double along = mp_vec_dot(edges[at], edges[shortest]), square = mp_vec_norm2(edges[at]);
    longest = MP_MAX(longest, square);
    if (at != shortest && along * along > lean * square * thickness)
      lean = along * along / (square * thickness);
  }
  const double least_stretch = is_simplex ? 3 : lean < 0.15 * 0.15 ? 1.1 : 2;
  return lean < 0.35 * 0.35 && longest > least_stretch * least_stretch * thickness;
}

MP_INLINE bool mp_corners_are_layered(int kind, const mp_lid *verts, int dimension,
                                      const double *points) {
  const bool is_simplex = mp_corner_lists[kind].count == 1;
  for (int at = 0; at < (is_simplex ? dimension + 1 : mp_corner_lists[kind].count); at++) {
    const int8_t *corner = mp_corner_lists[kind].verts[is_simplex ? 0 : at];
    const mp_vec apex = mp_vec_at(points, verts[is_simplex ? at : corner[0]]);
    mp_vec edges[3];
    for (int edge = 0; edge < dimension; edge++)
      edges[edge] = mp_vec_sub(
          mp_vec_at(points,
                    verts[is_simplex ? (at + edge + 1) % (dimension + 1) : corner[edge + 1]]),
          apex);
    if (mp_corner_is_layered(edges, dimension, is_simplex) == is_simplex)
      return is_simplex;
  }
  return !is_simplex;
}

// The squares of a simplex's edges, in the order of mp_tet_edges, and of its shortest and longest.
typedef struct {
  double squares[6], shortest, longest;
  int count;
} mp_simplex_edges;

MP_INLINE mp_simplex_edges mp_measure_simplex(const mp_lid *verts, int dimension,
                                              const double *points) {
  mp_simplex_edges edges = {{0, 0, 0, 0, 0, 0}, (double)INFINITY, 0, dimension == 3 ? 6 : 3};
  for (int at = 0; at < edges.count; at++) {
    edges.squares[at] = mp_vec_norm2(mp_vec_sub(mp_vec_at(points, verts[mp_tet_edges[at][0]]),
                                                mp_vec_at(points, verts[mp_tet_edges[at][1]])));
    edges.shortest = MP_MIN(edges.shortest, edges.squares[at]);
    edges.longest = MP_MAX(edges.longest, edges.squares[at]);
  }
  return edges;
}

MP_INLINE int mp_count_edges_below(const mp_simplex_edges *edges, double square) {
  int count = 0;
  for (int at = 0; at < edges->count; at++)
    count += edges->squares[at] < square;
  return count;
}

MP_INLINE bool mp_is_right_triangle(double a, double b, double c) {
  return fabs(2 * MP_MAX(a, MP_MAX(b, c)) - (a + b + c)) < 1e-4 * MP_MIN(a, MP_MIN(b, c));
}

// A simplex is structured if it is a piece of a box that is no cube, or of a layer. A sheared layer
// shows by its one short edge.
MP_INLINE mp_structure mp_simplex_structure(int kind, const mp_lid *verts, int dimension,
                                            const double *points) {
  const mp_simplex_edges edges = mp_measure_simplex(verts, dimension, points);
  const double *s = edges.squares;
  int right_faces = mp_is_right_triangle(s[0], s[1], s[2]);
  if (dimension == 3)
    right_faces += mp_is_right_triangle(s[0], s[3], s[4]) + mp_is_right_triangle(s[1], s[4], s[5]) +
                   mp_is_right_triangle(s[2], s[3], s[5]);
  if (right_faces >= 2 * dimension - 3)
    return mp_count_edges_below(&edges, 1.04 * edges.shortest) < dimension ? MP_STRUCTURED
                                                                           : MP_NEUTRAL;
  const bool is_layered = edges.longest > 9 * edges.shortest &&
                          (mp_count_edges_below(&edges, 9 * edges.shortest) == 1 ||
                           mp_corners_are_layered(kind, verts, dimension, points));
  return is_layered ? MP_STRUCTURED : MP_PLAIN;
}

// The mean of a cell's edges in one direction, and the farthest that one is from it, as a share.
typedef struct {
  mp_vec mean;
  double length, spread, shortest_across;
} mp_extrusion;

MP_INLINE mp_extrusion mp_extrusion_of(const mp_rungs *rungs, const mp_lid *verts,
                                       const double *points) {
  mp_extrusion extrusion = {{0, 0, 0}, 0, 0, (double)INFINITY};
  for (int at = 0; at < rungs->count; at++)
    extrusion.mean = mp_vec_add(
        extrusion.mean, mp_vec_scale(1.0 / rungs->count, mp_rung(rungs, at, verts, points)));
  for (int at = 0; at < rungs->count; at++) {
    const mp_vec across =
        mp_vec_sub(mp_vec_at(points, verts[rungs->ends[(at + 1) % rungs->count][0]]),
                   mp_vec_at(points, verts[rungs->ends[at][0]]));
    extrusion.spread =
        fmax(extrusion.spread,
             mp_vec_norm2(mp_vec_sub(mp_rung(rungs, at, verts, points), extrusion.mean)));
    extrusion.shortest_across = fmin(extrusion.shortest_across, mp_vec_norm2(across));
  }
  extrusion.length = mp_vec_norm(extrusion.mean);
  extrusion.spread =
      extrusion.length > 0 ? sqrt(extrusion.spread) / extrusion.length : (double)INFINITY;
  extrusion.shortest_across = sqrt(extrusion.shortest_across);
  return extrusion;
}

// A hex, wedge or quad is structured if it is a thin extrusion, however sheared. It is too if it is
// well shaped, nearly a parallelepiped, and further from a cube than noise of that size explains.
MP_INLINE mp_structure mp_block_structure(int type, const mp_lid *verts, const double *points) {
  const mp_rungs *rungs;
  const int ways = mp_rungs_of(type, &rungs);
  mp_extrusion all[3];
  double spread = 0, stretch = 0, lean = 0;
  for (int way = 0; way < ways; way++) {
    const mp_extrusion *own = &all[way];
    all[way] = mp_extrusion_of(rungs + way, verts, points);
    if (own->spread < 0.35 && 2 * own->length < own->shortest_across)
      return 8 * own->length < own->shortest_across ? MP_VERY_THIN : MP_STRUCTURED;
    spread = fmax(spread, own->spread);
    for (const mp_extrusion *other = all; other < own && spread < 0.1; other++) {
      stretch = fmax(stretch, fabs(own->length - other->length) / fmin(own->length, other->length));
      lean = fmax(lean, fabs(mp_vec_dot(own->mean, other->mean)) / (own->length * other->length));
    }
  }
  if (spread < 0.1 && lean < 0.9 && fmax(stretch, lean) > 4 * spread + 0.03)
    return MP_STRUCTURED;
  return ways > 1 && spread < 1e-3 && lean < 0.9 ? MP_NEUTRAL : MP_PLAIN;
}

// A damaged cell is inverted, or far flatter than its stretch explains.
MP_INLINE bool mp_is_damaged(const mp_quality_context *context, int64_t cell,
                             const double *points) {
  const int kind = mp_kind_of(&context->cells, cell);
  if (kind == MP_NO_CORNERS)
    return false;
  double least = 0.2;
  // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): no kind is negative.
  if (mp_corner_lists[kind].count == 1 || kind == MP_WEDGE_CORNERS) { // By its first triangle.
    const mp_simplex_edges edges = mp_measure_simplex(mp_cell_verts(&context->cells, cell),
                                                      kind == MP_TET_CORNERS ? 3 : 2, points);
    least *= sqrt(edges.shortest / edges.longest);
  }
  return !(mp_guarded_quality(context, cell, points, points) > least);
}

typedef struct {
  mp_quality_context context;
  const double *points;
  int8_t *structures; // For each cell.
  // For each vertex, own and ghost:
  int32_t *counts, *scores, *is_damaged;
  const int32_t *is_graded; // See grading_kernels.h.
} mp_layer_survey;

typedef struct {
  mp_layer_survey survey;
} mp_find_structured_cells_args;

MP_REDUCER(mp_find_structured_cells, MP_OP_OR, cell) {
  const mp_layer_survey *survey = &a->survey;
  const mp_cells *cells = &survey->context.cells;
  const mp_lid *verts = mp_cell_verts(cells, cell);
  const int kind = mp_kind_of(cells, cell), dimension = survey->context.is_volume ? 3 : 2;
  const bool has_corners = kind != MP_NO_CORNERS && mp_has_quality(&survey->context, cell);
  mp_structure structure = MP_PLAIN;
  if (has_corners)
    structure = mp_corner_lists[kind].count == 1
                    ? mp_simplex_structure(kind, verts, dimension, survey->points)
                    : mp_block_structure(cells->types[cell], verts, survey->points);
  if (structure < MP_STRUCTURED && has_corners && mp_corner_lists[kind].count > 1 &&
      mp_corners_are_layered(kind, verts, dimension, survey->points))
    structure = MP_STRUCTURED;
  for (int corner = 0; has_corners && corner < mp_ragged_length(&cells->layout, cell); corner++)
    if (structure < MP_STRUCTURED && survey->is_graded[verts[corner]])
      structure = MP_STRUCTURED;
  if (structure >= MP_STRUCTURED && mp_is_damaged(&survey->context, cell, survey->points))
    structure = MP_PLAIN;
  survey->structures[cell] = (int8_t)structure;
  const bool is_structured = structure >= MP_STRUCTURED;
  for (int corner = 0; is_structured && corner < mp_ragged_length(&cells->layout, cell); corner++)
    mp_atomic_add(&survey->counts[verts[corner]], 1);
  return is_structured;
}

typedef struct {
  mp_layer_survey survey;
} mp_score_layers_args;

// A vertex scores above 0 if at least two of its cells are structured, and outweigh the plain ones.
MP_KERNEL(mp_score_layers, cell) {
  const mp_layer_survey *survey = &a->survey;
  const mp_cells *cells = &survey->context.cells;
  const mp_lid *verts = mp_cell_verts(cells, cell);
  const int corners = mp_ragged_length(&cells->layout, cell);
  bool is_touched = false;
  for (int corner = 0; corner < corners; corner++)
    is_touched |= survey->counts[verts[corner]] != 0;
  if (!is_touched || !mp_has_quality(&survey->context, cell))
    return;
  const bool is_damaged = survey->structures[cell] < MP_STRUCTURED &&
                          mp_is_damaged(&survey->context, cell, survey->points);
  for (int corner = 0; corner < corners; corner++) {
    if (survey->counts[verts[corner]] > 1)
      mp_atomic_add(&survey->scores[verts[corner]], survey->structures[cell]);
    if (is_damaged)
      mp_atomic_raise(&survey->is_damaged[verts[corner]]);
  }
}

typedef struct {
  mp_layer_survey survey;
  mp_lid *parents;
  int64_t *sizes; // For each vertex, of the cells that start at it.
} mp_join_layer_cells_args;

// Joins the vertices of each structured cell of which half score. That takes in the top of the last
// layer. Counts those cells.
MP_REDUCER(mp_join_layer_cells, MP_OP_SUM, cell) {
  const mp_layer_survey *survey = &a->survey;
  const mp_lid *verts = mp_cell_verts(&survey->context.cells, cell);
  const int corners = mp_ragged_length(&survey->context.cells.layout, cell);
  int scoring = 0;
  for (int corner = 0; survey->structures[cell] >= MP_STRUCTURED && corner < corners; corner++)
    scoring += survey->scores[verts[corner]] > 0;
  if (2 * scoring < corners)
    return 0;
  for (int corner = 1; corner < corners; corner++)
    mp_unite(a->parents, verts[0], verts[corner]);
  mp_atomic_add_wide(&a->sizes[verts[0]], 1);
  return 1;
}

typedef struct {
  const int64_t *sizes; // Of each vertex's patch of such cells.
  int64_t least_size;
  const int32_t *is_damaged;
  int32_t *is_in_a_layer;
} mp_flag_layer_verts_args;

MP_KERNEL(mp_flag_layer_verts, vert) {
  a->is_in_a_layer[vert] = a->sizes[vert] >= a->least_size && !a->is_damaged[vert];
}
