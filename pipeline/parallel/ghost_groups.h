// Refreshing the ghosts of an index map one group at a time, such as the vertices of one colour,
// from a plan and buffers that last. Rows that pass through the host travel only if they changed.
#pragma once

#include "pipeline/parallel/changes.h"
#include "pipeline/parallel/index_map.h"

// The rows that travel one way, by group and then by rank.
typedef struct {
  mp_lid *rows;
  MP_HOST int64_t *starts; // For each group, one for each rank; and then the end.
  char *buffer;            // Where MPI can reach.
} mp_grouped_rows;

typedef struct {
  size_t row_bytes;
  mp_lid owned;
  mp_grouped_rows sent, received;
  char *arrived;            // On the back end.
  mp_change_sender changes; // All zeros if the buffers are on the GPU.
} mp_ghost_groups;

// Collective. `row_to_group` covers the own rows and the ghosts. Those from `groups` up never
// travel. With NULL, all rows are in group 0.
mp_ghost_groups mp_ghost_groups_create(const mp_index_map *map, const int32_t *row_to_group,
                                       int groups, size_t row_bytes);
void mp_ghost_groups_free(mp_ghost_groups *plan);

// Copies one group's own rows to their ghosts. It does not agree first. So after a successful
// mp_agree, every rank must make the same calls, even after a failure of its own.
void mp_ghost_groups_bcast(const mp_ghost_groups *plan, int group, void *rows);
