// Building one-rings (one_rings.h), and rebuilding them after a pass of collapses.
#pragma once

#include "kernels/adapt/collapse_rules.h"
#include "kernels/backend/launch.h"

// For each link edge, the high bits of the cost of collapsing to `next`, or one of the last three.
typedef uint16_t mp_cost_bin;
enum {
  MP_COST_BINS = 1 << 14,
  MP_COST_BINS_PER_OCTAVE = 8,
  MP_NEVER = 0xfffd,   // Too long, or proposed elsewhere; holds until one of its ends changes.
  MP_BLOCKED = 0xfffe, // Failed validation; holds until a neighbour changes.
  MP_STALE = 0xffff,   // To be computed.
};

typedef struct {
  mp_cells cells;
  mp_stars stars;
  mp_feature_edges features;
} mp_one_ring_source;

// The edge of `cell` opposite `vert`. False unless the cell is a triangle of distinct vertices.
MP_INLINE bool mp_link_edge_of(const mp_cells *cells, mp_lid cell, int64_t vert,
                               mp_link_edge *link) {
  if (cells->types[cell] != MP_TRIANGLE)
    return false;
  const mp_lid *verts = mp_cell_verts(cells, cell);
  const int corner = verts[0] == vert ? 0 : verts[1] == vert ? 1 : 2;
  link->next = verts[(corner + 1) % 3];
  link->last = verts[(corner + 2) % 3];
  return link->next != link->last && !mp_link_edge_has(*link, (mp_lid)vert);
}

typedef struct {
  mp_one_ring_source source;
  int32_t *lengths;
} mp_measure_one_rings_args;

// Sets each one-ring's length. Counts the link edges that come from triangles.
MP_REDUCER(mp_measure_one_rings, MP_OP_SUM, vert) {
  const mp_stars *stars = &a->source.stars;
  int32_t triangles = 0;
  mp_link_edge link;
  for (mp_off at = stars->layout.offsets[vert]; at < stars->layout.offsets[vert + 1]; at++)
    triangles += mp_link_edge_of(&a->source.cells, stars->cells[at], vert, &link);
  a->lengths[vert] = triangles + mp_ragged_length(&a->source.features.layout, vert);
  return (uint64_t)triangles;
}

typedef struct {
  mp_one_ring_source source;
  const double *weights; // May be NULL.
  bool pins_features;
  mp_one_rings rings;
} mp_fill_one_rings_args;

// Writes a vertex's link edges, class and quadric. The quadric sums its triangles' planes, weighted
// by area, and its feature edges' lines, all divided by the square of the vertex's weight.
MP_KERNEL(mp_fill_one_rings, vert) {
  const mp_stars *stars = &a->source.stars;
  const mp_feature_edges *features = &a->source.features;
  const double weight = a->weights ? a->weights[vert] : 1;
  const double scale = mp_scale_of_weight(weight);
  const mp_vec apex = mp_vec_at(a->rings.points, vert);
  mp_link_edge *out = a->rings.link_edges + a->rings.layout.offsets[vert], link;
  mp_quadric quadric = {0, 0, 0, 0, 0, 0, {0, 0, 0}, 0};
  for (mp_off at = stars->layout.offsets[vert]; at < stars->layout.offsets[vert + 1]; at++) {
    if (!mp_link_edge_of(&a->source.cells, stars->cells[at], vert, &link))
      continue;
    *out++ = link;
    const mp_vec normal = mp_vec_cross(mp_vec_sub(mp_vec_at(a->rings.points, link.next), apex),
                                       mp_vec_sub(mp_vec_at(a->rings.points, link.last), apex));
    if (mp_vec_norm2(normal) > 0)
      mp_quadric_add_plane(&quadric, normal, scale / mp_vec_norm(normal));
  }
  for (mp_off at = features->layout.offsets[vert]; at < features->layout.offsets[vert + 1]; at++) {
    link.next = link.last = features->ends[at];
    *out++ = link;
    mp_quadric_add_line(&quadric, mp_vec_sub(mp_vec_at(a->rings.points, link.next), apex),
                        4 * scale);
  }
  a->rings.quadrics[vert] = quadric;
  const bool is_pinned =
      weight == 0 || (a->pins_features && features->classes[vert] != MP_INTERIOR_VERTEX);
  a->rings.classes[vert] = is_pinned ? (uint8_t)MP_CORNER_VERTEX : features->classes[vert];
}

typedef struct {
  mp_ragged layout;
  const mp_link_edge *link_edges;
  const mp_cost_bin *cost_bins;
  const mp_lid *partners; // The other end of each vertex's collapse; below 0 if it has none.
  const mp_lid *old_to_new, *new_to_old;
} mp_one_ring_change;

MP_INLINE bool mp_link_edge_survives(const mp_one_ring_change *change, mp_link_edge link,
                                     mp_lid partner) {
  return !mp_link_edge_has(link, partner) && change->partners[link.next] != link.last;
}

typedef struct {
  mp_one_ring_change change;
  int32_t *lengths;
} mp_measure_merged_one_rings_args;

MP_KERNEL(mp_measure_merged_one_rings, vert) {
  const mp_one_ring_change *change = &a->change;
  mp_lid end = change->new_to_old[vert], partner = change->partners[end];
  int32_t length = 0;
  for (int ends = partner < 0 ? 1 : 2; ends > 0; ends--) {
    for (mp_off at = change->layout.offsets[end]; at < change->layout.offsets[end + 1]; at++)
      length += mp_link_edge_survives(change, change->link_edges[at], partner);
    MP_SWAP(end, partner);
  }
  a->lengths[vert] = length;
}

typedef struct {
  mp_one_ring_change change;
  const mp_off *offsets;
  mp_link_edge *link_edges;
  mp_cost_bin *cost_bins;
} mp_merge_one_rings_args;

// A kept vertex gets its own link edges, then the removed one's. An edge's cost goes stale if
// either end collapsed, and a blocked edge's also if any neighbour of the vertex did.
MP_KERNEL(mp_merge_one_rings, vert) {
  const mp_one_ring_change *change = &a->change;
  mp_lid end = change->new_to_old[vert], partner = change->partners[end];
  mp_off out = a->offsets[vert];
  bool is_near_change = false, has_blocked = false;
  for (int ends = partner < 0 ? 1 : 2; ends > 0; ends--) {
    for (mp_off at = change->layout.offsets[end]; at < change->layout.offsets[end + 1]; at++) {
      const mp_link_edge old = change->link_edges[at];
      if (!mp_link_edge_survives(change, old, partner))
        continue;
      const bool changes = (partner >= 0) | (change->partners[old.next] >= 0);
      const mp_link_edge link = {change->old_to_new[old.next], change->old_to_new[old.last]};
      const mp_cost_bin cost_bin = partner >= 0 ? (mp_cost_bin)MP_STALE : change->cost_bins[at];
      is_near_change |= changes;
      has_blocked |= cost_bin == MP_BLOCKED;
      a->link_edges[out] = link;
      a->cost_bins[out++] = changes ? (mp_cost_bin)MP_STALE : cost_bin;
    }
    MP_SWAP(end, partner);
  }
  for (mp_off at = a->offsets[vert]; is_near_change && has_blocked && at < out; at++)
    a->cost_bins[at] = a->cost_bins[at] == MP_BLOCKED ? (mp_cost_bin)MP_STALE : a->cost_bins[at];
}

typedef struct {
  const mp_lid *partners;
  const int32_t *stays;
  mp_gid *new_ids;
} mp_follow_kept_args;

// A removed vertex takes the new id of its kept partner.
MP_KERNEL(mp_follow_kept, vert) {
  if (!a->stays[vert])
    a->new_ids[vert] = a->new_ids[a->partners[vert]];
}

typedef struct {
  const mp_gid *new_ids;
  const mp_lid *partners;
  mp_lid old_owned, new_owned;
  mp_gid first;
  mp_lid *old_to_new;
} mp_renumber_merged_args;

// Until the halo is made anew, a vertex of another rank is named by its place among the old ghosts.
MP_KERNEL(mp_renumber_merged, vert) {
  const mp_gid row = a->new_ids[vert] - a->first;
  a->old_to_new[vert] =
      row >= 0 && row < a->new_owned
          ? (mp_lid)row
          : a->new_owned +
                ((vert < a->old_owned ? a->partners[vert] : (mp_lid)vert) - a->old_owned);
}

typedef struct {
  mp_cells cells;
  int32_t *stays;
} mp_flag_uncollapsed_args;

MP_KERNEL(mp_flag_uncollapsed, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  a->stays[cell] = a->cells.types[cell] != MP_TRIANGLE ||
                   (verts[0] != verts[1] && verts[1] != verts[2] && verts[0] != verts[2]);
}
