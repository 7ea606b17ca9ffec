#include "io/source/format.h"

const mp_mesh_format mp_ply_format = {.name = "PLY", .suffixes = {".ply"}};
