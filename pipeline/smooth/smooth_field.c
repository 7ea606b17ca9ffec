#include "pipeline/smooth/smooth_field.h"

#include "kernels/backend/memory.h"
#include "kernels/base/progress.h"
#include "kernels/mesh/fields_kernels.h"
#include "kernels/smooth/smooth_field_kernels.h"
#include "pipeline/mesh/fields.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/parallel/comm.h"

void mp_smooth_field_check(const mp_smooth_field_options *options) {
  MP_CHECK_RANGE(options, iterations, 0, 1e9);
  MP_CHECK_RANGE(options, lambda, 0, 1);
  if (options->as && (strpbrk(options->as, "/") || strcmp(options->as, ".") == 0))
    mp_refuse("as", "HDF5 cannot store a field named \".\", or with a slash; choose another name");
}

int mp_smooth_field_find(const mp_smooth_field_options *options, const mp_schema *schema,
                         mp_field *result) {
  const int at =
      mp_schema_require_field(schema, "field", options->field, MP_WANT_POINTS | MP_WANT_REAL);
  if (at < 0) {
    mp_refuse("field", "smooth_field needs a field");
    return at;
  }
  *result = schema->fields[at];
  if (options->as && strcmp(options->as, result->name) != 0) {
    result->name = (char *)options->as;
    result->role = NULL;
  }
  return at;
}

// Averages the mesh's own rows in place.
static void average(const mp_smooth_field_options *options, const mp_monitor *monitor,
                    mp_mesh *mesh, int components, double *rows) {
  mp_overlap *overlap = mp_mesh_overlap(mesh);
  const mp_graph *graph = mp_overlap_graph(overlap, false);
  const size_t row_bytes = (size_t)components * sizeof *rows;
  MP_SCRATCH double *from = mp_overlap_fetched(overlap, rows, row_bytes);
  MP_SCRATCH double *to = mp_alloc(mp_index_map_count(&overlap->verts), row_bytes);
  const mp_restart_state state = {1, components, .variables = {&from}};
  const int64_t first = mp_monitor_restore(monitor, mesh, &state);
  mp_progress_count("iterations", first, options->iterations);
  for (int64_t pass = first; pass < options->iterations && !mp_failed(); pass++) {
    if (pass > first && pass % (1 + mp_sweeps_between_polls(mesh) / components) == 0)
      mp_monitor_poll(monitor, mesh, &state, pass, options->iterations);
    MP_LAUNCH(mp_average_values, (int64_t)graph->verts * components, .graph = *graph,
              .components = components, .lambda = options->lambda, .from = from, .to = to);
    mp_index_map_bcast(&overlap->verts, to, row_bytes);
    MP_SWAP(from, to);
  }
  mp_copy(rows, from, (size_t)mesh->verts.own.count * row_bytes);
}

const char *mp_mesh_smooth_field(mp_mesh *mesh, const mp_smooth_field_options *options,
                                 const mp_monitor *monitor) {
  mp_progress_part("set-up", NULL);
  mp_smooth_field_check(options);
  mp_mesh_require_linear(mesh, "smooth_field");
  mp_field result;
  const int at = mp_smooth_field_find(options, &mesh->schema, &result);
  if (!mp_agree() || at < 0)
    return "";
  mp_overlap_of(mesh);
  const mp_stored_field field = mp_mesh_stored_field(mesh, at);
  const int64_t count = (int64_t)mesh->verts.own.count * field.components;
  MP_SCRATCH double *values = MP_NEW(double, count);
  MP_LAUNCH(mp_widen_values, count, field, values);
  average(options, monitor, mesh, field.components, values);
  void *stored = mp_duplicate(field.values, count, (size_t)field.bytes);
  MP_LAUNCH(mp_store_changes, count, values, field.bytes, stored);
  mp_mesh_add_field(mesh, result, stored);
  return options->as ? options->as : mesh->schema.fields[at].name;
}
