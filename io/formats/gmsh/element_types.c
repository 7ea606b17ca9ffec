#include "io/formats/gmsh/element_types.h"

#include "kernels/base/host.h"

#include <inttypes.h>

// clang-format off
static const uint8_t
    same[] = {0, 1, 2, 3, 4, 5, 6, 7, 8},
    tet[] = {0, 1, 2, 3, 4, 5, 6, 7, 9, 8},
    pyramid[] = {0, 1, 2, 3, 4, 5, 8, 9, 6, 10, 7, 11, 12},
    wedge[] = {0, 1, 2, 3, 4, 5, 6, 8, 12, 7, 13, 14, 9, 11, 10, 15, 17, 16},
    hex[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 11, 16, 9, 17, 10, 18, 19, 12, 15, 13, 14,
             24, 22, 20, 21, 23, 25, 26};

#define TYPE(number, ...) [number] = {number, __VA_ARGS__}
static const mp_gmsh_type types[] = {
  TYPE(15, MP_VERTEX, 0, 1, same),
  TYPE(1, MP_LINE, 1, 2, same),     TYPE(8, MP_LINE3, 1, 3, same),
  TYPE(2, MP_TRIANGLE, 2, 3, same), TYPE(9, MP_TRIANGLE6, 2, 6, same),
  TYPE(3, MP_QUAD, 2, 4, same),     TYPE(16, MP_QUAD8, 2, 8, same),     TYPE(10, MP_QUAD9, 2, 9, same),
  TYPE(4, MP_TET, 3, 4, same),      TYPE(11, MP_TET10, 3, 10, tet),
  TYPE(5, MP_HEX, 3, 8, same),      TYPE(17, MP_HEX20, 3, 20, hex),     TYPE(12, MP_HEX27, 3, 27, hex),
  TYPE(6, MP_WEDGE, 3, 6, same),    TYPE(18, MP_WEDGE15, 3, 15, wedge), TYPE(13, MP_WEDGE18, 3, 18, wedge),
  TYPE(7, MP_PYRAMID, 3, 5, same),  TYPE(19, MP_PYRAMID13, 3, 13, pyramid),
};
// clang-format on

const mp_gmsh_type *mp_gmsh_type_of_number(int64_t number) {
  return number > 0 && number < MP_COUNT_OF(types) && types[number].nodes ? &types[number] : NULL;
}

const mp_gmsh_type *mp_gmsh_type_of_cell(int cell_type) {
  for (int at = 0; at < MP_COUNT_OF(types); at++)
    if (types[at].nodes && types[at].cell_type == cell_type)
      return &types[at];
  return NULL;
}

char *mp_gmsh_explain_other_type(int64_t number) {
  static const char lower[] = "; mesh with Mesh.ElementOrder = 1 or 2";
  static const struct {
    int first, last;
    const char *name, *advice;
  } others[] = {
      {14, 14, "a 14-node pyramid", "; mesh with Mesh.SecondOrderIncomplete = 1"},
      {20, 25, "a triangle of order 3 or more", lower},
      {26, 28, "a line of order 3 or more", lower},
      {29, 33, "a tet of order 3 or more", lower},
      {34, 34, "a polygon", ""},
      {35, 35, "a polyhedron", ""},
      {36, 41, "a quad of order 3 or more", lower},
      {42, 46, "a triangle of order 6 or more", lower},
      {47, 51, "a quad of order 6 or more", lower},
      {62, 66, "a line of order 6 or more", lower},
      {71, 75, "a tet of order 6 or more", lower},
      {90, 91, "a prism of order 3 or more", lower},
      {92, 105, "a hex of order 3 or more", lower},
      {106, 117, "a prism of order 3 or more", lower},
      {118, 131, "a pyramid of order 3 or more", lower},
      {137, 137, "a tet of order 3", lower},
      {140, 140, "a trihedron", ""},
  };
  for (int at = 0; at < MP_COUNT_OF(others); at++)
    if (number >= others[at].first && number <= others[at].last)
      return mp_format("element type %" PRId64 ", %s, is not read%s", number, others[at].name,
                       others[at].advice);
  return mp_format("element type %" PRId64 " is no linear or quadratic type of gmsh's", number);
}
