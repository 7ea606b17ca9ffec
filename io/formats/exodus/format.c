#include "io/source/format.h"

const mp_mesh_format mp_exodus_format = {.name = "Exodus",
                                         .suffixes = {".exo", ".e", ".g", ".gen", ".ex2"}};
