// Partitioned output: cutting the mesh into pieces, which become the file's partitions. Each has
// one layer of ghost cells. No rows move: a rank keeps its rows of every piece, in the order of
// their ids. All calls are collective.
#pragma once

#include "kernels/files/output_partitions_kernels.h"
#include "pipeline/mesh/mesh.h"

typedef struct {
  int count;
  int64_t *owners[2]; // By mp_association: the piece of each own row.
} mp_output_partitions;

// Assigns each row to a piece. There are fewer pieces than wanted if too few cells lie apart.
mp_output_partitions mp_output_partitions_cut(const mp_mesh *mesh, int wanted);
void mp_output_partitions_free(mp_output_partitions *pieces);

// The layout of an array that holds one run of this rank's rows for each piece of a batch.
typedef struct {
  int64_t starts[MP_OUTPUT_PARTITIONS_AT_ONCE + 1]; // Where each run begins in the array.
  int64_t firsts[MP_OUTPUT_PARTITIONS_AT_ONCE];     // Where it begins in its piece.
  int64_t totals[MP_OUTPUT_PARTITIONS_AT_ONCE];     // Each piece's rows on all ranks.
} mp_output_partition_runs;

typedef struct {
  int count;
  mp_output_partition_runs runs[2], corner_runs;

  // By mp_association. Both are NULL where the batch is the whole mesh.
  mp_lid *new_to_old[2];
  uint8_t *ghost_flags[2];

  mp_cells cells;
  mp_row_ids ids; // The number of each vertex of `cells` within its piece.
} mp_output_partition_batch;

// Builds the pieces from `first` on, at most MP_OUTPUT_PARTITIONS_AT_ONCE of them.
mp_output_partition_batch mp_output_partition_batch_create(const mp_mesh *mesh,
                                                           const mp_output_partitions *pieces,
                                                           int first);
void mp_output_partition_batch_free(mp_output_partition_batch *batch);

// The mesh as one piece. It borrows the mesh's arrays, so do not free it.
mp_output_partition_batch mp_output_partition_batch_of_whole(const mp_mesh *mesh);
