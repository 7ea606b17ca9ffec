#include "pipeline/adapt/curving.h"

#include "kernels/adapt/bend_kernels.h"
#include "kernels/adapt/curving_kernels.h"
#include "kernels/adapt/edge_ends_kernels.h"
#include "kernels/array/primitives.h"
#include "kernels/base/status.h"
#include "kernels/mesh/stars_kernels.h"
#include "pipeline/geometry/boundary.h"
#include "pipeline/geometry/guard.h"
#include "pipeline/mesh/corners.h"
#include "pipeline/mesh/fields.h"
#include "pipeline/mesh/points.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"

void mp_curving_check(const mp_curving_options *options) {
  MP_CHECK_RANGE_OR_OFF(options, feature_angle, 0, 90);
  if (!options->curved && !isnan(options->feature_angle))
    mp_refuse("feature_angle",
              "feature_angle tells curved where the creases are; add curved = true");
}

typedef struct {
  const mp_mesh *mesh;
  const mp_edge_point *edges;
  mp_fit_curve_halves_args fit;
} curver;

static mp_curve_half *ask_ends(curver *c, const mp_lid *chosen, mp_lid count, int end) {
  const mp_ragged layout = mp_ragged_uniform(count, 2);
  MP_SCRATCH mp_lid *ends = MP_NEW(mp_lid, layout.items);
  MP_LAUNCH(mp_list_edge_ends, count, c->edges, chosen, end, ends);
  mp_star_queries queries = mp_star_queries_send(c->mesh, &c->mesh->verts, &layout, ends);
  MP_SCRATCH mp_curve_half *answers = c->fit.halves = MP_NEW(mp_curve_half, queries.layout.rows);
  c->fit.ends = queries.verts;
  c->fit.are_reversed = end;
  mp_fit_curve_halves(queries.layout.rows, c->fit);
  mp_curve_half *halves = MP_NEW(mp_curve_half, count);
  mp_route_answer(&queries.route, answers, sizeof *answers, halves);
  mp_star_queries_free(&queries);
  return halves;
}

// In batches, as the halves are large.
static void fit_edges(curver *c, const mp_row_map *chosen, double *offsets) {
  enum { BATCH = 1 << 20 };
  const int64_t most = (int64_t)mp_comm_reduce(MP_OP_MAX, (uint64_t)chosen->new_rows);
  for (int64_t done = 0; done < most && mp_agree(); done += BATCH) {
    const mp_lid first = (mp_lid)MP_MIN(done, chosen->new_rows),
                 count = MP_MIN(BATCH, chosen->new_rows - first);
    MP_SCRATCH mp_curve_half *one = ask_ends(c, chosen->new_to_old + first, count, 0);
    MP_SCRATCH mp_curve_half *other = ask_ends(c, chosen->new_to_old + first, count, 1);
    MP_SCRATCH double *found = MP_NEW(double, 3 * (int64_t)count);
    MP_LAUNCH(mp_join_curve_halves, count, {one, other}, found);
    mp_place_into(offsets, found, sizeof(mp_vec), chosen->new_to_old + first, count);
  }
}

double *mp_mesh_find_curve_offsets(const mp_mesh *mesh, const mp_curving_options *options,
                                   const mp_edge_point *edges, mp_lid count) {
  // Above the bends of a coarse bore, and below those of a chamfer.
  const double cosine =
      mp_cosine_beyond(isnan(options->feature_angle) ? 40 : options->feature_angle);
  MP_SCRATCH double *points =
      mp_overlap_fetched(mp_mesh_overlap(mesh), mesh->points, sizeof(mp_vec));
  MP_SCRATCH uint64_t *regions = mp_mesh_regions(mesh, NULL);
  mp_boundary boundary = mp_boundary_find(mesh, points, regions, cosine, cosine);
  MP_SCRATCH int32_t *is_on_it = MP_NEW(int32_t, mp_index_map_count(&mesh->verts)),
                     *may_curve = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_flag_verts_with_cells, mesh->verts.own.count, boundary.stars, is_on_it);
  mp_index_map_bcast(&mesh->verts, is_on_it, sizeof *is_on_it);
  MP_LAUNCH(mp_flag_edges_among, count, edges, is_on_it, may_curve);
  mp_row_map chosen = mp_row_map_create(may_curve, NULL, count);
  double *offsets = MP_NEW_ZEROED(double, 3 * (int64_t)count);
  fit_edges(&(curver){mesh,
                      edges,
                      {.faces = boundary.shared.cells,
                       .stars = boundary.stars,
                       .features = boundary.features,
                       .points = points,
                       .crease_cosine = cosine,
                       .rounding = mesh->schema.point_type == MP_FLOAT32 ? 0x1p-23 : 0x1p-44}},
            &chosen, offsets);
  mp_row_map_free(&chosen);
  mp_boundary_free(&boundary);
  return offsets;
}

void mp_mesh_keep_offsets(mp_mesh *mesh, double *offsets) {
  mp_mesh_add_field(
      mesh, (mp_field){"offsets", NULL, MP_ON_POINTS, MP_FLOAT64, 3, .is_scratch = true}, offsets);
}

// Cells may lose half of the mesh's least quality.
static mp_gid guard_linear_cells(mp_mesh *mesh, const mp_ties *ties, double *points) {
  mp_guard guard = mp_guard_create(mesh, true);
  guard.floor = guard.floor > 0 ? guard.floor / 2 : guard.floor;
  guard.ties = ties;
  MP_SCRATCH double *moved = mp_overlap_fetched(mp_mesh_overlap(mesh), points, sizeof(mp_vec));
  const mp_gid held = mp_guard_settle(&guard, NULL, NAN, moved);
  mp_guard_free(&guard);
  mp_copy(mesh->points, moved, (size_t)mesh->verts.own.count * sizeof(mp_vec));
  return held;
}

static mp_gid guard_quadratic_cells(mp_mesh *mesh, const mp_ties *ties, double *points) {
  const mp_index_map *verts = &mesh->verts;
  const mp_lid owned = verts->own.count, count = mp_index_map_count(verts);
  mp_mesh storage, *corners = mp_mesh_view_corners(mesh, &storage);
  const bool is_volume = corners->types & MP_SOLID_TYPES;
  const mp_quality_context context = {corners->cells, NULL, is_volume,
                                      is_volume ? -1 : mp_mesh_flat_axis(mesh)};
  MP_SCRATCH double *start = mp_mesh_points_with_ghosts(mesh);
  MP_SCRATCH int32_t *has_moved = MP_NEW(int32_t, count), *retreats = MP_NEW_ZEROED(int32_t, owned);
  mp_fill(has_moved, 1, (size_t)count * sizeof *has_moved);
  mp_ties_apply(ties, start, points, NULL);
  for (bool goes_on = true; goes_on;) {
    MP_SCRATCH int32_t *must_retreat = MP_NEW_ZEROED(int32_t, count);
    mp_index_map_bcast(verts, points, sizeof(mp_vec));
    mp_index_map_bcast(verts, has_moved, sizeof *has_moved);
    MP_LAUNCH(mp_check_bent_cells, mesh->own_cells.count, .corners = context, .cells = mesh->cells,
              .start = start, .points = points, .has_moved = has_moved,
              .must_retreat = must_retreat);
    mp_index_map_reduce_flags(verts, must_retreat);
    mp_orbits_share_flags(ties->orbits, must_retreat);
    goes_on = mp_comm_sum((int64_t)MP_LAUNCH(mp_unbend, owned, .start = start, .points = points,
                                             .must_retreat = must_retreat, .has_moved = has_moved,
                                             .retreats = retreats)) > 0;
  }
  mp_mesh_free_corner_view(corners, mesh);
  mp_copy(mesh->points, points, (size_t)owned * sizeof(mp_vec));
  return mp_count_flags(retreats, owned);
}

mp_curving_result mp_mesh_bend(mp_mesh *mesh) {
  const bool is_linear = !(mesh->types & ~MP_LINEAR_TYPES);
  if (is_linear) // The guard must not move the rows later.
    mp_overlap_of(mesh);
  const int last = mesh->schema.field_count - 1;
  MP_SCRATCH double *points = MP_NEW(double, 3 * (int64_t)mp_index_map_count(&mesh->verts));
  mp_curving_result result = {
      .curved_points = mp_comm_sum((int64_t)MP_LAUNCH(
          mp_add_offsets, mesh->verts.own.count, mesh->points, mesh->field_values[last], points))};
  mp_mesh_remove_field(mesh, last);
  if (result.curved_points == 0)
    return result;
  mp_orbits orbits = is_linear ? mp_mesh_find_orbits_or_twins(mesh) : mp_mesh_find_orbits(mesh);
  const mp_ties ties = {&orbits, .periodicity = &mesh->schema.periodicity};
  result.held_back = (is_linear ? guard_linear_cells : guard_quadratic_cells)(mesh, &ties, points);
  mp_orbits_free(&orbits);
  return result;
}
