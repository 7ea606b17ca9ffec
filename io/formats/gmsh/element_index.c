#include "io/formats/gmsh/element_index.h"

#include "kernels/base/host.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_TAGS = 1024, STRETCH_BYTES = 64 << 10 };

static bool refuse(const mp_gmsh_walk *walk, const mp_cursor *place, MP_TAKES char *cause) {
  if (walk->encoding->words)
    MP_CURSOR_REFUSE(place, "%s", cause);
  else
    mp_gmsh_refuse(&(mp_gmsh_scanner){walk->encoding, .position = mp_cursor_address(place)}, "%s",
                   cause);
  free(cause);
  return false;
}

static bool check_heading(const mp_gmsh_walk *walk, const mp_cursor *place,
                          const mp_gmsh_heading *heading) {
  if (!mp_gmsh_type_of_number(heading->type))
    return refuse(walk, place, mp_gmsh_explain_other_type(heading->type));
  if (heading->left < 1)
    return refuse(walk, place, mp_format("a header declares %" PRId64 " elements", heading->left));
  return (heading->tags >= 0 && heading->tags <= MOST_TAGS) ||
         refuse(walk, place, mp_format("an element cannot have %" PRId64 " tags", heading->tags));
}

static bool next_in_text(mp_gmsh_walk *walk, mp_gmsh_element *element) {
  mp_cursor line;
  mp_gmsh_heading heading = {.left = 1};
  if (!mp_cursor_next_line(&walk->rest, &line) || !mp_cursor_read_integer(&line, &element->tag) ||
      !mp_cursor_read_integer(&line, &heading.type) ||
      !mp_cursor_read_integer(&line, &heading.tags) || !check_heading(walk, &line, &heading))
    return false;
  const mp_gmsh_type *type = element->type = mp_gmsh_type_of_number(heading.type);
  element->group = 0;
  if (heading.tags > 0 && !mp_cursor_read_integer(&line, &element->group))
    return false;
  if (!walk->reads_nodes)
    return true;
  for (int64_t tag = 1; tag < heading.tags; tag++) // Its entity and partitions.
    mp_cursor_skip_word(&line);
  for (int node = 0; node < type->nodes; node++)
    if (!mp_cursor_read_integer(&line, &element->nodes[type->places[node]]))
      return false;
  return !mp_cursor_has_word(&line) ||
         MP_CURSOR_REFUSE(&line, "an element of type %d has %d nodes, but more follow",
                          type->number, type->nodes);
}

static int64_t int_at(const mp_gmsh_walk *walk, int64_t at) {
  return mp_gmsh_decode(walk->rest.at + 4 * at, 4, walk->encoding->is_swapped);
}

static bool has_ints(const mp_gmsh_walk *walk, int64_t count) {
  return walk->rest.end - walk->rest.at >= 4 * count ||
         refuse(walk, &walk->rest, mp_text_copy("the file ends early; copy or write it again"));
}

static bool next_in_binary(mp_gmsh_walk *walk, mp_gmsh_element *element) {
  mp_gmsh_heading *heading = &walk->heading;
  if (heading->left == 0) {
    if (!has_ints(walk, 3))
      return false;
    *heading = (mp_gmsh_heading){int_at(walk, 0), int_at(walk, 1), int_at(walk, 2)};
    if (!check_heading(walk, &walk->rest, heading))
      return false;
    walk->rest.at += 3 * sizeof(int32_t);
  }
  const mp_gmsh_type *type = element->type = mp_gmsh_type_of_number(heading->type);
  const int64_t tags = heading->tags;
  if (!has_ints(walk, 1 + tags + type->nodes))
    return false;
  element->tag = int_at(walk, 0);
  element->group = tags > 0 ? int_at(walk, 1) : 0;
  for (int node = 0; walk->reads_nodes && node < type->nodes; node++)
    element->nodes[type->places[node]] = int_at(walk, 1 + tags + node);
  walk->rest.at += 4 * (1 + tags + type->nodes);
  heading->left--;
  return true;
}

bool mp_gmsh_next_element(mp_gmsh_walk *walk, mp_gmsh_element *element) {
  return walk->encoding->words ? next_in_text(walk, element) : next_in_binary(walk, element);
}

// A rank's stretches, or one stretch with its members.
typedef mp_gmsh_element_index survey;

static void tally_group(survey *found, int64_t address, const mp_gmsh_element *element) {
  const int dimension = element->type->dimension;
  for (int at = found->members_count - 1; at >= 0; at--)
    if (found->members[at].group == element->group && found->members[at].dimension == dimension) {
      found->members[at].count++;
      return;
    }
  *MP_APPEND(found->members, found->members_count) =
      (mp_gmsh_members){address, dimension, element->group, 1};
}

static void tally_cell(mp_gmsh_stretch *stretch, const mp_gmsh_element *element) {
  const int64_t earlier = stretch->counts[MP_GMSH_CELLS]++;
  stretch->counts[MP_GMSH_CORNERS] += element->type->nodes;
  if (earlier == 0) {
    stretch->has_one_type = stretch->has_one_group = stretch->counts_up = true;
    stretch->type = element->type->number;
    stretch->group = element->group;
    stretch->tag = element->tag;
  }
  stretch->has_one_type &= element->type->number == stretch->type;
  stretch->has_one_group &= element->group == stretch->group;
  stretch->counts_up &= (uint64_t)element->tag - (uint64_t)stretch->tag == (uint64_t)earlier;
}

// Adds a stretch of at most `most` elements, which ends once `stop` is passed. Returns how many.
static int64_t survey_stretch(survey *own, mp_gmsh_walk *walk, int64_t most, const char *stop) {
  mp_gmsh_stretch stretch = {mp_cursor_address(&walk->rest), .heading = walk->heading};
  survey found = {0};
  int64_t count = 0;
  for (mp_gmsh_element element;
       count < most && walk->rest.at < stop && mp_gmsh_next_element(walk, &element); count++) {
    tally_group(&found, stretch.address, &element);
    if (element.type->dimension == 0)
      stretch.counts[MP_GMSH_POINTS]++;
    else
      tally_cell(&stretch, &element);
  }
  stretch.end = mp_cursor_address(&walk->rest);
#pragma omp critical(gmsh_survey)
  {
    *MP_APPEND(own->stretches, own->stretch_count) = stretch;
    for (int at = 0; at < found.members_count; at++)
      *MP_APPEND(own->members, own->members_count) = found.members[at];
  }
  free(found.members);
  return count;
}

static void survey_chunk(void *context, mp_cursor *chunk, mp_chunk_tally *tally) {
  (void)tally;
  survey *own = context;
  survey_stretch(own, &(mp_gmsh_walk){own->encoding, .rest = *chunk}, INT64_MAX, chunk->end);
}

static void survey_text(mp_source *source, mp_gmsh_scanner *scanner, survey *own) {
  mp_text_file lines = scanner->encoding->file;
  lines.start = mp_gmsh_address(scanner);
  if (!mp_gmsh_skip_to(scanner, "$EndElements"))
    return;
  lines.end = mp_gmsh_address(scanner);
  mp_text_index_create(source, lines, false, survey_chunk, own);
}

// Only the header before it says where an element ends, and gmsh writes one for each. So one rank
// must go through them all.
static void survey_binary(const mp_gmsh_scanner *scanner, int64_t count, survey *own) {
  enum { LONGEST_ELEMENT = 4 * (4 + MOST_TAGS + MP_GMSH_MOST_NODES) };
  mp_gmsh_walk walk = {.encoding = scanner->encoding};
  for (int64_t start = scanner->position; count > 0 && !mp_failed();) {
    MP_HOST_SCRATCH char *buffer = mp_cursor_load(&walk.rest, &scanner->encoding->file, start,
                                                  start + STRETCH_BYTES + LONGEST_ELEMENT);
    if (has_ints(&walk, 1))
      count -=
          survey_stretch(own, &walk, count, buffer + MP_MIN(STRETCH_BYTES, walk.rest.end - buffer));
    start = mp_cursor_address(&walk.rest);
  }
}

static int compare_stretches(const void *one, const void *other) {
  const mp_gmsh_stretch *a = one, *b = other;
  return (a->address > b->address) - (a->address < b->address);
}

static int compare_members(const void *one, const void *other) {
  const mp_gmsh_members *a = one, *b = other;
  return a->address != b->address       ? (a->address < b->address ? -1 : 1)
         : a->dimension != b->dimension ? a->dimension - b->dimension
                                        : (a->group > b->group) - (a->group < b->group);
}

static void *gather_sorted(mp_source *source, MP_TAKES void *own, int count, size_t item_bytes,
                           int (*compare)(const void *, const void *), int *total) {
  void *all = mp_source_keep(source, source->comm.gather_all(own, count, item_bytes, total));
  free(own);
  if (*total > 0)
    qsort(all, (size_t)*total, item_bytes, compare);
  return all;
}

const mp_gmsh_element_index *mp_gmsh_index_elements(mp_source *source, mp_gmsh_scanner *scanner) {
  const int64_t declared = mp_gmsh_read_count_line(scanner, "elements");
  survey own = {.encoding = scanner->encoding};
  if (scanner->encoding->words)
    survey_text(source, scanner, &own);
  else if (source->comm.rank == 0)
    survey_binary(scanner, declared, &own);

  mp_gmsh_element_index *index = mp_source_keep(source, MP_HOST_NEW(mp_gmsh_element_index, 1));
  index->encoding = scanner->encoding;
  index->stretches = gather_sorted(source, own.stretches, own.stretch_count, sizeof *own.stretches,
                                   compare_stretches, &index->stretch_count);
  index->members = gather_sorted(source, own.members, own.members_count, sizeof *own.members,
                                 compare_members, &index->members_count);
  for (int at = 0; at < index->stretch_count; at++)
    for (int count = 0; count < MP_GMSH_COUNTS; count++) {
      index->stretches[at].firsts[count] = index->totals[count];
      index->totals[count] += index->stretches[at].counts[count];
    }
  if (!scanner->encoding->words && index->stretch_count > 0)
    scanner->position = index->stretches[index->stretch_count - 1].end;
  const int64_t found = index->totals[MP_GMSH_CELLS] + index->totals[MP_GMSH_POINTS];
  if (found != declared)
    mp_gmsh_refuse(scanner, "$Elements declares %" PRId64 " elements, but has %" PRId64, declared,
                   found);
  return index;
}
