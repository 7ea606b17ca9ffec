// Mesh optimisation: colouring the free vertices, and moving them (newton.h).
#pragma once

#include "kernels/geometry/guard_kernels.h"
#include "kernels/smooth/newton.h"

// Fills `corner` as mp_unfold_corner does. Returns the vertex's place in it, or -1.
MP_INLINE int mp_slot_in_corner(int kind, int place, const mp_lid *verts, int64_t vert,
                                int8_t corner[4]) {
  int slot = mp_unfold_corner(kind, place, verts, corner) ? 3 : -1;
  while (slot >= 0 && (corner[slot] < 0 || verts[corner[slot]] != vert))
    slot--;
  return slot;
}

// Lists a vertex's corners, unless `uses` is NULL. Returns how many, or 0 if a cell has none.
MP_INLINE int mp_list_uses(const mp_quality_context *context, const mp_stars *stars, int64_t vert,
                           mp_corner_use *uses) {
  int count = 0;
  for (mp_off at = stars->layout.offsets[vert]; at < stars->layout.offsets[vert + 1]; at++) {
    const mp_lid cell = stars->cells[at];
    const int kind = mp_kind_of(&context->cells, cell);
    if (!mp_has_quality(context, cell))
      continue;
    if (kind == MP_NO_CORNERS)
      return 0;
    const mp_lid *verts = mp_cell_verts(&context->cells, cell);
    const int8_t orientation = context->is_mirrored && context->is_mirrored[cell] ? -1 : 1;
    for (int place = 0; place < mp_corner_lists[kind].count; place++) {
      int8_t corner[4];
      const int slot = mp_slot_in_corner(kind, place, verts, vert, corner);
      if (slot < 0)
        continue;
      mp_corner_use use = {{0, 0, 0}, (uint8_t)kind, (uint8_t)slot, orientation};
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
  mp_quality_context context;
  mp_stars stars;
  const mp_constraint *constraints;
  int32_t *use_counts; // 0 for a vertex that stays.
} mp_count_uses_args;

MP_KERNEL(mp_count_uses, vert) {
  a->use_counts[vert] =
      a->constraints[vert].count > 0 ? mp_list_uses(&a->context, &a->stars, vert, NULL) : 0;
}

typedef struct {
  mp_ragged layout;
  mp_corner_use *uses;
} mp_corner_uses;

enum { MP_UNCOLOURED = -1, MP_COLOURLESS = INT32_MAX }; // Pinned vertices stay colourless.

typedef struct {
  mp_quality_context context;
  mp_stars stars;
  mp_corner_uses corners;
  int32_t *colours;
} mp_fill_uses_args;

// Lists the corners of each free vertex, and marks it as still to be coloured.
MP_KERNEL(mp_fill_uses, vert) {
  const bool moves = mp_ragged_length(&a->corners.layout, vert) > 0;
  a->colours[vert] = moves ? (int32_t)MP_UNCOLOURED : (int32_t)MP_COLOURLESS;
  if (moves)
    mp_list_uses(&a->context, &a->stars, vert, a->corners.uses + a->corners.layout.offsets[vert]);
}

typedef struct {
  mp_corner_uses corners;
  const mp_gid *ids;
  int32_t *colours;
} mp_colour_verts_args;

// A round of Jones-Plassmann colouring. A vertex waits for its neighbours with higher hashes, then
// takes the lowest free colour, so the result does not depend on timing. Counts those that wait.
MP_REDUCER(mp_colour_verts, MP_OP_SUM, vert) {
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

// Turns colours into sort keys. Returns the number of colours.
MP_REDUCER(mp_key_colours, MP_OP_MAX, vert) {
  a->keys[vert] = (uint64_t)a->colours[vert];
  return a->colours[vert] == MP_COLOURLESS ? 0 : a->keys[vert] + 1;
}

typedef struct {
  mp_corner_uses corners;
  const mp_constraint *constraints;
  const double *weights;
  int flat_axis, doublings;
  bool keeps_worst, polishes, is_float32;
  const mp_lid *verts; // Of one colour, so they share no corner.
  double *points;
} mp_improve_verts_args;

// Moves each vertex by one Newton step.
MP_KERNEL(mp_improve_verts, at) {
  const mp_lid vert = a->verts[at];
  if (a->constraints[vert].count == 0)
    return;
  mp_vertex_patch patch;
  patch.polishes = a->polishes;
  patch.uses = a->corners.uses + a->corners.layout.offsets[vert];
  patch.count = mp_ragged_length(&a->corners.layout, vert);
  patch.apexes = 1;
  for (int use = 0; patch.polishes && use < patch.count; use++)
    patch.apexes = mp_has_simplex_quality(patch.uses[use].kind) ? 4 : patch.apexes;
  patch.count *= patch.apexes;
  patch.held = -1;
  patch.points = a->points;
  patch.origin = mp_vec_at(a->points, vert);
  patch.flat_axis = a->flat_axis;
  patch.doublings = a->doublings;
  mp_vec_put(a->points, vert,
             mp_improve_vertex(&patch, &a->constraints[vert], a->weights ? a->weights[vert] : 1,
                               a->keeps_worst, a->is_float32));
}

enum { MP_POOR_BINS = 1024, MP_NOT_POOR = MP_POOR_BINS };

typedef struct {
  mp_quality_context context;
  const double *points;
  double low, band;
  uint16_t *bins;
} mp_bin_poor_cells_args;

// Bins the cells whose quality is below low + band. Those below `low` go in the first.
MP_KERNEL(mp_bin_poor_cells, cell) {
  a->bins[cell] = MP_NOT_POOR;
  if (!mp_has_quality(&a->context, cell))
    return;
  const double quality = mp_guarded_quality(&a->context, cell, a->points, a->points);
  if (!(quality < a->low + a->band))
    return;
  const double place = fmax(quality - a->low, 0.0) / a->band * (double)MP_POOR_BINS;
  a->bins[cell] = (uint16_t)MP_MIN((int)place, MP_POOR_BINS - 1);
}

typedef struct {
  const uint16_t *bins;
  int32_t *counts;
} mp_count_poor_cells_args;

// Most cells fall into a few bins, so there are several histograms, for fewer colliding atomics.
enum { MP_POOR_HISTOGRAMS = 32 };

MP_KERNEL(mp_count_poor_cells, cell) {
  if (a->bins[cell] != MP_NOT_POOR)
    mp_atomic_add(&a->counts[cell / 32 % MP_POOR_HISTOGRAMS * MP_POOR_BINS + a->bins[cell]], 1);
}

typedef struct {
  mp_cells cells;
  const uint16_t *bins;
  int last_bin;
  int32_t *flags;
} mp_flag_poor_corners_args;

MP_KERNEL(mp_flag_poor_corners, cell) {
  if (a->bins[cell] <= a->last_bin)
    for (int corner = 0; corner < mp_ragged_length(&a->cells.layout, cell); corner++)
      mp_atomic_raise(&a->flags[mp_cell_verts(&a->cells, cell)[corner]]);
}
