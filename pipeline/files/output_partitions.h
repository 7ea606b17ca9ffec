// The mesh as pieces that each have one layer of ghost cells, for partitioned output.
//
// Nothing moves between the ranks: each keeps its rows of every piece, in the order of their ids.
// All calls are collective.
#pragma once

#include "kernels/files/output_partitions_kernels.h"
#include "pipeline/mesh/mesh.h"

typedef struct {
  int count;
  int64_t *owners[2]; // By mp_association: the piece of each own row.
} mp_output_partitions;

// There are fewer than wanted if too few cells lie apart.
mp_output_partitions mp_output_partitions_cut(const mp_mesh *mesh, int wanted);
void mp_output_partitions_free(mp_output_partitions *pieces);

// An array with one run of this rank's rows for each piece of a batch.
typedef struct {
  int64_t starts[MP_OUTPUT_PARTITIONS_AT_ONCE + 1];
  int64_t firsts[MP_OUTPUT_PARTITIONS_AT_ONCE],
      totals[MP_OUTPUT_PARTITIONS_AT_ONCE]; // Within each piece.
} mp_output_partition_runs;

typedef struct {
  int count;
  mp_output_partition_runs runs[2], corner_runs;

  // By mp_association. Both are NULL where the batch is the whole mesh.
  mp_lid *new_to_old[2];
  uint8_t *ghost_flags[2];

  mp_cells cells;
  mp_vert_ids ids; // Within its piece, of each vertex that the cells use.
} mp_output_partition_batch;

// The pieces from `first` on, as many as one pass over the mesh finds.
mp_output_partition_batch mp_output_partition_batch_create(const mp_mesh *mesh,
                                                           const mp_output_partitions *pieces,
                                                           int first);
void mp_output_partition_batch_free(mp_output_partition_batch *batch);

// The mesh as one piece. It borrows all its arrays.
mp_output_partition_batch mp_output_partition_batch_of_whole(const mp_mesh *mesh);
