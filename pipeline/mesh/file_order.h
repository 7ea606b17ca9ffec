// The way back from the partition: each rank gets one run of the rows, in the order of their ids.
// All calls are collective.
#pragma once

#include "pipeline/mesh/mesh.h"

static inline bool mp_mesh_is_in_file_order(const mp_mesh *mesh) {
  return !mesh->ids[MP_ON_POINTS] && !mesh->ids[MP_ON_CELLS];
}

void mp_mesh_return_to_file_order(mp_mesh *mesh);

// Sorts each rank's own rows by their ids, and moves none to another rank.
void mp_mesh_sort_own_rows(mp_mesh *mesh);

// For work that must leave the mesh where it is. The view is the mesh itself if that is in file
// order, and otherwise a copy that borrows its schema.
mp_mesh mp_mesh_view_in_file_order(const mp_mesh *mesh);
void mp_mesh_free_view(mp_mesh *view, const mp_mesh *mesh);

// A copy of the own vertices' rows in file order, of which this rank gets `*count`.
void *mp_mesh_vert_rows_in_file_order(const mp_mesh *mesh, const void *rows, size_t row_bytes,
                                      mp_lid *count);

// Makes each vertex's id its row in the file, for work that hashes ids or shows them.
void mp_mesh_close_vert_gaps(mp_mesh *mesh);
