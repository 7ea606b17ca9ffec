// The elements of an unstructured zone.
#include "io/dataset/derived.h"
#include "io/formats/cgns/lists.h"
#include "kernels/base/host.h"

#include <inttypes.h>
#include <stdlib.h>

bool mp_cgns_refuse_code(const char *where, int64_t code) {
  return mp_fail(MP_BAD_INPUT,
                 "%s: the element type %" PRId64 " is not read; those that are, are linear or "
                 "quadratic, and PYRA_14 is not among them",
                 where, code);
}

static bool is_varied(const mp_cgns_section *section) {
  return section->code == MP_CGNS_MIXED || section->code == MP_CGNS_NGON ||
         section->code == MP_CGNS_NFACE;
}

static void check_size(const mp_cgns_section *section) {
  const mp_cgns_element *element = mp_cgns_element_of(section->code);
  const int64_t size = mp_dataset_size(section->connectivity);
  if (!element && !is_varied(section))
    mp_cgns_refuse_code(section->node->place, section->code);
  else if (element ? size != section->count * element->length : size < section->count)
    mp_cgns_refuse(section->node,
                   "ElementRange has %" PRId64 " elements, which the %" PRId64
                   " values of ElementConnectivity do not fit",
                   section->count, size);
}

static void list_section(mp_cgns_zone *zone, mp_cgns_node *node) {
  int64_t header[2], range[2];
  if (!mp_cgns_read_integers(node, 2, header) ||
      !mp_cgns_read_integers(mp_cgns_require_child(node, "ElementRange"), 2, range) ||
      range[1] == range[0] - 1)
    return;
  if (range[0] < 0 || range[1] < range[0])
    mp_cgns_refuse(node, "ElementRange runs from %" PRId64 " to %" PRId64, range[0], range[1]);
  const mp_cgns_section section = {
      node,
      header[0],
      range[0],
      range[1] - range[0] + 1,
      mp_cgns_array(mp_cgns_require_child(node, "ElementConnectivity")),
      .row = -1};
  if (section.connectivity)
    check_size(&section);
  *MP_APPEND(zone->sections, zone->section_count) = section;
}

static int compare_sections(const void *one, const void *other) {
  const mp_cgns_section *a = one, *b = other;
  return a->first != b->first ? (a->first < b->first ? -1 : 1)
                              : strcmp(a->node->name, b->node->name);
}

static void list_sections(mp_cgns_zone *zone) {
  MP_CGNS_EACH(node, zone->node, "Elements_t") {
    list_section(zone, node);
  }
  if (!mp_source_keep(zone->source, zone->sections))
    return;
  qsort(zone->sections, (size_t)zone->section_count, sizeof *zone->sections, compare_sections);
  for (const mp_cgns_section *s = zone->sections + 1; s < zone->sections + zone->section_count; s++)
    if (s->first < s[-1].first + s[-1].count)
      mp_cgns_refuse(s->node, "its ElementRange overlaps that of %s", s[-1].node->name);
}

const mp_cgns_section *mp_cgns_find_section(const mp_cgns_zone *zone, int64_t number) {
  for (int low = 0, high = zone->section_count; low < high;) {
    const int middle = low + (high - low) / 2;
    const mp_cgns_section *section = &zone->sections[middle];
    if (number < section->first)
      high = middle;
    else if (number - section->first >= section->count)
      low = middle + 1;
    else
      return section;
  }
  return NULL;
}

static void add_fixed_cells(const mp_cgns_zone *zone, mp_cgns_section *section) {
  const mp_cgns_element *element = mp_cgns_element_of(section->code);
  const mp_dataset *ids =
      element->order ? mp_dataset_permute(section->connectivity, element->length, element->order)
                     : section->connectivity;
  if (ids)
    mp_source_add_uniform_cells(
        zone->source, element->type, element->length,
        (mp_segment){.dataset = ids, .base = 1, .limit = zone->points, .shift = zone->first_point});
  section->dimension = mp_type_dimension(element->type);
  section->top_count = section->top_end = section->count;
}

static const mp_cgns_section *find_code(const mp_cgns_zone *zone, int code) {
  for (int at = 0; at < zone->section_count; at++)
    if (zone->sections[at].code == code)
      return &zone->sections[at];
  return NULL;
}

void mp_cgns_add_sections(mp_cgns_zone *zone, int base_dimension) {
  list_sections(zone);
  for (int at = 0; at < zone->section_count && !mp_failed(); at++)
    if (is_varied(&zone->sections[at]))
      mp_cgns_index_lists(zone->source, &zone->sections[at]);
  const bool has_polyhedra = find_code(zone, MP_CGNS_NFACE);
  for (int at = 0; at < zone->section_count && !mp_failed(); at++) {
    mp_cgns_section *section = &zone->sections[at];
    if (section->code == MP_CGNS_NGON && has_polyhedra)
      continue;
    section->row = zone->source->types.rows;
    (is_varied(section) ? mp_cgns_add_varied_cells : add_fixed_cells)(zone, section);
    zone->dimension = MP_MAX(zone->dimension, section->dimension);
  }
  const mp_cgns_section *faces = find_code(zone, MP_CGNS_NGON);
  if (faces && base_dimension == 3 && zone->dimension < 3 &&
      mp_cgns_child(faces->node, "ParentElements"))
    mp_cgns_refuse(faces->node, "polyhedra that only ParentElements gives are not read; write the "
                                "file with an NFACE_n section");
}
