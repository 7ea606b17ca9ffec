#include "pipeline/export/puml_codes.h"

#include "io/formats/puml/puml.h"
#include "kernels/array/primitives.h"
#include "pipeline/export/element_sides.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/scatter.h"

#include <stdlib.h>

// A set's claim on a face. Of those on one face, the first in the order of these members wins.
typedef struct {
  int64_t face;
  uint32_t is_from_behind, code;
} claim;

typedef struct {
  claim *items;
  int count;
} claims;

static int compare_claims(const void *one, const void *other) {
  const claim *a = one, *b = other;
  return a->face != b->face                       ? (a->face < b->face ? -1 : 1)
         : a->is_from_behind != b->is_from_behind ? (a->is_from_behind ? 1 : -1)
                                                  : (a->code > b->code) - (a->code < b->code);
}

static void add_claims(const mp_facet_matches *matches, const mp_set *set, uint32_t code,
                       claims *list) {
  const mp_model *model = matches->groups->model;
  int64_t strays = 0;
  for (mp_lid at = 0; at < matches->count && !mp_failed(); at++) {
    const uint32_t sides = mp_class_sides_in(mp_class_of_cell(model, matches->facets[at]), set);
    const mp_element_side *found = matches->sides[at];
    strays += sides && found[0].place < 0 && found[1].place < 0;
    for (int way = 0; way < 2 && sides; way++) {
      const bool is_from_behind = !(sides >> way & 1) && found[1 - way].place >= 0;
      if (found[way].place >= 0)
        *MP_APPEND(list->items, list->count) =
            (claim){found[way].place * MP_PUML_FACES + found[way].side, is_from_behind, code};
    }
  }
  MP_HOST_SCRATCH char *label = mp_set_label(set);
  strays = mp_comm_sum(strays);
  if (strays > 0)
    mp_warn("%" PRId64 " facets of the set \"%s\" are left out: PUML holds only the faces of tets",
            strays, label);
}

// Returns those that arrive at this rank's tets, in order.
static claims send_to_tets(mp_model *model, const claims *made, mp_lid own_tets) {
  MP_HOST_SCRATCH mp_gid *places = MP_HOST_NEW(mp_gid, made->count);
  for (int at = 0; at < made->count; at++)
    places[at] = made->items[at].face / MP_PUML_FACES;
  MP_SCRATCH mp_gid *ids = mp_alloc_from_host(places, made->count, sizeof *places);
  mp_distribution own = mp_distribution_from_count(own_tets);
  mp_scatter scatter = mp_scatter_create(&own, ids, made->count);
  MP_SCRATCH claim *moved = mp_route_move(
      &scatter.route, mp_alloc_from_host(made->items, made->count, sizeof(claim)), sizeof(claim));
  claims arrived = {mp_model_download(model, moved, scatter.route.arrived, sizeof *moved),
                    (int)scatter.route.arrived};
  arrived.count = mp_failed() ? 0 : arrived.count;
  for (int at = 0; at < arrived.count; at++)
    arrived.items[at].face -= own.first * MP_PUML_FACES;
  if (arrived.count > 0)
    qsort(arrived.items, (size_t)arrived.count, sizeof *arrived.items, compare_claims);
  mp_scatter_free(&scatter);
  mp_distribution_free(&own);
  return arrived;
}

static mp_coded_faces settle(mp_model *model, claims sorted) {
  mp_coded_faces coded = {MP_MODEL_NEW(model, int64_t, sorted.count),
                          MP_MODEL_NEW(model, uint32_t, sorted.count), 0};
  int64_t contested = 0;
  for (int at = 0, end; at < sorted.count && !mp_failed(); at = end) {
    const claim *winner = &sorted.items[at];
    bool is_contested = false;
    for (end = at + 1; end < sorted.count && sorted.items[end].face == winner->face; end++)
      is_contested |= sorted.items[end].is_from_behind == winner->is_from_behind &&
                      sorted.items[end].code != winner->code;
    contested += is_contested;
    coded.faces[coded.count] = winner->face;
    coded.codes[coded.count++] = winner->code;
  }
  contested = mp_comm_sum(contested);
  if (contested > 0)
    mp_warn("%" PRId64 " faces are in several facet sets, and the PUML file gives each only the "
            "lowest of their codes",
            contested);
  return coded;
}

mp_coded_faces mp_model_code_faces(mp_model *model, const mp_cell_groups *tets,
                                   const mp_set *const *sets, const int64_t *codes) {
  const mp_facet_matches matches = mp_model_match_facets(model, tets, NULL);
  claims made = {0};
  for (int at = 0; sets[at]; at++)
    add_claims(&matches, sets[at], (uint32_t)codes[at], &made);
  const claims arrived =
      send_to_tets(model, &made, tets->count > 0 ? tets->groups->cells.count : 0);
  free(made.items);
  return settle(model, arrived);
}
