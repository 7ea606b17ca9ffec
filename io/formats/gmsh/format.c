#include "io/source/format.h"

const mp_mesh_format mp_gmsh_format = {.name = "gmsh", .suffixes = {".msh"}};
