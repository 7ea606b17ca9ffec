// An array of numbers with a shape, which is read on demand. It may lie in an HDF5 file
// (io/hdf5/dataset.h), or in a raw file or memory (stored.h), or be derived from other datasets
// (derived.h).
#pragma once

#include "io/file/input_files.h"
#include "kernels/mesh/schema.h"

enum { MP_MAX_AXES = 32, MP_MAX_OPEN_DATASETS = 32 };

// Counts from this up are refused, so that their products with a value's size cannot overflow.
#define MP_ABSURD_COUNT ((int64_t)1 << 56)

typedef struct mp_dataset mp_dataset;
typedef struct mp_chunk_cache mp_chunk_cache;

// Owns the datasets of one input, and lists their files.
typedef struct {
  mp_input_files files;
  mp_dataset **datasets;
  int count;
  mp_dataset *open_in_hdf5[MP_MAX_OPEN_DATASETS]; // See io/hdf5/dataset.c.
  int next_to_close;
  uint64_t salt;          // Goes into the identities that name no place in a file.
  mp_chunk_cache *chunks; // NULL until a dataset needs it.
} mp_dataset_pool;

// The part of one axis that a hyperslab selects.
typedef struct {
  int64_t start, stride, count;
} mp_axis_range;

// A kind supplies one of the two ways to read, and the other is derived from it. Both give values
// of the dataset's own type, in row-major order.
typedef struct {
  bool (*read_values)(const mp_dataset *dataset, int64_t first, int64_t count, void *out);
  bool (*read_slab)(const mp_dataset *dataset, const mp_axis_range *slab, void *out);
  void (*release)(mp_dataset *dataset); // May be NULL.
  bool needs_buffers;                   // Its reads are then cut into pieces that fit the cache.
} mp_dataset_kind;

// A kind's own struct begins with this one.
struct mp_dataset {
  const mp_dataset_kind *kind;
  mp_dataset_pool *pool;
  char *label;       // As in "file: /path", for messages.
  uint64_t identity; // Equal for datasets that name the same stored values in the same way.
  mp_number_type type;
  bool is_numeric;   // Otherwise `type` means nothing, and it cannot be read.
  bool is_parallel;  // Reading it from several threads is faster.
  bool is_unwritten; // None of it is stored.
  int cost;          // How many datasets one read passes through.
  int rank;
  int64_t extents[MP_MAX_AXES];
  int64_t rows, components; // The first extent, and the product of the others.
};

// A zeroed struct of `bytes` bytes that begins with a numeric mp_dataset. The pool owns it.
void *mp_dataset_new(mp_dataset_pool *pool, const mp_dataset_kind *kind, size_t bytes,
                     const char *label);

// Sets the extents, and the rows and components that follow from them.
void mp_dataset_set_shape(mp_dataset *dataset, int rank, const int64_t *extents);
void mp_dataset_pool_free(mp_dataset_pool *pool);

// The number of values, or INT64_MAX if that overflows.
int64_t mp_dataset_size(const mp_dataset *dataset);

// Reads values by their row-major index. Fails if the type `as` cannot hold one exactly.
bool mp_dataset_read_values(const mp_dataset *dataset, int64_t first, int64_t count,
                            mp_number_type as, void *out);

// As mp_dataset_read_values, by whole rows.
bool mp_dataset_read(const mp_dataset *dataset, int64_t first, int64_t rows, mp_number_type as,
                     void *out);

// Reads a hyperslab, with a range for each axis, in the dataset's own type.
bool mp_dataset_read_slab(const mp_dataset *dataset, const mp_axis_range *slab, void *out);
