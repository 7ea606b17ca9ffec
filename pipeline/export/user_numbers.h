// The numbers that users know nodes or elements by, taken from a field of ids.
#pragma once

#include "pipeline/export/model.h"

typedef struct {
  int field; // Or -1, if the mesh has no field of ids that are distinct and above 0.
  // Of the own rows, and for nodes of the ghosts too; or NULL. The model owns them.
  const int64_t *numbers;
  int64_t largest;
} mp_user_numbers;

// Collective. A cell that is no element and has no number gets a new one.
mp_user_numbers mp_model_user_numbers(mp_model *model, mp_association association);
