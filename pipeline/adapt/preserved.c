#include "pipeline/adapt/preserved.h"

#include "kernels/adapt/preserved_kernels.h"
#include "kernels/base/host.h"
#include "pipeline/mesh/fields.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>

enum { MOST_COMPONENTS = 64 };

static mp_preserved find_fields(const mp_schema *schema, const char *const *names) {
  mp_preserved preserved = {0};
  for (; names && *names; names++) {
    const int field = mp_schema_require_field(schema, "preserve", *names, MP_WANT_POINTS);
    if (field >= 0 && !mp_list_holds(preserved.fields, preserved.count, field)) {
      *MP_APPEND(preserved.fields, preserved.count) = field;
      preserved.components += schema->fields[field].components;
    }
  }
  if (preserved.components > MOST_COMPONENTS) {
    mp_refuse("preserve", "these fields have %d components together; name at most %d",
              preserved.components, MOST_COMPONENTS);
    preserved.count = preserved.components = 0;
  }
  return preserved;
}

void mp_preserved_check(const mp_schema *schema, const char *const *names) {
  free(find_fields(schema, names).fields);
}

// An error of the field's whole range counts as much as a distance of `length`.
static void measure_ranges(const mp_mesh *mesh, int at, double length, mp_field_range *ranges) {
  const mp_stored_field field = mp_mesh_stored_field(mesh, at);
  double widest = 0;
  for (int component = 0; component < field.components; component++) {
    uint64_t bits[2];
    for (int most = 0; most < 2; most++)
      bits[most] = MP_LAUNCH(mp_find_finite_extreme, mesh->verts.own.count, field, component, most);
    mp_comm_reduce_each(MP_OP_MIN, bits, 2);
    if (bits[0] != MP_NOTHING)
      ranges[component] =
          (mp_field_range){mp_real_of_ordered(bits[0]), mp_real_of_ordered(~bits[1]), 0};
    widest = fmax(widest, ranges[component].high - ranges[component].low);
  }
  const double weight = (length / widest) * (length / widest);
  for (int component = 0; component < field.components; component++)
    ranges[component].weight = isfinite(weight) ? weight : 0;
}

mp_preserved mp_preserved_create(const mp_mesh *mesh, const char *const *names) {
  const double share_of_diagonal = 0.2;
  mp_preserved preserved = find_fields(&mesh->schema, names);
  if (preserved.count == 0)
    return preserved;
  const mp_box box = mp_mesh_box(mesh);
  const double length = share_of_diagonal * mp_box_diagonal(box);
  MP_HOST_SCRATCH mp_field_range *ranges = MP_HOST_NEW(mp_field_range, preserved.components);
  for (int at = 0, first = 0; at < preserved.count; at++) {
    measure_ranges(mesh, preserved.fields[at], length, ranges + first);
    first += mesh->schema.fields[preserved.fields[at]].components;
  }
  preserved.ranges = mp_alloc_from_host(ranges, preserved.components, sizeof *ranges);
  return preserved;
}

void mp_preserved_free(mp_preserved *preserved) {
  free(preserved->fields);
  mp_free(preserved->ranges);
  *preserved = (mp_preserved){0};
}

void mp_preserved_fit(const mp_preserved *preserved, const mp_mesh *mesh, const double *weights,
                      mp_one_rings *rings) {
  if (preserved->count == 0)
    return;
  rings->fits =
      MP_NEW(double, MP_FIT_WIDTH(preserved->components) * (int64_t)mesh->verts.own.count);
  for (int at = 0, first = 0; at < preserved->count; at++) {
    mp_stored_field field = mp_mesh_stored_field(mesh, preserved->fields[at]);
    MP_SCRATCH void *values = mp_overlap_fetched(mp_mesh_overlap(mesh), field.values,
                                                 (size_t)field.components * (size_t)field.bytes);
    field.values = values;
    MP_LAUNCH(mp_fit_field, mesh->verts.own.count, *rings, weights, field, first);
    first += field.components;
  }
}

void mp_preserved_store(const mp_preserved *preserved, const mp_mesh *mesh,
                        const mp_one_rings *rings, const mp_edge_point *collapses, mp_lid count,
                        void *const *field_values) {
  for (int at = 0, first = 0; at < preserved->count; at++) {
    const mp_stored_field field = mp_mesh_stored_field(mesh, preserved->fields[at]);
    void *values = field_values[preserved->fields[at]];
    if (values)
      MP_LAUNCH(mp_store_fits, (int64_t)count * field.components, .rings = *rings,
                .collapses = collapses, .field = field, .first_fit = first, .values = values);
    first += field.components;
  }
}
