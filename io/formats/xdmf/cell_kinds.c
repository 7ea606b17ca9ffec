#include "io/formats/xdmf/xdmf.h"

#include "kernels/mesh/cell_types.h"

const mp_xdmf_cell_kind mp_xdmf_cell_kinds[] = {
    {"Triangle", NULL, 4, MP_TRIANGLE, 3},
    {"Tetrahedron", NULL, 6, MP_TET, 4},
    {"Quadrilateral", NULL, 5, MP_QUAD, 4},
    {"Hexahedron", NULL, 9, MP_HEX, 8},
    {"Wedge", NULL, 8, MP_WEDGE, 6},
    {"Pyramid", NULL, 7, MP_PYRAMID, 5},
    {"Polyvertex", NULL, 1, MP_VERTICES_OF_ANY_KIND, 0},
    {"Polyline", NULL, 2, MP_LINE_OF_ANY_KIND, 0},
    {"Polygon", NULL, 3, MP_POLYGON, 0},
    {"Edge_3", NULL, 34, MP_LINE3, 3},
    {"Quadrilateral_9", "Quad_9", 35, MP_QUAD9, 9},
    {"Triangle_6", "Tri_6", 36, MP_TRIANGLE6, 6},
    {"Quadrilateral_8", "Quad_8", 37, MP_QUAD8, 8},
    {"Tetrahedron_10", "Tet_10", 38, MP_TET10, 10},
    {"Pyramid_13", NULL, 39, MP_PYRAMID13, 13},
    {"Wedge_15", NULL, 40, MP_WEDGE15, 15},
    {"Wedge_18", NULL, 41, MP_WEDGE18, 18},
    {"Hexahedron_20", "Hex_20", 48, MP_HEX20, 20},
    {"Hexahedron_24", "Hex_24", 49, 33, 24},
    {"Hexahedron_27", "Hex_27", 50, MP_HEX27, 27},
    {"Triangle_10", NULL, 0, 69, 10}, // DOLFINx's own, in the order of VTK's Lagrange cells.
    {"Quadrilateral_16", NULL, 0, 70, 16},
    {"Tetrahedron_20", NULL, 0, 71, 20},
    {0},
};
