#include "pipeline/cli/inspect.h"

#include "io/report/report.h"
#include "kernels/base/host.h"
#include "pipeline/files/load.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/report/summary.h"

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
    if (!field->is_temporary && !mp_field_is_hidden(field))
      mp_log("%s field: %s (%s x %d%s%s)", field->association == MP_ON_POINTS ? "point" : "cell",
             field->name, mp_number_name(field->type), field->components, field->role ? ", " : "",
             field->role ? field->role : "");
  }
  for (int at = 0; at < schema->global_field_count; at++)
    mp_log("field data: %s", schema->global_fields[at].name);
}

static void print_sets(const mp_mesh *mesh) {
  MP_HOST_SCRATCH mp_set_extent *extents = mp_mesh_measure_sets(mesh);
  for (int at = 0; at < mesh->schema.set_count; at++) {
    const mp_set *set = &mesh->schema.sets[at];
    MP_HOST_SCRATCH char *label = mp_set_label(set);
    MP_HOST_SCRATCH char *id = set->has_id ? mp_format(", id %" PRId64, set->id) : NULL;
    MP_HOST_SCRATCH char *measure =
        set->kind == MP_NODE_SET ? NULL : mp_format(", measure %.9g", extents[at].measure);
    mp_log("set: %s (%s%s, size %" PRId64 "%s)", label, mp_set_kind_names[set->kind], id ? id : "",
           extents[at].size, measure ? measure : "");
  }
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
    print_sets(&mesh);
    print_choices(&source);
  }
  mp_mesh_free(&mesh);
  mp_source_close(&source);
}

static json_t *describe(const mp_source *source, const mp_mesh *mesh) {
  json_t *types = json_object(), *times = json_array();
  for (int type = 0; type <= MP_LAST_LAGRANGE; type++)
    if (mp_type_set_holds(mesh->types, type))
      mp_json_set_count(types, mp_type_name(type), mp_mesh_count_cells(mesh, MP_TYPE_BIT(type)));
  const mp_timeline *timeline = &source->timeline;
  for (int64_t step = 0; step < timeline->steps; step++)
    json_array_append_new(times, timeline->times ? json_real(timeline->times[step]) : json_null());
  json_t *info =
      json_pack("{sssIsIso}", "format", source->format, "points", (json_int_t)mesh->verts.own.total,
                "cells", (json_int_t)mesh->own_cells.total, "cell_types", types);
  mp_mesh_survey_input(mesh, info);
  mp_mesh_summarize(mesh, info);
  json_object_del(info, "cells_by_rank");
  json_object_set_new(info, "times", times);
  return info;
}

void mp_print_info_as_json(const mp_input_options *input) {
  mp_source source;
  mp_mesh mesh;
  if (mp_load_for_inspection(input, &source, &mesh)) {
    json_auto_t *info = describe(&source, &mesh);
    MP_HOST_SCRATCH char *text = mp_require_memory(json_dumps(info, JSON_INDENT(2)));
    char *rest;
    for (const char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
      mp_log("%s", line);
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
