#include "pipeline/export/faces.h"

#include "kernels/base/host.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/parallel/comm.h"

bool mp_require_surface(const mp_mesh *mesh, const char *format) {
  if (mp_mesh_dimension(mesh) == 3)
    mp_fail(MP_BAD_INPUT,
            "%s files hold only surfaces, and the mesh is a volume; to write its boundary, add a "
            "stage with op = \"surface\"",
            format);
  return mp_agree();
}

void mp_warn_of_surface_losses(const mp_model *model, mp_holdings held, const bool *is_held) {
  MP_HOST_SCRATCH const mp_set **sets = MP_HOST_NEW(const mp_set *, model->set_count + 1);
  mp_model part = *model;
  part.sets = sets;
  for (int holds = 0; holds <= 1; holds++) {
    part.set_count = 0;
    for (int at = 0; at < model->set_count; at++)
      if (is_held[at] == holds)
        sets[part.set_count++] = model->sets[at];
    sets[part.set_count] = NULL;
    for (int kind = 0; kind < MP_COUNT_OF(held.sets); kind++)
      held.sets[kind] = holds;
    mp_model_warn_of_losses(&part, &held); // It repeats no warning.
  }
}
