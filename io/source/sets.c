#include "io/source/sets.h"

#include "io/report/report.h"
#include "kernels/base/host.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_same(const mp_source_set *one, const mp_source_set *other) {
  return one->set.kind == other->set.kind && one->is_a_grid == other->is_a_grid &&
         one->set.has_id == other->set.has_id && one->set.id == other->set.id &&
         strcmp(one->set.name, other->set.name) == 0;
}

mp_source_set *mp_source_sets_open(mp_source_sets *sets, mp_source_set set) {
  for (int at = 0; at < MP_MIN(sets->set_count, MP_MAX_SETS + 1); at++) // More are never loaded.
    if (is_same(&sets->sets[at], &set))
      return &sets->sets[at];
  set.set.name = mp_text_copy(set.set.name);
  set.set.tag_field = mp_text_copy(set.set.tag_field);
  set.set.type = mp_text_copy(set.set.type);
  set.marks = (mp_column){.type = MP_INT32, .components = 1};
  set.listed.rows = set.listed.faces = (mp_column){.type = MP_INT64, .components = 1};
  mp_source_set *added = MP_APPEND(sets->sets, sets->set_count);
  *added = set;
  return added;
}

void mp_source_set_mark(mp_source_set *set, int64_t first_row, mp_segment marks) {
  if (set->marks.rows > first_row)
    return;
  mp_column_append(&set->marks,
                   (mp_segment){.read = mp_read_constant, .rows = first_row - set->marks.rows});
  mp_column_append(&set->marks, marks);
}

void mp_source_set_mark_all(mp_source_set *set, int64_t first_row, int64_t rows) {
  mp_source_set_mark(set, first_row, (mp_segment){mp_read_constant, rows, .shift = 1});
}

bool mp_source_sets_add_noted(mp_source_sets *sets, const char *note, mp_association association,
                              int64_t first_row, mp_segment marks) {
  json_auto_t *object = json_loads(note, 0, NULL);
  mp_set set;
  if (!mp_set_from_json(object, &set) || mp_set_association(&set) != association)
    return false;
  sets->has_notes = true;
  mp_source_set_mark(mp_source_sets_open(sets, (mp_source_set){.set = set}), first_row, marks);
  return true;
}

void mp_source_sets_add_tags(mp_source_sets *sets, const char *field, bool names_its_grid) {
  for (mp_source_tags *tags = sets->tags; tags < sets->tags + sets->tags_count; tags++)
    if (strcmp(tags->field, field) == 0) {
      tags->names_its_grid |= names_its_grid;
      return;
    }
  *MP_APPEND(sets->tags, sets->tags_count) = (mp_source_tags){mp_text_copy(field), names_its_grid};
}

void mp_source_sets_free(mp_source_sets *sets) {
  for (int at = 0; at < sets->set_count; at++) {
    mp_set_free(&sets->sets[at].set);
    mp_column_free(&sets->sets[at].marks);
    mp_column_free(&sets->sets[at].listed.rows);
    mp_column_free(&sets->sets[at].listed.faces);
  }
  for (int at = 0; at < sets->tags_count; at++)
    free(sets->tags[at].field);
  free(sets->sets);
  free(sets->tags);
  *sets = (mp_source_sets){0};
}

void mp_read_member_ids(const mp_column *column, const mp_segment *segment, int64_t first,
                        int64_t rows, void *out) {
  int64_t *ids = out;
  mp_read_values(column, segment, first, rows, ids);
  for (int64_t at = 0; at < rows && !mp_failed(); at++)
    if (ids[at] < segment->base || ids[at] - segment->base >= segment->limit)
      mp_fail(MP_BAD_INPUT,
              "%s, row %" PRId64 ": a set lists %" PRId64 ", where ids run from %" PRId64
              " to %" PRId64 "; mend it, or set input.sets = false",
              segment->dataset->label, first + at, ids[at], segment->base,
              segment->base + segment->limit - 1);
    else
      ids[at] += segment->shift - segment->base;
}

json_t *mp_set_as_json(const mp_set *set) {
  json_t *object = json_pack("{sososs}", "name", mp_json_text(set->name), "id",
                             set->has_id ? json_integer(set->id) : json_null(), "kind",
                             mp_set_kind_names[set->kind]);
  if (set->tag_field)
    mp_json_set_text(object, "tag_field", set->tag_field);
  if (set->type)
    mp_json_set_text(object, "type", set->type);
  return object;
}

bool mp_set_from_json(const json_t *object, mp_set *set) {
  const char *kind = json_string_value(json_object_get(object, "kind"));
  const json_t *id = json_object_get(object, "id");
  *set = (mp_set){.name = (char *)json_string_value(json_object_get(object, "name")),
                  .has_id = json_is_integer(id),
                  .id = json_integer_value(id),
                  .tag_field = (char *)json_string_value(json_object_get(object, "tag_field")),
                  .type = (char *)json_string_value(json_object_get(object, "type"))};
  while (kind && mp_set_kind_names[set->kind] && strcmp(kind, mp_set_kind_names[set->kind]) != 0)
    set->kind++;
  return kind && set->name && mp_set_kind_names[set->kind] &&
         (!set->tag_field || set->kind != MP_NODE_SET);
}

char *mp_set_note(const mp_set *set) {
  json_auto_t *object = mp_set_as_json(set);
  return mp_require_memory(json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII));
}
