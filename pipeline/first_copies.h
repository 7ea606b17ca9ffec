// Finding equal rows across all ranks.
#pragma once

#include "kernels/match.h"

// Collective. For each of this rank's rows, whose ids start at `first`, the lowest id on any rank
// that has an equal key.
mp_gid *mp_first_copies(const mp_keys *keys, mp_gid first);
