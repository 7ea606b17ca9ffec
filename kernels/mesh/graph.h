// Each vertex's edge neighbours, laid out for sweeps.
#pragma once

#include "kernels/mesh/features.h"

MP_BEGIN_C

enum { MP_SLICE = 32 }; // A warp, so that each column of a slice is one contiguous load.

// Sliced ELLPACK. Neighbour k of vertex v is neighbours[slice_starts[v / 32] + 32 k + v % 32].
// Neighbours ascend by global id, which fixes the order of every sum over them. A list is
// padded to its slice's width with the vertex's own index. A pinned vertex has only padding.
typedef struct mp_graph {
  mp_lid verts, slices;
  mp_off *slice_starts;
  mp_lid *neighbours;
  mp_lid still_verts; // Pinned or unused.
} mp_graph;

typedef struct {
  mp_cells cells;    // Every cell that touches one of the first `verts` vertices.
  mp_type_set types; // At least the types among them.
  const mp_gid *ids; // Of every vertex that they use.
  mp_lid verts;
  bool pins_boundary; // Rims, non-manifold edges, outer faces, and cells of a lower dimension.

  // If given, these are the boundary. An unpinned vertex on it has only the neighbours they list.
  const mp_feature_edges *features;
} mp_graph_source;

static inline mp_lid mp_slices_of(mp_lid verts) {
  return (mp_lid)(((int64_t)verts + MP_SLICE - 1) / MP_SLICE);
}

// Where a vertex's neighbours and its padding lie in `neighbours`, MP_SLICE apart.
typedef struct {
  mp_off first, end;
  int32_t count;
} mp_places;

MP_INLINE mp_places mp_places_of(const mp_graph *graph, int64_t vert) {
  const mp_off *slice = graph->slice_starts + vert / MP_SLICE;
  const mp_places places = {slice[0] + vert % MP_SLICE, slice[1],
                            (int32_t)((slice[1] - slice[0]) / MP_SLICE)};
  return places;
}

// Steps through a vertex's neighbours. Returns false after the last.
MP_INLINE bool mp_next_neighbour(const mp_graph *graph, int64_t vert, mp_places *left,
                                 mp_lid *neighbour) {
  if (left->first >= left->end)
    return false;
  *neighbour = graph->neighbours[left->first];
  left->first += MP_SLICE;
  return *neighbour != vert;
}

// Slices that are wide enough for these degrees, with the neighbours still to be filled in.
mp_graph mp_graph_allocate(const int32_t *degrees, mp_lid verts);

mp_graph mp_graph_create(const mp_graph_source *source);
void mp_graph_free(mp_graph *graph);

MP_END_C
