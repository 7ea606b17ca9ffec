#include "pipeline/export/element_sides.h"

#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/topology/sides_kernels.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/duplicates.h"
#include "pipeline/parallel/equivalence.h"

#include <stdlib.h>

enum { MOST_CORNERS = 4 };

// A facet or a side of an element, by the sorted rows of its distinct corners.
typedef struct {
  mp_gid corners[MOST_CORNERS]; // Padded with -1.
  bool sense;
  mp_element_side side; // Of an element.
} candidate;

typedef struct {
  candidate *items;
  int count;
} candidates;

static candidate describe(const mp_model *model, int64_t cell, const int *nodes, int count) {
  candidate found = {{-1, -1, -1, -1}, .side.place = -1};
  int distinct = 0;
  for (int at = 0; at < count && count <= MOST_CORNERS; at++) {
    const mp_gid node = mp_model_node(model, cell, nodes[at]);
    if (distinct == 0 || (node != found.corners[distinct - 1] && node != found.corners[0]))
      found.corners[distinct++] = node;
  }
  found.sense = distinct > 1 && mp_side_sense(found.corners, distinct);
  mp_sort_side(found.corners, distinct);
  return found;
}

static void list_facets(mp_model *model, mp_facet_matches *matches) {
  MP_HOST_SCRATCH bool *is_facet = MP_HOST_NEW(bool, model->class_count);
  for (int at = 0; at < model->class_count; at++)
    is_facet[at] = mp_class_is_in_any(model, &model->classes[at], MP_FACET_SET);
  matches->facets = mp_model_cells_of_classes(model, is_facet, &matches->count);
  matches->sides = mp_model_alloc(model, matches->count, sizeof *matches->sides);
  matches->count = mp_failed() ? 0 : matches->count;
}

// Flags the vertices, own and ghost, that a facet on any rank uses.
static const int32_t *flag_facet_verts(mp_model *model, const mp_facet_matches *matches) {
  const mp_index_map *verts = &model->mesh->verts;
  const size_t bytes = (size_t)mp_index_map_count(verts) * sizeof(int32_t);
  int32_t *flags = mp_model_alloc(model, 1, bytes);
  if (!mp_agree())
    return NULL;
  memset(flags, 0, bytes);
  for (mp_lid at = 0; at < matches->count; at++)
    for (int node = 0; node < mp_ragged_length(&model->cells.layout, matches->facets[at]); node++)
      flags[mp_cell_verts(&model->cells, matches->facets[at])[node]] = 1;
  MP_SCRATCH int32_t *shared = mp_alloc_from_host(flags, 1, bytes);
  mp_index_map_reduce_flags(verts, shared);
  mp_index_map_bcast(verts, shared, sizeof *shared);
  mp_download(flags, shared, bytes);
  return flags;
}

static mp_element_side side_of(const mp_facet_matches *matches, int64_t cell, int side) {
  const mp_gid place = mp_place_of_cell(matches->groups, cell);
  return (mp_element_side){place, matches->numbers ? matches->numbers[cell] : place + 1, side};
}

static bool is_listed_element(const mp_cell_groups *groups, int64_t cell) {
  return mp_class_of_cell(groups->model, cell)->is_element &&
         mp_group_of_cell(groups, cell) != MP_NO_GROUP;
}

static void add_flagged_sides(const mp_facet_matches *matches, const int32_t *is_flagged,
                              int64_t cell, candidates *list) {
  const mp_model *model = matches->groups->model;
  const mp_cell_class *class = mp_class_of_cell(model, cell);
  const mp_lid *verts = mp_cell_verts(&model->cells, cell);
  int flagged = 0;
  for (int node = 0; node < class->length; node++)
    flagged += is_flagged[verts[node]] != 0;
  if (flagged < class->dimension || !is_listed_element(matches->groups, cell))
    return;
  for (int side = 0; side < MP_MIN(mp_count_sides(class->type, class->length), MP_FRONT); side++) {
    const mp_side_nodes nodes = mp_nodes_of_side(class->type, class->length, side);
    bool is_candidate = true;
    for (int at = 0; at < nodes.corners; at++)
      is_candidate &= is_flagged[verts[nodes.nodes[at]]] != 0;
    if (!is_candidate)
      continue;
    candidate *added = MP_APPEND(list->items, list->count);
    *added = describe(model, cell, nodes.nodes, nodes.corners);
    added->side = side_of(matches, cell, side);
  }
}

// The facets, and then in no order the sides that may be one of them.
static candidates list_candidates(mp_model *model, const mp_facet_matches *matches) {
  static const int in_order[MOST_CORNERS] = {0, 1, 2, 3};
  const int32_t *is_flagged = flag_facet_verts(model, matches);
  candidates all = {0};
  if (!mp_agree())
    return all;
  for (mp_lid at = 0; at < matches->count; at++) {
    const mp_cell_class *class = mp_class_of_cell(model, matches->facets[at]);
    *MP_APPEND(all.items, all.count) =
        describe(model, matches->facets[at], in_order, mp_corner_count(class->type, class->length));
  }
#pragma omp parallel if (model->cells.layout.rows > MP_PARALLEL_GRAIN)
  {
    candidates own = {0};
#pragma omp for nowait
    for (mp_lid cell = 0; cell < model->cells.layout.rows; cell++)
      add_flagged_sides(matches, is_flagged, cell, &own);
#pragma omp critical(candidates)
    for (int at = 0; at < own.count; at++)
      *MP_APPEND(all.items, all.count) = own.items[at];
    free(own.items);
  }
  return all;
}

static mp_equivalence join_equal(const candidates *list) {
  MP_HOST_SCRATCH mp_gid *corners = MP_HOST_NEW(mp_gid, (int64_t)MOST_CORNERS * list->count);
  for (int at = 0; at < list->count; at++)
    memcpy(corners + (ptrdiff_t)MOST_CORNERS * at, list->items[at].corners,
           sizeof list->items->corners);
  MP_SCRATCH mp_gid *words = mp_alloc_from_host(corners, list->count, sizeof list->items->corners);
  MP_HOST_SCRATCH int64_t *starts = mp_comm_starts(list->count);
  MP_SCRATCH mp_gid *labels = mp_find_duplicates(
      &(mp_row_keys){mp_ragged_uniform(list->count, MOST_CORNERS), .words = words},
      starts[mp_rank()]);
  return mp_equivalence_create(list->count, labels, list->count);
}

// Replaces each candidate's value by the least among its equals.
static void share_least(const mp_equivalence *equals, int64_t *values) {
  MP_SCRATCH int64_t *own = mp_alloc_from_host(values, equals->rows, sizeof *values);
  MP_SCRATCH int64_t *least = mp_equivalence_least(equals, own);
  mp_gather_into(own, least, sizeof *own, equals->row_to_label, equals->rows);
  mp_download(values, own, (size_t)equals->rows * sizeof *values);
}

// Gives each facet the first side that runs round in this sense.
static void find_sides_with_sense(const candidates *list, const mp_equivalence *equals, bool sense,
                                  mp_facet_matches *matches) {
  MP_HOST_SCRATCH int64_t *codes = MP_HOST_NEW(int64_t, list->count),
                          *least = MP_HOST_NEW(int64_t, list->count),
                          *numbers = MP_HOST_NEW(int64_t, list->count);
  for (int at = 0; at < list->count; at++) {
    const candidate *c = &list->items[at];
    least[at] = codes[at] = c->side.place >= 0 && c->sense == sense
                                ? c->side.place * MP_MOST_SIDES + c->side.side
                                : MP_HIGHEST;
  }
  share_least(equals, least);
  for (int at = 0; at < list->count; at++)
    numbers[at] = codes[at] == least[at] ? list->items[at].side.number : MP_HIGHEST;
  share_least(equals, numbers);
  for (mp_lid at = 0; at < matches->count && !mp_failed(); at++)
    matches->sides[at][list->items[at].sense != sense] =
        (mp_element_side){least[at] == MP_HIGHEST ? -1 : least[at] / MP_MOST_SIDES, numbers[at],
                          (int)(least[at] % MP_MOST_SIDES)};
}

mp_facet_matches mp_model_match_facets(mp_model *model, const mp_cell_groups *groups,
                                       const int64_t *numbers) {
  mp_facet_matches matches = {groups, .numbers = numbers};
  if (!mp_agree())
    return matches;
  list_facets(model, &matches);
  if (mp_comm_sum(matches.count) == 0)
    return matches;
  const candidates list = list_candidates(model, &matches);
  mp_equivalence equals = join_equal(&list);
  find_sides_with_sense(&list, &equals, false, &matches);
  find_sides_with_sense(&list, &equals, true, &matches);
  mp_equivalence_free(&equals);
  free(list.items);
  return matches;
}

// Stores the sides that a facet stands for in a set, and returns how many there are.
static int choose_sides(const mp_facet_matches *matches, mp_lid facet, uint32_t wanted,
                        mp_element_side chosen[2]) {
  const mp_lid cell = matches->facets[facet];
  const mp_element_side *found = matches->sides[facet];
  int count = 0;
  for (int way = 0; way < 2; way++)
    if (wanted >> way & 1 && found[way].place >= 0)
      chosen[count++] = found[way];
    else if (wanted >> way & 1 && is_listed_element(matches->groups, cell))
      chosen[count++] = side_of(matches, cell, MP_FRONT + way);
  for (int way = 0; way < 2 && count == 0; way++)
    if (found[way].place >= 0)
      chosen[count++] = found[way];
  return count;
}

mp_side_set mp_model_list_sides(mp_model *model, const mp_facet_matches *matches,
                                const mp_set *set) {
  const mp_lid facets = mp_failed() ? 0 : matches->count;
  MP_HOST_SCRATCH mp_element_side *found = NULL;
  int count = 0;
  int64_t strays = 0;
  for (mp_lid at = 0; at < facets; at++) {
    const uint32_t wanted = mp_class_sides_in(mp_class_of_cell(model, matches->facets[at]), set);
    mp_element_side chosen[2];
    const int sides = wanted ? choose_sides(matches, at, wanted, chosen) : 0;
    strays += wanted && sides == 0;
    for (int side = 0; side < sides; side++)
      *MP_APPEND(found, count) = chosen[side];
  }
  mp_element_side *sides = MP_MODEL_NEW(model, mp_element_side, count);
  if (sides && found)
    memcpy(sides, found, (size_t)count * sizeof *sides);
  strays = mp_comm_sum(strays);
  MP_HOST_SCRATCH int64_t *starts = mp_comm_starts(count);
  return (mp_side_set){starts[mp_ranks()], starts[mp_rank()], count, sides, strays};
}
