// From a mesh to a complex: its simplices, walls and lines with their labels, and each vertex's
// stratum. These are found once, and inherited from then on.
#pragma once

#include "kernels/mesh/fields_kernels.h"
#include "kernels/remesh/background.h"
#include "kernels/remesh/patches_kernels.h"

typedef struct {
  const double *weights;
  int32_t *flags;
} mp_flag_weightless_args;

MP_KERNEL(mp_flag_weightless, vert) {
  a->flags[vert] |= a->weights[vert] == 0;
}

typedef struct {
  const int32_t *others;
  int32_t *flags;
} mp_raise_flags_of_args;

MP_KERNEL(mp_raise_flags_of, row) {
  a->flags[row] |= a->others[row] != 0;
}

typedef struct {
  mp_cells cells;
  int dimension;
  const int32_t *vert_freezes; // A top cell of such vertices alone is frozen.
  int32_t *is_frozen;          // Raised already for the cells of fixed sets.
  uint64_t *regions;
} mp_find_frozen_cells_args;

// Frozen cells are regions of their own, so that there are walls between them and the rest.
MP_KERNEL(mp_find_frozen_cells, cell) {
  const int corners = mp_simplex_corners(&a->cells, cell);
  bool all_freeze = true;
  for (int corner = 0; corner < corners; corner++)
    all_freeze &= a->vert_freezes[mp_cell_verts(&a->cells, cell)[corner]] != 0;
  a->is_frozen[cell] =
      corners == 0 || (corners == a->dimension + 1 && (all_freeze || a->is_frozen[cell]));
  a->regions[cell] = mp_hash_pair(a->regions[cell], (uint64_t)a->is_frozen[cell]);
}

typedef struct {
  mp_cells cells;
  const int32_t *is_frozen, *is_mirrored;
  const double *points;
  int flat_axis; // Below 0 for a volume.
  mp_row_ids ids;
} mp_find_inverted_simplex_args;

MP_REDUCER(mp_find_inverted_simplex, MP_OP_MIN, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  const int type = a->flat_axis < 0 ? MP_TET : MP_TRIANGLE;
  if (a->cells.types[cell] != type || (a->is_frozen[cell] && mp_simplex_corners(&a->cells, cell)))
    return MP_NOTHING;
  const mp_vec up = type == MP_TET
                        ? mp_vec_sub(mp_vec_at(a->points, verts[3]), mp_vec_at(a->points, verts[0]))
                        : mp_axis(a->flat_axis);
  const double size = mp_vec_dot(mp_polygon_normal(a->points, verts, 3), up);
  return (a->is_mirrored && a->is_mirrored[cell] ? -size : size) > 0
             ? MP_NOTHING
             : (uint64_t)mp_row_id(&a->ids, (mp_lid)cell);
}

// Where a kernel puts its simplices: it counts them first, and is then given room.
typedef struct {
  int32_t *counts;
  const mp_lid *firsts;
  mp_simplex *cells;
  mp_cell_origin *origins;
} mp_simplex_sink;

typedef struct {
  mp_cells cells;
  int dimension;
  const int32_t *is_frozen;
  const double *points;
  const uint64_t *regions;
  const uint32_t *patches; // Of a surface's cells.
  const mp_gid *ids, *indices;
  mp_simplex_sink sink;
} mp_import_cells_args;

MP_KERNEL(mp_import_cells, at) {
  if (a->sink.counts)
    a->sink.counts[at] = !a->is_frozen[at];
  if (!a->sink.firsts || a->is_frozen[at])
    return;
  const int corners = mp_ragged_length(&a->cells.layout, at);
  const bool is_top = corners == a->dimension + 1;
  mp_simplex cell = {{MP_NO_VERT, MP_NO_VERT, MP_NO_VERT, MP_NO_VERT},
                     is_top && a->patches
                         ? a->patches[at]
                         : mp_label_from(a->regions[at], is_top ? 0 : (uint32_t)MP_IS_FACET),
                     -1};
  for (int corner = 0; corner < corners; corner++)
    cell.verts[corner] = mp_cell_verts(&a->cells, at)[corner];
  if (corners == 4 && mp_vec_dot(mp_polygon_normal(a->points, cell.verts, 3),
                                 mp_vec_sub(mp_vec_at(a->points, cell.verts[3]),
                                            mp_vec_at(a->points, cell.verts[0]))) < 0)
    MP_SWAP(cell.verts[1], cell.verts[2]);
  const mp_cell_origin origin = {a->ids[at], a->indices[at]};
  a->sink.cells[a->sink.firsts[at]] = cell;
  a->sink.origins[a->sink.firsts[at]] = origin;
}

typedef struct {
  mp_cells cells;
  const uint32_t *patches;
  const int64_t *keys;
  mp_simplex_sink sink;
} mp_import_walls_args;

MP_KERNEL(mp_import_walls, at) {
  const bool is_wall = mp_simplex_corners(&a->cells, at) == 3;
  if (a->sink.counts)
    a->sink.counts[at] = is_wall;
  if (!a->sink.firsts || !is_wall)
    return;
  const mp_lid *verts = mp_cell_verts(&a->cells, at);
  const mp_simplex cell = {{verts[0], verts[1], verts[2], MP_NO_VERT}, a->patches[at], -1};
  const mp_cell_origin origin = {a->keys[at], -1};
  a->sink.cells[a->sink.firsts[at]] = cell;
  a->sink.origins[a->sink.firsts[at]] = origin;
}

typedef struct {
  mp_feature_edges features;
  const uint8_t *classes;
  const uint32_t *lines; // Of the ridge vertices.
  const mp_gid *ids;
  mp_simplex_sink sink;
} mp_import_lines_args;

MP_KERNEL(mp_import_lines, vert) {
  int count = 0;
  for (mp_off at = a->features.layout.offsets[vert]; at < a->features.layout.offsets[vert + 1];
       at++) {
    const mp_lid far = a->features.ends[at];
    const bool is_first = a->ids[vert] < a->ids[far];
    if (!is_first && far < a->features.layout.rows)
      continue;
    const uint64_t key = mp_hash((uint64_t)a->ids[vert]) + mp_hash((uint64_t)a->ids[far]);
    const mp_simplex cell = {
        {is_first ? (mp_lid)vert : far, is_first ? far : (mp_lid)vert, MP_NO_VERT, MP_NO_VERT},
        a->classes[vert] == MP_RIDGE_VERTEX  ? a->lines[vert]
        : a->classes[far] == MP_RIDGE_VERTEX ? a->lines[far]
                                             : mp_label_from(key, 0),
        -1};
    const mp_cell_origin origin = {(mp_gid)(key >> 2), -1};
    if (a->sink.firsts) {
      a->sink.cells[a->sink.firsts[vert] + count] = cell;
      a->sink.origins[a->sink.firsts[vert] + count] = origin;
    }
    count++;
  }
  if (a->sink.counts)
    a->sink.counts[vert] = count;
}

// Whether each of a vertex's walls and lines is a side of a top cell, unlike a shell or a beam.
MP_INLINE bool mp_walls_lie_on_cells(const mp_complex *complex, mp_star star) {
  for (int at = 0; at < star.count; at++) {
    const mp_simplex *wall = &complex->cells[star.cells[at]];
    bool is_found = mp_is_top_cell(complex, wall);
    for (int other = 0; other < star.count && !is_found; other++) {
      const mp_simplex *cell = &complex->cells[star.cells[other]];
      is_found = mp_is_top_cell(complex, cell);
      for (int corner = 0; corner <= mp_dimension_of(wall); corner++)
        is_found &= mp_has_corner(cell, wall->verts[corner]);
    }
    if (!is_found)
      return false;
  }
  return star.count > 0;
}

typedef struct {
  mp_complex complex;
  const mp_gid *ids;
  const uint8_t *classes;
  const int32_t *pins;
  const int32_t *is_twin; // With the ghosts'. May be NULL.
  bool holds_walls;
} mp_import_verts_args;

MP_KERNEL(mp_import_verts, vert) {
  const mp_complex *complex = &a->complex;
  const mp_star star = mp_star_of(complex, vert);
  const mp_host_stratum in = mp_stratum_at(complex, star, (mp_lid)vert);
  bool is_on_a_lip = false; // Up to the tip of a crack, which has no twin.
  bool is_corner = a->classes[vert] == MP_CORNER_VERTEX || in.dimension > 3;
  for (int at = 0; in.dimension < 3 && at < star.count; at++) { // Two patches may touch here.
    const mp_simplex *cell = &complex->cells[star.cells[at]];
    is_corner |= mp_is_in_stratum(cell, in.dimension) && cell->label != in.label;
    for (int corner = 0;
         a->is_twin && !mp_is_top_cell(complex, cell) && corner <= mp_dimension_of(cell); corner++)
      is_on_a_lip |= a->is_twin[cell->verts[corner]] != 0;
  }
  mp_vertex vertex;
  memset(&vertex, 0, sizeof vertex);
  vertex.id = a->ids[vert];
  vertex.stratum = (uint8_t)(is_corner ? 0 : in.dimension);
  vertex.is_held = a->pins[vert] || is_on_a_lip ||
                   (a->holds_walls && in.dimension < complex->dimension) ||
                   !mp_walls_lie_on_cells(complex, star);
  complex->verts[vert] = vertex;
}

typedef struct {
  mp_complex complex;
  mp_stars stars; // Of the overlap's cells, as are the values.
  const uint64_t *values;
} mp_count_mixed_verts_args;

// Counts the inner vertices, plus 2^32 for each whose cells differ in their values.
MP_REDUCER(mp_count_mixed_verts, MP_OP_SUM, vert) {
  const mp_vertex *vertex = &a->complex.verts[vert];
  const mp_off *star = a->stars.layout.offsets + vert;
  if (vertex->stratum != a->complex.dimension || vertex->is_held)
    return 0;
  bool is_mixed = false;
  for (mp_off at = star[0]; at < star[1]; at++)
    is_mixed |= a->values[a->stars.cells[at]] != a->values[a->stars.cells[star[0]]];
  return (uint64_t)is_mixed << 32 | 1;
}
