#include "io/source/format.h"

const mp_mesh_format mp_abaqus_format = {.name = "Abaqus", .suffixes = {".inp"}};
