// A model's coordinates, fields and sets as the properties of PLY's vertices or faces.
#pragma once

#include "pipeline/export/model.h"
#include "pipeline/files/record_file.h"

typedef struct {
  mp_number_type type; // In the file.
  const mp_set *set;   // The set that it marks; or NULL, for a component of the field.
  mp_stored_field field;
  int component;
} mp_ply_column;

typedef struct {
  MP_HOST mp_ply_column *columns;
  int count;
} mp_ply_layout;

// Collective. Chooses the properties of one association, and adds their lines to the header. It
// raises the flags of the fields and sets that they hold.
mp_ply_layout mp_ply_declare_properties(mp_model *model, mp_association association,
                                        mp_record_file *file, bool *holds_field, bool *holds_set);
