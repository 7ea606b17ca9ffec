#include "pipeline/stages/stage.h"

#include "pipeline/geometry/normals.h"

static const mp_key keys[] = {{0}};

static void check_fields(const mp_stage *stage, mp_schema *schema) {
  (void)stage;
  mp_schema_put(schema, mp_normals_field(schema));
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  (void)stage;
  mp_json_set_count(metrics, "points_without_normal", mp_mesh_add_normals(mesh));
}

const mp_stage_kind mp_normals_stage = {
    .op = "normals",
    .summary = "adds the point field Normals: the mean direction of a vertex's faces",
    .keys = keys,
    .check_fields = check_fields,
    .run = run,
};
