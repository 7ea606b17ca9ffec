// One pass over a complex, with one kind of change.
#pragma once

#include "kernels/remesh/cavity.h"
#include "pipeline/remesh/backdrop.h"

// On all ranks together.
typedef struct {
  mp_gid changes;
  mp_gid urgent; // Those of edges that were about three times too long or short.
} mp_pass_result;

// Collective.
mp_pass_result mp_remesh_pass(mp_remesh *remesh, mp_backdrop *backdrop, mp_change_kind kind,
                              const mp_pass_rules *rules);
