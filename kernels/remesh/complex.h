// The mesh while it is adapted: a simplicial complex. Beside its tets or triangles it has the walls
// and lines as cells of their own, and all follow one rule through every change.
//
// A rank has every cell that touches one of its vertices. Stars are in no order, so whatever is
// computed from one must not depend on that.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/geometry/jacobian.h"
#include "kernels/math/tensor.h"

enum { MP_NO_VERT = -1 };

// A label is a hash of the region, patch or line that a cell belongs to, above these bits.
enum {
  MP_IS_CURVED = 1,   // It must stay near the input's cells with this label.
  MP_IS_ORIENTED = 2, // All triangles with this label face alike.
  MP_IS_FACET = 4,    // One of the mesh's own facets or lines, which rides on a wall or line.
  MP_LABEL_FLAGS = 7
};

typedef struct {
  mp_lid verts[4]; // MP_NO_VERT pads them.
  uint32_t label;
  float score; // The cube of a top cell's mean ratio, which needs no root. Below 0 until known.
} mp_simplex;

typedef enum { MP_SPLIT, MP_COLLAPSE, MP_SWAP, MP_MOVE, MP_CHANGE_KINDS } mp_change_kind;
enum { MP_WIDE_AWAKE = (1 << MP_CHANGE_KINDS) - 1 };

// The ids of new vertices are hashes from here up. Those below are the input's.
#define MP_FIRST_NEW_ID ((mp_gid)1 << 61)

typedef struct {
  mp_gid id;
  uint64_t neighbours[2]; // A Bloom filter of those on walls, so that no edge is made twice.
  uint64_t orbit;         // With `images`, a hash that its periodic images share.
  uint16_t images;        // A bit for each direction (periodicity.h) in which it has one.
  uint8_t stratum;        // The dimension of what it may move in: 0 for a corner.
  uint8_t valence;        // Its triangles, up to 255. One on a rim counts as if it had more.
  uint8_t awake;          // A bit for each kind of change that it has yet to look for.
  bool is_held;           // It stays, as does a wall's or line's edge between two such vertices.
  bool has_moved;
  uint8_t unused; // So that no padding is sent or saved.
} mp_vertex;

// A metric is a size, or a tensor and then its determinant.
enum { MP_SIZE_WIDTH = 1, MP_TENSOR_WIDTH = 7 };

typedef struct {
  int dimension, metric_width;
  bool minds_jacobian;      // A tet then scores no more than 1.5 times its scaled Jacobian would.
  mp_lid owned, cell_count; // Ghosts follow the own vertices.
  mp_vertex *verts;
  double *points, *metrics;
  mp_simplex *cells;
  mp_lid *star_starts, *star_cells; // Of the own vertices.
} mp_complex;

typedef struct {
  const mp_lid *cells;
  int count;
} mp_star;

MP_INLINE mp_star mp_star_of(const mp_complex *complex, int64_t vert) {
  const mp_lid start = complex->star_starts[vert];
  const mp_star star = {complex->star_cells + start, complex->star_starts[vert + 1] - start};
  return star;
}

MP_INLINE int mp_dimension_of(const mp_simplex *cell) {
  return cell->verts[3] >= 0 ? 3 : cell->verts[2] >= 0 ? 2 : 1;
}

// Whether it is a tet, or a triangle of a complex that has no tets.
MP_INLINE bool mp_is_top_cell(const mp_complex *complex, const mp_simplex *cell) {
  return cell->verts[complex->dimension] >= 0;
}

// `vert` must not be MP_NO_VERT.
MP_INLINE bool mp_has_corner(const mp_simplex *cell, mp_lid vert) {
  return (cell->verts[0] == vert) | (cell->verts[1] == vert) | (cell->verts[2] == vert) |
         (cell->verts[3] == vert);
}

// Whether it is a cell of this dimension that does not just ride on one.
MP_INLINE bool mp_is_in_stratum(const mp_simplex *cell, int dimension) {
  return mp_dimension_of(cell) == dimension && !(cell->label & MP_IS_FACET);
}

// What a vertex or an edge lies in: the cells round it of the lowest dimension.
typedef struct {
  int dimension;
  uint32_t label; // The lowest, if they differ.
} mp_host_stratum;

// `end` is the edge's other end, or the vertex again. The dimension is 4 if there is no such cell.
MP_INLINE mp_host_stratum mp_stratum_at(const mp_complex *complex, mp_star star, mp_lid end) {
  mp_host_stratum lowest = {4, 0};
  for (int at = 0; at < star.count; at++) {
    const mp_simplex *cell = &complex->cells[star.cells[at]];
    const int dimension = mp_dimension_of(cell);
    if (mp_has_corner(cell, end) && !(cell->label & MP_IS_FACET) &&
        (dimension < lowest.dimension ||
         (dimension == lowest.dimension && cell->label < lowest.label))) {
      lowest.dimension = dimension;
      lowest.label = cell->label;
    }
  }
  return lowest;
}

// Several ranks may have a cell. Its owner is that of its first corner.
MP_INLINE bool mp_owns_cell(const mp_complex *complex, const mp_simplex *cell) {
  return cell->verts[0] < complex->owned;
}

// A hash that is the same on any rank, whatever the order of the corners.
MP_INLINE uint64_t mp_hash_corners(const mp_complex *complex, const mp_simplex *cell) {
  uint64_t sum = 0;
  for (int corner = 0; corner <= mp_dimension_of(cell); corner++)
    sum += mp_hash((uint64_t)complex->verts[cell->verts[corner]].id);
  return sum;
}

// A vertex, or a place where one may go.
typedef struct {
  mp_vec point;
  const double *metric;
} mp_site;

MP_INLINE mp_site mp_site_of(const mp_complex *complex, int64_t vert) {
  const mp_site site = {mp_vec_at(complex->points, vert),
                        complex->metrics + vert * complex->metric_width};
  return site;
}

MP_INLINE mp_tensor mp_tensor_at(const double *values) {
  const mp_tensor tensor = {values[0], values[1], values[2], values[3], values[4], values[5]};
  return tensor;
}

// The symmetric part of a 3 by 3 matrix.
MP_INLINE mp_tensor mp_tensor_of_matrix(const double m[9]) {
  const mp_tensor tensor = {
      m[0], m[4], m[8], (m[1] + m[3]) / 2, (m[5] + m[7]) / 2, (m[2] + m[6]) / 2};
  return tensor;
}

MP_INLINE void mp_tensor_put(double *values, const mp_tensor *tensor) {
  values[0] = tensor->xx;
  values[1] = tensor->yy;
  values[2] = tensor->zz;
  values[3] = tensor->xy;
  values[4] = tensor->yz;
  values[5] = tensor->xz;
}

MP_INLINE void mp_metric_put(double *metric, const mp_tensor *tensor) {
  const mp_vec pivots = mp_tensor_pivots(tensor);
  mp_tensor_put(metric, tensor);
  metric[6] = pivots.x * pivots.y * pivots.z;
}

MP_INLINE mp_tensor mp_metric_tensor(int width, const double *metric) {
  return width == MP_SIZE_WIDTH ? mp_tensor_of_scalar(1 / (metric[0] * metric[0]))
                                : mp_tensor_at(metric);
}

MP_INLINE double mp_length_in(int width, const double *metric, mp_vec edge) {
  if (width == MP_SIZE_WIDTH)
    return mp_vec_norm(edge) / metric[0];
  const mp_tensor tensor = mp_tensor_at(metric);
  return sqrt(fabs(mp_tensor_square(&tensor, edge)));
}

// Close to the logarithmic mean of its lengths at the two ends.
MP_INLINE double mp_edge_length(int width, mp_site from, mp_site to) {
  const mp_vec edge = mp_vec_sub(to.point, from.point);
  if (width == MP_SIZE_WIDTH && from.metric[0] == to.metric[0])
    return mp_vec_norm(edge) / from.metric[0];
  const double a = mp_length_in(width, from.metric, edge), b = mp_length_in(width, to.metric, edge);
  return (a + b + 4 * sqrt(a * b)) * (1.0 / 6);
}

#define MP_SHORTEST_UNIT 0.7071067811865476
#define MP_LONGEST_UNIT 1.4142135623730951
#define MP_SCORE_OF(quality) ((quality) * (quality) * (quality))

MP_INLINE const double *mp_finer_of(const double *metric, const double *other) {
  return other[6] > metric[6] ? other : metric;
}

// The cube of the mean ratio, in the metric of the corner with the largest determinant. It is 0
// unless the volume is safely positive.
MP_INLINE double mp_tet_score(const mp_complex *complex, const mp_site corners[4]) {
  const int width = complex->metric_width;
  const mp_vec a = mp_vec_sub(corners[1].point, corners[0].point),
               b = mp_vec_sub(corners[2].point, corners[0].point),
               c = mp_vec_sub(corners[3].point, corners[0].point);
  const double volume = mp_vec_dot(mp_vec_cross(a, b), c);
  const double aa = mp_vec_norm2(a), bb = mp_vec_norm2(b), cc = mp_vec_norm2(c);
  if (!(volume * fabs(volume) > 1e-26 * aa * bb * cc))
    return 0;
  const mp_vec all = mp_vec_add(mp_vec_add(a, b), c);
  double squares = 4 * (aa + bb + cc) - mp_vec_norm2(all), determinant = 1;
  if (width == MP_TENSOR_WIDTH) {
    const double *metric = mp_finer_of(mp_finer_of(corners[0].metric, corners[1].metric),
                                       mp_finer_of(corners[2].metric, corners[3].metric));
    const mp_tensor m = mp_tensor_at(metric);
    squares = 4 * (mp_tensor_square(&m, a) + mp_tensor_square(&m, b) + mp_tensor_square(&m, c)) -
              mp_tensor_square(&m, all);
    determinant = metric[6];
  }
  const double score = 432 * volume * volume * determinant / (squares * squares * squares);
  if (!complex->minds_jacobian)
    return score;
  const double jacobian = 1.5 * mp_tet_jacobian(a, b, c);
  return MP_MIN(score, MP_SCORE_OF(jacobian));
}

MP_INLINE mp_vec mp_normal_of(const mp_site corners[4]) {
  return mp_vec_cross(mp_vec_sub(corners[1].point, corners[0].point),
                      mp_vec_sub(corners[2].point, corners[0].point));
}

// The cube of a triangle's mean ratio, whichever way it faces.
MP_INLINE double mp_triangle_score(int width, const mp_site corners[4]) {
  const mp_vec a = mp_vec_sub(corners[1].point, corners[0].point),
               b = mp_vec_sub(corners[2].point, corners[0].point);
  double aa = mp_vec_norm2(a), bb = mp_vec_norm2(b), ab = mp_vec_dot(a, b);
  double gram = mp_vec_norm2(mp_vec_cross(a, b));
  if (!(gram > 1e-26 * aa * bb))
    return 0;
  if (width == MP_TENSOR_WIDTH) {
    const mp_tensor m = mp_tensor_at(
        mp_finer_of(mp_finer_of(corners[0].metric, corners[1].metric), corners[2].metric));
    const mp_vec of_a = mp_tensor_times(&m, a);
    aa = mp_vec_dot(a, of_a);
    ab = mp_vec_dot(b, of_a);
    bb = mp_tensor_square(&m, b);
    gram = aa * fabs(mp_tensor_square(&m, mp_vec_sub(b, mp_vec_scale(ab / aa, a))));
  }
  const double quality = sqrt(3 * gram) / (aa + bb - ab);
  return MP_SCORE_OF(quality);
}

// A cell's corners, with `site` in place of the vertex `replaced`. Padding repeats the first.
MP_INLINE void mp_gather_corners(const mp_complex *complex, const mp_simplex *cell, mp_lid replaced,
                                 mp_site site, mp_site corners[4]) {
  MP_UNROLLED
  for (int corner = 0; corner < 4; corner++) {
    const mp_lid vert = cell->verts[corner];
    corners[corner] = corner > 1 && vert < 0 ? corners[0]
                      : vert == replaced     ? site
                                             : mp_site_of(complex, vert);
  }
}

MP_INLINE void mp_corners_of(const mp_complex *complex, const mp_simplex *cell,
                             mp_site corners[4]) {
  const mp_site none = {{0, 0, 0}, complex->metrics};
  mp_gather_corners(complex, cell, MP_NO_VERT, none, corners);
}

MP_INLINE double mp_score_of(const mp_complex *complex, const mp_site corners[4]) {
  return complex->dimension == 3 ? mp_tet_score(complex, corners)
                                 : mp_triangle_score(complex->metric_width, corners);
}

// A cell's length, area or volume.
MP_INLINE double mp_measure_of(const mp_site corners[4], int dimension) {
  if (dimension == 1)
    return mp_vec_norm(mp_vec_sub(corners[1].point, corners[0].point));
  const mp_vec normal = mp_normal_of(corners);
  return dimension == 2
             ? mp_vec_norm(normal) / 2
             : fabs(mp_vec_dot(normal, mp_vec_sub(corners[3].point, corners[0].point))) / 6;
}

MP_INLINE mp_vec mp_centre_of(const mp_site corners[4], int dimension) {
  mp_vec sum = mp_vec_of(0, 0, 0);
  MP_UNROLLED
  for (int corner = 1; corner < 4; corner++) // Padding adds nothing.
    sum = mp_vec_add(sum, mp_vec_sub(corners[corner].point, corners[0].point));
  return mp_vec_add(corners[0].point, mp_vec_scale(1.0 / (dimension + 1), sum));
}

enum { MP_REMEMBERED = 32 };

// A vertex's slot in a cache of MP_REMEMBERED entries.
MP_INLINE uint32_t mp_remembered_slot(mp_lid vert) {
  return (uint32_t)vert * 0x9e3779b1U >> 27;
}

// Goes through the other corners of a star's cells. It skips most of those that it has met, but not
// all, so it serves only where a repeat does no harm.
typedef struct {
  mp_star star;
  mp_lid vert;
  int at;
  mp_lid met[MP_REMEMBERED];
} mp_neighbour_walk;

MP_INLINE void mp_walk_begin(mp_neighbour_walk *walk, mp_star star, mp_lid vert) {
  walk->star = star;
  walk->vert = vert;
  walk->at = 0;
  for (int at = 0; at < MP_REMEMBERED; at++)
    walk->met[at] = MP_NO_VERT;
}

MP_INLINE bool mp_walk_next(const mp_complex *complex, mp_neighbour_walk *walk, mp_lid *neighbour) {
  for (int at = walk->at; at < 4 * walk->star.count; at++) {
    const mp_lid vert = complex->cells[walk->star.cells[at >> 2]].verts[at & 3];
    mp_lid *met = &walk->met[mp_remembered_slot(vert)];
    if (vert < 0 || vert == walk->vert || *met == vert)
      continue;
    *neighbour = *met = vert;
    walk->at = at + 1;
    return true;
  }
  return false;
}

// The two bits that stand for a neighbour along a cell of this dimension.
MP_INLINE void mp_filter_bits(mp_gid id, int dimension, uint64_t bits[2]) {
  const uint64_t hash = mp_hash((uint64_t)id + ((uint64_t)dimension << 62));
  bits[0] = (uint64_t)1 << (hash & 63);
  bits[1] = (uint64_t)1 << (hash >> 6 & 63);
}

MP_INLINE bool mp_filter_holds(const mp_vertex *vertex, mp_gid id, int dimension) {
  uint64_t bits[2];
  mp_filter_bits(id, dimension, bits);
  return vertex->neighbours[0] & bits[0] && vertex->neighbours[1] & bits[1];
}

// True if a cell of this dimension has both vertices of a wall, and once in a while if none has.
MP_INLINE bool mp_may_be_joined(const mp_vertex *one, const mp_vertex *other, int dimension) {
  return mp_filter_holds(one, other->id, dimension) && mp_filter_holds(other, one->id, dimension);
}
