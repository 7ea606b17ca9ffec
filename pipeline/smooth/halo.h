// Ghosts several rings deep. All but the outermost have their rows of the graph, so a rank can make
// as many sweeps as it has rings, with its owners' bits, before it needs an exchange.
// All calls are collective.
#pragma once

#include "kernels/mesh/graph.h"
#include "pipeline/parallel/index_map.h"

typedef struct {
  int rings;
  mp_index_map verts; // The own ones keep their places, and the ghosts get new ones.
  mp_graph graph;
  const mp_index_map *shallow; // What it was made from; NULL if it only borrows that.
} mp_halo;

// It has fewer rings than asked for where they would outweigh a rank's own vertices.
mp_halo mp_halo_create(const mp_index_map *verts, const mp_graph *graph, int rings);
void mp_halo_free(mp_halo *halo);

// The most that any rank has, and receives in one exchange.
typedef struct {
  int64_t rings, ghosts, neighbour_ranks;
} mp_halo_size;

mp_halo_size mp_halo_measure(const mp_halo *halo);

// Each takes three doubles a vertex, with current ghosts. The first changes those from the ones it
// was made from to its own, and the second changes them back.
void mp_halo_enter(const mp_halo *halo, double *rows);
void mp_halo_leave(const mp_halo *halo, double *rows);
