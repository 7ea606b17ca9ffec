#include "io/source/format.h"

const mp_mesh_format mp_med_format = {.name = "MED", .suffixes = {".med", ".rmed"}};
