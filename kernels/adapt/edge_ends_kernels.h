// The ends of the edges on which new vertices lie.
#pragma once

#include "kernels/mesh/interpolate_kernels.h"

typedef struct {
  const mp_edge_point *sources;
  const int32_t *of_verts;
  int32_t *of_edges;
} mp_flag_edges_among_args;

// Flags the edges whose ends are both flagged.
MP_KERNEL(mp_flag_edges_among, edge) {
  a->of_edges[edge] = a->of_verts[a->sources[edge].from] && a->of_verts[a->sources[edge].toward];
}

typedef struct {
  const mp_edge_point *sources;
  const mp_lid *chosen; // NULL for all.
  bool reverses;
  mp_lid *ends;
} mp_list_edge_ends_args;

MP_KERNEL(mp_list_edge_ends, at) {
  const mp_edge_point *edge = &a->sources[a->chosen ? a->chosen[at] : at];
  a->ends[2 * at + a->reverses] = edge->from;
  a->ends[2 * at + 1 - a->reverses] = edge->toward;
}
