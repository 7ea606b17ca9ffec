// The mesh's topology, distributed over the ranks along a Hilbert curve.
//
// A rank owns one stretch of the curve, in curve order, and holds every cell that touches one of
// its vertices. Those cells' other vertices are its ghosts. No result may depend on this
// layout, so orders and ties go by `ids`. All calls are collective.
#pragma once

#include "kernels/mesh/graph.h"
#include "pipeline/mesh/mesh.h"

typedef struct mp_partition {
  mp_index_map verts; // Numbered along the curve.
  mp_gid *ids;        // The mesh's id of each, own and ghost.
  mp_cells cells;     // In the order of their ids.
  mp_type_set types;

  bool moves_verts; // If false, each rank keeps its vertices, and their rows serve as arrivals.
  mp_route from_mesh;
  mp_route cells_from_mesh;
  mp_lid *vert_to_arrival, *arrival_to_vert;

  mp_graph graph;
  bool has_graph, graph_pins_boundary;
} mp_partition;

// The mesh's partition, built on first use. The mesh owns it.
mp_partition *mp_partition_of(mp_mesh *mesh);

// A new graph of the own vertices. `features` may be NULL.
mp_graph mp_partition_create_graph(const mp_partition *partition, bool pins_boundary,
                                   const mp_feature_edges *features);

// The graph without feature edges, built on first use. The partition owns it.
const mp_graph *mp_partition_graph(mp_partition *partition, bool pins_boundary);

// Copies the rows of the mesh's own vertices to the partition's vertices, ghosts too.
void mp_partition_fetch(const mp_partition *partition, const void *mesh_rows, size_t row_bytes,
                        void *rows);

// Copies the rows of the partition's own vertices back to the mesh's.
void mp_partition_return(const mp_partition *partition, const void *rows, size_t row_bytes,
                         void *mesh_rows);

// mp_partition_fetch into a new array, for rows of vertices or of cells. NULL gives NULL.
void *mp_partition_fetched(const mp_partition *partition, const void *mesh_rows, size_t row_bytes);
void *mp_partition_fetch_cells(const mp_partition *partition, const void *mesh_rows,
                               size_t row_bytes);

// Sends sides of the mesh's own cells, with a label each, to all ranks that own a vertex of them.
mp_cells mp_partition_distribute(const mp_mesh *mesh, const mp_cells *sides, const uint64_t *labels,
                                 uint64_t **arrived_labels);

// A route that gives each rank a nearly equal stretch of the rows' Hilbert keys.
mp_route mp_route_along_hilbert(const mp_distribution *own, const uint64_t *keys);
