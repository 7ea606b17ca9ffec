// Each corner writes the far ends of its edges into its vertex's list. Sorting a list then gives
// the neighbours, and counting the repeats tells rim and non-manifold edges from inner ones.
#pragma once

#include "kernels/array/small_sort.h"
#include "kernels/backend/launch.h"
#include "kernels/mesh/graph.h"

// The far vertex, doubled, plus 1 if the edge is a surface cell's.
typedef uint32_t mp_edge_end;

typedef struct {
  mp_cells cells;
  mp_lid verts;
  int32_t *end_counts;
  int32_t *corner_to_place; // Within its vertex's list.
} mp_reserve_edge_ends_args;

MP_KERNEL(mp_reserve_edge_ends, cell) {
  const mp_off start = mp_ragged_start(&a->cells.layout, cell);
  const int corners = mp_ragged_length(&a->cells.layout, cell), type = a->cells.types[cell];
  for (int corner = 0; corner < corners; corner++) {
    const mp_lid vert = a->cells.corner_to_vert[start + corner];
    if (vert < a->verts)
      a->corner_to_place[start + corner] =
          mp_atomic_add(&a->end_counts[vert], mp_corner_valence(type, corner));
  }
}

typedef struct {
  mp_cells cells;
  mp_lid verts;
  const mp_off *end_starts;
  const int32_t *corner_to_place;
  mp_edge_end *ends;
} mp_drop_edge_ends_args;

// Writes each corner's edge ends at the place that it reserved.
MP_KERNEL(mp_drop_edge_ends, cell) {
  const mp_off start = mp_ragged_start(&a->cells.layout, cell);
  const int corners = mp_ragged_length(&a->cells.layout, cell), type = a->cells.types[cell];
  const mp_lid *verts = a->cells.corner_to_vert + start;
  const mp_edge_end on_surface = mp_type_is_polygon(type);
  for (int corner = 0; corner < corners; corner++) {
    if (verts[corner] >= a->verts)
      continue;
    mp_edge_end *ends = a->ends + a->end_starts[verts[corner]] + a->corner_to_place[start + corner];
    for (int edge = 0; edge < mp_corner_valence(type, corner); edge++)
      ends[edge] =
          2 * (mp_edge_end)verts[mp_corner_neighbour(type, corners, corner, edge)] + on_surface;
  }
}

typedef struct {
  mp_cells cells;
  const mp_gid *ids;
  mp_lid verts;
  const uint64_t *regions; // If given, two faces cancel only within one region.
  uint64_t *unpaired_faces;
} mp_pair_faces_args;

// Finds the vertices on outer faces without a table of faces: XORs a hash of each face into its
// vertices. An inner face comes twice and cancels; outer faces cancel only by a chance of 2^-64.
MP_KERNEL(mp_pair_faces, cell) {
  if (!mp_type_is_solid(a->cells.types[cell]))
    return;
  const mp_solid *solid = mp_solid_of(a->cells.types[cell]);
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  uint64_t vert_hashes[8], faces_at[8];
  for (int corner = 0; corner < solid->corners; corner++) {
    vert_hashes[corner] = mp_hash((uint64_t)a->ids[verts[corner]]);
    faces_at[corner] = 0;
  }
  for (int face = 0; face < solid->faces; face++) {
    int corners[4];
    const int distinct = mp_face_corners(solid, face, verts, corners);
    if (distinct == 0) // As when a hex stands for a wedge.
      continue;
    uint64_t sum = a->regions ? a->regions[cell] : 0;
    for (int at = 0; at < distinct; at++)
      sum += vert_hashes[corners[at]];
    for (int at = 0; at < distinct; at++)
      faces_at[corners[at]] ^= mp_hash(sum);
  }
  for (int corner = 0; corner < solid->corners; corner++)
    if (verts[corner] < a->verts)
      mp_atomic_xor(&a->unpaired_faces[verts[corner]], faces_at[corner]);
}

MP_INLINE int64_t mp_edge_end_id(mp_edge_end end, const mp_gid *ids) {
  return ids[end / 2];
}

MP_DEFINE_SMALL_SORT(mp_sort_edge_ends, mp_edge_end, const mp_gid *, mp_edge_end_id)

// Solids list each edge about five times. Dropping most repeats first shortens the sort.
MP_INLINE int64_t mp_thin_solid_ends(mp_edge_end *ends, int64_t count) {
  enum { REMEMBERED = 64 };
  mp_edge_end seen[REMEMBERED];
  for (int at = 0; at < REMEMBERED; at++)
    seen[at] = 1;
  int64_t kept = 0;
  for (int64_t at = 0; at < count; at++) {
    const mp_edge_end end = ends[at];
    mp_edge_end *slot = &seen[end / 2 % REMEMBERED];
    ends[kept] = end;
    kept += (end & 1) | (*slot != end);
    *slot = end;
  }
  return kept;
}

typedef struct {
  const mp_off *end_starts;
  mp_edge_end *ends; // On return, each list starts with the vertex's neighbours.
  const mp_gid *ids;
  const uint64_t *unpaired_faces; // NULL unless outer faces are pinned
  const int32_t *is_marked;       // NULL unless cells of a lower dimension pin their vertices
  mp_feature_edges features;      // Their `classes` are NULL if there are none.
  bool has_solids, pins_boundary;
  int32_t *degrees;
} mp_list_neighbours_args;

// Reduces each vertex's list to its neighbours, or none if it is pinned. Counts those with none.
MP_REDUCER(mp_list_neighbours, MP_OP_SUM, vert) {
  mp_edge_end *ends = a->ends + a->end_starts[vert];
  const int listed = a->features.classes ? mp_ragged_length(&a->features.layout, vert) : 0;
  if (listed > 0 || (a->features.classes && a->features.classes[vert] == MP_CORNER_VERTEX)) {
    a->degrees[vert] =
        a->pins_boundary || a->features.classes[vert] == MP_CORNER_VERTEX ? 0 : listed;
    for (int at = 0; at < a->degrees[vert]; at++)
      ends[at] = (mp_edge_end)a->features.ends[a->features.layout.offsets[vert] + at];
    return a->degrees[vert] == 0;
  }
  int64_t count = a->end_starts[vert + 1] - a->end_starts[vert];
  if (a->has_solids)
    count = mp_thin_solid_ends(ends, count);
  mp_sort_edge_ends(ends, count, a->ids);

  bool on_boundary =
      (a->unpaired_faces && a->unpaired_faces[vert] != 0) || (a->is_marked && a->is_marked[vert]);
  int32_t degree = 0;
  for (int64_t at = 0; at < count;) {
    const mp_edge_end neighbour = ends[at] / 2;
    uint32_t surface_cells = 0;
    for (; at < count && ends[at] / 2 == neighbour; at++)
      surface_cells += ends[at] & 1;
    if (neighbour == vert) // A cell repeats this vertex.
      continue;
    on_boundary |= surface_cells != 0 && surface_cells != 2;
    ends[degree++] = neighbour;
  }
  a->degrees[vert] = on_boundary && a->pins_boundary ? 0 : degree;
  return a->degrees[vert] == 0;
}

typedef struct {
  const int32_t *degrees;
  mp_lid verts;
  int32_t *slice_sizes;
} mp_size_slices_args;

// Sizes each slice for its highest degree. Finds the highest of all.
MP_REDUCER(mp_size_slices, MP_OP_MAX, slice) {
  const int64_t end = MP_MIN((slice + 1) * MP_SLICE, a->verts);
  int32_t width = 0;
  for (int64_t vert = slice * MP_SLICE; vert < end; vert++)
    width = MP_MAX(width, a->degrees[vert]);
  a->slice_sizes[slice] = (int32_t)((uint32_t)width * MP_SLICE);
  return (uint64_t)width;
}

typedef struct {
  mp_graph graph;
  const mp_off *end_starts;
  const mp_edge_end *ends;
  const int32_t *degrees;
} mp_fill_slices_args;

MP_KERNEL(mp_fill_slices, vert) {
  const mp_places places = mp_places_of(&a->graph, vert);
  const mp_edge_end *neighbours = a->ends + a->end_starts[vert];
  const int32_t degree = a->degrees[vert];
  int32_t listed = 0;
  for (mp_off at = places.first; at < places.end; at += MP_SLICE, listed++)
    a->graph.neighbours[at] = listed < degree ? (mp_lid)neighbours[listed] : (mp_lid)vert;
}
