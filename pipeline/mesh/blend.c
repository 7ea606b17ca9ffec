#include "pipeline/mesh/blend.h"

#include "pipeline/mesh/tape.h"

void mp_mesh_blend_on_edges(const mp_mesh *mesh, int field, const mp_edge_point *sources,
                            mp_lid count, const void *values, void *blended) {
  mp_stored_field stored = mp_mesh_stored_field(mesh, field);
  stored.values = values;
  if (mesh->schema.fields[field].is_tracer && mesh->tape)
    mp_tape_note_edge_points(mesh, field, sources, count, values, blended);
  else
    MP_LAUNCH(mp_blend_values, (int64_t)count * stored.components, sources, stored, blended);
}

void mp_mesh_blend_by_stencils(const mp_mesh *mesh, int field, const mp_stencils *stencils,
                               const void *values, void *blended) {
  mp_stored_field stored = mp_mesh_stored_field(mesh, field);
  stored.values = values;
  if (mesh->schema.fields[field].is_tracer && mesh->tape)
    mp_tape_note_stencils(mesh, field, stencils, values, blended);
  else
    MP_LAUNCH(mp_apply_stencils, (int64_t)stencils->layout.rows * stored.components, *stencils,
              stored, .blended = blended);
}
