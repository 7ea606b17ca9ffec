// The values of rows that may be copies of one point or cell. Copies merge only if they agree in
// every field, where a row that has no value agrees with any. All calls are collective, and the
// arrays, which have a row for each own point or cell, are on the back end.
#pragma once

#include "pipeline/mesh/mesh.h"
#include "pipeline/parallel/scatter.h"

typedef struct {
  mp_mesh *mesh;
  mp_association association;
  // For each field: NULL, or which rows the file gave no array for. A real field needs none, as NaN
  // marks them.
  uint8_t *const *is_uncovered;
  const int32_t *is_idle; // Rows none of whose values count, as no cell uses them. May be NULL.
} mp_copies;

// Whether each row has exactly the position, if it is a point, and the values of its target.
bool mp_copies_are_exact(const mp_copies *copies, const mp_gid *targets);

// A hash for each row, equal among the rows of one group that agree. A group is named by the id of
// its first row. `*differing` gets the names of the fields in which any row disagrees with its
// target, for free(), or NULL.
uint64_t *mp_copies_hash(const mp_copies *copies, const mp_gid *groups, const mp_gid *targets,
                         char **differing);

// For points whose groups are by global id: mixes their positions into those hashes, and warns if
// positions that count as equal are not exactly so.
void mp_copies_hash_positions(const mp_copies *copies, const mp_gid *groups, uint64_t *hashes);

// Gives each target the values that it lacks, from the first of its rows that has them.
void mp_copies_pool(const mp_copies *copies, const mp_gid *targets);

// Makes a point field of a real field that is given at the corners of the own cells, whose vertices
// have these ids. Returns false if the corners at one point disagree.
bool mp_take_from_corners(const mp_distribution *own_verts, const mp_gid *corner_to_id,
                          mp_off corners, mp_stored_field at_corners, void *at_points);
