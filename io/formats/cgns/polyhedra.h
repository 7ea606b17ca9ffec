// Telling a tet, hex, wedge or pyramid from its faces.
#pragma once

#include "io/formats/cgns/lists.h"

// `faces` are spans of `values`, and each faces outwards unless its number is negative. Returns the
// cell's type, and stores its corners; or 0, if it is another polyhedron.
int mp_cgns_recognise_solid(const mp_cgns_span *faces, const int64_t *numbers, int64_t face_count,
                            const int64_t *values, int64_t corners[8]);
