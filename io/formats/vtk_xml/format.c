#include "io/source/format.h"

const mp_mesh_format mp_vtk_xml_format = {.name = "VTK XML"};
