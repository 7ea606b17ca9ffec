// Runs sweeps over an overlap. The ranks exchange ghosts once in as many passes as the halo has
// rings. Without patches, the exchange overlaps the last pass's work on the interior.
#pragma once

#include "kernels/smooth/patches.h"
#include "pipeline/smooth/halo.h"

typedef struct {
  const mp_halo *halo;
  mp_patches patches;
  double *spares[2]; // For patches with a source term to write to.

  bool is_ready;       // All ranks have set it up without a failure.
  mp_lid *slice_order; // The own slices. Those with a vertex that is a ghost elsewhere come first.
  mp_lid own_slices, sent_slices;
  double *send_buffer, *receive_buffer; // Where MPI can reach, with room for two arrays' rows.
} mp_sweeper;

// A sequence of passes. Each reads `newer` and overwrites `older`, and then the two swap.
typedef struct {
  double *newer, *older; // From mp_sweeper_alloc. A run may trade them for its spares.
  const double *source_term, *vert_weights;
  MP_HOST const mp_sweep_weights *weights; // Used cyclically, one for each pass.
  int weight_count;
  bool is_single;
} mp_recurrence;

// An array with a row for each of the halo's vertices.
double *mp_sweeper_alloc(const mp_halo *halo);

// Collective. It ends with mp_agree, which also covers the allocation of the recurrence's arrays.
// The sweeper can run single passes of other recurrences too.
mp_sweeper mp_sweeper_create(const mp_halo *halo, const mp_recurrence *recurrence);
void mp_sweeper_free(mp_sweeper *sweeper);

// Runs passes [first, end). The ghosts of their input must be up to date, and are left so. Every
// rank must make the same calls, even after a failure of its own.
void mp_sweeper_run(mp_sweeper *sweeper, mp_recurrence *recurrence, int64_t first, int64_t end);
