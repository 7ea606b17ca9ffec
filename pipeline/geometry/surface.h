// A volume's skin as a mesh of its own.
#pragma once

#include "pipeline/topology/clean.h"

// Collective. Replaces a volume by its outer faces. Each has the values and sets of the facet on
// it, and then those of its cell. The cells that count as removed are those of lower dimension. Any
// other mesh stays as it is.
mp_removal mp_mesh_extract_surface(mp_mesh *mesh);
