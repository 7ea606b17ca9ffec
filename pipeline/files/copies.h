// Comparing rows that may be copies of one point or cell. Copies merge only if they agree in every
// field, where a missing value agrees with any. A row's target is the id of the row that it would
// merge into. All calls are collective, and the arrays have a row for each own point or cell.
#pragma once

#include "pipeline/mesh/mesh.h"
#include "pipeline/parallel/scatter.h"

typedef struct {
  mp_mesh *mesh;
  mp_association association;
  // For each field: NULL, or flags on the back end for the rows that the file has no value for. A
  // real field needs none, as NaN marks those rows.
  MP_HOST uint8_t *const *is_uncovered;
  const int32_t *is_idle; // Rows none of whose values count, as no cell uses them. May be NULL.
} mp_copies;

// Whether each row has exactly the position, if it is a point, and the values of its target.
bool mp_copies_are_exact(const mp_copies *copies, const mp_gid *targets);

// A hash for each row, equal among the rows of an equivalence class that agree. `classes` holds the
// first id of each row's class. `*differing` gets a new text that names the fields in which some
// row disagrees with its target, or NULL.
uint64_t *mp_copies_hash(const mp_copies *copies, const mp_gid *classes, const mp_gid *targets,
                         char **differing);

// For points that are classed by global id: mixes their positions into `hashes`. Nearly equal
// positions count as equal, with a warning.
void mp_copies_hash_positions(const mp_copies *copies, const mp_gid *classes, uint64_t *hashes);

// Gives each target the values that it lacks, from the first of its copies that has them.
void mp_copies_fill_targets(const mp_copies *copies, const mp_gid *targets);

// Converts a real field from cell corners to points. False if the corners at a point disagree.
bool mp_take_from_corners(const mp_distribution *own_verts, const mp_gid *corner_to_id,
                          mp_off corners, mp_stored_field at_corners, void *at_points);
