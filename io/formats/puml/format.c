#include "io/source/format.h"

const mp_mesh_format mp_puml_format = {.name = "PUML", .suffixes = {".puml.h5"}};
