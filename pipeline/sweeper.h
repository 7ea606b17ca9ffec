// Sweeps over a partition, with the halo exchange hidden behind the interior's work.
#pragma once

#include "kernels/schedule.h"
#include "pipeline/verts.h"

typedef struct {
  const mp_verts *verts;
  mp_graph graph;
  bool exchanges;      // There are several ranks, and all were ready.
  mp_lid *slice_order; // Those with a vertex that is a ghost elsewhere come first.
  mp_lid sent_slices;
  double *packed;
  double *pinned_out, *pinned_in; // On a GPU only.

  int batch; // How many passes it can make at once, by one of these; or 0.
  mp_schedule schedule;
  mp_patches patches;
} mp_sweeper;

// A plain pass is one that patches can make (sweep.h).
typedef enum { MP_ONE_BY_ONE, MP_ANY_BATCHES, MP_BATCHES_OF_PLAIN_PASSES } mp_batching;

// Collective. Allocate the arrays for the passes first, so that a failure to is agreed on here.
mp_sweeper mp_sweeper_create(const mp_verts *verts, const mp_graph *graph, mp_batching batching);
void mp_sweeper_free(mp_sweeper *sweeper);

// Runs one pass, whose `graph` and `slices` it fills in. It needs the ghosts of `from`, and leaves
// those of `to` current. Every rank must make the same calls, even after a failure of its own.
void mp_sweeper_run(const mp_sweeper *sweeper, mp_sweep_args pass);

// Runs a batch of passes with no weights, each from the array that the one before wrote and to the
// one that it read. Returns the array with the result.
double *mp_sweeper_run_batch(const mp_sweeper *sweeper, mp_sweep_args *passes);
