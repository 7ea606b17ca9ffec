// Two walks over the tree of grids: one finds the time series, and when the step is chosen, another
// lists the grids that belong to it.
#include "io/formats/xdmf/grids.h"

#include "io/formats/xdmf/items.h"
#include "kernels/base/host.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_GRID_DEPTH = 16 };

typedef struct {
  mp_xdmf_document *document;
  mp_xdmf_nodes *series; // The members of each series of the source's timeline.
  int series_count, next_series;
  mp_xdmf_grid *grids;
  int grid_count;
} walker;

typedef enum { UNIFORM, TEMPORAL, SPATIAL, OTHER_COLLECTION, SUBSET } grid_kind;

// A grid, on the way down the tree.
typedef struct {
  xmlNode *node;
  const char *name; // NULL if it has none.
  grid_kind kind;
  mp_xdmf_nodes children;
  bool is_wanted;
  int depth;
} visit;

static visit enter(walker *w, xmlNode *node, const visit *parent) {
  visit v = {node, mp_xdmf_attribute(node, "Name", NULL, NULL), .depth = parent->depth + 1};
  const char *wanted = w->document->source->options->grid;
  v.is_wanted = parent->is_wanted || (v.name && wanted && strcmp(v.name, wanted) == 0);
  if (v.depth > MAX_GRID_DEPTH)
    mp_xdmf_refuse(node, "grids include each other, or nest too deep");
  const char *type = mp_xdmf_attribute(node, "GridType", NULL, NULL);
  if (!type || !mp_xdmf_is(type, "Uniform"))
    v.children = mp_xdmf_children(w->document, node, "Grid");
  const char *collection = mp_xdmf_attribute(node, "CollectionType", NULL, "");
  v.kind = (type ? mp_xdmf_is(type, "Uniform") : v.children.count == 0) ? UNIFORM
           : type && mp_xdmf_is(type, "Subset")                         ? SUBSET
           : mp_xdmf_is(collection, "Temporal") && v.children.count > 0 ? TEMPORAL
           : mp_xdmf_is(collection, "Spatial") && v.children.count > 1  ? SPATIAL
                                                                        : OTHER_COLLECTION;
  return v;
}

static bool holds_wanted_grid(walker *w, const visit *v) {
  bool holds = v->is_wanted;
  for (int at = 0; at < v->children.count && !holds && !mp_failed(); at++) {
    const visit child = enter(w, v->children.nodes[at], v);
    holds = holds_wanted_grid(w, &child);
  }
  return holds;
}

static xmlNode *find_time(walker *w, xmlNode *grid) {
  for (xmlNode *child = xmlFirstElementChild(grid); child; child = xmlNextElementSibling(child))
    if (mp_xdmf_is((const char *)child->name, "Time"))
      return child;
  const mp_xdmf_nodes included = mp_xdmf_children(w->document, grid, "Time");
  return included.count > 0 ? included.nodes[0] : NULL;
}

// The time that a grid's Time gives its `member`th member, or the grid itself for -1; or NaN. A
// flaw here or in a step that is not read must not stop the job.
static double read_time(walker *w, xmlNode *grid, int member) {
  xmlNode *time = mp_failed() ? NULL : find_time(w, grid);
  free(mp_take_refusal());
  if (!time)
    return NAN;
  const char *type = mp_xdmf_attribute(time, "TimeType", "Type", "Single");
  const char *text = mp_xdmf_attribute(time, "Value", NULL, NULL);
  const bool is_slab = mp_xdmf_is(type, "HyperSlab");
  if ((member >= 0) != (is_slab || mp_xdmf_is(type, "List")))
    return NAN;
  const mp_dataset *values =
      text
          ? mp_xdmf_parse_values(&w->document->source->pool, time, text, MP_FLOAT64)
          : mp_xdmf_item_values(w->document, mp_xdmf_required_child(w->document, time, "DataItem"));
  double numbers[2] = {NAN, 0};
  if (values)
    mp_dataset_read_values(values, is_slab ? 0 : MP_MAX(member, 0), is_slab ? 2 : 1, MP_FLOAT64,
                           numbers);
  MP_HOST_SCRATCH char *refusal = mp_take_refusal();
  if (refusal && !w->document->has_warned_of_time)
    mp_warn("a time is left out: %s", refusal);
  w->document->has_warned_of_time |= refusal != NULL;
  return refusal ? NAN : numbers[0] + member * numbers[1];
}

// A collection with no time of its own has that of its first member.
static double time_of(walker *w, const visit *v) {
  const double time = read_time(w, v->node, -1);
  if (!isnan(time) || v->children.count == 0 || mp_failed())
    return time;
  const visit first = enter(w, v->children.nodes[0], v);
  return time_of(w, &first);
}

typedef struct {
  mp_xdmf_nodes members;
  double *times;
  int time_count;
} step_list;

static void add_step(step_list *steps, xmlNode *node, double time) {
  *MP_APPEND(steps->members.nodes, steps->members.count) = node;
  *MP_APPEND(steps->times, steps->time_count) = time;
}

// A series of series, as from a run and its restarts, counts as one.
static void list_steps(walker *w, const visit *series, step_list *steps) {
  const bool lists_times = !isnan(read_time(w, series->node, 0));
  for (int at = 0; at < series->children.count && !mp_failed(); at++) {
    const visit member = enter(w, series->children.nodes[at], series);
    if (member.kind == TEMPORAL) {
      list_steps(w, &member, steps);
    } else if (holds_wanted_grid(w, &member)) {
      const double time = time_of(w, &member);
      add_step(steps, member.node,
               isnan(time) && lists_times ? read_time(w, series->node, at) : time);
    }
  }
}

// Whether an Attribute lies below the node: any, or with `naming`, one that its input.fields names.
static bool has_attribute(xmlNode *node, const mp_source *naming) {
  for (xmlNode *child = xmlFirstElementChild(node); child; child = xmlNextElementSibling(child))
    if (mp_xdmf_is((const char *)child->name, "Attribute")
            ? !naming ||
                  mp_source_is_field_named(naming, mp_xdmf_attribute(child, "Name", NULL, ""))
            : has_attribute(child, naming))
      return true;
  return false;
}

// A grid outside any series counts as a series too: of one step if it has a time, or else of none.
static void find_series(walker *w, const visit *v, double outer_time) {
  const double own_time = v->is_wanted && v->kind != TEMPORAL ? read_time(w, v->node, -1) : NAN;
  const double time = isnan(own_time) ? outer_time : own_time;
  if (v->kind == SPATIAL || v->kind == OTHER_COLLECTION) {
    for (int at = 0; at < v->children.count && !mp_failed(); at++) {
      const visit child = enter(w, v->children.nodes[at], v);
      find_series(w, &child, time);
    }
    return;
  }
  step_list steps = {0};
  if (v->kind == TEMPORAL)
    list_steps(w, v, &steps);
  else if (!isnan(time))
    add_step(&steps, v->node, time);
  MP_HOST_SCRATCH char *name = mp_format("%s:%ld: the grid \"%s\"", mp_xdmf_origin(v->node)->path,
                                         xmlGetLineNo(v->node), v->name ? v->name : "");
  mp_source *source = w->document->source;
  const int series = mp_timeline_add(&source->timeline, name, steps.members.count, steps.times);
  source->timeline.series[series].is_asked_for = has_attribute(v->node, source);
  *MP_APPEND(w->series, w->series_count) = steps.members;
}

static void offer_name(walker *w, const visit *v) {
  if (v->name)
    mp_source_offer_grid(w->document->source, v->name);
}

// Lists the wanted grids of one step.
static void list_grids(walker *w, const visit *v, int partition) {
  offer_name(w, v);
  if (v->is_wanted && v->kind == UNIFORM)
    *MP_APPEND(w->grids, w->grid_count) =
        (mp_xdmf_grid){.node = v->node, .name = v->name ? v->name : "", .partition = partition};
  if (v->is_wanted && v->kind == SUBSET)
    mp_xdmf_refuse(v->node, "Subset grids are not read; choose another with input.grid");
  if (v->is_wanted && v->kind == TEMPORAL && v->children.count > 1)
    mp_xdmf_refuse(v->node, "a time series within one step of another is not read");
  for (int at = 0; v->kind != SUBSET && at < v->children.count && !mp_failed(); at++) {
    const visit child = enter(w, v->children.nodes[at], v);
    list_grids(w, &child, v->kind == SPATIAL ? w->grid_count : partition);
  }
}

// Walks as find_series did, and so meets the series in the same order.
static void list_grids_at_step(walker *w, const visit *v, int partition) {
  offer_name(w, v);
  if (v->kind == SPATIAL || v->kind == OTHER_COLLECTION) {
    for (int at = 0; at < v->children.count && !mp_failed(); at++) {
      const visit child = enter(w, v->children.nodes[at], v);
      list_grids_at_step(w, &child, v->kind == SPATIAL ? w->grid_count : partition);
    }
    return;
  }
  const int series = w->next_series++;
  assert(w->series); // The first walk listed every series that this one meets.
  const mp_xdmf_nodes members = w->series[series];
  if (members.count == 0) { // A grid with no time, or an unwanted series.
    const visit last =
        v->kind == TEMPORAL ? enter(w, v->children.nodes[v->children.count - 1], v) : *v;
    list_grids(w, &last, partition);
    return;
  }
  const int64_t entry = mp_timeline_find_entry(&w->document->source->timeline, series,
                                               has_attribute(members.nodes[0], NULL));
  if (entry < 0)
    return;
  visit member = enter(w, members.nodes[entry], v);
  member.is_wanted |= !holds_wanted_grid(w, &member); // input.grid named a nested series.
  list_grids(w, &member, partition);
}

mp_xdmf_grid *mp_xdmf_choose_grids(mp_xdmf_document *document, int *count) {
  mp_source *source = document->source;
  xmlNode *root = xmlDocGetRootElement(document->top->xml);
  walker w = {.document = document};
  const visit top = {.children = mp_xdmf_children(document, root, "Grid"),
                     .is_wanted = !source->options->grid};
  for (int at = 0; at < top.children.count && !mp_failed(); at++) {
    const visit v = enter(&w, top.children.nodes[at], &top);
    find_series(&w, &v, NAN);
  }
  mp_source_choose_step(source);
  for (int at = 0; at < top.children.count && !mp_failed(); at++) {
    const visit v = enter(&w, top.children.nodes[at], &top);
    list_grids_at_step(&w, &v, -1);
  }
  if (w.grid_count == 0 && !source->options->grid)
    mp_xdmf_refuse(root, "it holds no grid");
  for (int at = 0; at < w.series_count; at++)
    free(w.series[at].nodes);
  free(w.series);
  *count = w.grid_count;
  return w.grids;
}
