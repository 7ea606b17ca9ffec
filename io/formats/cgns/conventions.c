#include "io/formats/cgns/conventions.h"

// The types with fewer nodes use the start of these.
static const int wedge_order[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 13, 14, 9, 10, 11, 15, 16, 17};
static const int hex_order[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 16, 17,
                                18, 19, 12, 13, 14, 15, 24, 22, 21, 23, 20, 25, 26};

static const mp_cgns_element elements[] = {
    [2] = {"NODE", MP_VERTEX, 1, NULL},
    [3] = {"BAR_2", MP_LINE, 2, NULL},
    [4] = {"BAR_3", MP_LINE3, 3, NULL},
    [5] = {"TRI_3", MP_TRIANGLE, 3, NULL},
    [6] = {"TRI_6", MP_TRIANGLE6, 6, NULL},
    [7] = {"QUAD_4", MP_QUAD, 4, NULL},
    [8] = {"QUAD_8", MP_QUAD8, 8, NULL},
    [9] = {"QUAD_9", MP_QUAD9, 9, NULL},
    [10] = {"TETRA_4", MP_TET, 4, NULL},
    [11] = {"TETRA_10", MP_TET10, 10, NULL},
    [12] = {"PYRA_5", MP_PYRAMID, 5, NULL},
    [14] = {"PENTA_6", MP_WEDGE, 6, NULL},
    [15] = {"PENTA_15", MP_WEDGE15, 15, wedge_order},
    [16] = {"PENTA_18", MP_WEDGE18, 18, wedge_order},
    [17] = {"HEXA_8", MP_HEX, 8, NULL},
    [18] = {"HEXA_20", MP_HEX20, 20, hex_order},
    [19] = {"HEXA_27", MP_HEX27, 27, hex_order},
    [21] = {"PYRA_13", MP_PYRAMID13, 13, NULL},
};

const mp_cgns_element *mp_cgns_element_of(int64_t code) {
  return code >= 0 && code < MP_COUNT_OF(elements) && elements[code].name ? &elements[code] : NULL;
}

int mp_cgns_code_of(int type) {
  int code = MP_COUNT_OF(elements) - 1;
  while (code > 0 && elements[code].type != type)
    code--;
  return code;
}
