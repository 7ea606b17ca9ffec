#include "io/source/format.h"

const mp_mesh_format mp_obj_format = {.name = "OBJ"};
