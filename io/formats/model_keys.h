// The keys of [input] that say what a model means: `field_rules` and `periodic`.
#pragma once

#include "io/source/source.h"

// Checks them, and gives the schema its fields' rules and its periodicity.
void mp_schema_apply_model_keys(mp_schema *schema, const mp_input_options *options);

// A hash of those rules and that periodicity; 0 if there are none.
uint64_t mp_schema_hash_model_keys(const mp_schema *schema);

// For rules that several files share: refuses one that names no field of `schema`, which must have
// the fields of all those files.
void mp_schema_check_rule_names(const mp_schema *schema, const mp_input_options *options);
