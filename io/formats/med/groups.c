// Each row has one family, and a group is the union of the families that name it.
#include "io/formats/med/reader.h"

#include "io/source/tally.h"
#include "io/text/names.h"
#include "kernels/base/host.h"
#include "kernels/mesh/sets_kernels.h"

#include <inttypes.h>
#include <stdlib.h>

enum { FRONT = 1, MOST_TEXT_BYTES = 1 << 21 };

typedef struct {
  int64_t number;
  char *path;
  uint64_t entities; // A bit for each that uses it.
} family;

typedef struct {
  int64_t family;
  int32_t sides;
} member;

// The families of one of the source's sets.
typedef struct {
  member *members; // In ascending order.
  int count;
  uint64_t entities;
  bool is_noted;
} group;

// Nodes and cells each have their own.
typedef struct {
  const mp_med_reader *reader;
  mp_association association;
  hid_t folder;
  uint64_t top; // The entities of the highest dimension.
  family *families;
  group *groups; // One for each of the source's sets.
  int family_count, group_count;
} grouping;

// Families and members both begin with their number.
static int compare_numbers(const void *one, const void *other) {
  const int64_t a = *(const int64_t *)one, b = *(const int64_t *)other;
  return (a > b) - (a < b);
}

static void *find_number(int64_t number, const void *items, int count, size_t item_bytes) {
  return count > 0 ? bsearch(&number, items, (size_t)count, item_bytes, compare_numbers) : NULL;
}

static void list_families(grouping *all, const char *within, bool goes_by_sign) {
  mp_dataset_pool *pool = &all->reader->source->pool;
  MP_H5_SCRATCH const hid_t parent = mp_h5_open_input_group(pool, all->folder, within);
  mp_h5_names names = parent < 0 ? (mp_h5_names){0} : mp_h5_list(parent);
  for (int at = 0; at < names.count; at++) {
    MP_H5_SCRATCH const hid_t stored = mp_h5_require_group(pool, parent, names.names[at]);
    const int64_t number = mp_med_read_integer(stored, "NUM", 0);
    if (number != 0 && (!goes_by_sign || (number > 0) == (all->association == MP_ON_POINTS)))
      *MP_APPEND(all->families, all->family_count) =
          (family){number, .path = mp_format("%s/%s", within, names.names[at])};
  }
  mp_h5_names_free(&names);
}

// Collective.
static void find_used_families(grouping *all, int entity) {
  const mp_dataset *numbers = all->reader->entities[entity].families;
  int count;
  MP_HOST_SCRATCH mp_tally *tallies =
      mp_source_tally(all->reader->source, numbers, all->family_count + MP_MAX_SETS, &count);
  int64_t unknown = 0;
  for (int at = 0; at < count; at++) {
    family *used = find_number(tallies[at].value, all->families, all->family_count, sizeof *used);
    if (!used)
      unknown += tallies[at].value != 0 ? tallies[at].count : 0;
    else
      used->entities |= (uint64_t)1 << entity;
  }
  if (unknown > 0)
    mp_warn("%s: %" PRId64 " rows have a family that the file does not define, and are in no set",
            numbers->label, unknown);
}

// Families with one number have the same rows.
static void share_between_twins(const grouping *all) {
  for (family *one = all->families; one < all->families + all->family_count; one++) {
    const family *found = find_number(one->number, all->families, all->family_count, sizeof *one);
    one->entities = found->entities;
  }
}

// Writers store text as bytes, as arrays of bytes, or as strings of one length.
static char *read_bytes(const grouping *all, const family *of, const char *name, size_t *bytes) {
  MP_HOST_SCRATCH char *path = mp_format("%s/GRO/%s", of->path, name);
  *bytes = 0;
  if (!mp_h5_has(all->folder, path))
    return NULL;
  MP_H5_SCRATCH const hid_t stored = H5Dopen2(all->folder, path, H5P_DEFAULT);
  MP_H5_SCRATCH const hid_t type = H5Dget_type(stored), space = H5Dget_space(stored);
  MP_H5_SCRATCH const hid_t unit =
      H5Tget_class(type) == H5T_ARRAY ? H5Tget_super(type) : H5Tcopy(type);
  const bool is_text = H5Tget_class(unit) == H5T_STRING
                           ? H5Tis_variable_str(unit) == 0
                           : H5Tget_class(unit) == H5T_INTEGER && H5Tget_size(unit) == 1;
  size_t size;
  const bool fits =
      !__builtin_mul_overflow(H5Sget_simple_extent_npoints(space), H5Tget_size(type), &size) &&
      size <= MOST_TEXT_BYTES;
  char *text = is_text && fits ? MP_HOST_NEW(char, size + 1) : NULL;
  if (text && H5Dread(stored, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text) >= 0) {
    *bytes = size;
    return text;
  }
  MP_HOST_SCRATCH char *label = mp_h5_label(all->folder, path);
  mp_fail(MP_BAD_INPUT, "%s must hold the names of groups; mend it, or set input.sets = false",
          label);
  free(text);
  return NULL;
}

static group *join(grouping *all, mp_set set, member added, uint64_t entities) {
  mp_source_sets *sets = &all->reader->source->sets;
  const mp_source_set *opened = mp_source_sets_open(sets, (mp_source_set){.set = set});
  while (all->group_count < sets->set_count)
    (void)MP_APPEND(all->groups, all->group_count);
  group *joined = &all->groups[opened - sets->sets];
  if (entities && (joined->count == 0 || joined->members[joined->count - 1].family != added.family))
    *MP_APPEND(joined->members, joined->count) = added;
  joined->entities |= entities;
  return joined;
}

static bool join_noted_sets(grouping *all, const family *of) {
  size_t bytes;
  MP_HOST_SCRATCH char *text = read_bytes(all, of, MP_MED_SET_NOTES, &bytes);
  json_auto_t *notes = text ? json_loads(text, 0, NULL) : NULL;
  bool is_noted = false;
  for (size_t at = 0; at < json_array_size(notes); at++) {
    const json_t *note = json_array_get(notes, at);
    const int32_t sides = json_integer_value(json_object_get(note, "sides")) & MP_BOTH_SIDES;
    mp_set set;
    if (mp_set_from_json(note, &set) && mp_set_association(&set) == all->association)
      is_noted = join(all, set, (member){of->number, sides}, of->entities)->is_noted = true;
  }
  return is_noted;
}

static bool has_set_named(const grouping *all, const char *name) {
  const mp_source_sets *sets = &all->reader->source->sets;
  for (const mp_source_set *set = sets->sets; set < sets->sets + sets->set_count; set++)
    if (mp_set_association(&set->set) == all->association && strcmp(set->set.name, name) == 0)
      return true;
  return false;
}

// A group gives one set for its cells of the highest dimension, and one for the others.
static void join_named_groups(grouping *all, const family *of) {
  const bool is_of_nodes = all->association == MP_ON_POINTS;
  const member added = {of->number, FRONT};
  size_t bytes;
  MP_HOST_SCRATCH char *names = read_bytes(all, of, "NOM", &bytes);
  for (size_t at = 0; at < bytes && all->group_count <= MP_MAX_SETS;
       at += MP_MED_GROUP_NAME_BYTES) {
    MP_HOST_SCRATCH char *name = mp_name_trim(names + at, MP_MED_GROUP_NAME_BYTES);
    if (!name[0])
      continue;
    if (of->entities & all->top)
      join(all, (mp_set){name, .kind = is_of_nodes ? MP_NODE_SET : MP_BLOCK}, added,
           of->entities & all->top);
    if (of->entities & ~all->top)
      join(all, (mp_set){name, .kind = MP_FACET_SET}, added, of->entities & ~all->top);
    if (!of->entities && !has_set_named(all, name))
      join(all, (mp_set){name, .kind = is_of_nodes ? MP_NODE_SET : MP_CELL_SET}, added, 0);
  }
}

// Blocks that overlap become sets of cells. A group of everything, which many files have, leaves
// the others as they are.
static void demote_overlapping_groups(const grouping *all) {
  mp_source_set *sets = all->reader->source->sets.sets;
  int used = 0;
  for (int at = 0; at < all->family_count; at++)
    used += (all->families[at].entities & all->top) != 0;
  MP_HOST_SCRATCH int *owners = MP_HOST_NEW(int, all->family_count); // Sets, plus 1.
  for (int wants_whole = 0; wants_whole < 2; wants_whole++)
    for (int at = 0; at < all->group_count; at++) {
      const group *one = &all->groups[at];
      if (sets[at].set.kind != MP_BLOCK || one->is_noted || (one->count == used) != wants_whole)
        continue;
      for (const member *m = one->members; m < one->members + one->count; m++) {
        const family *found =
            find_number(m->family, all->families, all->family_count, sizeof *found);
        int *owner = &owners[found - all->families];
        if (!*owner)
          *owner = at + 1;
        else if (wants_whole && all->groups[*owner - 1].count < used)
          sets[at].set.kind = MP_CELL_SET;
        else
          sets[at].set.kind = sets[*owner - 1].set.kind = MP_CELL_SET;
      }
    }
}

// The sides that each row's family has, among the `limit` members in more[0].
static void read_marks(const mp_column *column, const mp_segment *segment, int64_t first,
                       int64_t rows, void *out) {
  int32_t *marks = out;
  mp_read_values(column, segment, first, rows, marks);
  for (int64_t at = 0; at < rows && !mp_failed();) {
    const int32_t number = marks[at];
    const member *found = find_number(number, segment->more[0], (int)segment->limit, sizeof *found);
    for (; at < rows && marks[at] == number; at++)
      marks[at] = found ? found->sides : 0;
  }
}

static void mark_members(const mp_med_reader *reader, mp_source_set *set, const group *one) {
  const void *members = mp_source_keep(reader->source, one->members);
  for (int at = 0; at < reader->entity_count; at++) {
    const mp_med_entity *entity = &reader->entities[at];
    if (one->entities >> at & 1)
      mp_source_set_mark(set, entity->first,
                         (mp_segment){read_marks, entity->rows, entity->families,
                                      .limit = one->count, .more = {members}});
  }
}

static void describe_entities(const mp_med_reader *reader, hid_t folder, int first, int end) {
  grouping all = {reader, first == 0 ? MP_ON_POINTS : MP_ON_CELLS, .folder = folder};
  list_families(&all, first == 0 ? "NOEUD" : "ELEME", false);
  list_families(&all, ".", true); // Version 2.1 has them all in one place.
  if (all.families)
    qsort(all.families, (size_t)all.family_count, sizeof *all.families, compare_numbers);
  for (int at = first, dimension = 0; at < end; at++) {
    const mp_med_entity *entity = &reader->entities[at];
    all.top = entity->dimension > dimension ? 0 : all.top;
    dimension = MP_MAX(dimension, entity->dimension);
    all.top |= (uint64_t)(entity->dimension == dimension) << at;
    if (entity->families)
      find_used_families(&all, at);
  }
  share_between_twins(&all);
  for (int wants_used = 1; wants_used >= 0; wants_used--) // Only the others can name empty sets.
    for (const family *of = all.families; of < all.families + all.family_count; of++)
      if (!mp_failed() && (of->entities != 0) == wants_used && !join_noted_sets(&all, of))
        join_named_groups(&all, of);
  demote_overlapping_groups(&all);
  for (int at = 0; at < all.group_count; at++)
    mark_members(reader, &reader->source->sets.sets[at], &all.groups[at]);
  for (int at = 0; at < all.family_count; at++)
    free(all.families[at].path);
  free(all.families);
  free(all.groups);
}

void mp_med_describe_groups(const mp_med_reader *reader, hid_t families) {
  describe_entities(reader, families, 0, 1);
  describe_entities(reader, families, 1, reader->entity_count);
}
