// Finding the cell that holds a point, and the weights of its corners there.
#pragma once

#include "kernels/geometry/box_tree_kernels.h"
#include "kernels/locate/materials_kernels.h"
#include "kernels/locate/reference_cell.h"
#include "kernels/mesh/deposit_kernels.h"
#include "kernels/mesh/resample_kernels.h"
#include "kernels/topology/sides_kernels.h"

// The cells that are searched. A polygon is cut into several.
typedef struct {
  mp_cells cells;
  double *points;
  mp_gid *ids;
  int64_t *materials; // May be NULL.
} mp_pieces;

// Of equally near places, that in the piece with the lowest id counts.
typedef struct {
  double square; // Of the distance; infinite if nothing is found.
  mp_gid id;
  mp_vec at;
  mp_lid piece;
  int32_t rank;
} mp_location;

MP_INLINE bool mp_place_is_nearer(double square, mp_gid id, const mp_location *other) {
  return square < other->square || (square == other->square && id < other->id);
}

typedef struct {
  const uint8_t *types;
  mp_type_set wanted;
  int32_t *flags;
} mp_flag_wanted_types_args;

MP_KERNEL(mp_flag_wanted_types, cell) {
  a->flags[cell] = (a->wanted & MP_TYPE_BIT(a->types[cell])) != 0;
}

typedef struct {
  const mp_lid *piece_to_cell, *first_pieces;
  mp_row_ids cell_ids;
  mp_gid *ids;
} mp_name_pieces_args;

// Cells' ids are below 2^48.
MP_KERNEL(mp_name_pieces, piece) {
  const mp_lid cell = a->piece_to_cell[piece];
  a->ids[piece] = mp_row_id(&a->cell_ids, cell) << 14 | ((piece - a->first_pieces[cell]) & 0x3fff);
}

MP_INLINE mp_box mp_cell_bounds(const mp_cells *cells, int64_t cell, const double *points) {
  mp_box box = mp_empty_box();
  for (int corner = 0; corner < mp_ragged_length(&cells->layout, cell); corner++) {
    const mp_vec point = mp_vec_at(points, mp_cell_verts(cells, cell)[corner]);
    box.low = mp_lower_of(box.low, point);
    box.high = mp_upper_of(box.high, point);
  }
  return box;
}

typedef struct {
  mp_cells cells;
  const double *points;
  mp_box *boxes;
} mp_bound_pieces_args;

MP_KERNEL(mp_bound_pieces, piece) {
  a->boxes[piece] = mp_cell_bounds(&a->cells, piece, a->points);
}

typedef struct {
  mp_pieces pieces;
  mp_box_tree tree;
  double tolerance, most_square;
  int rank;
  const mp_lid *order; // So that threads side by side walk alike.
  const double *queries;
  const int64_t *materials; // May be NULL.
  mp_location *places;
} mp_search_pieces_args;

// The nearest of the pieces whose boxes come within the tolerance of the query.
MP_LARGE_KERNEL(mp_search_pieces, turn) {
  const mp_pieces *pieces = &a->pieces;
  const mp_lid query = a->order[turn];
  const mp_vec point = mp_vec_at(a->queries, query);
  const int64_t material = a->materials ? a->materials[query] : MP_ANY_MATERIAL;
  const mp_box at_point = {point, point}, near = mp_box_around(&at_point, a->tolerance);
  mp_location best = {(double)INFINITY, -1, {0, 0, 0}, -1, a->rank};
  mp_box_walk walk = mp_walk_from_root(&a->tree, &near);
  for (mp_lid piece; mp_walk_to_next(&a->tree, &walk, &piece);) {
    if ((material != MP_ANY_MATERIAL && pieces->materials[piece] != material) ||
        !mp_place_is_nearer(0, pieces->ids[piece], &best))
      continue;
    mp_vec at;
    const double square =
        mp_place_in_cell(pieces->cells.types[piece], mp_cell_verts(&pieces->cells, piece),
                         pieces->points, point, &at);
    if (!(square <= a->most_square) || !mp_place_is_nearer(square, pieces->ids[piece], &best))
      continue;
    // The tree's rounding depends on the ranks, so it must not decide.
    const mp_box box = square > 0 ? mp_cell_bounds(&pieces->cells, piece, pieces->points) : near;
    const mp_location found = {square, pieces->ids[piece], at, piece, a->rank};
    best = mp_boxes_meet(&box, &near) ? found : best;
  }
  a->places[query] = best;
}

typedef struct {
  const mp_lid *copy_to_query;
  mp_lid copies;
  const mp_location *answers;
  mp_location *places;
} mp_take_nearest_places_args;

// The thread of a query's first copy goes through the answers to all its copies.
MP_KERNEL(mp_take_nearest_places, copy) {
  const mp_lid query = a->copy_to_query[copy];
  if (copy > 0 && a->copy_to_query[copy - 1] == query)
    return;
  for (int64_t at = copy; at < a->copies && a->copy_to_query[at] == query; at++)
    if (mp_place_is_nearer(a->answers[at].square, a->answers[at].id, &a->places[query]))
      a->places[query] = a->answers[at];
}

typedef struct {
  const mp_location *places;
  int32_t *flags;
} mp_flag_unplaced_args;

MP_REDUCER(mp_flag_unplaced, MP_OP_SUM, at) {
  a->flags[at] = a->places[at].piece < 0;
  return a->places[at].piece < 0;
}

typedef struct {
  const double *queries, *closest;
  double tolerance;
  double *distances;
} mp_count_outside_args;

MP_REDUCER(mp_count_outside, MP_OP_SUM, at) {
  a->distances[at] = mp_vec_norm(mp_vec_sub(mp_vec_at(a->queries, at), mp_vec_at(a->closest, at)));
  return a->distances[at] > a->tolerance;
}

// What the rank that has a place's piece needs of it.
typedef struct {
  mp_vec at;
  int64_t piece;
} mp_spot;

typedef struct {
  const mp_location *places;
  mp_spot *spots;
  uint64_t *ranks;
} mp_address_places_args;

MP_KERNEL(mp_address_places, at) {
  const mp_spot spot = {a->places[at].at, a->places[at].piece};
  a->spots[at] = spot;
  a->ranks[at] = (uint64_t)a->places[at].rank;
}

typedef struct {
  mp_cells cells;
  const mp_lid *piece_to_cell;
  const mp_spot *spots;
  mp_stencils stencils; // For cells, only `nearest` is given.
} mp_weigh_spots_args;

MP_KERNEL(mp_weigh_spots, at) {
  const mp_spot spot = a->spots[at];
  if (!a->stencils.rows) {
    a->stencils.nearest[at] = a->piece_to_cell[spot.piece];
    return;
  }
  const mp_lid *verts = mp_cell_verts(&a->cells, spot.piece);
  const int corners = mp_ragged_length(&a->cells.layout, spot.piece),
            width = a->stencils.layout.width;
  double weights[MP_MOST_CORNERS];
  mp_weigh_corners(a->cells.types[spot.piece], spot.at, weights);
  int nearest = 0;
  for (int corner = 0; corner < width; corner++) {
    nearest = corner < corners && weights[corner] > weights[nearest] ? corner : nearest;
    a->stencils.rows[at * width + corner] = verts[corner < corners ? corner : 0];
    // So that rounding brings in neither a NaN nor a marker from across the cell.
    a->stencils.weights[at * width + corner] =
        corner < corners && weights[corner] > 0x1p-48 ? weights[corner] : 0;
  }
  a->stencils.nearest[at] = verts[nearest];
}

typedef struct {
  mp_stencils stencils;
  mp_stored_field field;
  void *values;
} mp_sample_markers_args;

// A place has a marker only if all the corners round it do.
MP_KERNEL(mp_sample_markers, at) {
  const int width = a->field.components, bytes = a->field.bytes;
  const int64_t row = at / width;
  uint64_t bits = mp_stored_bits(a->field.values,
                                 (int64_t)a->stencils.nearest[row] * width + at % width, bytes);
  for (mp_off item = mp_ragged_start(&a->stencils.layout, row);
       item < mp_ragged_start(&a->stencils.layout, row + 1); item++)
    if (a->stencils.weights[item] > 1e-4 &&
        mp_stored_bits(a->field.values, (int64_t)a->stencils.rows[item] * width + at % width,
                       bytes) != bits)
      bits = 0;
  mp_store_bits(a->values, at, bytes, bits);
}

typedef struct {
  int width; // How many takers and shares each giver has.
  const mp_gid *takers;
  const double *shares; // NULL for 1.
  const mp_lid *givers;
  mp_row_ids giver_ids;
  mp_deposit *deposits;
} mp_list_deposits_args;

MP_KERNEL(mp_list_deposits, at) {
  const mp_lid giver = a->givers[at / a->width];
  const mp_deposit deposit = {a->takers[at], mp_row_id(&a->giver_ids, giver),
                              a->shares ? a->shares[at] : 1, giver};
  a->deposits[at] = deposit;
}
