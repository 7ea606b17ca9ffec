#pragma once

#include "io/source/source.h"

// Collective. Reads a mesh, and prints a job that suits it.
void mp_print_first_job(const mp_input_options *input);
