// The options of `meshpipe generate`.
#pragma once

#include "io/config/keys.h"
#include "pipeline/mesh/generate.h"

extern const char *const mp_generated_shape_names[];
extern const mp_key mp_generate_keys[]; // All but the shape.
