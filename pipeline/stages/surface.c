#include "pipeline/stages/stage.h"

#include "pipeline/geometry/surface.h"

static const mp_key keys[] = {{0}};

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  (void)stage;
  const bool is_volume = mesh->types & MP_SOLID_TYPES;
  const mp_removal result = mp_mesh_extract_surface(mesh);
  if (!is_volume) {
    mp_json_set_text(metrics, "note", "the mesh has no volume cells, and stays as it is");
    return;
  }
  mp_json_set_count(metrics, "dropped_cells", result.removed_cells);
  mp_json_set_count(metrics, "unused_points", result.unused_points);
}

const mp_stage_kind mp_surface_stage = {
    .op = "surface",
    .summary = "replaces a volume by its outer faces, each with the fields of its facet or cell",
    .keys = keys,
    .run = run,
};
