// Preparing the vertices for their Newton steps, and taking those.
#pragma once

#include "kernels/bodies/guard.h"
#include "kernels/lines.h"
#include "kernels/newton.h"

// A cell in a layer is stretched, and has its shortest edge square to the others at some corner:
// at every corner, unless it is a simplex. The squarer it is, the less stretch counts.
MP_INLINE bool mp_corner_is_layered(const mp_vec *edges, int count, bool is_simplex) {
  int shortest = 0;
  for (int at = 1; at < count; at++)
    shortest = mp_square(edges[at]) < mp_square(edges[shortest]) ? at : shortest;
  const double thickness = mp_square(edges[shortest]);
  double longest = 0, lean = 0; // Squares: of a length, and of a cosine.
  for (int at = 0; at < count; at++) {
    const double along = mp_dot(edges[at], edges[shortest]), square = mp_square(edges[at]);
    longest = MP_MAX(longest, square);
    if (at != shortest && along * along > lean * square * thickness)
      lean = along * along / (square * thickness);
  }
  const double least_stretch = is_simplex ? 3 : lean < 0.15 * 0.15 ? 1.1 : 2;
  return lean < 0.35 * 0.35 && longest > least_stretch * least_stretch * thickness;
}

// A damaged cell is inverted, or far flatter than its stretch explains.
enum { MP_PLAIN, MP_LAYERED, MP_DAMAGED };

typedef struct {
  mp_judge judge;
  const double *points;
  uint8_t *states;
} mp_find_layers_args;

MP_KERNEL(mp_find_layers, cell) {
  const mp_cells *cells = &a->judge.cells;
  const int kind = mp_kind_of(cells, cell), corners = mp_ragged_length(&cells->layout, cell);
  a->states[cell] = MP_PLAIN;
  if (kind == MP_NO_CORNERS || !mp_is_judged(&a->judge, cell))
    return;
  const mp_lid *verts = mp_cell_verts(cells, cell);
  const bool is_simplex = mp_corner_lists[kind].count == 1;
  const int dimension = a->judge.is_volume ? 3 : 2;
  const int tried = is_simplex ? corners : mp_corner_lists[kind].count;
  int layered = 0;
  double shortest = (double)INFINITY, longest = 0;
  for (int at = 0; at < tried; at++) {
    const int8_t *corner = mp_corner_lists[kind].verts[is_simplex ? 0 : at];
    const mp_vec apex = mp_vec_at(a->points, verts[is_simplex ? at : corner[0]]);
    mp_vec edges[3];
    for (int edge = 0; edge < dimension; edge++) {
      const int end = is_simplex ? (at + edge + 1) % corners : corner[edge + 1];
      edges[edge] = mp_sub(mp_vec_at(a->points, verts[end]), apex);
      shortest = MP_MIN(shortest, mp_square(edges[edge]));
      longest = MP_MAX(longest, mp_square(edges[edge]));
    }
    layered += mp_corner_is_layered(edges, dimension, is_simplex);
  }
  const double score = mp_guarded_score(&a->judge, cell, a->points, a->points);
  if (!(score > 0.2 * (is_simplex ? sqrt(shortest / longest) : 1)))
    a->states[cell] = MP_DAMAGED;
  else if (layered >= (is_simplex ? 1 : tried))
    a->states[cell] = MP_LAYERED;
}

// `planes` keeps the first two normals that differ. A third that differs from both must be square
// to their line exactly, as it is on an extruded wall.
MP_INLINE void mp_forbid(mp_freedom *freedom, mp_vec planes[2], mp_vec normal, double tolerance) {
  normal = mp_unit(normal);
  if (mp_square(normal) == 0)
    return;
  for (int at = 0; at < 2; at++) {
    if (mp_square(planes[at]) > 0 && mp_length(mp_cross(planes[at], normal)) <= tolerance)
      return;
    if (mp_square(planes[at]) > 0)
      continue;
    planes[at] = normal;
    if (freedom->count > 1)
      freedom->direction = --freedom->count == 2 ? normal : mp_unit(mp_cross(planes[0], normal));
    else if (fabs(mp_dot(freedom->direction, normal)) > tolerance)
      freedom->count = 0;
    return;
  }
  if (fabs(mp_dot(freedom->direction, normal)) > 1e-10)
    freedom->count = 0;
}

typedef struct {
  mp_cells cells;
  mp_stars stars;
  mp_lines lines;
  bool slides;
  double rounding; // The relative step between stored coordinates.
} mp_walls;

MP_INLINE mp_freedom mp_freedom_of(const mp_walls *walls, const double *points, int flat_axis,
                                   int64_t vert) {
  const mp_lid *ends = walls->lines.ends + walls->lines.layout.offsets[vert];
  const int hold = walls->lines.holds[vert];
  mp_freedom freedom = {flat_axis < 0 ? 3 : 2, mp_axis(flat_axis)};
  if (hold == MP_AT_A_CORNER ||
      (!walls->slides && mp_ragged_length(&walls->lines.layout, vert) > 0))
    freedom.count = 0;
  // Faces lie in one plane if the coordinates' rounding, or a text file's, explains their angle.
  double tolerance = 3e-5;
  for (int at = 0; at < mp_ragged_length(&walls->lines.layout, vert); at++)
    tolerance = fmax(
        tolerance,
        fmin(1e-2, 4 * walls->rounding * mp_length(mp_vec_at(points, vert)) /
                       mp_length(mp_sub(mp_vec_at(points, ends[at]), mp_vec_at(points, vert)))));
  if (hold == MP_ON_A_LINE && freedom.count > 0) {
    const mp_vec in = mp_sub(mp_vec_at(points, vert), mp_vec_at(points, ends[0])),
                 out = mp_sub(mp_vec_at(points, ends[1]), mp_vec_at(points, vert));
    freedom.direction = mp_unit(mp_add(in, out));
    freedom.count = mp_length(mp_cross(mp_unit(in), mp_unit(out))) <= tolerance;
  }
  mp_vec planes[2] = {{0, 0, 0}, {0, 0, 0}};
  const mp_off *star = walls->stars.layout.offsets + vert;
  for (mp_off at = star[0]; flat_axis < 0 && at < star[1]; at++) {
    const mp_lid cell = walls->stars.cells[at];
    const mp_lid *verts = mp_cell_verts(&walls->cells, cell);
    const int corners = mp_ragged_length(&walls->cells.layout, cell);
    for (int corner = 0; corners > 2 && corner < (corners > 3 ? corners : 1); corner++) {
      const mp_lid three[3] = {verts[corner], verts[(corner + 1) % corners],
                               verts[(corner + 2) % corners]};
      mp_forbid(&freedom, planes, mp_polygon_normal(points, three, 3), tolerance);
    }
  }
  return freedom;
}

// Unfolds a cell's corner. Returns where the vertex stands in it, or -1.
MP_INLINE int mp_slot_in_corner(int kind, int place, const mp_lid *verts, int64_t vert,
                                int8_t corner[4]) {
  int slot = mp_unfold_corner(kind, place, verts, corner) ? 3 : -1;
  while (slot >= 0 && (corner[slot] < 0 || verts[corner[slot]] != vert))
    slot--;
  return slot;
}

// Lists a vertex's corners, unless `uses` is NULL. Returns how many, or 0 if a cell has none.
MP_INLINE int mp_list_uses(const mp_judge *judge, const mp_stars *stars, int64_t vert,
                           mp_corner_use *uses) {
  int count = 0;
  for (mp_off at = stars->layout.offsets[vert]; at < stars->layout.offsets[vert + 1]; at++) {
    const mp_lid cell = stars->cells[at];
    const int kind = mp_kind_of(&judge->cells, cell);
    if (!mp_is_judged(judge, cell))
      continue;
    if (kind == MP_NO_CORNERS)
      return 0;
    const mp_lid *verts = mp_cell_verts(&judge->cells, cell);
    const int8_t hand = judge->is_mirrored && judge->is_mirrored[cell] ? -1 : 1;
    for (int place = 0; place < mp_corner_lists[kind].count; place++) {
      int8_t corner[4];
      const int slot = mp_slot_in_corner(kind, place, verts, vert, corner);
      if (slot < 0)
        continue;
      mp_corner_use use = {{0, 0, 0}, (uint8_t)kind, (uint8_t)slot, hand};
      for (int other = 1; other < 4; other++) // Each of these permutations is even.
        use.others[other - 1] = corner[slot ^ other] < 0 ? -1 : verts[corner[slot ^ other]];
      if (uses)
        uses[count] = use;
      count++;
    }
  }
  return count;
}

typedef struct {
  mp_judge judge;
  mp_stars stars;
  mp_walls walls;
  const double *points, *weights;
  const uint8_t *states; // NULL unless layers are kept.
  mp_freedom *freedoms;
  int32_t *use_counts; // 0 for a vertex that stays.
} mp_find_freedoms_args;

// Counts the vertices that stay because over two in five of their cells are in a layer, and none is
// damaged.
MP_REDUCER(mp_find_freedoms, MP_SUM, vert) {
  int counts[3] = {0, 0, 0};
  for (mp_off at = a->stars.layout.offsets[vert];
       a->states && at < a->stars.layout.offsets[vert + 1]; at++)
    counts[a->states[a->stars.cells[at]]] += mp_is_judged(&a->judge, a->stars.cells[at]);
  const bool is_in_a_layer =
      counts[MP_DAMAGED] == 0 && 3 * counts[MP_LAYERED] > 2 * counts[MP_PLAIN];
  a->freedoms[vert] = mp_freedom_of(&a->walls, a->points, a->judge.flat_axis, vert);
  const bool is_free = a->freedoms[vert].count > 0 && (!a->weights || a->weights[vert] > 0);
  a->use_counts[vert] =
      is_free && !is_in_a_layer ? mp_list_uses(&a->judge, &a->stars, vert, NULL) : 0;
  return is_free && is_in_a_layer;
}

typedef struct {
  mp_ragged layout;
  mp_corner_use *uses;
} mp_corner_uses;

enum { MP_UNCOLOURED = -1, MP_COLOURLESS = INT32_MAX };

typedef struct {
  mp_judge judge;
  mp_stars stars;
  mp_corner_uses corners;
  int32_t *colours;
} mp_fill_uses_args;

MP_KERNEL(mp_fill_uses, vert) {
  const bool moves = mp_ragged_length(&a->corners.layout, vert) > 0;
  a->colours[vert] = moves ? (int32_t)MP_UNCOLOURED : (int32_t)MP_COLOURLESS;
  if (moves)
    mp_list_uses(&a->judge, &a->stars, vert, a->corners.uses + a->corners.layout.offsets[vert]);
}

typedef struct {
  mp_corner_uses corners;
  const mp_gid *ids;
  int32_t *colours;
} mp_colour_verts_args;

// A vertex waits for the neighbours with higher hashes, then takes the lowest colour that they
// leave. The others wait for it, so the result does not depend on timing. Counts those waiting.
MP_REDUCER(mp_colour_verts, MP_SUM, vert) {
  if (a->colours[vert] != MP_UNCOLOURED)
    return 0;
  const uint64_t hash = mp_hash((uint64_t)a->ids[vert]);
  const mp_corner_use *uses = a->corners.uses + a->corners.layout.offsets[vert];
  const int count = mp_ragged_length(&a->corners.layout, vert);
  for (int32_t lowest = 0;; lowest += 64) {
    uint64_t taken = 0;
    for (int at = 0; at < 3 * count; at++) {
      const mp_lid other = uses[at / 3].others[at % 3];
      const int32_t colour =
          other < 0 ? (int32_t)MP_COLOURLESS : mp_atomic_load(&a->colours[other]);
      if (colour == MP_UNCOLOURED && mp_hash((uint64_t)a->ids[other]) > hash)
        return 1;
      if (colour >= lowest && colour - lowest < 64)
        taken |= (uint64_t)1 << (colour - lowest);
    }
    for (int32_t colour = lowest; colour < lowest + 64; colour++)
      if (!(taken >> (colour - lowest) & 1)) {
        mp_atomic_swap_if(&a->colours[vert], MP_UNCOLOURED, colour);
        return 0;
      }
  }
}

typedef struct {
  const int32_t *colours;
  uint64_t *keys;
} mp_key_colours_args;

// Returns the number of colours.
MP_REDUCER(mp_key_colours, MP_GREATEST, vert) {
  a->keys[vert] = (uint64_t)a->colours[vert];
  return a->colours[vert] == MP_COLOURLESS ? 0 : a->keys[vert] + 1;
}

typedef struct {
  mp_corner_uses corners;
  const mp_freedom *freedoms;
  const double *weights;
  int flat_axis, doublings;
  bool keeps_worst, is_float32;
  const int32_t *is_polished; // If given, only these move.
  const mp_lid *verts;        // Of one colour, so they share no corner.
  double *points;
} mp_improve_verts_args;

MP_KERNEL(mp_improve_verts, at) {
  const mp_lid vert = a->verts[at];
  if (a->is_polished && !a->is_polished[vert])
    return;
  mp_vicinity vicinity;
  vicinity.polishes = a->is_polished != NULL;
  vicinity.uses = a->corners.uses + a->corners.layout.offsets[vert];
  vicinity.count = mp_ragged_length(&a->corners.layout, vert);
  vicinity.apexes = 1;
  for (int use = 0; vicinity.polishes && use < vicinity.count; use++)
    vicinity.apexes = mp_is_judged_by_simplices(vicinity.uses[use].kind) ? 4 : vicinity.apexes;
  vicinity.count *= vicinity.apexes;
  vicinity.held = -1;
  vicinity.points = a->points;
  vicinity.origin = mp_vec_at(a->points, vert);
  vicinity.flat_axis = a->flat_axis;
  vicinity.doublings = a->doublings;
  mp_vec_put(a->points, vert,
             mp_improve_vertex(&vicinity, &a->freedoms[vert], a->weights ? a->weights[vert] : 1,
                               a->keeps_worst, a->is_float32));
}

typedef struct {
  mp_judge judge;
  const double *points;
  double limit;
  int32_t *flags;
} mp_flag_poor_corners_args;

MP_KERNEL(mp_flag_poor_corners, cell) {
  if (mp_is_judged(&a->judge, cell) &&
      mp_guarded_score(&a->judge, cell, a->points, a->points) < a->limit)
    for (int corner = 0; corner < mp_ragged_length(&a->judge.cells.layout, cell); corner++)
      mp_atomic_raise(&a->flags[mp_cell_verts(&a->judge.cells, cell)[corner]]);
}
