#include "pipeline/adapt/spread.h"

#include "kernels/adapt/edge_ends_kernels.h"
#include "kernels/adapt/spread_kernels.h"
#include "kernels/base/host.h"
#include "pipeline/mesh/fields.h"
#include "pipeline/parallel/comm.h"

mp_spreader mp_spreader_create(const mp_mesh *mesh, const mp_index_map *verts,
                               const mp_edge_point *sources, mp_lid count) {
  const mp_overlap *overlap = mp_mesh_overlap(mesh);
  const mp_lid owned = mesh->verts.own.count;
  MP_SCRATCH double *points = mp_overlap_fetched(overlap, mesh->points, sizeof(mp_vec));
  MP_SCRATCH uint64_t *regions = mp_mesh_regions(mesh, NULL);
  mp_spreader spreader = {mesh,
                          .boundary = mp_boundary_find(mesh, points, regions, mp_corner_cosine(NAN),
                                                       mp_corner_cosine(NAN))};
  if (spreader.boundary.is_of_volume)
    spreader.solid_stars = mp_stars_create(&overlap->shared.cells, owned);
  spreader.strata = MP_NEW(uint8_t, mp_index_map_count(&overlap->verts));
  MP_LAUNCH(mp_find_strata, owned, spreader.boundary.features, spreader.boundary.stars,
            spreader.strata);
  mp_index_map_bcast(&overlap->verts, spreader.strata, sizeof *spreader.strata);

  const mp_ragged layout = mp_ragged_uniform(count, 2);
  MP_SCRATCH mp_lid *ends = MP_NEW(mp_lid, layout.items);
  MP_LAUNCH(mp_list_edge_ends, count, sources, NULL, false, ends);
  spreader.edges = mp_star_queries_send(mesh, verts, &layout, ends);
  return spreader;
}

void mp_spreader_free(mp_spreader *spreader) {
  mp_boundary_free(&spreader->boundary);
  mp_stars_free(&spreader->solid_stars);
  MP_FREE(spreader->strata);
  mp_star_queries_free(&spreader->edges);
}

// A mesh with no vertex inside could hold any value there.
static uint64_t *collect_inner_bits(const mp_spreader *s, mp_stored_field field) {
  const int inside = s->boundary.is_of_volume ? MP_IN_A_VOLUME : MP_ON_A_SHEET;
  const mp_stars stars = s->boundary.is_of_volume ? s->solid_stars : s->boundary.stars;
  MP_HOST_SCRATCH uint64_t *found = MP_HOST_NEW(uint64_t, field.components + 1);
  for (int at = 0; at <= field.components; at++)
    found[at] = at > 0 && !found[0]
                    ? UINT64_MAX
                    : mp_comm_reduce(
                          MP_OP_OR, MP_LAUNCH(mp_collect_inner_bits, s->mesh->verts.own.count,
                                              .strata = s->strata, .inside = inside, .stars = stars,
                                              .field = field, .component = at - 1));
  uint64_t *bits = MP_NEW(uint64_t, field.components);
  mp_upload(bits, found + 1, (size_t)field.components * sizeof *bits);
  return bits;
}

void *mp_spreader_apply(const void *spreader, mp_stored_field own_values, mp_spread how) {
  const mp_spreader *s = spreader;
  const mp_overlap *overlap = mp_mesh_overlap(s->mesh);
  const size_t row_bytes = (size_t)own_values.bytes * (size_t)own_values.components;
  mp_stored_field field = own_values;
  MP_SCRATCH const void *with_ghosts = field.values =
      mp_overlap_fetched(overlap, own_values.values, row_bytes);
  MP_SCRATCH uint64_t *inner_bits = collect_inner_bits(s, own_values);
  MP_SCRATCH void *answers = mp_alloc(s->edges.layout.rows, row_bytes);
  MP_LAUNCH(mp_spread_values, (int64_t)s->edges.layout.rows * field.components,
            .ends = s->edges.verts, .features = s->boundary.features,
            .sheets = {s->boundary.shared.cells, s->boundary.stars},
            .solids = {overlap->shared.cells, s->solid_stars}, .strata = s->strata, .field = field,
            .how = how, .inner_bits = inner_bits, .spread = answers);
  void *rows = mp_alloc(s->edges.route.sent, row_bytes);
  mp_route_answer(&s->edges.route, answers, row_bytes, rows);
  return rows;
}
