#include "pipeline/stages/stage.h"

#include "pipeline/geometry/facets.h"
#include "pipeline/topology/clean.h"

#include <inttypes.h>

static const mp_key keys[] = {{0}};

static void adopt_faces(mp_mesh *mesh, const mp_facets *outer) {
  const mp_lid faces = outer->cells.layout.rows;
  MP_SCRATCH mp_gid *sources = MP_NEW(mp_gid, faces);
  for (int at = 0; at < mesh->schema.field_count; at++) {
    if (mesh->schema.fields[at].association != MP_ON_CELLS)
      continue;
    const size_t row_bytes = mp_field_row_bytes(&mesh->schema.fields[at]);
    MP_SCRATCH void *values = mesh->field_values[at];
    MP_LAUNCH(mp_choose_sources, faces, values, row_bytes, mesh->own_cells.first,
              outer->face_to_cell, (mp_gid *)outer->labels, sources);
    mesh->field_values[at] = mp_look_up(mesh->own_cells.count, values, row_bytes, sources, faces);
  }
  mp_mesh_set_cells(mesh, outer->cells);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  mp_stage_require_linear(stage, mesh);
  if (!(mesh->types & MP_SOLID_TYPES)) {
    mp_json_set_text(metrics, "note", "the mesh has no volume cells, and stays as it is");
    return;
  }
  const mp_gid others = mp_mesh_count_cells(mesh, ~MP_SOLID_TYPES);
  if (others > 0)
    mp_warn("surface drops %" PRId64 " cells of lower dimension; a face takes from a tagged facet "
            "only the fields that its own cell lacks",
            others);
  const mp_facets outer = mp_mesh_outer_faces(mesh);
  adopt_faces(mesh, &outer);
  mp_free(outer.face_to_cell);
  mp_free(outer.labels);
  mp_json_set_count(metrics, "dropped_cells", others);
  mp_json_set_count(metrics, "unused_points", mp_mesh_remove_unused_verts(mesh));
}

const mp_stage_kind mp_surface_stage = {
    .op = "surface",
    .summary = "replaces a volume by its outer faces, each with its cell's fields",
    .keys = keys,
    .run = run,
};
