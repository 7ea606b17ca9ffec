// Sets as the two tags that a DOLFINx script reads.
#pragma once

#include "pipeline/mesh/mesh.h"

enum { MP_DOLFINX_TAGS = 2 };

// Collective. Makes the cell fields cell_tags and facet_tags, with the ids of the sets, for a mesh
// whose cells DOLFINx can take. Their values are new arrays.
void mp_make_dolfinx_tags(const mp_mesh *mesh, mp_field fields[MP_DOLFINX_TAGS],
                          void *values[MP_DOLFINX_TAGS]);
