#include "kernels/cells.h"

#include "kernels/memory.h"

void mp_cells_free(mp_cells *cells) {
  mp_ragged_free(&cells->layout);
  MP_FREE(cells->types);
  MP_FREE(cells->corner_to_vert);
}
