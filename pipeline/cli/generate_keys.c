#include "pipeline/cli/generate_keys.h"

#include "kernels/mesh/generate_kernels.h"

const char *const mp_generated_shape_names[] = {
    [MP_TERRAIN] = "terrain", [MP_TORUS] = "torus", [MP_TETS] = "tets", [MP_HEXES] = "hexes", NULL};

const mp_key mp_generate_keys[] = {
    {MP_KEY(mp_generate_options, vertices, MP_KEY_INTEGER), .is_required = true, .min = 1,
     .max = 1e13, .help = "about how many vertices, before --soup copies them"},
    {MP_KEY(mp_generate_options, noise, MP_KEY_REAL), .default_value = "0.1", .max = 1000,
     .help = "the largest random move along each axis, in edge lengths"},
    {MP_KEY(mp_generate_options, seed, MP_KEY_INTEGER), .default_value = "1", .max = 1e15,
     .help = "seeds all that is random"},
    {MP_KEY(mp_generate_options, shuffle, MP_KEY_FLAG),
     .help = "puts vertex and cell rows in random order"},
    {MP_KEY(mp_generate_options, soup, MP_KEY_FLAG), .help = "gives each cell its own vertices"},
    {0},
};
