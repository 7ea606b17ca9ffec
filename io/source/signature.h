// Telling, without reading them, that two steps of one file have the same rows. Equal signatures
// mean that; 0 equals nothing.
#pragma once

#include "io/source/source.h"

// Of all but the fields' values. It is 0 too if the mesh must be put together from those.
uint64_t mp_source_mesh_signature(const mp_source *source);
uint64_t mp_source_field_signature(const mp_source *source, int field);
