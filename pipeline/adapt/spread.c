#include "pipeline/adapt/spread.h"

#include "kernels/adapt/spread_kernels.h"
#include "pipeline/mesh/fields.h"

mp_spreader mp_spreader_create(const mp_mesh *mesh, const mp_edge_point *sources, mp_lid count) {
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
  MP_LAUNCH(mp_list_edge_ends, count, sources, ends);
  spreader.edges = mp_star_queries_send(mesh, &layout, ends);
  return spreader;
}

void mp_spreader_free(mp_spreader *spreader) {
  mp_boundary_free(&spreader->boundary);
  mp_stars_free(&spreader->solid_stars);
  MP_FREE(spreader->strata);
  mp_star_queries_free(&spreader->edges);
}

void *mp_spreader_apply(const void *spreader, mp_stored_field own_values, mp_spread how) {
  const mp_spreader *s = spreader;
  const mp_overlap *overlap = mp_mesh_overlap(s->mesh);
  const size_t row_bytes = (size_t)own_values.bytes * (size_t)own_values.components;
  mp_stored_field field = own_values;
  MP_SCRATCH const void *with_ghosts = field.values =
      mp_overlap_fetched(overlap, own_values.values, row_bytes);
  MP_SCRATCH void *answers = mp_alloc(s->edges.layout.rows, row_bytes);
  MP_LAUNCH(mp_spread_values, (int64_t)s->edges.layout.rows * field.components,
            .ends = s->edges.verts, .features = s->boundary.features,
            .sheets = {s->boundary.shared.cells, s->boundary.stars},
            .solids = {overlap->shared.cells, s->solid_stars}, .strata = s->strata, .field = field,
            .how = how, .spread = answers);
  void *rows = mp_alloc(s->edges.route.sent, row_bytes);
  mp_route_answer(&s->edges.route, answers, row_bytes, rows);
  return rows;
}
