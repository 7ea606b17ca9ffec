// Datasets that are views of others: reshaped, sliced, permuted, gathered or joined.
// The pool owns each. A function that is given a NULL dataset, or that fails, returns NULL.
#pragma once

#include "io/dataset/dataset.h"

// The source's values from `first` on, in a new shape. The source must have enough to fill it.
const mp_dataset *mp_dataset_reshape(const mp_dataset *source, int64_t first, int rank,
                                     const int64_t *extents);

// A hyperslab, with a range for each of the source's axes. Its rows run along the first axis that
// has more than one entry.
const mp_dataset *mp_dataset_slab(const mp_dataset *source, const mp_axis_range *slab);

// Rows of `width` values, in which place k has the source's place `order[k]`.
const mp_dataset *mp_dataset_permute(const mp_dataset *source, int width, const int *order);

// The source's values at these row-major indices.
const mp_dataset *mp_dataset_gather(const mp_dataset *source, const mp_dataset *places);

// The parts side by side, as columns. A part of one value is repeated in every row.
const mp_dataset *mp_dataset_interleave(const char *label, const mp_dataset *const *parts,
                                        int count);

// The parts end to end.
const mp_dataset *mp_dataset_concatenate(const char *label, const mp_dataset *const *parts,
                                         int count);

// What every derived dataset begins with.
typedef struct {
  mp_dataset dataset;
  const mp_dataset **parts;
  int part_count;
} mp_derived_dataset;

// Allocates a derived dataset of `bytes` bytes, whose kind must call mp_derived_release. Its type
// suits all parts, and its identity is a hash of theirs and `salt`. A NULL label means the first's.
void *mp_derived_new(const mp_dataset_kind *kind, size_t bytes, const char *label, uint64_t salt,
                     const mp_dataset *const *parts, int count);
void mp_derived_release(mp_dataset *dataset);
