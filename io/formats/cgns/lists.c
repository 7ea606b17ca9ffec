#include "io/formats/cgns/lists.h"

#include "kernels/base/host.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LISTS_PER_MARK = 128, LONGEST_LIST = 1 << 12, SCANNED_VALUES = 1 << 15 };

void mp_cgns_lists_free(mp_cgns_lists *lists) {
  free(lists->spans);
  free(lists->values);
}

static bool refuse_length(const mp_cgns_section *section, int64_t list, int64_t length) {
  return mp_cgns_refuse(section->node,
                        "element %" PRId64 " has a length of %" PRId64
                        ", which does not fit its type or its connectivity",
                        section->first + list, length);
}

// How many values follow a list's first, in a section without offsets. 0 on failure.
static int64_t length_after(const mp_cgns_section *section, int64_t list, int64_t head) {
  if (section->code != MP_CGNS_MIXED)
    return head >= 1 && head <= LONGEST_LIST ? head : refuse_length(section, list, head);
  const mp_cgns_element *element = mp_cgns_element_of(head);
  if (element)
    return element->length;
  MP_HOST_SCRATCH char *where =
      mp_format("%s, element %" PRId64, section->node->place, section->first + list);
  return mp_cgns_refuse_code(where, head);
}

// Scans from one mark to a later one, and appends the marks after the first.
static void scan(const mp_cgns_section *section, int64_t list, int64_t place, int64_t end,
                 int64_t **marks, int *count) {
  const int64_t size = mp_dataset_size(section->connectivity);
  MP_HOST_SCRATCH int64_t *values = mp_host_alloc_unset(SCANNED_VALUES * sizeof *values);
  for (int64_t start = 0, stop = 0; list < end;) {
    if (place >= size) {
      mp_cgns_refuse(section->node, "the connectivity ends before element %" PRId64,
                     section->first + list);
      return;
    }
    if (place >= stop) {
      start = place;
      stop = MP_MIN(size, place + SCANNED_VALUES);
      if (!mp_dataset_read_values(section->connectivity, start, stop - start, MP_INT64, values))
        return;
    }
    const int64_t length = length_after(section, list, values[place - start]);
    place += 1 + length;
    if (length == 0 || place > size) {
      refuse_length(section, list, length);
      return;
    }
    list++;
    if (list % LISTS_PER_MARK == 0 || list == end)
      *MP_APPEND(*marks, *count) = place;
  }
}

// A share can only be scanned from where the one before it ends, so the ranks take turns.
static int64_t *find_marks(const mp_io_comm *comm, const mp_cgns_section *section) {
  const int64_t share = (section->count / LISTS_PER_MARK / comm->ranks + 1) * LISTS_PER_MARK;
  int64_t *marks = NULL;
  int count = 0;
  *MP_APPEND(marks, count) = 0;
  for (int64_t first = 0; first < section->count && !mp_failed(); first += share) {
    MP_HOST_SCRATCH int64_t *own = NULL;
    int own_count = 0, found = 0;
    if (first / share == comm->rank)
      scan(section, first, marks[count - 1], MP_MIN(first + share, section->count), &own,
           &own_count);
    MP_HOST_SCRATCH int64_t *all = comm->gather_all(own, own_count, sizeof *own, &found);
    for (int at = 0; at < found; at++)
      *MP_APPEND(marks, count) = all[at];
  }
  return marks;
}

void mp_cgns_index_lists(mp_source *source, mp_cgns_section *section) {
  mp_cgns_node *offsets = mp_cgns_child(section->node, "ElementStartOffset");
  section->offsets = mp_cgns_array(offsets);
  if (section->offsets && mp_dataset_size(section->offsets) != section->count + 1)
    mp_cgns_refuse(offsets, "it has %" PRId64 " values, and ElementRange needs %" PRId64,
                   mp_dataset_size(section->offsets), section->count + 1);
  source->comm.compare_files(&source->pool.files); // All ranks must work on one section.
  if (!offsets)
    section->marks = mp_source_keep(source, find_marks(&source->comm, section));
}

static int64_t *read_values(const mp_cgns_section *section, int64_t begin, int64_t end) {
  int64_t *values = mp_host_alloc_unset((size_t)(end - begin) * sizeof *values);
  mp_dataset_read_values(section->connectivity, begin, end - begin, MP_INT64, values);
  return values;
}

static void read_by_marks(const mp_cgns_section *section, int64_t first, int64_t count,
                          mp_cgns_lists *lists) {
  const int64_t mark = first / LISTS_PER_MARK, begin = section->marks[mark];
  const int64_t end = section->marks[(first + count - 1) / LISTS_PER_MARK + 1];
  lists->values = read_values(section, begin, end);
  if (mp_failed())
    return;
  for (int64_t list = mark * LISTS_PER_MARK, place = 0; list < first + count; list++) {
    const int64_t length =
        place < end - begin ? length_after(section, list, lists->values[place]) : 0;
    if (length == 0 || place + length >= end - begin) { // The file has changed since the scan.
      refuse_length(section, list, length);
      return;
    }
    if (list >= first)
      lists->spans[list - first] = (mp_cgns_span){place + 1, length};
    place += 1 + length;
  }
}

static void read_by_offsets(const mp_cgns_section *section, int64_t first, int64_t count,
                            mp_cgns_lists *lists) {
  const int64_t head = section->code == MP_CGNS_MIXED,
                size = mp_dataset_size(section->connectivity);
  MP_HOST_SCRATCH int64_t *offsets = mp_host_alloc_unset((size_t)(count + 1) * sizeof *offsets);
  if (!mp_dataset_read_values(section->offsets, first, count + 1, MP_INT64, offsets))
    return;
  for (int64_t at = 0; at < count; at++) {
    const int64_t begin = offsets[at], end = offsets[at + 1];
    if (begin < 0 || end <= begin || end > size || end - begin > LONGEST_LIST) {
      mp_cgns_refuse(section->node,
                     "ElementStartOffset puts element %" PRId64 " from %" PRId64 " to %" PRId64
                     ", in a connectivity of %" PRId64 " values",
                     section->first + first + at, begin, end, size);
      return;
    }
    lists->spans[at] = (mp_cgns_span){begin - offsets[0] + head, end - begin - head};
  }
  lists->values = read_values(section, offsets[0], offsets[count]);
  for (int64_t at = 0; head && at < count && !mp_failed(); at++) {
    const mp_cgns_span span = lists->spans[at];
    if (length_after(section, first + at, lists->values[span.start - 1]) != span.length)
      refuse_length(section, first + at, span.length);
  }
}

mp_cgns_lists mp_cgns_read_lists(const mp_cgns_section *section, int64_t first, int64_t count) {
  mp_cgns_lists lists = {.spans = MP_HOST_NEW(mp_cgns_span, count)};
  (section->offsets ? read_by_offsets : read_by_marks)(section, first, count, &lists);
  return lists;
}

typedef struct {
  int64_t number, at;
} wanted_face;

static int compare_faces(const void *one, const void *other) {
  const wanted_face *a = one, *b = other;
  return (a->number > b->number) - (a->number < b->number);
}

// Reads a stretch of one section, and appends the wanted faces to the `*size` values of `faces`.
static void take_faces(const mp_cgns_section *section, const wanted_face *wanted, int64_t count,
                       mp_cgns_lists *faces, int64_t *size) {
  const int64_t low = wanted->number;
  MP_CGNS_LISTS_SCRATCH mp_cgns_lists stretch =
      mp_cgns_read_lists(section, low - section->first, wanted[count - 1].number - low + 1);
  if (mp_failed())
    return;
  for (int64_t at = 0; at < count; at++) {
    faces->spans[wanted[at].at] =
        (mp_cgns_span){*size, stretch.spans[wanted[at].number - low].length};
    *size += faces->spans[wanted[at].at].length;
  }
  faces->values = mp_require_memory(realloc(faces->values, (size_t)*size * sizeof(int64_t)));
  for (int64_t at = 0; at < count; at++) {
    const mp_cgns_span from = stretch.spans[wanted[at].number - low];
    memcpy(faces->values + faces->spans[wanted[at].at].start, stretch.values + from.start,
           (size_t)from.length * sizeof(int64_t));
  }
}

mp_cgns_lists mp_cgns_read_faces(const mp_cgns_zone *zone, const int64_t *numbers, int64_t count,
                                 const char *where) {
  enum { LONGEST_GAP = 64, LONGEST_STRETCH = 1 << 12 };
  MP_HOST_SCRATCH wanted_face *wanted = MP_HOST_NEW(wanted_face, count);
  for (int64_t at = 0; at < count; at++)
    wanted[at] = (wanted_face){llabs(MP_MAX(numbers[at], -INT64_MAX)), at};
  qsort(wanted, (size_t)count, sizeof *wanted, compare_faces);
  mp_cgns_lists faces = {.spans = MP_HOST_NEW(mp_cgns_span, count)};
  for (int64_t begin = 0, end, size = 0; begin < count && !mp_failed(); begin = end) {
    const int64_t low = wanted[begin].number;
    const mp_cgns_section *section = mp_cgns_find_section(zone, low);
    if (!section || section->code != MP_CGNS_NGON) {
      mp_fail(MP_BAD_INPUT, "%s: it lists %" PRId64 ", and no NGON_n section has that face", where,
              low);
      break;
    }
    const int64_t limit = MP_MIN(section->first + section->count, low + LONGEST_STRETCH);
    for (end = begin + 1; end < count && wanted[end].number < limit &&
                          wanted[end].number - wanted[end - 1].number < LONGEST_GAP;)
      end++;
    take_faces(section, wanted + begin, end - begin, &faces, &size);
  }
  return faces;
}
