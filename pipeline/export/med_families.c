// Sets as groups. Rows that are in the same sets make a family, which lists their names.
#include "pipeline/export/med_writer.h"

#include "io/source/sets.h"
#include "kernels/base/host.h"
#include "pipeline/export/spelling.h"

#include <stdlib.h>

// The sets of nodes, or all others.
typedef struct {
  mp_med_file *file;
  const char *folder;
  int sign, family_count;
  const mp_set *const *sets;
  int set_count;
  const char **names;
  bool *has_family;
} family_list;

static unsigned dimensions_of(const mp_model *model, const mp_set *set) {
  unsigned dimensions = 0;
  for (int at = 0; at < model->class_count; at++)
    dimensions |= (unsigned)(mp_class_sides_in(&model->classes[at], set) != 0)
                  << model->classes[at].dimension;
  return dimensions;
}

// Sets of one name share a group if their cells' dimensions tell them apart.
static void name_groups(const mp_model *model, mp_name_space *space, family_list *list) {
  MP_HOST_SCRATCH unsigned *dimensions = MP_HOST_NEW(unsigned, list->set_count);
  for (int at = 0; at < list->set_count; at++) {
    const mp_set *set = list->sets[at];
    dimensions[at] = dimensions_of(model, set);
    int first = 0;
    while (strcmp(list->sets[first]->name, set->name) != 0)
      first++;
    const bool shares =
        first < at && set->name[0] && dimensions[at] && !(dimensions[first] & dimensions[at]);
    list->names[at] = shares ? list->names[first] : mp_name_space_spell_set(space, set);
    dimensions[first] |= shares ? dimensions[at] : 0;
  }
}

// `sides` has an entry for each set. Returns the family's number, which is 0 if it is in none.
static int32_t add_family(family_list *list, const uint32_t *sides) {
  json_auto_t *notes = json_array();
  char *names = NULL;
  int count = 0;
  for (int at = 0; at < list->set_count; at++) {
    if (!sides[at])
      continue;
    list->has_family[at] = true;
    memcpy(mp_host_append((void *)&names, &count, MP_MED_GROUP_NAME_BYTES), list->names[at],
           strlen(list->names[at]));
    json_t *note = mp_set_as_json(list->sets[at]);
    json_object_set_new(note, "sides", json_integer(sides[at]));
    json_array_append_new(notes, note);
  }
  if (count == 0)
    return 0;
  const int32_t number = list->sign * ++list->family_count;
  MP_HOST_SCRATCH char *name = mp_format("FAM_%d", number);
  const char *family = mp_med_add_group(list->file, list->folder, name);
  mp_med_set_integer(list->file, "NUM", number);
  const char *groups = mp_med_add_group(list->file, family, "GRO");
  mp_med_set_integer(list->file, "NBR", count);
  mp_med_add_bytes(list->file, groups, "NOM", names, count, MP_MED_GROUP_NAME_BYTES);
  char *text = mp_require_memory(json_dumps(notes, JSON_COMPACT | JSON_ENSURE_ASCII));
  mp_med_add_bytes(list->file, groups, MP_MED_SET_NOTES, text, (int64_t)strlen(text), 1);
  return number;
}

// Returns the number of each of `count` patterns of membership.
static int32_t *add_families(mp_med_writer *w, const char *parent, mp_association association,
                             const uint32_t *const *patterns, int count) {
  const bool is_of_nodes = association == MP_ON_POINTS;
  family_list list = {&w->file, mp_med_add_group(&w->file, parent, is_of_nodes ? "NOEUD" : "ELEME"),
                      is_of_nodes ? 1 : -1, .sets = w->model.sets};
  while (mp_set_association(*list.sets) != association)
    list.sets++;
  while (list.sets[list.set_count] && mp_set_association(list.sets[list.set_count]) == association)
    list.set_count++;
  MP_HOST_SCRATCH const char **names = list.names = MP_HOST_NEW(const char *, list.set_count);
  MP_HOST_SCRATCH bool *has_family = list.has_family = MP_HOST_NEW(bool, list.set_count);
  mp_name_space space = {"MED", MP_MED_GROUP_NAME_BYTES, .forbidden = ""};
  name_groups(&w->model, &space, &list);

  int32_t *numbers = MP_MODEL_NEW(&w->model, int32_t, count);
  MP_HOST_SCRATCH uint32_t *sides = MP_HOST_NEW(uint32_t, list.set_count);
  for (int pattern = 0; numbers && pattern < count; pattern++) {
    for (int at = 0; at < list.set_count; at++)
      sides[at] = mp_family_sides_in(patterns[pattern], list.sets[at]);
    numbers[pattern] = add_family(&list, sides);
  }
  for (int at = 0; at < list.set_count; at++)
    if (!has_family[at]) { // An empty set gets a family that no row has.
      memset(sides, 0, (size_t)list.set_count * sizeof *sides);
      sides[at] = MP_BOTH_SIDES;
      add_family(&list, sides);
    }
  mp_name_space_free(&space);
  return numbers;
}

static mp_med_families add_node_families(mp_med_writer *w, const char *parent) {
  const int32_t *row_to_key;
  const mp_distinct_keys found = mp_model_find_node_families(&w->model, &row_to_key);
  MP_HOST_SCRATCH const uint32_t **patterns = MP_HOST_NEW(const uint32_t *, found.count);
  for (int at = 0; at < found.count; at++)
    patterns[at] = found.keys + (ptrdiff_t)at * w->model.node_sets.width;
  const int32_t *numbers = add_families(w, parent, MP_ON_POINTS, patterns, found.count);
  free(found.keys);
  return (mp_med_families){row_to_key, numbers};
}

// Each class has a family of its own, so that none mixes dimensions.
static mp_med_families add_cell_families(mp_med_writer *w, const char *parent) {
  const mp_model *model = &w->model;
  MP_HOST_SCRATCH const uint32_t **patterns = MP_HOST_NEW(const uint32_t *, model->class_count);
  for (int at = 0; at < model->class_count; at++)
    patterns[at] = model->classes[at].family;
  return (mp_med_families){model->cell_to_class,
                           add_families(w, parent, MP_ON_CELLS, patterns, model->class_count)};
}

void mp_med_add_families(mp_med_writer *w, mp_med_families families[2]) {
  const mp_model *model = &w->model;
  const char *parent = mp_med_add_group(&w->file, mp_med_add_group(&w->file, "", "FAS"), w->name);
  mp_med_add_group(&w->file, parent, "FAMILLE_ZERO");
  mp_med_set_integer(&w->file, "NUM", 0);
  if (model->set_count > 0 && model->sets[0]->kind != MP_NODE_SET)
    families[MP_ON_CELLS] = add_cell_families(w, parent);
  if (model->set_count > 0 && model->sets[model->set_count - 1]->kind == MP_NODE_SET)
    families[MP_ON_POINTS] = add_node_families(w, parent);
}
