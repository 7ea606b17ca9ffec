// Giving an adapted complex the input's fields. They come once, from the background, so that errors
// do not add up. All calls are collective, and replace the mesh's fields but not its rows.
#pragma once

#include "kernels/remesh/export_kernels.h"
#include "pipeline/remesh/backdrop.h"
#include "pipeline/remesh/marks.h"

// `old_indices` says where the mesh has each own vertex that it had, and is 0 for the others.
void mp_remesh_carry_point_fields(const mp_remesh *remesh, mp_backdrop *backdrop,
                                  const mp_marks *marks, MP_TAKES mp_gid *old_indices,
                                  const mp_gid *new_ids, mp_mesh *mesh);

// Returns which of the cells must be turned, to face as the facets whose values they have; or NULL.
int32_t *mp_remesh_carry_cell_fields(const mp_remesh *remesh, mp_backdrop *backdrop,
                                     const mp_written_cells *written, mp_lid count,
                                     const mp_gid *new_ids, mp_mesh *mesh);
