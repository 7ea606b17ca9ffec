// One layer of ghost cells round a rank's own, so that it has every cell that touches one of its
// vertices. The own vertices and cells keep their rows. All calls are collective.
#pragma once

#include "kernels/mesh/graph.h"
#include "pipeline/mesh/mesh.h"

// A rank's own cells or facets, then those of other ranks that touch one of its vertices.
typedef struct {
  mp_cells cells; // They use the overlap's vertices. On one rank they are borrowed.
  mp_lid own_rows;
  mp_route to_ghosts;
} mp_shared_cells;

typedef struct {
  mp_index_map verts; // The mesh's, with the ghosts that the ghost cells need too.
  mp_gid *ids;        // Of the vertices, own and ghost.
  mp_lid *from_mesh;  // The overlap's index of each of the mesh's vertices. NULL on one rank.
  mp_shared_cells shared;
  mp_type_set types;

  mp_graph graph;
  bool has_graph, graph_pins_boundary;
} mp_overlap;

// Builds the mesh's overlap on first use, which may move the mesh's rows (partition.h).
mp_overlap *mp_overlap_of(mp_mesh *mesh);

// For an overlap that is built already.
static inline mp_overlap *mp_mesh_overlap(const mp_mesh *mesh) {
  return mesh->derived[MP_DERIVED_OVERLAP].data;
}

// A new graph of the own vertices. `features` may be NULL.
mp_graph mp_overlap_create_graph(const mp_overlap *overlap, bool pins_boundary,
                                 const mp_feature_edges *features);

// The graph without feature edges, built on first use. The overlap owns it.
const mp_graph *mp_overlap_graph(mp_overlap *overlap, bool pins_boundary);

// Fills `rows` with the own vertices' rows, then the ghosts'.
void mp_overlap_fetch(const mp_overlap *overlap, const void *own_rows, size_t row_bytes,
                      void *rows);

// The same in a new array. NULL gives NULL.
void *mp_overlap_fetched(const mp_overlap *overlap, const void *own_rows, size_t row_bytes);

// Shares sides of the own cells, which use the mesh's vertices, as the overlap shares the cells.
mp_shared_cells mp_overlap_share(const mp_mesh *mesh, const mp_cells *sides);
void mp_shared_cells_free(mp_shared_cells *shared);

// A new array with these rows of the own cells, then the ghost cells'. NULL gives NULL.
void *mp_shared_cells_fetch(const mp_shared_cells *shared, const void *own_rows, size_t row_bytes);

// The stars of the first `verts` vertices, each in the order of its cells' ids.
mp_stars mp_shared_cells_stars(const mp_shared_cells *shared, mp_row_ids own_ids, mp_lid verts);

// The stars of the own vertices, in the overlap's cells.
mp_stars mp_overlap_stars(const mp_mesh *mesh);

// Questions about lists of the mesh's vertices that share a cell. Each goes to the owner of its
// first vertex, which has all the cells round that one, and is answered along the route.
typedef struct {
  mp_route route;
  mp_ragged layout; // Of the lists that arrived.
  mp_lid *verts;    // Their items, as the overlap's vertices.
} mp_star_queries;

// `numbering` has the mesh's own vertices, and any ghosts.
mp_star_queries mp_star_queries_send(const mp_mesh *mesh, const mp_index_map *numbering,
                                     const mp_ragged *layout, const mp_lid *verts);
void mp_star_queries_free(mp_star_queries *queries);
