// HDF5 data keeps the type that HDF5 gives it, since writers' XML is often wrong about that. It
// keeps its shape too, unless the XML asks for fewer rows.
#include "io/formats/xdmf/items.h"

#include "io/dataset/derived.h"
#include "io/dataset/stored.h"
#include "io/formats/xdmf/heavy.h"
#include "io/hdf5/dataset.h"
#include "kernels/base/host.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

enum { MAX_ITEM_DEPTH = 16 };

// An item's Dimensions. The rank is 0 if it has none.
typedef struct {
  int rank;
  int64_t extents[MP_MAX_AXES], size;
} dimensions;

static dimensions dimensions_of(const xmlNode *item) {
  dimensions d = {.size = 1};
  d.rank = mp_xdmf_integers(item, "Dimensions", d.extents, MP_MAX_AXES);
  for (int axis = 0; axis < d.rank; axis++)
    if (d.extents[axis] < 0 || __builtin_mul_overflow(d.size, d.extents[axis], &d.size) ||
        d.size >= MP_ABSURD_COUNT || d.extents[axis] >= MP_ABSURD_COUNT)
      mp_xdmf_refuse(item, "Dimensions has an impossible count, %" PRId64, d.extents[axis]);
  return mp_failed() ? (dimensions){0} : d;
}

static int count_long_axes(const mp_dataset *dataset) {
  int count = 0;
  for (int axis = 0; axis < dataset->rank; axis++)
    count += dataset->extents[axis] != 1;
  return count;
}

bool mp_xdmf_has_rows(const mp_dataset *dataset, int64_t rows) {
  const int64_t size = mp_dataset_size(dataset);
  if (size == 0 || rows == 0 || size >= MP_ABSURD_COUNT)
    return size == 0 && rows == 0;
  int64_t leading = 1;
  for (int axis = 0; axis < dataset->rank && leading < rows; axis++)
    leading *= dataset->extents[axis];
  return leading == rows || (count_long_axes(dataset) == 1 && size % rows == 0);
}

// Cuts the data to the declared Dimensions, as writers that reserve room store more rows than they
// declare. If only the declared components are too few, all are read.
static const mp_dataset *obey_dimensions(mp_xdmf_document *document, const xmlNode *item,
                                         const mp_dataset *stored) {
  const dimensions declared = dimensions_of(item);
  if (!stored || mp_failed())
    return NULL;
  const int64_t size = mp_dataset_size(stored);
  if (declared.rank == 0 || declared.size == size)
    return stored;
  const char *text = mp_xdmf_attribute(item, "Dimensions", NULL, "");
  const bool is_list = count_long_axes(stored) <= 1;
  if (!is_list && stored->rows > 1 && declared.extents[0] == stored->rows && declared.size < size) {
    mp_xdmf_warn(&document->has_warned_of_counts, item,
                 "Dimensions is \"%s\", but %s has %" PRId64 " values a row; all are read", text,
                 stored->label, stored->components);
    return stored;
  }
  const int64_t width = stored->extents[stored->rank - 1];
  const bool takes_rows =
      is_list || (declared.rank == 1 ? width > 0 && declared.size % width == 0
                                     : declared.extents[declared.rank - 1] == width);
  if (declared.size > size || !takes_rows) {
    mp_xdmf_refuse(item, "Dimensions is \"%s\", but %s has %" PRId64 " rows of %" PRId64, text,
                   stored->label, stored->rows, stored->components);
    return NULL;
  }
  mp_xdmf_warn(&document->has_warned_of_counts, item,
               "as Dimensions says, only %" PRId64 " of the %" PRId64 " values of %s are read",
               declared.size, size, stored->label);
  return mp_dataset_reshape(stored, 0, declared.rank, declared.extents);
}

// `table` has all the starts, then the strides, then the counts.
static void read_ranges(const int64_t *table, int rank, mp_axis_range *slab) {
  for (int axis = 0; axis < rank; axis++)
    slab[axis] = (mp_axis_range){table[axis], table[rank + axis], table[2 * rank + axis]};
}

// OpenGeoSys writes a slab after the dataset's name, as "starts:strides:counts:extents".
static const mp_dataset *apply_slab_suffix(const xmlNode *item, const mp_dataset *dataset,
                                           const char *text) {
  int64_t table[3 * MP_MAX_AXES] = {0};
  for (int at = 0; at < 3 * dataset->rank; at++) {
    char *end;
    table[at] = strtoll(text, &end, 10);
    if (end == text) {
      mp_xdmf_refuse(item, "the slab needs starts, strides and counts for %d axes", dataset->rank);
      return NULL;
    }
    text = end + strspn(end, ":");
  }
  mp_axis_range slab[MP_MAX_AXES];
  read_ranges(table, dataset->rank, slab);
  return mp_dataset_slab(dataset, slab);
}

static const mp_dataset *open_hdf(mp_xdmf_document *document, xmlNode *item) {
  mp_dataset_pool *pool = &document->source->pool;
  mp_xdmf_location location;
  const mp_dataset *dataset = NULL;
  if (mp_xdmf_locate(document, item, &location)) {
    MP_H5_SCRATCH const hid_t file = mp_h5_open_input(pool, location.path);
    dataset = mp_h5_dataset_open(pool, file, location.dataset);
    if (dataset && location.slab)
      dataset = apply_slab_suffix(item, dataset, location.slab);
  }
  mp_xdmf_location_free(&location);
  return dataset;
}

// The old attribute Type held an item's kind, or its type of number.
static bool is_item_type(const char *word) {
  static const char *const types[] = {"Uniform",     "HyperSlab",  "Function",
                                      "Coordinates", "Collection", "Tree"};
  for (int at = 0; at < MP_COUNT_OF(types); at++)
    if (mp_xdmf_is(word, types[at]))
      return true;
  return false;
}

static mp_number_type declared_type(const xmlNode *item, int64_t default_precision) {
  static const struct {
    const char *name;
    int bytes; // 0 where Precision gives them.
  } integers[] = {{"Char", 1}, {"Short", 2}, {"Int", 0}, {"Integer", 0}, {"Long", 0}};
  const char *old_name = mp_xdmf_attribute(item, "Type", NULL, "Float");
  const char *name = mp_xdmf_attribute(item, "NumberType", "DataType",
                                       is_item_type(old_name) ? "Float" : old_name);
  int64_t bytes = mp_xdmf_is(name, "Double") ? 8 : default_precision;
  mp_xdmf_integers(item, "Precision", &bytes, 1);
  if ((mp_xdmf_is(name, "Float") || mp_xdmf_is(name, "Double")) && (bytes == 4 || bytes == 8))
    return bytes == 4 ? MP_FLOAT32 : MP_FLOAT64;
  const bool is_unsigned = name[0] == 'U' || name[0] == 'u';
  for (int at = 0; at < MP_COUNT_OF(integers); at++)
    for (mp_number_type type = MP_INT8; type <= MP_INT64; type += 2)
      if (mp_xdmf_is(name + is_unsigned, integers[at].name) &&
          (int64_t)mp_number_bytes(type) == (integers[at].bytes ? integers[at].bytes : bytes))
        return type + is_unsigned;
  mp_xdmf_refuse(item, "numbers of type %s and Precision %" PRId64 " are not read", name, bytes);
  return MP_FLOAT64;
}

// With no Precision, text keeps all its digits.
static const mp_dataset *open_inline(mp_xdmf_document *document, xmlNode *item) {
  const dimensions declared = dimensions_of(item);
  const mp_number_type type = declared_type(item, 8);
  MP_HOST_SCRATCH char *text = mp_xdmf_text(document, item);
  const mp_dataset *values =
      text ? mp_xdmf_parse_values(&document->source->pool, item, text, type) : NULL;
  if (!values || declared.rank == 0 || (declared.rank == 1 && declared.size == 0))
    return values;
  if (declared.size < values->rows)
    return values; // obey_dimensions then takes the first of them, with a warning.
  if (declared.size > values->rows)
    mp_xdmf_refuse(item, "Dimensions call for %" PRId64 " values, and there are %" PRId64,
                   declared.size, values->rows);
  return mp_dataset_reshape(values, 0, declared.rank, declared.extents);
}

static bool is_swapped(const xmlNode *item) {
  const char *endian = mp_xdmf_attribute(item, "Endian", NULL, "Native");
  const bool host_is_big = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
  if (mp_xdmf_is(endian, "Big") || mp_xdmf_is(endian, "Little"))
    return mp_xdmf_is(endian, "Big") != host_is_big;
  return !mp_xdmf_is(endian, "Native") &&
         mp_xdmf_refuse(item, "Endian must be Big, Little or Native, not \"%s\"", endian);
}

// A slab may need only the start of its file, so a short file fails the read that passes its end.
static const mp_dataset *open_binary(mp_xdmf_document *document, xmlNode *item) {
  mp_dataset_pool *pool = &document->source->pool;
  const dimensions declared = dimensions_of(item);
  const mp_number_type type = declared_type(item, 4);
  const char *compression = mp_xdmf_attribute(item, "Compression", NULL, "Raw");
  int64_t seek = 0;
  mp_xdmf_integers(item, "Seek", &seek, 1);
  if (!mp_xdmf_is(compression, "Raw"))
    mp_xdmf_refuse(item, "Binary data with Compression %s is not read; inflate it", compression);
  if (declared.rank == 0 || seek < 0 || seek >= MP_ABSURD_COUNT)
    mp_xdmf_refuse(item, "Binary data needs Dimensions, and any Seek must lie in its file");
  mp_xdmf_location location;
  const mp_input_file *file = mp_xdmf_locate(document, item, &location)
                                  ? mp_input_files_add(&pool->files, location.path)
                                  : NULL;
  mp_xdmf_location_free(&location);
  if (!file)
    return NULL;
  mp_dataset *values = (mp_dataset *)mp_dataset_of_file(pool, file->path, file, seek, type,
                                                        is_swapped(item), declared.size);
  mp_dataset_set_shape(values, declared.rank, declared.extents);
  values->is_unwritten = seek >= file->status.st_size;
  return values;
}

static const mp_dataset *open_item(mp_xdmf_document *document, xmlNode *item, int depth);

static const mp_dataset *open_as_declared(mp_xdmf_document *document, xmlNode *item, int depth) {
  return obey_dimensions(document, item, open_item(document, item, depth));
}

// Maps a slab from the declared axes to the stored ones, if the shapes differ only in axes of
// extent 1, or in the first extent, which grows with a series. PETSc declares "steps rows 1", and
// stores (steps, rows). Returns false if they differ otherwise.
static bool map_axes(const mp_axis_range *slab, const dimensions *declared,
                     const mp_dataset *stored, mp_axis_range *mapped) {
  assert(declared->rank >= 0 && declared->rank <= MP_MAX_AXES && stored->rank >= 0);
  int from = declared->rank - 1, to = stored->rank - 1;
  while (from >= 0 || to >= 0) {
    const bool is_spare = from > to && declared->extents[from] == 1 &&
                          (to < 0 || stored->extents[to] != 1) && slab[from].start == 0 &&
                          slab[from].count == 1;
    if (is_spare)
      from--;
    else if (to > from && stored->extents[to] == 1 && (from < 0 || declared->extents[from] != 1))
      mapped[to--] = (mp_axis_range){0, 1, 1};
    else if (from >= 0 && to >= 0 && (to == 0 || declared->extents[from] == stored->extents[to]))
      mapped[to--] = slab[from--];
    else
      return false;
  }
  return true;
}

// Some writers of a file for each step still start the slab at the step's number. As in ParaView,
// such a slab means the whole dataset, if that has the slab's size and the XML says so too.
static bool means_everything(const mp_axis_range *slab, int rank, const dimensions *declared,
                             const mp_dataset *stored) {
  bool is_whole = declared->rank == rank && declared->size == mp_dataset_size(stored) &&
                  declared->extents[0] == 1 && slab[0].start > 0;
  for (int axis = 0; is_whole && axis < rank; axis++)
    is_whole = slab[axis].count == declared->extents[axis] && (axis == 0 || slab[axis].start == 0);
  return is_whole;
}

static const mp_dataset *cut_slab(mp_xdmf_document *document, const xmlNode *source_item,
                                  const mp_dataset *source, mp_axis_range *slab, int rank) {
  const dimensions declared = dimensions_of(source_item);
  const bool is_declared_size = declared.size == mp_dataset_size(source);
  if (means_everything(slab, rank, &declared, source) &&
      (source->rank != rank || source->extents[0] == 1)) {
    mp_xdmf_warn(&document->has_warned_of_slab, source_item,
                 "the slab starts at step %" PRId64 ", but %s holds one step, which is read",
                 slab[0].start, source->label);
    slab[0].start = 0;
  }
  // A Function's result has no shape but the one that the XML gives it.
  const bool is_stored = !mp_xdmf_attribute(source_item, "Function", NULL, NULL);
  mp_axis_range mapped[MP_MAX_AXES];
  if (rank == source->rank && (is_stored || !is_declared_size))
    return mp_dataset_slab(source, slab);
  if (rank == declared.rank && map_axes(slab, &declared, source, mapped) &&
      (is_stored || !is_declared_size))
    return mp_dataset_slab(source, mapped);
  if (rank == declared.rank && declared.size <= mp_dataset_size(source) &&
      (is_declared_size || count_long_axes(source) <= 1))
    return mp_dataset_slab(mp_dataset_reshape(source, 0, rank, declared.extents), slab);
  mp_xdmf_refuse(source_item, "the HyperSlab has %d axes, which suit neither Dimensions nor %s",
                 rank, source->label);
  return NULL;
}

// A Coordinates table has an index on each axis for each value. They become row-major indices.
static const mp_dataset *pick_coordinates(mp_xdmf_document *document, const xmlNode *item,
                                          const mp_dataset *table, const mp_dataset *source) {
  const int64_t count = mp_dataset_size(table) / source->rank;
  if (mp_dataset_size(table) % source->rank != 0 || count > 1 << 26) {
    mp_xdmf_refuse(item, "Coordinates needs %d indices for each value, for at most %d values",
                   source->rank, 1 << 26);
    return NULL;
  }
  int64_t *places = MP_HOST_NEW(int64_t, count * source->rank);
  mp_dataset_read_values(table, 0, count * source->rank, MP_INT64, places);
  for (int64_t at = 0; at < count && mp_dataset_size(source) < MP_ABSURD_COUNT && !mp_failed();
       at++) {
    int64_t place = 0;
    for (int axis = 0; axis < source->rank && !mp_failed(); axis++) {
      const int64_t index = places[at * source->rank + axis];
      if (index < 0 || index >= source->extents[axis])
        mp_xdmf_refuse(item, "index %" PRId64 " does not fit axis %d of %s", index, axis,
                       source->label);
      else
        place = place * source->extents[axis] + index;
    }
    places[at] = place;
  }
  return mp_dataset_gather(
      source, mp_dataset_of_memory(&document->source->pool, table->label, MP_INT64, places, count));
}

// A HyperSlab or Coordinates: a table that selects, and the data.
static const mp_dataset *open_selection(mp_xdmf_document *document, xmlNode *item, bool is_slab,
                                        int depth) {
  const mp_xdmf_nodes parts = mp_xdmf_children(document, item, "DataItem");
  const mp_dataset *table = parts.count == 2 ? open_item(document, parts.nodes[0], depth) : NULL;
  const mp_dataset *source = parts.count == 2 ? open_item(document, parts.nodes[1], depth) : NULL;
  if (table && source && !is_slab)
    return pick_coordinates(document, item, table, source);
  const int64_t rank = table ? mp_dataset_size(table) / 3 : 0;
  if (!source || rank < 1 || rank > MP_MAX_AXES || mp_dataset_size(table) != 3 * rank) {
    mp_xdmf_refuse(item, "it needs two DataItems: %s, then the data",
                   is_slab ? "a start, stride and count for each axis" : "the indices");
    return NULL;
  }
  int64_t numbers[3 * MP_MAX_AXES] = {0};
  mp_axis_range slab[MP_MAX_AXES] = {0};
  mp_dataset_read_values(table, 0, 3 * rank, MP_INT64, numbers);
  read_ranges(numbers, (int)rank, slab);
  return cut_slab(document, parts.nodes[1], source, slab, (int)rank);
}

static const mp_dataset *open_function(mp_xdmf_document *document, xmlNode *item, int depth) {
  const mp_xdmf_nodes parts = mp_xdmf_children(document, item, "DataItem");
  MP_HOST_SCRATCH const mp_dataset **arguments = MP_HOST_NEW(const mp_dataset *, parts.count);
  for (int at = 0; at < parts.count; at++)
    arguments[at] = open_as_declared(document, parts.nodes[at], depth);
  return mp_failed()
             ? NULL
             : mp_xdmf_apply_function(&document->source->pool, item, arguments, parts.count);
}

static const mp_dataset *open_uniform(mp_xdmf_document *document, xmlNode *item) {
  const mp_xdmf_storage format = mp_xdmf_storage_of(item);
  if (format == MP_XDMF_OTHER_FORMAT)
    mp_xdmf_refuse(item, "Format %s is not read; use HDF, XML or Binary",
                   mp_xdmf_attribute(item, "Format", NULL, ""));
  const mp_dataset *dataset = format == MP_XDMF_HDF      ? open_hdf(document, item)
                              : format == MP_XDMF_INLINE ? open_inline(document, item)
                              : format == MP_XDMF_BINARY ? open_binary(document, item)
                                                         : NULL;
  if (dataset && count_long_axes(dataset) > 1 &&
      !mp_xdmf_is(mp_xdmf_attribute(item, "Major", NULL, "Row"), "Row"))
    mp_xdmf_refuse(item, "column-major data is not read; store it row by row");
  return dataset;
}

static const mp_dataset *open_item(mp_xdmf_document *document, xmlNode *item, int depth) {
  // The purpose is part of the key, as a field may hold fill values where the mesh may not.
  MP_HOST_SCRATCH char *key =
      mp_format("%p %d", (void *)item, document->source->pool.files.purpose);
  const mp_dataset *dataset = xmlHashLookup(document->datasets, (const xmlChar *)key);
  if (dataset || mp_failed())
    return mp_failed() ? NULL : dataset;
  const char *old_type = mp_xdmf_attribute(item, "Type", NULL, "");
  const char *type =
      mp_xdmf_attribute(item, "ItemType", NULL, is_item_type(old_type) ? old_type : "Uniform");
  if (depth == MAX_ITEM_DEPTH)
    mp_xdmf_refuse(item, "DataItems refer to each other in a loop, or nest too deep");
  else if (mp_xdmf_is(type, "Uniform"))
    dataset = open_uniform(document, item);
  else if (mp_xdmf_is(type, "HyperSlab") || mp_xdmf_is(type, "Coordinates"))
    dataset = open_selection(document, item, mp_xdmf_is(type, "HyperSlab"), depth + 1);
  else if (mp_xdmf_is(type, "Function"))
    dataset = open_function(document, item, depth + 1);
  else
    mp_xdmf_refuse(item, "ItemType %s is not read; save the mesh again from ParaView", type);
  if (!dataset || mp_failed())
    return NULL;
  xmlHashAddEntry(document->datasets, (const xmlChar *)key, (void *)dataset);
  return dataset;
}

const mp_dataset *mp_xdmf_item_values(mp_xdmf_document *document, xmlNode *item) {
  return item ? open_as_declared(document, item, 0) : NULL;
}
