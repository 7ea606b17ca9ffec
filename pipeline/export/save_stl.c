#include "pipeline/files/output_options.h"

void mp_mesh_save_stl(const mp_mesh *mesh, const mp_output_options *output,
                      mp_atomic_batch *pending_files) {
  (void)mesh, (void)pending_files;
  mp_fail(MP_BAD_INPUT, "%s: STL files are not written", output->path);
}
