#include "pipeline/remesh/metric.h"

#include "kernels/geometry/boundary_kernels.h"
#include "kernels/remesh/gradation_kernels.h"
#include "kernels/remesh/hessian_kernels.h"
#include "kernels/remesh/metric_kernels.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/mesh/fields.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"
#include "pipeline/remesh/periodic_changes.h"

#include <inttypes.h>

static void fetch_metrics(const mp_remesh *remesh) {
  mp_index_map_bcast(&remesh->verts, remesh->complex.metrics,
                     (size_t)remesh->complex.metric_width * sizeof(double));
}

static void read_tensors(const mp_remesh *remesh, const mp_mesh *mesh, const char *name) {
  const int at =
      mp_schema_require_field(&mesh->schema, "metric", name, MP_WANT_POINTS | MP_WANT_TENSOR);
  const int flat_axis = remesh->complex.dimension == 2 ? mp_mesh_flat_axis(mesh) : -1;
  if (at < 0)
    return;
  const uint64_t first = mp_comm_reduce(
      MP_OP_MIN,
      MP_LAUNCH(mp_read_tensors, remesh->complex.owned, mp_mesh_stored_field(mesh, at), flat_axis,
                mp_mesh_own_ids(mesh, MP_ON_POINTS), remesh->complex.metrics));
  if (first != MP_NOTHING)
    mp_refuse("metric",
              "that field is not finite, symmetric and positive definite at point %" PRIu64
              "; six components are xx, yy, zz, xy, yz, xz",
              first);
}

static double *recover_gradients(const mp_remesh *remesh, MP_TAKES double *values, int width) {
  mp_index_map_bcast(&remesh->verts, values, (size_t)width * sizeof *values);
  double *gradients = MP_NEW(double, 3 * width * (int64_t)mp_index_map_count(&remesh->verts));
  MP_LAUNCH(mp_recover_gradients, (int64_t)width * remesh->complex.owned, remesh->complex, values,
            width, gradients);
  mp_free(values);
  return gradients;
}

// The sum of the components' absolute Hessians. `*largest` gets the largest size of a value.
static mp_tensor *sum_hessians(const mp_remesh *remesh, const mp_mesh *mesh, const char *name,
                               double *largest) {
  const int at = mp_schema_require_field(&mesh->schema, "error", name, MP_WANT_POINTS);
  const mp_lid owned = remesh->complex.owned, count = mp_index_map_count(&remesh->verts);
  mp_tensor *sums = MP_NEW_ZEROED(mp_tensor, count);
  for (int part = 0; at >= 0 && part < mesh->schema.fields[at].components && mp_agree(); part++) {
    double *values = MP_NEW(double, count);
    const uint64_t first = mp_comm_reduce(
        MP_OP_MIN, MP_LAUNCH(mp_read_component, owned, mp_mesh_stored_field(mesh, at), part,
                             mp_mesh_own_ids(mesh, MP_ON_POINTS), values));
    if (first != MP_NOTHING)
      mp_refuse("error", "that field is not finite at point %" PRIu64, first);
    *largest = fmax(*largest, mp_largest_of((mp_sample){values, NULL}, owned));
    MP_SCRATCH double *derivatives =
        recover_gradients(remesh, recover_gradients(remesh, values, 1), 3);
    MP_LAUNCH(mp_add_hessians, owned, remesh->complex, derivatives, sums);
  }
  mp_index_map_bcast(&remesh->verts, sums, sizeof *sums);
  return sums;
}

static void follow_error(const mp_remesh *remesh, const mp_mesh *mesh, const char *name,
                         double extent) {
  const mp_lid owned = remesh->complex.owned;
  double largest = 0;
  MP_SCRATCH mp_tensor *hessians = sum_hessians(remesh, mesh, name, &largest);
  MP_SCRATCH int64_t *marks = mp_mesh_mark_outline(mesh);
  MP_SCRATCH int32_t *is_outer = MP_NEW(int32_t, mp_index_map_count(&remesh->verts));
  MP_LAUNCH(mp_flag_marked, owned, marks, is_outer);
  mp_index_map_bcast(&remesh->verts, is_outer, sizeof *is_outer);
  MP_SCRATCH mp_tensor *mended = MP_NEW(mp_tensor, owned);
  MP_LAUNCH(mp_mend_outer_hessians, owned, remesh->complex, hessians, is_outer, mended);
  const double unit =
      mp_real_of(mp_comm_reduce(MP_OP_MAX, MP_LAUNCH(mp_largest_trace, owned, mended)));
  const bool is_linear = !(unit * extent * extent > 1e-7 * largest);
  if (is_linear)
    mp_warn("the field %s is linear, so adapt makes the cells even", name);
  MP_LAUNCH(mp_metrics_from_hessians, owned, remesh->complex, mended, is_linear ? 0 : unit, extent);
}

static void grade(const mp_remesh *remesh, double gradation) {
  enum { MOST_TENSOR_SWEEPS = 100 }; // Unlike sizes, they need not settle.
  const mp_complex *complex = &remesh->complex;
  const mp_lid count = mp_index_map_count(&remesh->verts);
  MP_SCRATCH int32_t *had_changed = NULL;
  for (int sweep = 0; complex->metric_width == MP_SIZE_WIDTH || sweep < MOST_TENSOR_SWEEPS;
       sweep++) {
    MP_SCRATCH double *old =
        mp_duplicate(complex->metrics, (int64_t)count * complex->metric_width, sizeof *old);
    MP_SCRATCH int32_t *has_changed = MP_NEW(int32_t, count);
    const uint64_t changes =
        MP_LAUNCH(mp_grade_metrics, complex->owned, .complex = *complex, .old_metrics = old,
                  .had_changed = had_changed, .growth = gradation - 1, .has_changed = has_changed);
    fetch_metrics(remesh);
    if (mp_comm_sum((int64_t)changes) == 0)
      return;
    mp_index_map_bcast(&remesh->verts, has_changed, sizeof *has_changed);
    MP_SWAP(had_changed, has_changed);
  }
}

double mp_remesh_expect_cells(const mp_remesh *remesh) {
  const mp_complex *complex = &remesh->complex;
  MP_SCRATCH double *counts = MP_NEW(double, complex->cell_count);
  MP_LAUNCH(mp_expect_cells, complex->cell_count, *complex, counts);
  return mp_sum_of((mp_sample){counts, NULL}, complex->cell_count);
}

// The factor for all sizes that would give so many cells, were there no limits.
static double scale_for(const mp_remesh *remesh, double cells) {
  const double ratio = mp_remesh_expect_cells(remesh) / cells;
  return ratio > 1e-200 && ratio < 1e200 ? mp_power(ratio, 1.0 / remesh->complex.dimension) : 1;
}

// Limits and gradation change the count, so the scale is found in rounds, each from the raw metric.
static void fit(const mp_remesh *remesh, mp_size_rule rule, double gradation, int64_t cells) {
  enum { MOST_ROUNDS = 12 };
  const mp_complex *complex = &remesh->complex;
  const int64_t values = (int64_t)mp_index_map_count(&remesh->verts) * complex->metric_width;
  MP_SCRATCH double *raw = cells > 0 ? mp_duplicate(complex->metrics, values, sizeof *raw) : NULL;
  rule.scale = cells > 0 ? scale_for(remesh, (double)cells) : 1;
  for (int round = 1; mp_agree(); round++) {
    MP_LAUNCH(mp_limit_metrics, mp_index_map_count(&remesh->verts), *complex, rule);
    if (!isnan(gradation))
      grade(remesh, gradation);
    const double correction = cells > 0 ? scale_for(remesh, (double)cells) : 1;
    if (fabs(correction - 1) < 0.015 || round == MOST_ROUNDS)
      return;
    rule.scale *= correction * (round > 2 ? correction : 1);
    mp_copy(complex->metrics, raw, (size_t)values * sizeof *raw);
  }
}

void mp_remesh_make_metric(mp_remesh *remesh, mp_backdrop *backdrop, const mp_mesh *mesh,
                           const mp_adapt_options *options) {
  mp_complex *complex = &remesh->complex;
  const mp_lid count = mp_index_map_count(&remesh->verts);
  const mp_box box = mp_mesh_box(mesh);
  const double extent = mp_box_diagonal(box);
  mp_size_rule *rule = &backdrop->background.sizes;
  rule->least = fmax(options->min_size, 1e-12 * extent);
  rule->most = fmax(rule->least, fmin(options->max_size, (options->error ? 1 : 1e3) * extent));
  complex->metric_width = options->metric || options->error ? MP_TENSOR_WIDTH : MP_SIZE_WIDTH;
  complex->metrics = MP_NEW_ZEROED(double, (int64_t)count * complex->metric_width);
  if (!isnan(options->size.real)) {
    rule->scale = options->size.real;
    MP_LAUNCH(mp_look_up_metrics, complex->owned, *complex, backdrop->background);
    fetch_metrics(remesh);
    if (options->cells > 0)
      mp_remesh_scale_metric(remesh, backdrop, (double)options->cells);
    return;
  }
  if (options->size.text) {
    MP_SCRATCH double *sizes =
        mp_mesh_vert_sizes(mesh, "size", options->size.text,
                           (mp_value_rule){MP_ABOVE_ZERO, INFINITY, false, "above 0"});
    mp_copy(complex->metrics, sizes, (size_t)complex->owned * sizeof *sizes);
  } else if (options->metric) {
    read_tensors(remesh, mesh, options->metric);
  } else if (options->error) {
    follow_error(remesh, mesh, options->error, extent);
  } else {
    MP_LAUNCH(mp_take_local_sizes, complex->owned, *complex);
  }
  mp_remesh_tie_metrics(remesh);
  fetch_metrics(remesh);
  fit(remesh, *rule, isnan(options->gradation) && options->error ? 1.5 : options->gradation,
      options->cells);
  mp_backdrop_take_metrics(backdrop, remesh);
}

void mp_remesh_scale_metric(mp_remesh *remesh, mp_backdrop *backdrop, double cells) {
  const mp_size_rule *rule = &backdrop->background.sizes;
  const double scale = rule->scale * scale_for(remesh, cells);
  backdrop->background.sizes.scale =
      backdrop->metric_width ? scale : fmin(fmax(scale, rule->least), rule->most);
  MP_LAUNCH(mp_look_up_metrics, remesh->complex.owned, remesh->complex, backdrop->background);
  fetch_metrics(remesh);
}
