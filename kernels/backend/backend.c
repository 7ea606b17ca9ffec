#include "kernels/backend/backend.h"

void mp_backend_wait(void) {
  if (!mp_backend()->is_host && !mp_failed())
    mp_backend()->wait();
}

void mp_backend_begin_range(const char *name) {
  if (mp_backend()->begin_range)
    mp_backend()->begin_range(name);
}

void mp_backend_end_range(void) {
  if (mp_backend()->end_range)
    mp_backend()->end_range();
}
