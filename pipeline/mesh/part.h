// A rank's part of a finished mesh, as a caller takes it: its cells, its own vertices and then the
// ghosts that those cells use. It needs no other rank from then on.
#pragma once

#include "pipeline/mesh/lineage.h"

typedef struct {
  mp_mesh mesh;     // Its points and point fields have rows for the ghosts too.
  mp_gid *vert_ids; // NULL if they are the global indices.
  // By association, if there was a lineage:
  mp_gid *old_to_new[2], *new_to_old[2];
  mp_lid old_rows[2];
} mp_mesh_part;

// Collective. Makes the ids the rows of the file that would be written, sorts each rank's rows by
// them, and draws the maps. Then it drops the original ids.
void mp_mesh_part_settle(mp_mesh_part *part);

// Collective. Adds the ghosts' rows. No operation can take the mesh after this.
void mp_mesh_part_add_ghosts(mp_mesh_part *part);

static inline mp_lid mp_mesh_part_rows(const mp_mesh_part *part, mp_association association) {
  return association == MP_ON_POINTS ? mp_index_map_count(&part->mesh.verts)
                                     : part->mesh.own_cells.count;
}

void mp_mesh_part_free(mp_mesh_part *part);
