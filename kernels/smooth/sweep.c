#include "kernels/smooth/sweep.h"

#include "kernels/backend/memory.h"
#include "kernels/smooth/sweep_kernels.h"

double *mp_sweep_alloc(int64_t verts) {
  double *values = MP_NEW(double, 3 * verts + 1);
  if (values)
    mp_fill(values + 3 * verts, 0, sizeof *values);
  return values;
}

void mp_sweep_run(mp_lid slices, const mp_sweep_args *args) {
  if (slices == 0 || mp_failed())
    return;
  if (mp_backend()->sweep && !args->vert_weights && (mp_backend()->is_host || !args->is_single))
    mp_backend()->sweep(slices, args);
  else
    (args->is_single ? mp_sweep_single : mp_sweep)((int64_t)slices * MP_SLICE, *args);
}
