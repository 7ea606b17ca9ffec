// Ghosts several rings deep. All but the outermost have their rows of the graph, so a rank can make
// a sweep for each ring between exchanges, with the same bits as the ghosts' owners.
// All calls are collective.
#pragma once

#include "kernels/mesh/graph.h"
#include "pipeline/parallel/index_map.h"

typedef struct {
  int rings;
  mp_index_map verts; // The own ones keep their places, and the ghosts get new ones.
  mp_graph graph;
  const mp_index_map *shallow; // The original map; NULL if `verts` and `graph` are just borrowed.
} mp_halo;

// It has fewer rings than asked for where they would outweigh a rank's own vertices.
mp_halo mp_halo_create(const mp_index_map *verts, const mp_graph *graph, int rings);
void mp_halo_free(mp_halo *halo);

// The maxima over the ranks, for one exchange.
typedef struct {
  int64_t rings, ghosts, neighbour_ranks;
} mp_halo_size;

mp_halo_size mp_halo_measure(const mp_halo *halo);

// `rows` has three doubles a vertex. Replaces the original map's ghost rows by the halo's.
void mp_halo_enter(const mp_halo *halo, double *rows);

// The reverse: replaces the halo's ghost rows by the original map's.
void mp_halo_leave(const mp_halo *halo, double *rows);
