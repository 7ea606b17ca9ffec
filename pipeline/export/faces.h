// What the formats that hold only a surface's faces share.
#pragma once

#include "pipeline/export/model.h"

// Collective. Refuses a volume, with advice.
bool mp_require_surface(const mp_mesh *mesh, const char *format);

static inline bool mp_class_is_face(const mp_cell_class *class) {
  return class->type == MP_TRIANGLE || class->type == MP_QUAD || class->type == MP_POLYGON;
}
