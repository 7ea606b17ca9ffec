// What became of the input's rows: the maps between old rows and new. A row's origin is its value
// in the hidden field of original ids. All calls but the first and the last are collective.
#pragma once

#include "pipeline/mesh/mesh.h"

typedef struct {
  mp_association association;
  mp_gid *going, *kept; // The origins of the two rows of each merge.
  mp_lid count;
} mp_merge_list;

// The rows that a caller gave.
typedef struct {
  mp_gid total;    // Origins lie below it.
  mp_lid count;    // On this rank.
  mp_gid *origins; // One for each.
  mp_gid *ids;     // The caller's own, or NULL if it gave none.
} mp_given_rows;

typedef struct mp_lineage {
  mp_given_rows given[2];
  MP_HOST mp_merge_list *merges; // A list for each edit that merged rows.
  int merge_count;
} mp_lineage;

void mp_lineage_note_merges(mp_lineage *lineage, mp_association association, MP_TAKES mp_gid *going,
                            MP_TAKES mp_gid *kept, mp_lid count);

// For each given row, the lowest id among the mesh's rows that it became or merged into; or -1.
mp_gid *mp_lineage_old_to_new(const mp_lineage *lineage, const mp_mesh *mesh,
                              mp_association association);

// For each of the mesh's own rows, the caller's id of the row that it stems from; or -1.
mp_gid *mp_lineage_new_to_old(const mp_lineage *lineage, const mp_mesh *mesh,
                              mp_association association);

void mp_lineage_free(mp_lineage *lineage);
