// Signatures show, without reading them, that two steps of one file have the same rows. A signature
// of 0 is unknown, and matches none.
#pragma once

#include "io/source/source.h"

// Of everything but the fields' values. 0 if putting the mesh together may depend on those.
uint64_t mp_source_mesh_signature(const mp_source *source);

// Of one field's values.
uint64_t mp_source_field_signature(const mp_source *source, int field);
