#include "pipeline/locate/samples.h"

#include "kernels/array/primitives.h"
#include "pipeline/mesh/blend.h"

mp_samples mp_samples_create(const mp_locator *locator, mp_association association,
                             mp_location *places, mp_lid count) {
  mp_spot *own = MP_NEW(mp_spot, count);
  uint64_t *ranks = MP_NEW(uint64_t, count);
  MP_LAUNCH(mp_address_places, count, places, own, ranks);
  mp_free(places);
  mp_samples samples = {locator->mesh, association, .route = mp_route_create(ranks, count)};
  MP_SCRATCH mp_spot *spots = mp_route_move(&samples.route, own, sizeof *own);
  const mp_lid arrived = (mp_lid)samples.route.arrived;
  mp_stencils *stencils = &samples.stencils;
  stencils->layout = mp_ragged_uniform(
      arrived, locator->mesh->types & MP_SOLID_TYPES & ~MP_TYPE_BIT(MP_TET) ? MP_MOST_CORNERS : 4);
  stencils->nearest = MP_NEW(mp_lid, arrived);
  if (association == MP_ON_POINTS) {
    stencils->rows = MP_NEW(mp_lid, stencils->layout.items);
    stencils->weights = MP_NEW(double, stencils->layout.items);
  }
  MP_LAUNCH(mp_weigh_spots, arrived, locator->pieces.cells, locator->piece_to_cell, spots,
            *stencils);
  return samples;
}

void mp_samples_free(mp_samples *samples) {
  mp_route_free(&samples->route);
  MP_FREE(samples->stencils.rows);
  MP_FREE(samples->stencils.weights);
  MP_FREE(samples->stencils.nearest);
}

static void *send_back(const mp_samples *samples, MP_TAKES void *answers, size_t row_bytes) {
  void *rows = mp_alloc(samples->route.sent, row_bytes);
  mp_route_answer(&samples->route, answers, row_bytes, rows);
  mp_free(answers);
  return rows;
}

void *mp_samples_copy(const mp_samples *samples, const void *own_rows, size_t row_bytes) {
  const bool has_ghosts = samples->association == MP_ON_POINTS;
  MP_SCRATCH void *with_ghosts =
      has_ghosts ? mp_index_map_with_ghosts(&samples->mesh->verts, own_rows, row_bytes) : NULL;
  return send_back(samples,
                   mp_gather(has_ghosts ? with_ghosts : own_rows, row_bytes,
                             samples->stencils.nearest, samples->stencils.layout.rows),
                   row_bytes);
}

void *mp_samples_take(const mp_samples *samples, int field) {
  const mp_mesh *mesh = samples->mesh;
  const size_t row_bytes = mp_field_row_bytes(&mesh->schema.fields[field]);
  const mp_field_rule rule = mp_rule_of(&mesh->schema.fields[field]);
  if (samples->association == MP_ON_CELLS || rule == MP_RULE_COPY || rule == MP_RULE_ID)
    return mp_samples_copy(samples, mesh->field_values[field], row_bytes);
  mp_stored_field stored = mp_mesh_stored_field(mesh, field);
  MP_SCRATCH const void *with_ghosts = stored.values =
      mp_index_map_with_ghosts(&mesh->verts, stored.values, row_bytes);
  const int64_t count = samples->stencils.layout.rows;
  void *answers = mp_alloc(count, row_bytes);
  if (rule == MP_RULE_MARKER)
    MP_LAUNCH(mp_sample_markers, count * stored.components, samples->stencils, stored, answers);
  else
    mp_mesh_blend_by_stencils(mesh, field, &samples->stencils, with_ghosts, answers);
  return send_back(samples, answers, row_bytes);
}

mp_deposits mp_samples_plan_deposits(const mp_samples *samples, const mp_lid *givers,
                                     mp_row_ids giver_ids) {
  const mp_stencils *stencils = &samples->stencils;
  const bool on_points = samples->association == MP_ON_POINTS;
  const mp_distribution *own = mp_mesh_rows(samples->mesh, samples->association);
  const int width = on_points ? stencils->layout.width : 1;
  MP_SCRATCH mp_gid *takers =
      send_back(samples,
                on_points ? mp_index_map_to_global(&samples->mesh->verts, stencils->rows,
                                                   stencils->layout.items)
                          : mp_ids_of_rows((mp_row_ids){own->first, own->count, NULL},
                                           stencils->nearest, stencils->layout.rows),
                (size_t)width * sizeof *takers);
  MP_SCRATCH double *shares =
      on_points ? send_back(samples,
                            mp_duplicate(stencils->weights, stencils->layout.items, sizeof *shares),
                            (size_t)width * sizeof *shares)
                : NULL;
  const mp_lid count = mp_narrow(samples->route.sent * width);
  mp_deposit *list = MP_NEW(mp_deposit, count);
  MP_LAUNCH(mp_list_deposits, count, .width = width, .takers = takers, .shares = shares,
            .givers = givers, .giver_ids = giver_ids, .deposits = list);
  return mp_deposits_create(own, list, count);
}
