#include "io/formats/ply/tables.h"

#include "kernels/array/typed_values.h"
#include "kernels/base/host.h"

// The values [first, end) of a dataset, of which `next` is the first that a record can give.
typedef struct {
  int64_t first, end, next;
  void *out;
} request;

typedef struct {
  mp_dataset dataset;
  const mp_ply_table *table;
  int stream; // Its rows are this stream's.
  int64_t points;
  int property_to_component[]; // Or -1.
} table_dataset;

static void read_columns(const table_dataset *self, mp_ply_walk *walk, request *wanted) {
  const mp_ply_element *element = self->table->element;
  const int bytes = mp_ply_bytes(self->dataset.type);
  for (int at = 0; at < element->property_count; at++) {
    const mp_ply_property *property = &element->properties[at];
    const int64_t length = mp_ply_read_length(walk, property);
    const int64_t place = wanted->next + self->property_to_component[at];
    const bool is_wanted = place >= wanted->next && place >= wanted->first && place < wanted->end;
    if (is_wanted)
      mp_store_bits(wanted->out, place - wanted->first, bytes,
                    property->is_list ? (uint64_t)length : mp_ply_read_bits(walk, property->type));
    if (!is_wanted || property->is_list)
      mp_ply_skip(walk, property->type, length);
  }
  wanted->next += self->dataset.components;
}

// One list may hold all of a mesh's strips, so only the wanted part of it is read.
static void read_list(const table_dataset *self, mp_ply_walk *walk, request *wanted,
                      mp_number_type type, int64_t length) {
  const int64_t from = MP_MIN(MP_MAX(wanted->first - wanted->next, 0), length);
  const int64_t to = MP_MIN(wanted->end - wanted->next, length);
  const int64_t least = self->table->holds_strips ? -1 : 0, shift = wanted->next - wanted->first;
  int64_t *ids = wanted->out;
  mp_ply_skip(walk, type, from);
  for (int64_t at = from; at < to && !walk->is_lost; at++) {
    const int64_t id = ids[shift + at] = mp_ply_read_integer(walk, type);
    if (id < least || id >= self->points)
      mp_ply_refuse(walk,
                    "the index %" PRId64 " is out of range; there are %" PRId64
                    " vertices, counted from 0",
                    id, self->points);
  }
  mp_ply_skip(walk, type, length - to);
  wanted->next += length;
  if (self->table->holds_strips && wanted->next >= wanted->first && wanted->next < wanted->end)
    ids[wanted->next - wanted->first] = -1;
  wanted->next += self->table->holds_strips;
}

static void read_corners(const table_dataset *self, mp_ply_walk *walk, request *wanted) {
  const mp_ply_element *element = self->table->element;
  for (int at = 0; at < element->property_count; at++) {
    const mp_ply_property *property = &element->properties[at];
    const int64_t length = mp_ply_read_length(walk, property);
    if (at == self->table->corner_list)
      read_list(self, walk, wanted, property->type, length);
    else
      mp_ply_skip(walk, property->type, length);
  }
}

static void read_chunk(const table_dataset *self, const mp_text_place *chunk, request *wanted) {
  mp_ply_walk walk =
      mp_ply_walk_begin(self->table, chunk->address, chunk[1].address, chunk->counts[MP_PLY_ROWS]);
  wanted->next = chunk->counts[self->stream] * self->dataset.components;
  while (walk.row < chunk[1].counts[MP_PLY_ROWS] && wanted->next < wanted->end && !walk.is_lost) {
    mp_ply_begin_record(&walk);
    if (self->stream == MP_PLY_ROWS)
      read_columns(self, &walk, wanted);
    else
      read_corners(self, &walk, wanted);
    mp_ply_end_record(&walk);
  }
  mp_ply_walk_end(&walk);
}

static bool read_values(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  const table_dataset *self = (const table_dataset *)dataset;
  const mp_text_index *index = &self->table->index;
  request wanted = {first, first + count, first, out};
  for (const mp_text_place *chunk =
           mp_text_index_find(index, self->stream, first / dataset->components);
       chunk < index->chunks + index->chunk_count && wanted.next < wanted.end && !mp_failed();
       chunk++)
    read_chunk(self, chunk, &wanted);
  return wanted.next >= wanted.end
             ? !mp_failed()
             : mp_fail(MP_BAD_INPUT, "%s changed while it was read", dataset->label);
}

static table_dataset *new_dataset(const mp_ply_table *table, int stream, mp_number_type type,
                                  int components) {
  static const mp_dataset_kind kind = {.read_values = read_values};
  const mp_text_file *file = &table->header->file;
  MP_HOST_SCRATCH char *label =
      mp_format("%s: the PLY element %s", file->file->path, table->element->name);
  table_dataset *self =
      mp_dataset_new(file->pool, &kind,
                     sizeof *self + (size_t)table->element->property_count * sizeof(int), label);
  self->table = table;
  self->stream = stream;
  self->dataset.type = type;
  self->dataset.is_parallel = true;
  mp_dataset_set_shape(&self->dataset, 2,
                       (int64_t[]){mp_text_index_total(&table->index, stream), components});
  return self;
}

const mp_dataset *mp_ply_columns(const mp_ply_table *table, const int *properties, int count) {
  const mp_ply_property *first = &table->element->properties[properties[0]];
  table_dataset *self =
      new_dataset(table, MP_PLY_ROWS, first->is_list ? MP_INT32 : first->type, count);
  for (int at = 0; at < table->element->property_count; at++)
    self->property_to_component[at] = -1;
  for (int at = 0; at < count; at++)
    self->property_to_component[properties[at]] = at;
  return &self->dataset;
}

const mp_dataset *mp_ply_corners(const mp_ply_table *table, int64_t points) {
  table_dataset *self = new_dataset(table, MP_PLY_CORNERS, MP_INT64, 1);
  self->points = points;
  return &self->dataset;
}
