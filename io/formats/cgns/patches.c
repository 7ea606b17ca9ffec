// A zone's sets: its sections, its boundary conditions and subregions, and their families. Those of
// one name and kind are one set, whatever zones they are in.
#include "io/dataset/derived.h"
#include "io/dataset/stored.h"
#include "io/formats/cgns/indices.h"
#include "kernels/base/host.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
  const mp_cgns_zone *zone;
  int64_t *covered;   // For each section, how many of its elements the patches list.
  mp_cgns_box *boxes; // Those whose faces have become cells.
  int box_count, face_list_count;
} zone_patches;

// NULL for the words that stand for none.
static char *meaningful(const char *word) {
  static const char *const blanks[] = {"", "Null", "BCTypeNull", "FamilySpecified", "Unspecified"};
  for (int at = 0; at < MP_COUNT_OF(blanks); at++)
    if (strcmp(word, blanks[at]) == 0)
      return NULL;
  return (char *)word;
}

// A family may be named by its path.
static char *last_name_of(const char *path) {
  const char *slash = strrchr(path, '/');
  return meaningful(slash ? slash + 1 : path);
}

static char *family_of(mp_cgns_node *node) {
  return last_name_of(mp_cgns_text_of(node, "FamilyName_t"));
}

static char *type_of_family(const mp_cgns_zone *zone, const char *family) {
  return family ? meaningful(mp_cgns_text_of(mp_cgns_child(zone->base, family), "FamilyBC_t"))
                : NULL;
}

static mp_source_set *open_set(const mp_cgns_zone *zone, mp_set set, bool is_implied) {
  mp_source_set *opened = mp_source_sets_open(
      &zone->source->sets, (mp_source_set){.set = set, .is_implied = is_implied});
  opened->is_implied &= is_implied;
  if (!opened->set.type)
    opened->set.type = mp_text_copy(set.type);
  return opened;
}

// The set that meshpipe's note describes, if the node has one that suits these rows; or NULL.
static mp_source_set *open_noted_set(const mp_cgns_zone *zone, mp_cgns_node *node,
                                     mp_association association) {
  json_auto_t *note = json_loads(mp_cgns_text(mp_cgns_child(node, MP_SET_NOTE)), 0, NULL);
  mp_set set;
  return mp_set_from_json(note, &set) && mp_set_association(&set) == association
             ? open_set(zone, set, false)
             : NULL;
}

static bool mark_sides(const mp_cgns_zone *zone, mp_cgns_node *patch, mp_source_set *set) {
  const mp_dataset *sides =
      mp_cgns_array(mp_cgns_child(mp_cgns_child(patch, MP_CGNS_SIDES), MP_CGNS_SIDES));
  if (!sides || mp_dataset_size(sides) > zone->rows || set->set.kind != MP_FACET_SET)
    return false;
  mp_source_set_mark(set, zone->first_row + zone->rows - sides->rows, mp_segment_of(sides));
  return true;
}

static void add_members(const mp_cgns_zone *zone, mp_cgns_node *patch, mp_set_kind kind,
                        mp_segment rows) {
  mp_set set = {patch->name, .kind = kind};
  mp_source_set *noted = open_noted_set(zone, patch, mp_set_association(&set));
  if (noted) {
    if (!mark_sides(zone, patch, noted))
      mp_column_append(&noted->listed.rows, rows);
    return;
  }
  char *family = family_of(patch);
  set.type = strcmp(patch->label, "BC_t") == 0 ? meaningful(mp_cgns_text(patch)) : NULL;
  set.type = set.type ? set.type : type_of_family(zone, family);
  const bool has_other_name = family && strcmp(family, patch->name) != 0;
  mp_column_append(&open_set(zone, set, has_other_name)->listed.rows, rows);
  set.name = family;
  if (has_other_name)
    mp_column_append(&open_set(zone, set, false)->listed.rows, rows);
  // A family may belong to others. gmsh has one for each entity, which belongs to its groups.
  MP_CGNS_EACH(parent, family ? mp_cgns_child(zone->base, family) : NULL, "FamilyName_t") {
    set.name = last_name_of(mp_cgns_text(parent));
    if (set.name)
      mp_column_append(&open_set(zone, set, false)->listed.rows, rows);
  }
}

static const mp_dataset *sequence_of(const mp_cgns_node *node, int64_t first, int64_t count) {
  return mp_dataset_reshape(
      mp_dataset_of_sequence(&node->tree->source->pool, node->place, first + count), first, 1,
      &count);
}

// The cells from `first_row` on were added for this patch.
static void add_new_facets(const mp_cgns_zone *zone, mp_cgns_node *patch, int64_t first_row) {
  add_members(zone, patch, MP_FACET_SET,
              mp_segment_of(sequence_of(patch, first_row, zone->source->types.rows - first_row)));
}

static bool do_share_faces(const mp_cgns_box *one, const mp_cgns_box *other) {
  mp_cgns_box common;
  for (int axis = 0; axis < 3; axis++) {
    common.begin[axis] = MP_MAX(one->begin[axis], other->begin[axis]);
    common.end[axis] = MP_MIN(one->end[axis], other->end[axis]);
    if (common.begin[axis] > common.end[axis])
      return false;
  }
  return mp_cgns_box_dimension(&common) == mp_cgns_box_dimension(one);
}

// IFaceCenter and its like count faces. So does FaceCenter in the standard, but files give points.
static mp_cgns_box points_of_faces(const mp_cgns_zone *zone, mp_cgns_box box,
                                   const char *location) {
  if (!location[0] || strcmp(location + 1, "FaceCenter") != 0)
    return box;
  for (int axis = 0; axis < zone->axes; axis++)
    box.end[axis] += axis != location[0] - 'I' && box.end[axis] + 1 < zone->sizes[axis];
  return box;
}

static void add_box(zone_patches *all, mp_cgns_node *patch, mp_cgns_node *range,
                    const char *location) {
  const mp_cgns_zone *zone = all->zone;
  mp_cgns_box box;
  if (!mp_cgns_read_box(zone, range, &box))
    return;
  box = points_of_faces(zone, mp_cgns_ascending_box(box), location);
  if (strcmp(location, "CellCenter") == 0) {
    add_members(zone, patch, MP_CELL_SET, mp_segment_of(mp_cgns_cells_of_box(zone, range, &box)));
  } else if (zone->dimension < 2 || mp_cgns_box_dimension(&box) != zone->dimension - 1) {
    add_members(zone, patch, MP_NODE_SET,
                mp_segment_of(mp_cgns_points_of_box(zone, range, &box, NULL)));
  } else {
    for (int at = 0; at < all->box_count; at++)
      zone->source->joins_repeated_cells |= do_share_faces(&box, &all->boxes[at]);
    *MP_APPEND(all->boxes, all->box_count) = box;
    const int64_t first_row = zone->source->types.rows;
    mp_cgns_add_box_cells(zone, &box);
    add_new_facets(zone, patch, first_row);
  }
}

static bool refuse_number(const mp_dataset *numbers, int64_t number) {
  return mp_fail(MP_BAD_INPUT,
                 "%s: it lists the element %" PRId64
                 ", which no section has; mend it, or set input.sets = false",
                 numbers->label, number);
}

// more[0] is the zone.
static void read_element_rows(const mp_column *column, const mp_segment *segment, int64_t first,
                              int64_t rows, void *out) {
  int64_t *numbers = out;
  mp_read_values(column, segment, first, rows, numbers);
  for (int64_t at = 0; at < rows && !mp_failed(); at++) {
    const mp_cgns_section *section = mp_cgns_find_section(segment->more[0], numbers[at]);
    if (section && section->row >= 0)
      numbers[at] += section->row - section->first;
    else
      refuse_number(segment->dataset, numbers[at]);
  }
}

static const mp_dataset *open_numbers(const mp_cgns_zone *zone, mp_cgns_node *members) {
  int64_t ends[2];
  if (!mp_cgns_is_range(members))
    return mp_cgns_array(members);
  if (!mp_cgns_read_integers(members, 2, ends))
    return NULL;
  int64_t elements = 0;
  for (int at = 0; at < zone->section_count; at++)
    elements += zone->sections[at].count;
  const int64_t first = MP_MIN(ends[0], ends[1]), count = llabs(ends[1] - ends[0]) + 1;
  if (first < 0 || count > elements)
    mp_cgns_refuse(members,
                   "it runs from %" PRId64 " to %" PRId64 ", and the zone has %" PRId64
                   " elements; mend it, or set input.sets = false",
                   ends[0], ends[1], elements);
  return mp_failed() ? NULL : sequence_of(members, first, count);
}

// A list that is no run counts only for the section of its first element.
static void count_covered(zone_patches *all, const mp_cgns_section *section, int64_t first,
                          const mp_dataset *numbers) {
  const mp_cgns_zone *zone = all->zone;
  int64_t count = mp_dataset_size(numbers), last = first;
  mp_dataset_read_values(numbers, count - 1, 1, MP_INT64, &last);
  if (last != first + count - 1) {
    all->covered[section - zone->sections] += count;
    return;
  }
  for (const mp_cgns_section *s = section;
       s < zone->sections + zone->section_count && s->first <= last; s++)
    all->covered[s - zone->sections] +=
        MP_MIN(last + 1, s->first + s->count) - MP_MAX(first, s->first);
}

// Old files put faces at CellCenter, so the first element tells what all are.
static void add_elements(zone_patches *all, mp_cgns_node *patch, mp_cgns_node *members) {
  const mp_cgns_zone *zone = all->zone;
  const mp_dataset *numbers = open_numbers(zone, members);
  const int64_t count = numbers ? mp_dataset_size(numbers) : 0;
  int64_t first;
  if (count == 0 || !mp_dataset_read_values(numbers, 0, 1, MP_INT64, &first))
    return;
  const mp_cgns_section *section = mp_cgns_find_section(zone, first);
  if (!section) {
    refuse_number(numbers, first);
  } else if (section->row < 0) {
    const int64_t first_row = zone->source->types.rows;
    zone->source->joins_repeated_cells |= all->face_list_count++ > 0;
    mp_cgns_add_faces(zone, numbers);
    add_new_facets(zone, patch, first_row);
  } else {
    const int64_t at = first - section->first;
    const bool are_cells =
        mp_cgns_has_cells(zone, section) && at >= section->top_begin && at < section->top_end;
    count_covered(all, section, first, numbers);
    add_members(zone, patch, are_cells ? MP_CELL_SET : MP_FACET_SET,
                (mp_segment){read_element_rows, count, numbers, .more = {zone}});
  }
}

static mp_cgns_node *find_members(mp_cgns_node *patch) {
  static const char *const names[] = {"ElementRange", "ElementList", "PointRange", "PointList"};
  mp_cgns_node *members = NULL;
  for (int at = 0; at < MP_COUNT_OF(names) && !members; at++)
    members = mp_cgns_child(patch, names[at]);
  return members;
}

static void add_patch(zone_patches *all, mp_cgns_node *patch) {
  const mp_cgns_zone *zone = all->zone;
  mp_cgns_node *members = find_members(patch);
  const char *location = mp_cgns_text_of(patch, "GridLocation_t");
  const bool is_at_points = !location[0] || strcmp(location, "Vertex") == 0;
  if (members && zone->is_structured && mp_cgns_is_range(members))
    add_box(all, patch, members, location);
  else if (members && is_at_points && strncmp(members->name, "Point", 5) == 0)
    add_members(zone, patch, MP_NODE_SET, mp_segment_of(mp_cgns_points_of(zone, members)));
  else if (members && !zone->is_structured)
    add_elements(all, patch, members);
  else if (members || strcmp(patch->label, "BC_t") == 0) // A subregion may just name a BC.
    mp_warn("%s is left out: %s", patch->place,
            members ? "it lists a structured zone's faces one by one" : "it has no list or range");
}

static int count_cell_sections(const mp_cgns_zone *zone) {
  int count = 0;
  for (int at = 0; at < zone->section_count; at++)
    count += mp_cgns_has_cells(zone, &zone->sections[at]);
  return count;
}

// Its members are the section's elements of the highest dimension, if those lie together.
static void add_section_set(const zone_patches *all, int at, bool is_only_zone) {
  const mp_cgns_zone *zone = all->zone;
  const mp_cgns_section *section = &zone->sections[at];
  char *name = section->node->name;
  mp_set set = {name, .kind = is_only_zone ? MP_BLOCK : MP_CELL_SET};
  if (!mp_cgns_has_cells(zone, section)) {
    if (all->covered[at] >= section->count ||
        mp_cgns_child(mp_cgns_first(zone->node, "ZoneBC_t"), name))
      return;
    set = (mp_set){name, MP_FACET_SET, .type = type_of_family(zone, name)};
    mp_source_set_mark_all(open_set(zone, set, true), section->row, section->count);
  } else if ((is_only_zone || count_cell_sections(zone) > 1) &&
             section->top_end - section->top_begin == section->top_count) {
    mp_source_set_mark_all(open_set(zone, set, true), section->row + section->top_begin,
                           section->top_count);
  }
}

static void add_zone_set(const mp_cgns_zone *zone, mp_set set) {
  mp_source_set *opened = open_set(zone, set, true);
  if (zone->is_structured)
    mp_source_set_mark_all(opened, zone->first_row, zone->rows);
  for (const mp_cgns_section *s = zone->sections; s < zone->sections + zone->section_count; s++)
    if (mp_cgns_has_cells(zone, s))
      mp_source_set_mark_all(opened, s->row + s->top_begin, s->top_end - s->top_begin);
}

static void add_implied_sets(const zone_patches *all, bool is_only_zone) {
  const mp_cgns_zone *zone = all->zone;
  for (int at = 0; at < zone->section_count; at++)
    if (zone->sections[at].row >= 0)
      add_section_set(all, at, is_only_zone);
  const bool is_block = zone->is_structured || !is_only_zone;
  if (is_block)
    add_zone_set(zone, (mp_set){zone->node->name, .kind = MP_BLOCK});
  char *family = family_of(zone->node);
  if (family && !(is_block ? strcmp(family, zone->node->name) == 0
                           : mp_cgns_child(zone->node, family) != NULL))
    add_zone_set(zone, (mp_set){family, .kind = MP_CELL_SET});
}

static void add_noted_blocks(const mp_cgns_zone *zone) {
  for (const mp_cgns_section *s = zone->sections; s < zone->sections + zone->section_count; s++) {
    mp_source_set *set = s->row < 0 ? NULL : open_noted_set(zone, s->node, MP_ON_CELLS);
    if (set)
      mp_source_set_mark_all(set, s->row, s->count);
  }
}

void mp_cgns_add_sets(const mp_cgns_zone *zone, bool is_only_zone) {
  zone_patches all = {zone, .covered = MP_HOST_NEW(int64_t, zone->section_count)};
  MP_CGNS_EACH(patch, mp_cgns_first(zone->node, "ZoneBC_t"), "BC_t") {
    add_patch(&all, patch);
  }
  MP_CGNS_EACH(patch, zone->node, "ZoneSubRegion_t") {
    add_patch(&all, patch);
  }
  if (mp_cgns_child(zone->base, MP_CGNS_WRITER_NOTE))
    add_noted_blocks(zone);
  else
    add_implied_sets(&all, is_only_zone);
  free(all.covered);
  free(all.boxes);
}
