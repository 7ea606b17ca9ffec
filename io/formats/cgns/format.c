#include "io/source/format.h"

const mp_mesh_format mp_cgns_format = {.name = "CGNS", .suffixes = {".cgns"}};
