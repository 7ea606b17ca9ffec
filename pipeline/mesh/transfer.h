// Carrying fields and sets through an edit. The edit says where each new row comes from, and one
// function gives every field its new rows, by that field's rule (docs/model.md).
#pragma once

#include "kernels/mesh/resample_kernels.h"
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

// Rows that replace all the old ones. Point fields that blend use the stencils, as do cell fields
// that are conserved; the others take the nearest's value.
typedef struct mp_resampling {
  const mp_index_map *sources; // The own old rows, and those of other ranks that are used.
  mp_stencils stencils;
  const int32_t *is_new;
  const mp_lid *selves; // The old row that each one is, and whose id it keeps; any if it is new.
  const mp_gid *ids;
  const double *old_measures, *new_measures; // Of cells, if they have amounts.
  // Collective. The new rows of a point field that mp_field_spreads.
  void *(*spread)(const void *context, const struct mp_resampling *resampling, int field);
  const void *context;
} mp_resampling;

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

  const mp_resampling *resampling; // In place of all the above. The mesh must have its old rows.
} mp_transfer;

// Collective. Where there are new rows, the mesh must have their ids already. Where rows merge or
// are added, it must still have its old distribution.
void mp_mesh_transfer(mp_mesh *mesh, const mp_transfer *transfer);

// Whether it is a point field of node sets, or has the rule `marker` or `amount`.
bool mp_field_spreads(const mp_field *field);
bool mp_schema_has_spreading_fields(const mp_schema *schema);
