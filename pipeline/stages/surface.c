#include "pipeline/stages/stage.h"

#include "pipeline/clean.h"
#include "pipeline/sides.h"

#include <inttypes.h>

static const mp_key keys[] = {{0}};

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *measured) {
  mp_stage_require_linear(stage, mesh);
  if (!(mesh->types & MP_SOLID_TYPES)) {
    mp_json_set_text(measured, "note", "the mesh has no volume cells, and stays as it is");
    return;
  }
  const mp_gid others = mp_mesh_count_cells(mesh, ~MP_SOLID_TYPES);
  if (others > 0)
    mp_warn("surface keeps only the volume's outer faces; %" PRId64
            " cells of lower dimension, such as tagged facets, go with their fields",
            others);
  const mp_facets outer = mp_mesh_outer_faces(mesh);
  mp_row_map map = {.new_rows = outer.cells.layout.rows, .new_to_old = outer.face_to_cell};
  mp_mesh_replace_cells(mesh, &map, outer.cells);
  mp_row_map_free(&map);
  mp_json_set_count(measured, "dropped_cells", others);
  mp_json_set_count(measured, "unused_points", mp_mesh_remove_unused_verts(mesh));
}

const mp_stage_kind mp_surface_stage = {
    .op = "surface",
    .summary = "replaces a volume by its outer faces, each with its cell's fields",
    .keys = keys,
    .run = run,
};
