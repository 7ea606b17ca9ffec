#include "io/formats/puml/puml.h"

#include "io/dataset/derived.h"
#include "io/hdf5/dataset.h"
#include "io/source/format.h"
#include "io/source/tally.h"
#include "kernels/mesh/cell_types.h"

#include <stdlib.h>

const mp_puml_packing mp_puml_packings[] = {{"i32", 8, 1}, {"i64", 16, 1}, {"i32x4", 32, 4}};

static bool is_puml(const mp_input_options *options, hid_t file) {
  (void)options;
  return file >= 0 && mp_h5_has(file, "geometry") && mp_h5_has(file, "connect") &&
         (mp_h5_has(file, "boundary") || mp_h5_has(file, "group"));
}

// The set of a group or a code, with the name that meshpipe noted for it.
static mp_source_set *open_set(mp_source *source, const mp_dataset *stored, mp_set_kind kind,
                               int64_t id) {
  MP_HOST_SCRATCH char *attribute = mp_puml_note_name(id);
  MP_HOST_SCRATCH char *note = mp_h5_read_text(mp_h5_dataset_handle(stored), attribute);
  json_auto_t *object = note ? json_loads(note, 0, NULL) : NULL;
  mp_set noted;
  if (!mp_set_from_json(object, &noted))
    noted = (mp_set){.name = ""};
  return mp_source_sets_open(
      &source->sets, (mp_source_set){.set = {noted.name, kind, true, id, .type = noted.type}});
}

static bool check_labels(const mp_source *source, const mp_dataset *stored, int columns) {
  return stored &&
         ((stored->is_numeric && !mp_number_is_real(stored->type) &&
           mp_dataset_size(stored) == columns * source->types.rows) ||
          mp_fail(MP_BAD_INPUT, "%s must hold %s for each of the %" PRId64 " tets", stored->label,
                  columns == 1 ? "one integer" : "four integers", source->types.rows));
}

// Marks the tets of the group `base`.
static void read_group_marks(const mp_column *column, const mp_segment *segment, int64_t first,
                             int64_t rows, void *out) {
  int32_t *marks = out;
  mp_read_values(column, segment, first, rows, marks);
  for (int64_t at = 0; at < rows && !mp_failed(); at++)
    marks[at] = marks[at] == segment->base;
}

static void describe_groups(mp_source *source, hid_t file) {
  const mp_dataset *groups = mp_h5_dataset_open(&source->pool, file, "group");
  if (!check_labels(source, groups, 1))
    return;
  int count;
  MP_HOST_SCRATCH mp_tally *all = mp_source_tally(source, groups, MP_MAX_SETS, &count);
  mp_source_set *block = NULL;
  for (const mp_tally *tally = all; tally < all + count; tally++) {
    if (!block || block->set.id != tally->value)
      block = open_set(source, groups, MP_BLOCK, tally->value);
    mp_source_set_mark(
        block, tally->first,
        (mp_segment){read_group_marks, tally->length, groups, tally->first, .base = tally->value});
  }
}

typedef struct {
  mp_derived_dataset derived;
  int bits;
} unpacked_dataset;

static bool read_unpacked(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  const unpacked_dataset *self = (const unpacked_dataset *)dataset;
  const mp_dataset *packed = self->derived.parts[0];
  const int64_t first_tet = first / MP_PUML_FACES;
  const int64_t tets = (first + count - 1) / MP_PUML_FACES + 1 - first_tet;
  MP_HOST_SCRATCH uint64_t *words = mp_host_alloc_unset((size_t)tets * sizeof *words);
  if (!mp_dataset_read_values(packed, first_tet, tets,
                              mp_number_is_signed(packed->type) ? MP_INT64 : MP_UINT64, words))
    return false;
  const uint64_t bits = (uint64_t)self->bits, skipped = (uint64_t)first % MP_PUML_FACES;
  uint64_t *codes = out;
  for (uint64_t face = skipped; face < skipped + (uint64_t)count; face++)
    *codes++ = words[face / MP_PUML_FACES] >> face % MP_PUML_FACES * bits & ((1U << bits) - 1);
  return true;
}

// A code for each face.
static const mp_dataset *unpack(const mp_dataset *packed, int bits) {
  static const mp_dataset_kind kind = {
      .read_values = read_unpacked, .release = mp_derived_release, .needs_buffers = true};
  unpacked_dataset *self = mp_derived_new(&kind, sizeof *self, NULL, (uint64_t)bits, &packed, 1);
  if (!self)
    return NULL;
  self->bits = bits;
  self->derived.dataset.type = MP_INT64;
  mp_dataset_set_shape(&self->derived.dataset, 2,
                       (int64_t[]){mp_dataset_size(packed), MP_PUML_FACES});
  return &self->derived.dataset;
}

// Old files do not name it, and SeisSol then goes by the dataset's shape.
static const mp_puml_packing *find_packing(const mp_source *source, hid_t file,
                                           const mp_dataset *stored) {
  MP_HOST_SCRATCH char *name = mp_h5_read_text(file, MP_PUML_PACKING);
  if (!name)
    return &mp_puml_packings[stored->components > 1 ? MP_PUML_I32X4 : MP_PUML_I32];
  for (int at = 0; at < MP_PUML_PACKINGS; at++)
    if (strcmp(mp_puml_packings[at].name, name) == 0)
      return &mp_puml_packings[at];
  mp_fail(MP_BAD_INPUT, "%s: " MP_PUML_PACKING " is \"%s\", and must be i32, i64 or i32x4",
          source->options->path, name);
  return NULL;
}

// Lists those of `limit` faces that have the code `base`: with a `shift`, each one's place in its
// tet, and otherwise that tet.
static void read_coded_faces(const mp_column *column, const mp_segment *segment, int64_t first,
                             int64_t rows, void *out) {
  (void)column;
  MP_HOST_SCRATCH int64_t *codes = mp_host_alloc_unset((size_t)segment->limit * sizeof *codes);
  if (!mp_dataset_read_values(segment->dataset, segment->dataset_row, segment->limit, MP_INT64,
                              codes))
    return;
  int64_t row = -first;
  for (int64_t at = 0; at < segment->limit && row < rows; at++)
    if (codes[at] == segment->base && row++ >= 0) {
      const int64_t face = segment->dataset_row + at;
      ((int64_t *)out)[row - 1] = segment->shift ? face % MP_PUML_FACES : face / MP_PUML_FACES;
    }
  if (row < rows)
    mp_fail(MP_BAD_INPUT, "%s changed while it was read", segment->dataset->label);
}

static void describe_codes(mp_source *source, hid_t file) {
  const mp_dataset *stored = mp_h5_dataset_open(&source->pool, file, "boundary");
  const mp_puml_packing *packing = stored ? find_packing(source, file, stored) : NULL;
  if (!packing || !check_labels(source, stored, packing->columns))
    return;
  const mp_dataset *codes = packing->columns == 1 ? unpack(stored, packing->bits) : stored;
  int count = 0;
  MP_HOST_SCRATCH mp_tally *all =
      codes ? mp_source_tally(source, codes, MP_MAX_SETS, &count) : NULL;
  mp_source_set *set = NULL;
  for (const mp_tally *tally = all; tally < all + count; tally++) {
    if (tally->value == 0) // An ordinary face between two tets.
      continue;
    if (!set || set->set.id != tally->value)
      set = open_set(source, stored, MP_FACET_SET, tally->value);
    mp_segment faces = {read_coded_faces, tally->count,         codes,
                        tally->first,     .base = tally->value, .limit = tally->length};
    mp_column_append(&set->listed.rows, faces);
    faces.shift = true;
    mp_column_append(&set->listed.faces, faces);
  }
}

// Such as /identify, which makes a mesh periodic.
static void warn_of_other_datasets(const mp_source *source, hid_t file) {
  static const char *const known[] = {"geometry", "connect", "group", "boundary"};
  mp_h5_names members = mp_h5_list(file);
  MP_HOST_SCRATCH char *others = NULL;
  for (int member = 0; member < members.count; member++) {
    bool is_known = false;
    for (int at = 0; at < MP_COUNT_OF(known); at++)
      is_known |= strcmp(members.names[member], known[at]) == 0;
    if (!is_known)
      mp_text_list_add(&others, members.names[member]);
  }
  if (others)
    mp_warn("%s: these datasets are not read: %s", source->options->path, others);
  mp_h5_names_free(&members);
}

static void describe(mp_source *source, hid_t file) {
  mp_source_choose_step(source);
  const mp_dataset *points = mp_h5_dataset_open(&source->pool, file, "geometry");
  const mp_dataset *tets = mp_h5_dataset_open(&source->pool, file, "connect");
  if (!points || !tets)
    return;
  if (points->components != 3)
    mp_fail(MP_BAD_INPUT, "%s must have 3 columns, and has %" PRId64, points->label,
            points->components);
  if (tets->components != 4)
    mp_fail(MP_BAD_INPUT, "%s must have 4 columns, and has %" PRId64 "; only linear tets are read",
            tets->label, tets->components);
  mp_source_add_points(source, (mp_segment){.rows = points->rows, .dataset = points, .limit = 3}, 0,
                       -1);
  mp_source_add_uniform_cells(source, MP_TET, 4,
                              (mp_segment){.dataset = tets, .limit = points->rows});
  if (source->options->sets && mp_h5_has(file, "group"))
    describe_groups(source, file);
  if (source->options->sets && mp_h5_has(file, "boundary"))
    describe_codes(source, file);
  warn_of_other_datasets(source, file);
}

const mp_mesh_format mp_puml_format = {.name = "PUML",
                                       .is_hdf5 = true,
                                       .probe = is_puml,
                                       .describe = describe,
                                       .suffixes = {".puml.h5"}};
