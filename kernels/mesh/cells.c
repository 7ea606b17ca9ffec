#include "kernels/mesh/cells.h"

#include "kernels/array/primitives.h"

mp_cells mp_cells_gather(const mp_cells *cells, const mp_lid *new_to_old, mp_lid count) {
  mp_cells gathered = {.types = mp_gather(cells->types, sizeof *cells->types, new_to_old, count)};
  gathered.corner_to_vert = mp_ragged_gather(&cells->layout, cells->corner_to_vert, sizeof(mp_lid),
                                             new_to_old, count, &gathered.layout);
  return gathered;
}

void mp_cells_free(mp_cells *cells) {
  mp_ragged_free(&cells->layout);
  MP_FREE(cells->types);
  MP_FREE(cells->corner_to_vert);
}

const char *mp_type_name(int type) {
  // clang-format off
  static const char *const linear[] = {
      NULL, "vertex", "polyvertex", "line", "polyline", "triangle", NULL, "polygon", NULL,
      "quad", "tet", NULL, "hex", "wedge", "pyramid", "pentagonal prism", "hexagonal prism"};
  // clang-format on
  static const char *const quadratic[] = {"line3",   "triangle6", "quad8", "tet10",     "hex20",
                                          "wedge15", "pyramid13", "quad9", "hex27",     "quad6",
                                          "wedge12", "wedge18",   "hex24", "triangle7", "line4",
                                          NULL,      "pyramid19"};
  static const char *const lagrange[] = {"Lagrange line",   "Lagrange triangle", "Lagrange quad",
                                         "Lagrange tet",    "Lagrange hex",      "Lagrange wedge",
                                         "Lagrange pyramid"};
  if (type >= MP_FIRST_LAGRANGE && type <= MP_LAST_LAGRANGE)
    return lagrange[type - MP_FIRST_LAGRANGE];
  if (type >= MP_FIRST_QUADRATIC && type <= MP_LAST_QUADRATIC)
    return quadratic[type - MP_FIRST_QUADRATIC];
  return type >= 0 && type <= MP_HEXAGONAL_PRISM ? linear[type] : NULL;
}

bool mp_type_set_holds(mp_type_set set, int type) {
  return mp_type_name(type) && (set & MP_TYPE_BIT(type));
}
