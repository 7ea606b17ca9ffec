// A field's values are in CHA/field/step/entity/profile, or in version 2 in
// CHA/field/entity/step/mesh.
#include "io/formats/med/reader.h"

#include "io/dataset/stored.h"
#include "io/text/names.h"
#include "kernels/base/host.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { NO_STEP = -1 };

typedef struct {
  char *name;
  double time;
  bool is_numbered;
} step;

typedef struct {
  const mp_med_reader *reader;
  const char *link;
  char *name;
  step *steps;
  int step_count, series; // The latter is -1 for a field that has no time.
} stored_field;

// Values for the rows of an entity: those that the profile lists, or all.
typedef struct {
  const mp_med_entity *entity;
  const mp_dataset *profile, *values;
} part;

typedef struct {
  part *items;
  int count;
  bool has_other_places;
} parts;

static mp_h5_names list_members(const mp_med_reader *reader, hid_t parent, const char *name) {
  MP_H5_SCRATCH const hid_t group = mp_h5_require_group(&reader->source->pool, parent, name);
  return group < 0 ? (mp_h5_names){0} : mp_h5_list(group);
}

static void add_steps(stored_field *field, hid_t group, const char *within) {
  const mp_med_reader *reader = field->reader;
  mp_h5_names names = list_members(reader, group, within);
  for (int at = 0; at < names.count; at++) {
    MP_HOST_SCRATCH char *path = mp_format("%s/%s", within, names.names[at]);
    MP_H5_SCRATCH const hid_t stored = mp_h5_require_group(&reader->source->pool, group, path);
    if (!reader->is_version_2 || mp_h5_has(stored, reader->mesh))
      *MP_APPEND(field->steps, field->step_count) =
          (step){mp_source_keep(reader->source, mp_text_copy(names.names[at])),
                 mp_med_read_real(stored, "PDT", NAN),
                 mp_med_read_integer(stored, "NDT", NO_STEP) != NO_STEP};
  }
  mp_h5_names_free(&names);
}

// A step's name is its two numbers, at a fixed width.
static int compare_steps(const void *one, const void *other) {
  return strcmp(((const step *)one)->name, ((const step *)other)->name);
}

static void add_steps_of_entities(stored_field *field, hid_t group) {
  mp_h5_names entities = list_members(field->reader, group, ".");
  for (int at = 0; at < entities.count; at++)
    add_steps(field, group, entities.names[at]);
  mp_h5_names_free(&entities);
  if (!field->steps)
    return;
  qsort(field->steps, (size_t)field->step_count, sizeof *field->steps, compare_steps);
  int last = 0;
  for (int at = 1; at < field->step_count; at++)
    if (compare_steps(&field->steps[last], &field->steps[at]) != 0)
      field->steps[++last] = field->steps[at];
  field->step_count = last + 1;
}

// A field of another mesh of the file has no steps.
static stored_field open_field(const mp_med_reader *reader, hid_t fields, const char *link) {
  mp_source *source = reader->source;
  stored_field field = {reader, link, mp_name_trim(link, strlen(link)), .series = -1};
  MP_H5_SCRATCH const hid_t group = mp_h5_require_group(&source->pool, fields, link);
  MP_HOST_SCRATCH char *stored = mp_h5_read_text(group, "MAI");
  MP_HOST_SCRATCH char *mesh = stored ? mp_name_trim(stored, strlen(stored)) : NULL;
  if (reader->is_version_2)
    add_steps_of_entities(&field, group);
  else if (!mesh || strcmp(mesh, source->schema.name) == 0)
    add_steps(&field, group, ".");
  else if (source->grid_count == 1)
    mp_warn("the field \"%s\" is left out: its mesh, \"%s\", is not in the file", field.name, mesh);
  if (field.step_count == 0 || (field.step_count == 1 && !field.steps->is_numbered))
    return field;
  double *times = MP_HOST_NEW(double, field.step_count);
  for (int at = 0; at < field.step_count; at++)
    times[at] = field.steps[at].time;
  field.series = mp_timeline_add(&source->timeline, field.name, field.step_count, times);
  source->timeline.series[field.series].is_asked_for = mp_source_is_field_named(source, field.name);
  return field;
}

static const mp_med_entity *find_entity(const mp_med_reader *reader, const char *name) {
  for (int at = 0; at < reader->entity_count; at++)
    if (strcmp(reader->entities[at].name, name) == 0)
      return &reader->entities[at];
  return NULL;
}

// NULL for all rows.
static const mp_dataset *open_profile(mp_source *source, hid_t group, const char *name) {
  if (!name || !name[strspn(name, " ")] || strcmp(name, MP_MED_NO_PROFILE) == 0)
    return NULL;
  MP_HOST_SCRATCH char *path = mp_format("/PROFILS/%s/PFL", name);
  return mp_h5_dataset_open(&source->pool, group, path);
}

static void add_part(const stored_field *field, hid_t group, const char *path, const char *entity,
                     int64_t components, parts *found) {
  mp_source *source = field->reader->source;
  MP_H5_SCRATCH const hid_t holder = mp_h5_require_group(&source->pool, group, path);
  part one = {.entity = find_entity(field->reader, entity)};
  if (!one.entity || mp_med_read_integer(holder, "NGA", 1) > 1) {
    found->has_other_places = true;
    return;
  }
  MP_HOST_SCRATCH char *profile = field->reader->is_version_2
                                      ? mp_h5_read_text(holder, "PFL")
                                      : mp_text_copy(strrchr(path, '/') + 1);
  one.profile = open_profile(source, group, profile);
  one.values = mp_med_open_array(
      source, holder, "CO", one.profile ? one.profile->rows : one.entity->rows, components, NULL);
  if (one.values)
    *MP_APPEND(found->items, found->count) = one;
}

static parts find_parts(const stored_field *field, hid_t group, const char *chosen,
                        int64_t components) {
  const mp_med_reader *reader = field->reader;
  parts found = {0};
  mp_h5_names entities = list_members(reader, group, reader->is_version_2 ? "." : chosen);
  for (int at = 0; at < entities.count && !mp_failed(); at++) {
    const char *entity = entities.names[at];
    MP_HOST_SCRATCH char *path = reader->is_version_2
                                     ? mp_format("%s/%s/%s", entity, chosen, reader->mesh)
                                     : mp_format("%s/%s", chosen, entity);
    if (reader->is_version_2 && mp_h5_has(group, path))
      add_part(field, group, path, entity, components, &found);
    mp_h5_names profiles =
        reader->is_version_2 ? (mp_h5_names){0} : list_members(reader, group, path);
    for (int profile = 0; profile < profiles.count; profile++) {
      MP_HOST_SCRATCH char *whole = mp_format("%s/%s", path, profiles.names[profile]);
      add_part(field, group, whole, entity, components, &found);
    }
    mp_h5_names_free(&profiles);
  }
  mp_h5_names_free(&entities);
  return found;
}

// Places in [base, base + limit), renumbered to start at `shift`.
static void read_profile(const mp_column *column, const mp_segment *segment, int64_t first,
                         int64_t rows, void *out) {
  int64_t *places = out;
  mp_read_values(column, segment, first, rows, places);
  for (int64_t at = 0; at < rows && !mp_failed(); at++)
    if (places[at] < segment->base || places[at] - segment->base >= segment->limit)
      mp_fail(MP_BAD_INPUT, "%s, row %" PRId64 ": %" PRId64 " is not from 1 to %" PRId64,
              segment->dataset->label, first + at, places[at], segment->limit);
    else
      places[at] += segment->shift - segment->base;
}

static void add_listed_part(mp_source *source, mp_field field, const part *one) {
  const mp_dataset *places =
      one->profile ? one->profile
                   : mp_dataset_of_sequence(&source->pool, field.name, one->entity->rows);
  mp_source_add_listed_field(source, field,
                             (mp_segment){read_profile, places->rows, places,
                                          .base = one->profile != NULL, .limit = one->entity->rows,
                                          .shift = one->entity->first},
                             mp_segment_of(one->values));
}

// Adds the parts that are on these entities, in the order of their rows.
static void add_parts(mp_source *source, mp_field field, const parts *found,
                      const mp_med_entity *first, const mp_med_entity *end) {
  const part *last = found->items + found->count;
  bool is_listed = false;
  for (const part *one = found->items; one < last; one++)
    is_listed |= one->profile && one->entity >= first && one->entity < end;
  for (const mp_med_entity *entity = first; entity < end; entity++)
    for (const part *one = found->items; one < last; one++) {
      field.type = one->values->type;
      if (one->entity == entity && is_listed)
        add_listed_part(source, field, one);
      else if (one->entity == entity)
        mp_source_add_field(source, field, entity->first, mp_segment_of(one->values));
    }
}

// Returns the rows that the field is on, as far as it got.
static mp_association describe_step(const stored_field *field, hid_t fields, const char *chosen,
                                    bool is_wanted) {
  const mp_med_reader *reader = field->reader;
  MP_H5_SCRATCH const hid_t group = mp_h5_require_group(&reader->source->pool, fields, field->link);
  const int64_t components = mp_med_read_integer(group, "NCO", 0);
  if (components < 1 || components > MP_MAX_COMPONENTS) {
    MP_HOST_SCRATCH char *label = mp_h5_label(fields, field->link);
    mp_fail(MP_BAD_INPUT, "%s must have 1 to %d components, by its attribute NCO", label,
            MP_MAX_COMPONENTS);
    return MP_ON_POINTS;
  }
  const parts found = find_parts(field, group, chosen, components);
  if (found.has_other_places && is_wanted)
    mp_warn("the field \"%s\" is left out where it has values at Gauss points, at cells' corners "
            "or on cells that the mesh lacks",
            field->name);
  MP_HOST_SCRATCH char *role = mp_h5_read_text(group, MP_MED_ROLE_NOTE);
  mp_field added = {field->name, role, MP_ON_POINTS, .components = (int)components};
  const mp_med_entity *cells = reader->entities + 1;
  add_parts(reader->source, added, &found, reader->entities, cells);
  added.association = MP_ON_CELLS;
  add_parts(reader->source, added, &found, cells, reader->entities + reader->entity_count);
  const bool is_on_cells = found.count > 0 && found.items->entity >= cells;
  free(found.items);
  return is_on_cells ? MP_ON_CELLS : MP_ON_POINTS;
}

static void describe_field(const stored_field *field, hid_t fields) {
  mp_source *source = field->reader->source;
  const bool is_wanted = mp_source_begin_field(source, field->name);
  const int64_t entry = is_wanted && field->series >= 0
                            ? mp_timeline_find_entry(&source->timeline, field->series, true)
                            : field->step_count - 1;
  const mp_association association =
      entry < 0 ? MP_ON_POINTS : describe_step(field, fields, field->steps[entry].name, is_wanted);
  mp_source_end_field(source, association, field->name);
}

void mp_med_describe_fields(const mp_med_reader *reader, hid_t file) {
  MP_H5_SCRATCH const hid_t fields = mp_h5_open_input_group(&reader->source->pool, file, "CHA");
  mp_h5_names links = fields < 0 ? (mp_h5_names){0} : mp_h5_list(fields);
  MP_HOST_SCRATCH stored_field *all = MP_HOST_NEW(stored_field, links.count);
  for (int at = 0; at < links.count; at++)
    all[at] = open_field(reader, fields, links.names[at]);
  mp_source_choose_step(reader->source);
  for (int at = 0; at < links.count; at++) {
    if (!mp_failed())
      describe_field(&all[at], fields);
    free(all[at].name);
    free(all[at].steps);
  }
  mp_h5_names_free(&links);
}
