#include "pipeline/cli/inspect.h"

#include "kernels/base/host.h"
#include "pipeline/files/load.h"

#include <inttypes.h>

static void print_choices(const mp_source *source) {
  const mp_timeline *timeline = &source->timeline;
  if (timeline->steps > 0)
    mp_log("steps: %" PRId64 "; this is step %" PRId64, timeline->steps, timeline->step);
  if (!isnan(timeline->time))
    mp_log("time: %.9g", timeline->time);
  MP_HOST_SCRATCH char *grids = NULL;
  for (int at = 0; at < source->grid_count; at++)
    mp_text_list_add(&grids, source->grids[at]);
  if (grids)
    mp_log("grids: %s", grids);
}

static void print_fields(const mp_schema *schema) {
  for (int at = 0; at < schema->field_count; at++) {
    const mp_field *field = &schema->fields[at];
    if (!field->is_temporary)
      mp_log("%s field: %s (%s x %d%s%s)", field->association == MP_ON_POINTS ? "point" : "cell",
             field->name, mp_number_name(field->type), field->components, field->role ? ", " : "",
             field->role ? field->role : "");
  }
  for (int at = 0; at < schema->global_field_count; at++)
    mp_log("field data: %s", schema->global_fields[at].name);
}

bool mp_load_for_inspection(const mp_input_options *input, mp_source *source, mp_mesh *mesh) {
  mp_resources_acquire(&(mp_run_options){.backend = MP_BACKEND_CPU});
  *mesh = (mp_mesh){0};
  return mp_input_open(source, input, true) && mp_mesh_load(mesh, source, false);
}

void mp_print_info(const mp_input_options *input) {
  mp_source source;
  mp_mesh mesh;
  if (mp_load_for_inspection(input, &source, &mesh)) {
    mp_log("%s: %s", input->path, source.format);
    mp_log("points: %" PRId64 " (%s)", mesh.verts.own.total,
           mp_number_name(mesh.schema.point_type));
    mp_log("cells: %" PRId64, mesh.own_cells.total);
    for (int type = 0; type <= MP_LAST_LAGRANGE; type++)
      if (mp_type_set_holds(mesh.types, type))
        mp_log("  %s: %" PRId64, mp_type_name(type), mp_mesh_count_cells(&mesh, MP_TYPE_BIT(type)));
    const mp_box box = mp_mesh_box(&mesh);
    mp_log("bounds: x %g to %g, y %g to %g, z %g to %g", box.low.x, box.high.x, box.low.y,
           box.high.y, box.low.z, box.high.z);
    print_fields(&mesh.schema);
    print_choices(&source);
  }
  mp_mesh_free(&mesh);
  mp_source_close(&source);
}

static void print_stages(const mp_stage_list *stages) {
  for (const mp_stage *stage = stages->items; stage < stages->items + stages->count; stage++) {
    mp_log("%s: %s", stage->setting->name, stage->kind->op);
    print_stages(&stage->inner);
  }
}

void mp_print_plan(mp_job *job, int64_t ranks) {
  mp_source source;
  if (mp_job_open_input(job, &source)) {
    mp_log("input: %s (%s), with %" PRId64 " points and %" PRId64 " cells as stored",
           job->input.path, source.format, source.points.rows, source.types.rows);
    print_choices(&source);
    print_fields(&source.schema);
    print_stages(&job->stages);
    mp_log("output: %s; report: %s", job->output.path, job->report_path);
    mp_log("memory: roughly %.1f MiB of arrays for each of %" PRId64 " ranks",
           mp_job_estimate_bytes(job, &source, ranks) / (1 << 20), ranks);
  }
  mp_source_close(&source);
}
