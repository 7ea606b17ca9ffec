#include "io/formats/gmsh/element_list.h"

#include "kernels/base/host.h"
#include "kernels/base/search.h"

// What can be read from the list. The last two are of one group.
typedef enum { TYPES, LENGTHS, TAGS, CORNERS, POINT_TAGS, MARKS, POINT_NODES } stream;

// A range of one stretch's values.
typedef struct {
  stream wanted;
  int64_t first, count, *out;
  int64_t dimension, group;
} request;

// Stores what one element gives the stream, and returns how many values that is.
static int take_values(const request *r, mp_gmsh_element *element) {
  const mp_gmsh_type *type = element->type;
  if ((type->dimension == 0) != (r->wanted == POINT_TAGS || r->wanted == POINT_NODES))
    return 0;
  const bool is_member = type->dimension == r->dimension && element->group == r->group;
  if (r->wanted == CORNERS || r->wanted == POINT_NODES)
    return r->wanted == CORNERS || is_member ? type->nodes : 0;
  element->nodes[0] = r->wanted == TYPES     ? type->cell_type
                      : r->wanted == LENGTHS ? type->nodes
                      : r->wanted == MARKS   ? is_member
                                             : element->tag;
  return 1;
}

static void walk_stretch(const mp_gmsh_encoding *encoding, const mp_gmsh_stretch *stretch,
                         request r) {
  mp_gmsh_walk walk = {encoding, .heading = stretch->heading,
                       .reads_nodes = r.wanted == CORNERS || r.wanted == POINT_NODES};
  MP_HOST_SCRATCH char *buffer =
      mp_cursor_load(&walk.rest, &encoding->file, stretch->address, stretch->end);
  for (int64_t at = -r.first; buffer && at < r.count;) {
    mp_gmsh_element element;
    if (!mp_gmsh_next_element(&walk, &element)) {
      MP_CURSOR_REFUSE(&walk.rest, "the file changed while it was read");
      return;
    }
    const int count = take_values(&r, &element);
    for (int value = 0; value < count; value++, at++)
      if (at >= 0 && at < r.count)
        r.out[at] = element.nodes[value];
  }
}

static void read_stretch(const mp_gmsh_encoding *encoding, const mp_gmsh_stretch *stretch,
                         request r) {
  if (r.wanted == TAGS && stretch->counts_up) {
    for (int64_t at = 0; at < r.count; at++)
      r.out[at] = (int64_t)((uint64_t)stretch->tag + (uint64_t)(r.first + at));
  } else if (r.wanted <= LENGTHS && stretch->has_one_type) {
    const mp_gmsh_type *type = mp_gmsh_type_of_number(stretch->type);
    for (int64_t at = 0; at < r.count; at++)
      r.out[at] = r.wanted == TYPES ? type->cell_type : type->nodes;
  } else {
    walk_stretch(encoding, stretch, r);
  }
}

typedef struct {
  mp_dataset dataset;
  const mp_gmsh_element_index *index;
  stream wanted;
  int counted; // Which of a stretch's counts is that of its values.
} stream_dataset;

static const mp_gmsh_stretch *find_stretch(const stream_dataset *self, int64_t value) {
  return MP_FIND_RUN(self->index->stretches, self->index->stretch_count, firsts[self->counted],
                     value);
}

static bool read_values(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  const stream_dataset *self = (const stream_dataset *)dataset;
  for (int64_t done = 0; done < count && !mp_failed();) {
    const mp_gmsh_stretch *stretch = find_stretch(self, first + done);
    const int64_t within = first + done - stretch->firsts[self->counted];
    const int64_t taken = MP_MIN(count - done, stretch->counts[self->counted] - within);
    read_stretch(self->index->encoding, stretch,
                 (request){self->wanted, within, taken, .out = (int64_t *)out + done});
    done += taken;
  }
  return !mp_failed();
}

static const mp_dataset *open_stream(const mp_gmsh_element_index *index, stream wanted,
                                     int counted) {
  static const mp_dataset_kind kind = {.read_values = read_values};
  const mp_text_file *file = &index->encoding->file;
  MP_HOST_SCRATCH char *label = mp_format("%s: $Elements", file->file->path);
  stream_dataset *self = mp_dataset_new(file->pool, &kind, sizeof *self, label);
  *self = (stream_dataset){self->dataset, index, wanted, counted};
  self->dataset.type = MP_INT64;
  self->dataset.is_parallel = true;
  mp_dataset_set_shape(&self->dataset, 1, &index->totals[counted]);
  return &self->dataset;
}

// The marks of a stretch's cells, or the nodes of its points, for the group with the dimension
// `base` and the tag `shift`. more[0] is the index, and `limit` the stretch's place in it.
static void read_members(const mp_column *column, const mp_segment *segment, int64_t first,
                         int64_t rows, void *out) {
  (void)column;
  const mp_gmsh_element_index *index = segment->more[0];
  const bool are_points = segment->base == 0;
  MP_HOST_SCRATCH int64_t *marks = are_points ? NULL : MP_HOST_NEW(int64_t, rows);
  walk_stretch(index->encoding, &index->stretches[segment->limit],
               (request){are_points ? POINT_NODES : MARKS, first, rows, are_points ? out : marks,
                         segment->base, segment->shift});
  for (int64_t at = 0; marks && at < rows; at++)
    ((int32_t *)out)[at] = (int32_t)marks[at];
}

static void add_members(mp_source_set *set, const mp_gmsh_element_index *index,
                        const mp_gmsh_stretch *stretch, const mp_gmsh_members *members) {
  mp_segment segment = {read_members,
                        members->dimension == 0 ? members->count : stretch->counts[MP_GMSH_CELLS],
                        .base = members->dimension,
                        .limit = stretch - index->stretches,
                        .shift = members->group,
                        .more = {index}};
  if (members->dimension == 0)
    mp_column_append(&set->listed.rows, segment);
  else if (stretch->has_one_group && stretch->has_one_type)
    mp_source_set_mark_all(set, stretch->firsts[MP_GMSH_CELLS], segment.rows);
  else
    mp_source_set_mark(set, stretch->firsts[MP_GMSH_CELLS], segment);
}

static void fill_sets(mp_source *source, const mp_gmsh_element_index *index,
                      const mp_gmsh_groups *groups) {
  const mp_gmsh_stretch *stretch = index->stretches;
  for (int at = 0; at < index->members_count; at++) {
    const mp_gmsh_members *members = &index->members[at];
    while (stretch->address < members->address)
      stretch++;
    const mp_gmsh_group *group = mp_gmsh_find_group(groups, members->dimension, members->group);
    if (group)
      add_members(&source->sets.sets[group->set], index, stretch, members);
  }
}

// An element is written once for each of its groups. Nothing marks the copies, which need not even
// share an entity, so they are ruled out only if no dimension has two groups.
static bool may_repeat_cells(const mp_gmsh_element_index *index) {
  int64_t seen[4] = {0};
  for (int at = 0; at < index->members_count; at++) {
    const mp_gmsh_members *members = &index->members[at];
    if (members->dimension == 0 || members->group == 0)
      continue;
    if (seen[members->dimension] != 0 && seen[members->dimension] != members->group)
      return true;
    seen[members->dimension] = members->group;
  }
  return false;
}

const mp_dataset *mp_gmsh_describe_list(mp_source *source, const mp_gmsh_element_index *index,
                                        mp_gmsh_groups *groups) {
  mp_column_append(&source->types, mp_segment_of(open_stream(index, TYPES, MP_GMSH_CELLS)));
  mp_column_append(&source->lengths, mp_segment_of(open_stream(index, LENGTHS, MP_GMSH_CELLS)));
  mp_column_append(&source->corners, mp_segment_of(open_stream(index, CORNERS, MP_GMSH_CORNERS)));
  mp_source_add_numbers(source, MP_ON_CELLS, 0,
                        mp_segment_of(open_stream(index, TAGS, MP_GMSH_CELLS)));
  source->joins_repeated_cells = may_repeat_cells(index);
  int dimension = 0;
  int64_t ungrouped_points = 0;
  for (int at = 0; at < index->members_count; at++) {
    const mp_gmsh_members *members = &index->members[at];
    dimension = MP_MAX(dimension, members->dimension);
    if (members->group != 0)
      mp_gmsh_mention_group(groups, members->dimension, members->group);
    else if (members->dimension == 0)
      ungrouped_points += members->count;
  }
  mp_gmsh_warn_of_ungrouped_points(ungrouped_points);
  if (mp_gmsh_open_sets(source, groups, dimension))
    fill_sets(source, index, groups);
  return open_stream(index, POINT_TAGS, MP_GMSH_POINTS);
}
