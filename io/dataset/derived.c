#include "io/dataset/derived.h"

#include "io/dataset/numbers.h"
#include "kernels/base/host.h"

#include <inttypes.h>
#include <stdlib.h>

// Expressions that use each other's results can make one read fan out exponentially.
enum { MAX_COST = 512 };

void *mp_derived_new(const mp_dataset_kind *kind, size_t bytes, const char *label, uint64_t salt,
                     const mp_dataset *const *parts, int count) {
  for (int at = 0; at < count; at++)
    if (!parts[at] || mp_failed())
      return NULL;
  mp_derived_dataset *self =
      mp_dataset_new(parts[0]->pool, kind, bytes, label ? label : parts[0]->label);
  mp_dataset *dataset = &self->dataset;
  dataset->type = parts[0]->type;
  dataset->identity = salt;
  dataset->is_parallel = true;
  for (int at = 0; at < count && !mp_failed(); at++) {
    *MP_APPEND(self->parts, self->part_count) = parts[at];
    dataset->type = mp_common_number_type(dataset->type, parts[at]->type);
    dataset->identity = mp_hash_pair(dataset->identity, parts[at]->identity);
    dataset->is_numeric &= parts[at]->is_numeric;
    dataset->is_parallel &= parts[at]->is_parallel;
    dataset->is_unwritten |= parts[at]->is_unwritten;
    dataset->cost += parts[at]->cost;
    if (mp_dataset_size(parts[at]) >= MP_ABSURD_COUNT)
      mp_fail(MP_BAD_INPUT, "%s has more values than any mesh", parts[at]->label);
    if (dataset->cost > MAX_COST)
      mp_fail(MP_BAD_INPUT, "%s is computed in more than %d steps", dataset->label, MAX_COST);
  }
  return mp_failed() ? NULL : self;
}

void mp_derived_release(mp_dataset *dataset) {
  free(((mp_derived_dataset *)dataset)->parts);
}

static const mp_dataset *part_of(const mp_dataset *dataset, int at) {
  return ((const mp_derived_dataset *)dataset)->parts[at];
}

static uint64_t hash_numbers(const char *what, const int64_t *numbers, int count) {
  uint64_t hash = mp_hash_text(0, what);
  for (int at = 0; at < count; at++)
    hash = mp_hash_pair(hash, (uint64_t)numbers[at]);
  return hash;
}

typedef struct {
  mp_derived_dataset derived;
  int64_t first;
} reshaped_dataset;

static bool read_reshaped(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  return mp_dataset_read_values(part_of(dataset, 0),
                                ((const reshaped_dataset *)dataset)->first + first, count,
                                dataset->type, out);
}

const mp_dataset *mp_dataset_reshape(const mp_dataset *source, int64_t first, int rank,
                                     const int64_t *extents) {
  static const mp_dataset_kind kind = {.read_values = read_reshaped, .release = mp_derived_release};
  reshaped_dataset *self = mp_derived_new(&kind, sizeof *self, NULL, 0, &source, 1);
  if (!self)
    return NULL;
  mp_dataset *dataset = &self->derived.dataset;
  self->first = first;
  mp_dataset_set_shape(dataset, rank, extents);
  const int64_t run[] = {(int64_t)source->identity, first, mp_dataset_size(dataset)};
  dataset->identity = run[2] == mp_dataset_size(source)
                          ? source->identity
                          : hash_numbers("run", run, MP_COUNT_OF(run));
  return dataset;
}

typedef struct {
  mp_derived_dataset derived;
  mp_axis_range ranges[];
} slab_dataset;

static bool read_slab(const mp_dataset *dataset, const mp_axis_range *slab, void *out) {
  const mp_axis_range *ranges = ((const slab_dataset *)dataset)->ranges;
  mp_axis_range in_source[MP_MAX_AXES];
  for (int axis = 0; axis < dataset->rank; axis++)
    in_source[axis] = (mp_axis_range){ranges[axis].start + slab[axis].start * ranges[axis].stride,
                                      ranges[axis].stride * slab[axis].stride, slab[axis].count};
  return mp_dataset_read_slab(part_of(dataset, 0), in_source, out);
}

static bool check_range(const mp_dataset *source, int axis, mp_axis_range range) {
  const int64_t extent = source->extents[axis];
  const bool fits =
      range.start >= 0 && range.stride >= 1 && range.count >= 0 &&
      (range.count == 0 ||
       (range.start < extent && range.count - 1 <= (extent - 1 - range.start) / range.stride));
  return fits ||
         mp_fail(MP_BAD_INPUT, "%s: the slab does not fit axis %d, which has %" PRId64 " entries",
                 source->label, axis, extent);
}

const mp_dataset *mp_dataset_slab(const mp_dataset *source, const mp_axis_range *slab) {
  static const mp_dataset_kind kind = {.read_slab = read_slab, .release = mp_derived_release};
  const int rank = source ? source->rank : 0;
  slab_dataset *self =
      mp_derived_new(&kind, sizeof *self + (size_t)rank * sizeof *slab, NULL,
                     hash_numbers("slab", (const int64_t *)slab, 3 * rank), &source, 1);
  int64_t extents[MP_MAX_AXES] = {0};
  for (int axis = 0; self && axis < rank && check_range(source, axis, slab[axis]); axis++) {
    self->ranges[axis] = slab[axis];
    self->ranges[axis].stride = slab[axis].count > 1 ? slab[axis].stride : 1;
    extents[axis] = slab[axis].count;
  }
  if (!self || mp_failed())
    return NULL;
  mp_dataset *dataset = &self->derived.dataset;
  mp_dataset_set_shape(dataset, rank, extents);
  for (int axis = 1; axis < rank && dataset->rows == 1; axis++) {
    dataset->rows = extents[axis];
    dataset->components /= MP_MAX(extents[axis], 1);
  }
  return dataset;
}

// Copies `columns` values from each of `rows` rows to a table of another width.
static void copy_columns(char *to, int64_t to_width, const char *from, int64_t from_width,
                         int64_t columns, int64_t rows, size_t bytes) {
  const size_t run = (size_t)columns * bytes;
  for (int64_t row = 0; row < rows; row++) {
    if (run == sizeof(double)) // A constant size makes it one move.
      memcpy(to, from, sizeof(double));
    else
      memcpy(to, from, run);
    to += (size_t)to_width * bytes;
    from += (size_t)from_width * bytes;
  }
}

// Reads a run of values from a kind that can only produce whole rows.
static bool read_through_rows(const mp_dataset *dataset, int64_t first, int64_t count, void *out,
                              void (*make_rows)(const mp_dataset *, int64_t, int64_t, char *)) {
  const int64_t width = dataset->components, first_row = first / width;
  const int64_t rows = (first + count - 1) / width + 1 - first_row;
  const size_t bytes = mp_number_bytes(dataset->type);
  MP_HOST_SCRATCH char *made = mp_host_alloc_unset((size_t)(rows * width) * bytes);
  make_rows(dataset, first_row, rows, made);
  if (!mp_failed())
    memcpy(out, made + (size_t)(first % width) * bytes, (size_t)count * bytes);
  return !mp_failed();
}

typedef struct {
  mp_derived_dataset derived;
  int order[];
} permuted_dataset;

static void permute_rows(const mp_dataset *dataset, int64_t first, int64_t rows, char *out) {
  const int64_t width = dataset->components;
  const size_t bytes = mp_number_bytes(dataset->type);
  MP_HOST_SCRATCH char *stored = mp_host_alloc_unset((size_t)(rows * width) * bytes);
  if (!mp_dataset_read_values(part_of(dataset, 0), first * width, rows * width, dataset->type,
                              stored))
    return;
  const int *order = ((const permuted_dataset *)dataset)->order;
  for (int64_t at = 0; at < width; at++)
    copy_columns(out + (size_t)at * bytes, width, stored + (size_t)order[at] * bytes, width, 1,
                 rows, bytes);
}

static bool read_permuted(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  return read_through_rows(dataset, first, count, out, permute_rows);
}

const mp_dataset *mp_dataset_permute(const mp_dataset *source, int width, const int *order) {
  static const mp_dataset_kind kind = {
      .read_values = read_permuted, .release = mp_derived_release, .needs_buffers = true};
  uint64_t salt = mp_hash_text(0, "permute");
  for (int at = 0; at < width; at++)
    salt = mp_hash_pair(salt, (uint64_t)order[at]);
  const size_t order_bytes = (size_t)width * sizeof *order;
  permuted_dataset *self =
      mp_derived_new(&kind, sizeof *self + order_bytes, NULL, salt, &source, 1);
  if (!self)
    return NULL;
  memcpy(self->order, order, order_bytes);
  mp_dataset_set_shape(&self->derived.dataset, 2,
                       (int64_t[]){mp_dataset_size(source) / width, width});
  return &self->derived.dataset;
}

typedef struct {
  int64_t place, at; // In the source, and in the result.
} wanted_value;

static int compare_places(const void *a, const void *b) {
  const int64_t first = ((const wanted_value *)a)->place, second = ((const wanted_value *)b)->place;
  return (first > second) - (first < second);
}

// Reads the stretch of the source from the lowest place of `wanted` to the highest.
static void gather_stretch(const mp_dataset *source, const wanted_value *wanted, int64_t count,
                           int64_t low, int64_t high, char *out) {
  const size_t bytes = mp_number_bytes(source->type);
  MP_HOST_SCRATCH char *stretch = mp_host_alloc_large((size_t)(high - low + 1) * bytes);
  if (mp_dataset_read_values(source, low, high - low + 1, source->type, stretch))
    for (int64_t at = 0; at < count; at++)
      memcpy(out + (size_t)wanted[at].at * bytes,
             stretch + (size_t)(wanted[at].place - low) * bytes, bytes);
}

// Dense indices need one read. Sparse ones are sorted, and read in stretches with no long gap.
static void gather_values(const mp_dataset *source, wanted_value *wanted, int64_t count,
                          char *out) {
  enum { DENSE = 8, LONGEST_GAP = 1 << 9, LONGEST_STRETCH = 1 << 20 };
  int64_t low = INT64_MAX, high = 0;
  for (int64_t at = 0; at < count; at++) {
    low = MP_MIN(low, wanted[at].place);
    high = MP_MAX(high, wanted[at].place);
  }
  if (high - low < DENSE * count) {
    gather_stretch(source, wanted, count, low, high, out);
    return;
  }
  qsort(wanted, (size_t)count, sizeof *wanted, compare_places);
  for (int64_t begin = 0, end; begin < count && !mp_failed(); begin = end) {
    for (end = begin + 1; end < count && wanted[end].place - wanted[end - 1].place < LONGEST_GAP &&
                          wanted[end].place - wanted[begin].place < LONGEST_STRETCH;)
      end++;
    gather_stretch(source, wanted + begin, end - begin, wanted[begin].place, wanted[end - 1].place,
                   out);
  }
}

static bool read_gathered(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  const mp_dataset *source = part_of(dataset, 0), *places = part_of(dataset, 1);
  MP_HOST_SCRATCH int64_t *indices = mp_host_alloc_large((size_t)count * sizeof *indices);
  MP_HOST_SCRATCH wanted_value *wanted = mp_host_alloc_large((size_t)count * sizeof *wanted);
  if (!mp_dataset_read_values(places, first, count, MP_INT64, indices))
    return false;
  for (int64_t at = 0; at < count; at++) {
    if (indices[at] < 0 || indices[at] >= mp_dataset_size(source))
      return mp_fail(MP_BAD_INPUT,
                     "%s, row %" PRId64 ": index %" PRId64 " is out of range; %s has %" PRId64
                     " values",
                     places->label, (first + at) / places->components, indices[at], source->label,
                     mp_dataset_size(source));
    wanted[at] = (wanted_value){indices[at], at};
  }
  gather_values(source, wanted, count, out);
  return !mp_failed();
}

const mp_dataset *mp_dataset_gather(const mp_dataset *source, const mp_dataset *places) {
  static const mp_dataset_kind kind = {.read_values = read_gathered, .release = mp_derived_release};
  mp_derived_dataset *self = mp_derived_new(&kind, sizeof *self, NULL, mp_hash_text(0, "gather"),
                                            (const mp_dataset *[]){source, places}, 2);
  if (!self)
    return NULL;
  self->dataset.type = source->type;
  self->dataset.is_parallel = false; // Each thread would pass over the whole source.
  mp_dataset_set_shape(&self->dataset, places->rank, places->extents);
  return &self->dataset;
}

static int64_t columns_of(const mp_dataset *part, int64_t rows) {
  return mp_dataset_size(part) == 1 || rows == 0 ? 1 : mp_dataset_size(part) / rows;
}

static void interleave_rows(const mp_dataset *dataset, int64_t first, int64_t rows, char *out) {
  const size_t bytes = mp_number_bytes(dataset->type);
  for (int at = 0; at < ((const mp_derived_dataset *)dataset)->part_count; at++) {
    const mp_dataset *part = part_of(dataset, at);
    const int64_t columns = columns_of(part, dataset->rows);
    const int64_t pitch = mp_dataset_size(part) == 1 ? 0 : columns;
    const int64_t count = MP_MAX(rows * pitch, 1);
    MP_HOST_SCRATCH char *values = mp_host_alloc_unset((size_t)count * bytes);
    if (!mp_dataset_read_values(part, first * pitch, count, dataset->type, values))
      return;
    copy_columns(out, dataset->components, values, pitch, columns, rows, bytes);
    out += (size_t)columns * bytes;
  }
}

static bool read_interleaved(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  return read_through_rows(dataset, first, count, out, interleave_rows);
}

const mp_dataset *mp_dataset_interleave(const char *label, const mp_dataset *const *parts,
                                        int count) {
  static const mp_dataset_kind kind = {
      .read_values = read_interleaved, .release = mp_derived_release, .needs_buffers = true};
  mp_derived_dataset *self =
      mp_derived_new(&kind, sizeof *self, label, mp_hash_text(0, "interleave"), parts, count);
  if (!self)
    return NULL;
  int64_t rows = 1, width = 0;
  for (int at = 0; at < count; at++) {
    const int64_t size = mp_dataset_size(parts[at]);
    rows = size != 1 && (rows == 1 || size < rows) ? size : rows;
  }
  for (int at = 0; at < count && !mp_failed(); at++) {
    const int64_t size = mp_dataset_size(parts[at]), columns = columns_of(parts[at], rows);
    width += columns;
    if ((size != 1 && size != columns * rows) || width > MP_MAX_COMPONENTS)
      mp_fail(MP_BAD_INPUT,
              "%s: the %" PRId64 " values of %s cannot be joined to %" PRId64 " rows of another",
              self->dataset.label, size, parts[at]->label, rows);
  }
  mp_dataset_set_shape(&self->dataset, 2, (int64_t[]){rows, width});
  return mp_failed() ? NULL : &self->dataset;
}

static bool read_concatenated(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  char *to = out;
  for (int at = 0; count > 0 && !mp_failed(); at++) {
    const int64_t size = mp_dataset_size(part_of(dataset, at));
    const int64_t taken = MP_MAX(MP_MIN(size - first, count), 0);
    mp_dataset_read_values(part_of(dataset, at), first, taken, dataset->type, to);
    to += (size_t)taken * mp_number_bytes(dataset->type);
    count -= taken;
    first = MP_MAX(first - size, 0);
  }
  return !mp_failed();
}

const mp_dataset *mp_dataset_concatenate(const char *label, const mp_dataset *const *parts,
                                         int count) {
  static const mp_dataset_kind kind = {.read_values = read_concatenated,
                                       .release = mp_derived_release};
  mp_derived_dataset *self =
      mp_derived_new(&kind, sizeof *self, label, mp_hash_text(0, "concatenate"), parts, count);
  if (!self)
    return NULL;
  int64_t size = 0, width = MP_MAX(parts[0]->components, 1);
  for (int at = 0; at < count; at++) {
    size = MP_MIN(size + mp_dataset_size(parts[at]), MP_ABSURD_COUNT);
    width = parts[at]->components == width ? width : 1;
  }
  mp_dataset_set_shape(&self->dataset, 2, (int64_t[]){size / width, width});
  return &self->dataset;
}
