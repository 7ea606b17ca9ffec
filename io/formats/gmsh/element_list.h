// The cells and sets of version 2.2.
#pragma once

#include "io/formats/gmsh/element_index.h"
#include "io/formats/gmsh/groups.h"

// Adds them to the source. Returns the tags of the elements that become no cells.
const mp_dataset *mp_gmsh_describe_list(mp_source *source, const mp_gmsh_element_index *index,
                                        mp_gmsh_groups *groups);
