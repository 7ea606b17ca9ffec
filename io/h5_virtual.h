#pragma once

#include "io/h5.h"

// Fails if the dataset is virtual and lacks a source, where HDF5 would read zeros with no error.
void mp_h5_check_virtual_sources(const char *label, hid_t dataset);
