// Time steps, and the fields of the chosen one.
#include "io/dataset/derived.h"
#include "io/formats/cgns/zone.h"
#include "kernels/base/host.h"

#include <inttypes.h>
#include <stdlib.h>

void mp_cgns_add_times(mp_source *source, mp_cgns_node *base) {
  enum { MOST_STEPS = 1 << 24 };
  mp_cgns_node *iterations = mp_cgns_first(base, "BaseIterativeData_t");
  const mp_dataset *values = mp_cgns_array(mp_cgns_child(iterations, "TimeValues"));
  int64_t steps = values ? mp_dataset_size(values) : 0;
  if (iterations && !values)
    mp_cgns_read_integers(iterations, 1, &steps);
  if (steps < 0 || steps > MOST_STEPS)
    mp_cgns_refuse(iterations, "it cannot have %" PRId64 " steps", steps);
  if (iterations && steps > 0 && !mp_failed()) {
    double *times = values ? MP_HOST_NEW(double, steps) : NULL;
    if (values)
      mp_dataset_read_values(values, 0, steps, MP_FLOAT64, times);
    mp_timeline_add(&source->timeline, iterations->name, steps, times);
  }
  mp_source_choose_step(source);
}

// What a zone's arrays of pointers say of one of its children.
typedef enum { OF_NO_STEP, OF_ANOTHER_STEP, OF_THIS_STEP } pointing;

typedef struct {
  char (*names)[MP_CGNS_LONGEST_NAME];
  int64_t steps;
} pointer_array;

typedef struct {
  pointer_array *arrays;
  int count;
  int64_t step;
} step_pointers;

static step_pointers read_pointers(const mp_cgns_zone *zone) {
  step_pointers pointers = {.step = zone->source->timeline.step};
  MP_CGNS_EACH(node, mp_cgns_first(zone->node, "ZoneIterativeData_t"), "DataArray_t") {
    if (!strstr(node->name, "Pointers"))
      continue;
    pointer_array *array = MP_APPEND(pointers.arrays, pointers.count);
    array->names = (void *)mp_cgns_text(node);
    array->steps =
        node->array && !mp_failed() ? mp_dataset_size(node->array) / MP_CGNS_LONGEST_NAME : 0;
  }
  mp_source_keep(zone->source, pointers.arrays);
  return pointers;
}

static pointing find_pointer(const step_pointers *pointers, const char *name) {
  const size_t length = strlen(name);
  pointing found = OF_NO_STEP;
  for (int at = 0; at < pointers->count && length <= MP_CGNS_LONGEST_NAME; at++)
    for (int64_t step = 0; step < pointers->arrays[at].steps; step++) {
      const char *padded = pointers->arrays[at].names[step];
      size_t end = length;
      if (memcmp(padded, name, length) != 0)
        continue;
      while (end < MP_CGNS_LONGEST_NAME && padded[end] == ' ')
        end++;
      if (end == MP_CGNS_LONGEST_NAME || !padded[end])
        found = MP_MAX(found, step == pointers->step ? OF_THIS_STEP : OF_ANOTHER_STEP);
    }
  return found;
}

mp_cgns_node *mp_cgns_find_grid(const mp_cgns_zone *zone) {
  const step_pointers pointers = read_pointers(zone);
  MP_CGNS_EACH(grid, zone->node, "GridCoordinates_t") {
    if (find_pointer(&pointers, grid->name) == OF_THIS_STEP)
      return grid;
  }
  return mp_cgns_require_child(zone->node, "GridCoordinates");
}

static int64_t count_along(const mp_cgns_zone *zone, int axis, mp_association association) {
  if (association == MP_ON_POINTS)
    return zone->sizes[axis];
  int64_t cells = zone->is_structured ? MP_MAX(zone->sizes[axis] - 1, 1) : 0;
  for (int at = 0; at < zone->section_count; at++)
    cells += mp_cgns_has_cells(zone, &zone->sections[at]) ? zone->sections[at].top_count : 0;
  return cells;
}

const mp_dataset *mp_cgns_open_values(const mp_cgns_zone *zone, mp_cgns_node *parent,
                                      mp_cgns_node *array, mp_association association) {
  mp_cgns_node *rind_node = mp_cgns_first(parent, "Rind_t");
  int64_t rind[6] = {0}, extents[3], size = 1;
  mp_cgns_read_integers(rind_node, 2 * zone->axes, rind);
  const mp_dataset *values = mp_cgns_array(array);
  if (!values)
    return NULL;
  mp_axis_range slab[3];
  for (int axis = 0; axis < zone->axes; axis++) {
    const int at = zone->axes - 1 - axis;
    const int64_t *planes = rind + 2 * (ptrdiff_t)axis;
    slab[at] = (mp_axis_range){planes[0], 1, count_along(zone, axis, association)};
    extents[at] = planes[0] + slab[at].count + planes[1];
    if (__builtin_mul_overflow(size, extents[at], &size))
      size = INT64_MAX;
  }
  if (size != mp_dataset_size(values)) {
    mp_cgns_refuse(array, "it has %" PRId64 " values, and the zone's %s need %" PRId64,
                   mp_dataset_size(values), association == MP_ON_POINTS ? "points" : "cells", size);
    return NULL;
  }
  return rind_node ? mp_dataset_slab(mp_dataset_reshape(values, 0, zone->axes, extents), slab)
                   : values;
}

// A node whose arrays are fields: a solution, or the values that meshpipe keeps for one section.
typedef struct {
  const mp_cgns_zone *zone;
  mp_cgns_node *node;
  mp_association association;
  const mp_cgns_section *section;
} holder;

static const mp_dataset *open_component(const holder *h, mp_cgns_node *array) {
  if (!h->section)
    return mp_cgns_open_values(h->zone, h->node, array, h->association);
  const mp_dataset *values = mp_cgns_array(array);
  if (values && mp_dataset_size(values) != h->section->count)
    mp_cgns_refuse(array, "it must have a value for each element of the section");
  return mp_failed() ? NULL : values;
}

static void place_values(const holder *h, mp_field field, const mp_dataset *values) {
  const mp_cgns_zone *zone = h->zone;
  mp_segment rows = {mp_read_values, mp_dataset_size(values) / field.components, .dataset = values};
  if (h->association == MP_ON_POINTS || h->section || zone->is_structured) {
    const int64_t first_cell = h->section ? h->section->row : zone->first_row;
    mp_source_add_field(zone->source, field,
                        h->association == MP_ON_POINTS ? zone->first_point : first_cell, rows);
    return;
  }
  for (const mp_cgns_section *s = zone->sections; s < zone->sections + zone->section_count; s++)
    if (mp_cgns_has_cells(zone, s)) {
      rows.rows = s->top_count;
      mp_source_add_field(zone->source, field, s->row + s->top_begin, rows);
      rows.dataset_row += s->top_count;
    }
}

// Without a `type_name` the field has the type of its arrays.
static void add_field(const holder *h, mp_field field, mp_cgns_node *const *arrays,
                      const char *type_name) {
  mp_source *source = h->zone->source;
  mp_source_begin_field(source, field.name);
  MP_HOST_SCRATCH const mp_dataset **parts = MP_HOST_NEW(const mp_dataset *, field.components);
  for (int at = 0; at < field.components; at++)
    parts[at] = open_component(h, arrays[at]);
  const mp_dataset *values =
      field.components == 1 ? parts[0] : mp_dataset_interleave(NULL, parts, field.components);
  if (values) {
    field.type = values->type;
    for (mp_number_type type = MP_INT8; type_name && type < MP_INT64; type++)
      field.type = strcmp(mp_number_name(type), type_name) == 0 ? type : field.type;
    place_values(h, field, values);
  }
  mp_source_end_field(source, field.association, field.name);
}

// Adds the note's arrays to the keys of `taken`, unless it is not valid.
static void add_noted_field(const holder *h, const json_t *note, json_t *taken) {
  const json_t *names = json_object_get(note, "arrays");
  const mp_field field = {(char *)json_string_value(json_object_get(note, "name")),
                          (char *)json_string_value(json_object_get(note, "role")), h->association,
                          .components = (int)json_array_size(names),
                          .is_symmetric_tensor = json_array_size(names) == 6 &&
                                                 json_is_true(json_object_get(note, "symmetric"))};
  if (!field.name || !field.name[0] || strchr(field.name, '/') || field.components == 0)
    return;
  MP_HOST_SCRATCH mp_cgns_node **arrays = MP_HOST_NEW(mp_cgns_node *, field.components);
  for (int at = 0; at < field.components; at++) {
    const char *name = json_string_value(json_array_get(names, (size_t)at));
    arrays[at] = name ? mp_cgns_child(h->node, name) : NULL;
    if (!arrays[at])
      return;
  }
  for (int at = 0; at < field.components; at++)
    json_object_set_new(taken, arrays[at]->name, json_true());
  add_field(h, field, arrays, json_string_value(json_object_get(note, "type")));
}

static void add_arrays(const holder *h) {
  json_auto_t *notes =
      json_loads(mp_cgns_text(mp_cgns_child(h->node, MP_CGNS_FIELDS_NOTE)), 0, NULL);
  json_auto_t *taken = json_object();
  for (size_t at = 0; at < json_array_size(notes); at++)
    add_noted_field(h, json_array_get(notes, at), taken);
  MP_CGNS_EACH(array, h->node, "DataArray_t") {
    if (!json_object_get(taken, array->name))
      add_field(h, (mp_field){array->name, NULL, h->association, .components = 1}, &array, NULL);
  }
}

static bool do_cells_lie_together(const mp_cgns_zone *zone) {
  for (const mp_cgns_section *s = zone->sections; s < zone->sections + zone->section_count; s++)
    if (mp_cgns_has_cells(zone, s) && s->top_end - s->top_begin != s->top_count)
      return false;
  return true;
}

static const char *location_of(mp_cgns_node *solution) {
  const char *location = mp_cgns_text_of(solution, "GridLocation_t");
  return location[0] ? location : "Vertex";
}

typedef struct {
  mp_cgns_node *node;
  const char *location;
} solution;

static void add_solution(const mp_cgns_zone *zone, solution given) {
  const bool is_on_cells = strcmp(given.location, "CellCenter") == 0;
  if (!is_on_cells && strcmp(given.location, "Vertex") != 0)
    mp_warn("%s is left out: its values lie at %s", given.node->place, given.location);
  else if (mp_cgns_child(given.node, "PointList") || mp_cgns_child(given.node, "PointRange"))
    mp_warn("%s is left out: it covers only a part of its zone", given.node->place);
  else if (is_on_cells && !do_cells_lie_together(zone))
    mp_warn("%s is left out: a section has faces between its cells", given.node->place);
  else
    add_arrays(&(holder){zone, given.node, is_on_cells ? MP_ON_CELLS : MP_ON_POINTS, NULL});
}

static int compare_solutions(const void *one, const void *other) {
  const solution *a = one, *b = other;
  const int order = strcmp(a->location, b->location);
  return order ? order : strverscmp(a->node->name, b->node->name);
}

// Pointers often name only the cells' solutions. Of the others, those at one location are a series
// if there is one for each step.
static void add_unpointed(const mp_cgns_zone *zone, solution *solutions, int count) {
  const mp_timeline *timeline = &zone->source->timeline;
  if (count > 0)
    qsort(solutions, (size_t)count, sizeof *solutions, compare_solutions);
  for (int begin = 0, end = 0; begin < count; begin = end) {
    while (end < count && strcmp(solutions[end].location, solutions[begin].location) == 0)
      end++;
    for (int at = begin; at < end; at++)
      if (end - begin != timeline->steps || at - begin == timeline->step)
        add_solution(zone, solutions[at]);
  }
}

void mp_cgns_add_fields(const mp_cgns_zone *zone) {
  const step_pointers pointers = read_pointers(zone);
  MP_HOST_SCRATCH solution *unpointed = NULL;
  int count = 0;
  MP_CGNS_EACH(node, zone->node, "FlowSolution_t") {
    const pointing found = find_pointer(&pointers, node->name);
    if (found == OF_THIS_STEP)
      add_solution(zone, (solution){node, location_of(node)});
    else if (found == OF_NO_STEP)
      *MP_APPEND(unpointed, count) = (solution){node, location_of(node)};
  }
  add_unpointed(zone, unpointed, count);
  for (const mp_cgns_section *s = zone->sections; s < zone->sections + zone->section_count; s++)
    if (s->row >= 0)
      add_arrays(&(holder){zone, mp_cgns_child(s->node, MP_CGNS_SECTION_VALUES), MP_ON_CELLS, s});
}
