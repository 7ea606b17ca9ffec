#include "pipeline/files/dolfinx_tags.h"

#include "kernels/base/host.h"
#include "kernels/files/output_kernels.h"
#include "pipeline/files/set_ids.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"

#include <inttypes.h>
#include <stdlib.h>

static void require_one_type(const mp_mesh *mesh) {
  MP_HOST_SCRATCH char *names = NULL;
  int count = 0;
  for (int type = 0; type <= MP_LAST_LAGRANGE; type++)
    if (mp_type_set_holds(mesh->types, type) &&
        mp_type_dimension(type) == mp_mesh_dimension(mesh)) {
      mp_text_list_add(&names, mp_type_name(type));
      count++;
    }
  if (count > 1)
    mp_fail(MP_BAD_INPUT,
            "DOLFINx reads cells of one type, and the mesh has: %s; remove output.layout", names);
}

typedef struct {
  const mp_set *set;
  int64_t size, tag;
} tagged_set;

// A row has one tag: its block's, or else that of its smallest set, which says most about it.
static int compare_claims(const void *one, const void *other) {
  const tagged_set *a = one, *b = other;
  if (a->set->kind != b->set->kind)
    return a->set->kind < b->set->kind ? -1 : 1;
  return a->size != b->size ? (a->size < b->size ? -1 : 1) : (a->tag > b->tag) - (a->tag < b->tag);
}

static tagged_set *list_claims(const mp_mesh *mesh, bool of_facets, int *count) {
  MP_HOST_SCRATCH mp_set_extent *extents = mp_mesh_measure_sets(mesh);
  MP_HOST_SCRATCH const mp_set **sets = mp_schema_sort_sets(&mesh->schema);
  *count = 0;
  for (const mp_set **set = sets; *set; set++)
    if (of_facets ? (*set)->kind == MP_FACET_SET : (*set)->kind < MP_FACET_SET)
      sets[(*count)++] = *set;
  MP_HOST_SCRATCH int64_t *tags = mp_choose_ids(sets, *count, of_facets ? 0 : 1, INT32_MAX, "XDMF");
  tagged_set *claims = MP_HOST_NEW(tagged_set, *count);
  for (int at = 0; at < *count; at++)
    claims[at] = (tagged_set){sets[at], extents[sets[at] - mesh->schema.sets].size, tags[at]};
  qsort(claims, (size_t)*count, sizeof *claims, compare_claims);
  return claims;
}

static int32_t *tag_cells(const mp_mesh *mesh, const char *field, bool of_facets) {
  const mp_lid cells = mesh->own_cells.count;
  int32_t *tags = MP_NEW(int32_t, cells);
  mp_fill(tags, 0xff, (size_t)cells * sizeof *tags);
  int count;
  MP_HOST_SCRATCH tagged_set *claims = list_claims(mesh, of_facets, &count);
  MP_HOST_SCRATCH char *unnumbered = NULL, *covered = NULL;
  const int dimension = mp_mesh_dimension(mesh) - of_facets;
  for (const tagged_set *claim = claims; claim < claims + count; claim++) {
    const int64_t tagged = mp_comm_sum(
        (int64_t)MP_LAUNCH(mp_tag_members, cells, .rows = mp_mesh_memberships(mesh, MP_ON_CELLS),
                           .slot = claim->set->slot, .types = mesh->cells.types,
                           .dimension = dimension, .tag = (int32_t)claim->tag, .tags = tags));
    MP_HOST_SCRATCH char *label = mp_set_label(claim->set),
                         *pair = mp_format("%s = %" PRId64, label, claim->tag);
    if (tagged > 0 && !claim->set->has_id)
      mp_text_list_add(&unnumbered, pair);
    if (tagged < claim->size)
      mp_text_list_add(&covered, label);
  }
  if (!of_facets)
    MP_LAUNCH(mp_tag_members, cells, .types = mesh->cells.types, .dimension = dimension,
              .tags = tags);
  if (unnumbered)
    mp_warn("%s gives these numbers to the sets that have none: %s", field, unnumbered);
  if (covered)
    mp_warn("%s has one value for each %s, and so lacks members of these sets: %s", field,
            of_facets ? "facet" : "cell", covered);
  return tags;
}

void mp_make_dolfinx_tags(const mp_mesh *mesh, mp_field fields[MP_DOLFINX_TAGS],
                          void *values[MP_DOLFINX_TAGS]) {
  static char *const names[MP_DOLFINX_TAGS] = {"cell_tags", "facet_tags"};
  require_one_type(mesh);
  for (int at = 0; at < MP_DOLFINX_TAGS; at++) {
    fields[at] = (mp_field){names[at], NULL, MP_ON_CELLS, MP_INT32, .components = 1};
    values[at] = tag_cells(mesh, names[at], at == 1);
  }
}
