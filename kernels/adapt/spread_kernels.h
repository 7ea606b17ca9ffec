// Whether a marker at both ends of an edge holds at its midpoint too.
//
// It does, unless the edge is a shortcut: one through the inside between two vertices of the
// boundary, or across a wall between two of its lines. Then one of these must hold:
// - It covers a vertex next to the edge that is itself in the inside, or in the wall's middle.
// - It covers all the cells or faces round the edge. Inside, it must also have an inner vertex
//   somewhere in the mesh, if the mesh has any.
// - It covers no line or wall at the edge's first end, so there is nothing to cut short: it marks a
//   section of a part that is one cell thick.
#pragma once

#include "kernels/mesh/features.h"
#include "kernels/mesh/transfer_kernels.h"

// The dimension of what a vertex or edge lies in.
enum { MP_ON_A_LINE = 1, MP_ON_A_SHEET = 2, MP_IN_A_VOLUME = 3 };

// A mesh's cells or its boundary's, round the own vertices.
typedef struct {
  mp_cells cells;
  mp_stars stars;
} mp_stratum;

typedef struct {
  mp_feature_edges features;
  mp_stars sheet_stars;
  uint8_t *strata;
} mp_find_strata_args;

MP_KERNEL(mp_find_strata, vert) {
  a->strata[vert] =
      (uint8_t)(a->features.classes[vert] != MP_INTERIOR_VERTEX      ? MP_ON_A_LINE
                : mp_ragged_length(&a->sheet_stars.layout, vert) > 0 ? MP_ON_A_SHEET
                                                                     : MP_IN_A_VOLUME);
}

typedef struct {
  const mp_lid *ends; // Of each edge. The first is an own vertex.
  mp_feature_edges features;
  mp_stratum sheets, solids;
  const uint8_t *strata;
  mp_stored_field field; // With the ghosts', as are the strata.
  mp_spread how;
  const uint64_t *inner_bits; // For each component, all that the vertices of the inside have.
  void *spread;
} mp_spread_values_args;

typedef struct {
  const uint8_t *strata;
  int inside;
  mp_stars stars; // Of the inside's cells, which unused vertices lack.
  mp_stored_field field;
  int component; // -1 to find whether there is an inside.
} mp_collect_inner_bits_args;

MP_REDUCER(mp_collect_inner_bits, MP_OP_OR, vert) {
  if (a->strata[vert] != a->inside || mp_ragged_length(&a->stars.layout, vert) == 0)
    return 0;
  return a->component < 0
             ? 1
             : mp_stored_bits(a->field.values, vert * a->field.components + a->component,
                              a->field.bytes);
}

// The bits of the first end's value that this vertex supports.
MP_INLINE uint64_t mp_support_at(const mp_spread_values_args *a, mp_lid vert, int component,
                                 uint64_t first) {
  const int64_t at = (int64_t)vert * a->field.components + component;
  const uint64_t bits = mp_stored_bits(a->field.values, at, a->field.bytes);
  if (a->how == MP_SPREAD_BITS)
    return bits & first;
  const double size = fabs(mp_stored_value(&a->field, at));
  return (a->how == MP_SPREAD_EQUAL ? bits == first : size > 0 && size < (double)INFINITY) ? first
                                                                                           : 0;
}

// The bits that cover a line at the vertex, or with `or_wall` a face of a wall there.
MP_INLINE uint64_t mp_support_below(const mp_spread_values_args *a, mp_lid vert, bool or_wall,
                                    int component, uint64_t bits) {
  uint64_t covering = 0;
  for (mp_off at = a->features.layout.offsets[vert];
       a->strata[vert] == MP_ON_A_LINE && at < a->features.layout.offsets[vert + 1]; at++)
    covering |= mp_support_at(a, a->features.ends[at], component, bits);
  const mp_stars *stars = &a->sheets.stars;
  for (mp_off at = stars->layout.offsets[vert]; or_wall && at < stars->layout.offsets[vert + 1];
       at++) {
    uint64_t of_face = bits;
    for (int corner = 0; corner < mp_ragged_length(&a->sheets.cells.layout, stars->cells[at]);
         corner++)
      of_face &= mp_support_at(a, mp_cell_verts(&a->sheets.cells, stars->cells[at])[corner],
                               component, bits);
    covering |= of_face;
  }
  return covering;
}

// Keeps the `*bits` that the stratum's cells round the edge support. False if no cell has the edge.
MP_INLINE bool mp_support_round(const mp_spread_values_args *a, int dimension, const mp_lid *ends,
                                int component, uint64_t *bits) {
  const mp_stratum *stratum = dimension == MP_ON_A_SHEET ? &a->sheets : &a->solids;
  uint64_t of_all = *bits, of_inner = 0, of_a_face = dimension == MP_ON_A_SHEET ? *bits : 0;
  bool is_found = false;
  for (mp_off at = stratum->stars.layout.offsets[ends[0]];
       at < stratum->stars.layout.offsets[ends[0] + 1]; at++) {
    const mp_lid *verts = mp_cell_verts(&stratum->cells, stratum->stars.cells[at]);
    const int corners = mp_ragged_length(&stratum->cells.layout, stratum->stars.cells[at]);
    if (!mp_list_holds(verts, corners, ends[1]))
      continue;
    is_found = true;
    for (int corner = 0; corner < corners; corner++) {
      const uint64_t support = mp_support_at(a, verts[corner], component, *bits);
      of_all &= support;
      of_inner |= a->strata[verts[corner]] == dimension ? support : 0;
      of_a_face |= verts[corner] != ends[0] && verts[corner] != ends[1] ? support : 0;
    }
  }
  if (!is_found || of_inner == *bits)
    return is_found;
  const uint64_t inner = a->inner_bits[component];
  if (dimension == (a->solids.stars.cells ? MP_IN_A_VOLUME : MP_ON_A_SHEET))
    of_all &= a->how == MP_SPREAD_BITS ? inner : inner ? *bits : 0;
  *bits =
      of_all | of_inner |
      (of_a_face & ~mp_support_below(a, ends[0], dimension == MP_IN_A_VOLUME, component, *bits));
  return true;
}

MP_KERNEL(mp_spread_values, at) {
  const int component = (int)(at % a->field.components);
  const mp_lid *ends = a->ends + 2 * (at / a->field.components);
  uint64_t bits = mp_stored_bits(
      a->field.values, (int64_t)ends[0] * a->field.components + component, a->field.bytes);
  bits = mp_support_at(a, ends[1], component, mp_support_at(a, ends[0], component, bits));
  const bool is_on_a_line = bits && a->strata[ends[0]] == MP_ON_A_LINE &&
                            mp_list_holds(a->features.ends + a->features.layout.offsets[ends[0]],
                                          mp_ragged_length(&a->features.layout, ends[0]), ends[1]);
  if (bits && !is_on_a_line && !mp_support_round(a, MP_ON_A_SHEET, ends, component, &bits) &&
      a->solids.stars.cells)
    mp_support_round(a, MP_IN_A_VOLUME, ends, component, &bits);
  mp_store_bits(a->spread, at, a->field.bytes, bits);
}
