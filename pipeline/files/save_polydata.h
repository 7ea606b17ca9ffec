// VTKHDF output as PolyData, which lists vertex cells, lines and polygons apart.
#pragma once

#include "pipeline/files/output_options.h"

mp_mesh_writer mp_mesh_save_polydata;
