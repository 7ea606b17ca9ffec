#include "pipeline/export/faces.h"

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
