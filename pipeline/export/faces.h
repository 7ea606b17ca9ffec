// What the formats that hold only a surface's faces share.
#pragma once

#include "pipeline/export/losses.h"

// Collective. Refuses a volume, with advice.
bool mp_require_surface(const mp_mesh *mesh, const char *format);

static inline bool mp_class_is_face(const mp_cell_class *class) {
  return class->type == MP_TRIANGLE || class->type == MP_QUAD || class->type == MP_POLYGON;
}

// As mp_model_warn_of_losses, for a file that holds some sets of a kind and not others. `is_held`
// has an entry for each of the model's sets.
void mp_warn_of_surface_losses(const mp_model *model, mp_holdings held, const bool *is_held);
