#include "kernels/smooth/patches.h"

#include "kernels/backend/memory.h"

mp_patches mp_patches_create(const mp_graph *graph, mp_lid verts, bool is_single) {
  mp_patches patches = {.is_single = is_single};
  if (mp_backend()->make_patches && verts > 0 && !mp_failed())
    mp_backend()->make_patches(graph, verts, &patches);
  if (patches.count == 0)
    mp_patches_free(&patches);
  return patches;
}

void mp_patches_free(mp_patches *patches) {
  MP_FREE(patches->headers);
  MP_FREE(patches->rows);
  patches->count = 0;
}

void mp_patches_sweep(const mp_patches *patches, const mp_patch_sweeps *sweeps) {
  if (!mp_failed())
    mp_backend()->sweep_patches(patches, sweeps);
}
