// A CGNS file in HDF5. All ranks list the same nodes, rank 0 creates them, and then the ranks fill
// the large arrays. The functions that add a node return its index.
#pragma once

#include "kernels/mesh/schema.h"
#include "pipeline/files/record_file.h"

enum { MP_CGNS_ROOT = -1 };

typedef struct mp_cgns_new_node mp_cgns_new_node;
typedef struct mp_cgns_stretch mp_cgns_stretch;

typedef struct {
  const char *path;
  MP_HOST mp_cgns_new_node *nodes;
  MP_HOST mp_cgns_stretch *stretches; // Where each section of `records` goes.
  int node_count, stretch_count;
  mp_record_file records;
} mp_cgns_file;

// The last axis is the fastest. An array of one axis has 0 columns.
typedef struct {
  mp_number_type type; // MP_INT8 for text, or a signed integer or real of 32 or 64 bits.
  int64_t rows, columns;
} mp_cgns_shape;

int mp_cgns_add_node(mp_cgns_file *file, int parent, const char *name, const char *label);

// With `values` NULL, mp_cgns_fill gives them.
int mp_cgns_add_array(mp_cgns_file *file, int parent, const char *name, const char *label,
                      mp_cgns_shape shape, MP_HOST const void *values);

// As mp_cgns_add_array, for one column of integers, which are stored in the shape's type.
int mp_cgns_add_integers(mp_cgns_file *file, int parent, const char *name, const char *label,
                         mp_cgns_shape shape, MP_HOST const int64_t *values);

int mp_cgns_add_text(mp_cgns_file *file, int parent, const char *name, const char *label,
                     const char *text);

// The ranks' rows, of `width` values each, follow each other in the array from the value `first`.
void mp_cgns_fill(mp_cgns_file *file, int node, int64_t first, int64_t rows, int width,
                  mp_record_maker *make, mp_maker_context context);

// Collective.
void mp_cgns_write(MP_TAKES mp_cgns_file *file, mp_atomic_batch *batch);

// For the makers of records.
static inline void mp_cgns_store_integer(void *out, int64_t at, mp_number_type type,
                                         int64_t value) {
  if (type == MP_INT32)
    ((int32_t *)out)[at] = (int32_t)value;
  else
    ((int64_t *)out)[at] = value;
}
