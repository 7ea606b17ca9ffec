#include "io/source/format.h"

const mp_mesh_format mp_stl_format = {.name = "STL", .suffixes = {".stl"}};
