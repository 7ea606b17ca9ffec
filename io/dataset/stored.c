#include "io/dataset/stored.h"

#include "io/dataset/numbers.h"
#include "kernels/base/host.h"

#include <stdlib.h>

typedef struct {
  mp_dataset dataset;
  const mp_input_file *file;
  int64_t address;
  bool is_swapped;
} file_dataset;

static bool read_file(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  const file_dataset *self = (const file_dataset *)dataset;
  const size_t bytes = mp_number_bytes(dataset->type), all_bytes = (size_t)count * bytes;
  if (!mp_input_files_read(&dataset->pool->files, self->file,
                           self->address + first * (int64_t)bytes, all_bytes, out))
    return false;
  if (self->is_swapped)
    mp_numbers_swap_bytes(out, dataset->type, count);
  return true;
}

const mp_dataset *mp_dataset_of_file(mp_dataset_pool *pool, const char *label,
                                     const mp_input_file *file, int64_t address,
                                     mp_number_type type, bool is_swapped, int64_t count) {
  static const mp_dataset_kind kind = {.read_values = read_file};
  file_dataset *self = mp_dataset_new(pool, &kind, sizeof *self, label);
  *self = (file_dataset){self->dataset, file, address, is_swapped};
  self->dataset.type = type;
  self->dataset.is_parallel = true;
  self->dataset.identity = mp_hash_pair(mp_hash_text(2 * type + is_swapped, file->path),
                                        mp_hash_pair((uint64_t)address, (uint64_t)count));
  mp_dataset_set_shape(&self->dataset, 1, &count);
  return &self->dataset;
}

typedef struct {
  mp_dataset dataset;
  char *values;
} memory_dataset;

static bool read_memory(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  const size_t bytes = mp_number_bytes(dataset->type);
  memcpy(out, ((const memory_dataset *)dataset)->values + (size_t)first * bytes,
         (size_t)count * bytes);
  return true;
}

static void release_memory(mp_dataset *dataset) {
  free(((memory_dataset *)dataset)->values);
}

const mp_dataset *mp_dataset_of_memory(mp_dataset_pool *pool, const char *label,
                                       mp_number_type type, void *values, int64_t count) {
  static const mp_dataset_kind kind = {.read_values = read_memory, .release = release_memory};
  memory_dataset *self = mp_dataset_new(pool, &kind, sizeof *self, label);
  self->values = values;
  self->dataset.type = type;
  self->dataset.is_parallel = true;
  mp_dataset_set_shape(&self->dataset, 1, &count);
  return &self->dataset;
}

static bool read_sequence(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  (void)dataset;
  for (int64_t at = 0; at < count; at++)
    ((int64_t *)out)[at] = first + at;
  return true;
}

const mp_dataset *mp_dataset_of_sequence(mp_dataset_pool *pool, const char *label, int64_t count) {
  static const mp_dataset_kind kind = {.read_values = read_sequence};
  mp_dataset *self = mp_dataset_new(pool, &kind, sizeof *self, label);
  self->type = MP_INT64;
  self->is_parallel = true;
  self->identity = mp_hash_pair(mp_hash_text(0, "sequence"), (uint64_t)count);
  mp_dataset_set_shape(self, 1, &count);
  return self;
}
