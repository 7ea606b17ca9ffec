// The first step of a transfer (transfer.h): giving each row the values of those that merge into
// it.
#pragma once

#include "kernels/mesh/merge_kernels.h"
#include "pipeline/mesh/transfer.h"

// Collective.
void mp_mesh_merge_values(mp_mesh *mesh, const mp_transfer *transfer);

// Whether that would look at any field, or record the merges.
bool mp_schema_has_merged_fields(const mp_schema *schema, const mp_transfer *transfer);

// Collective. Reals agree if they differ by no more than the rounding of the field's largest value
// may explain.
bool mp_merged_rows_disagree(const mp_merging_rows *rows, int64_t arrived, mp_lid kept);
