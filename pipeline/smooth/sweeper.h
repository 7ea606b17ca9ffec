// Runs sweeps over a partition. The ranks exchange once in as many passes as the halo has rings,
// and where they make the last of those by itself, behind its interior's work.
#pragma once

#include "kernels/smooth/patches.h"
#include "pipeline/smooth/halo.h"

typedef struct {
  const mp_halo *halo;
  mp_patches patches;
  double *spares[2]; // For patches with a drive to write to.

  bool is_ready;       // On all ranks.
  mp_lid *slice_order; // The own slices. Those with a vertex that is a ghost elsewhere come first.
  mp_lid own_slices, sent_slices;
  double *send_buffer, *receive_buffer; // Where MPI can reach, with room for two arrays' rows.
} mp_sweeper;

// Passes that each read what the one before wrote, and overwrite what that one read.
typedef struct {
  double *newer, *older; // From mp_sweeper_alloc. They are swapped, or traded for spares.
  const double *source_term, *vert_weights;
  const mp_sweep_weights *weights; // Taken in turn, again and again.
  int weight_count;
  bool is_single;
} mp_recurrence;

// An array with a row for each of the halo's vertices.
double *mp_sweeper_alloc(const mp_halo *halo);

// Collective. It agrees on any failure to allocate the series' arrays. It can also make single
// passes of other series.
mp_sweeper mp_sweeper_create(const mp_halo *halo, const mp_recurrence *recurrence);
void mp_sweeper_free(mp_sweeper *sweeper);

// Makes passes [first, end). It needs current ghosts in what they read, and leaves them so. Every
// rank must make the same calls, even after a failure of its own.
void mp_sweeper_run(mp_sweeper *sweeper, mp_recurrence *recurrence, int64_t first, int64_t end);
