// Carrying fields and sets through an edit. The edit says where each new row comes from, and one
// function gives every field its new rows, by that field's rule (docs/model.md).
#pragma once

#include "kernels/mesh/transfer_kernels.h"
#include "pipeline/mesh/mesh.h"

// Vertices that are added on edges.
typedef struct {
  const mp_edge_point *sources; // Their ends may be ghosts.
  // Collective. Needed if mp_schema_has_spreading_fields. Gives each the value of its first end
  // where that spreads to it, and otherwise 0.
  void *(*spread)(const void *context, mp_stored_field own_values, mp_spread how);
  const void *context;
} mp_midpoints;

// Its steps come in this order, and an edit leaves out those that it does not need.
typedef struct {
  mp_association association;

  // For each own row, the global index of the row that it merges into, or its own.
  const mp_gid *targets;
  const char *merger; // If given, a warning blames it for the fields whose merged values disagree.

  const mp_row_map *map; // Drops and copies rows.
  bool splits; // The copies are parts of their parent, and the mesh has them as cells already.
  const mp_gid *twins; // For each new row, the global index of an old one whose values win, or -1.

  mp_lid added; // Rows after the others. They have no values, unless they are midpoints.
  bool adds;    // Whether any rank may add some.
  const mp_midpoints *midpoints;
} mp_transfer;

// Collective. Where there are new rows, the mesh must have their ids already. Where rows merge or
// are added, it must still have its old distribution.
void mp_mesh_transfer(mp_mesh *mesh, const mp_transfer *transfer);

// Whether there are node sets, or point fields with the rule `marker` or `amount`.
bool mp_schema_has_spreading_fields(const mp_schema *schema);
