// Sweeps over a partition, with the halo exchange hidden behind the interior's work.
#pragma once

#include "kernels/sweep.h"
#include "pipeline/verts.h"

typedef struct {
  const mp_verts *verts;
  mp_graph graph;
  bool exchanges;      // There are several ranks, and all were ready.
  mp_lid *slice_order; // Those with a vertex that is a ghost elsewhere come first.
  mp_lid sent_slices;
  double *packed;
  double *pinned_out, *pinned_in; // On a GPU only.
} mp_sweeper;

// Collective. Allocate the arrays for the passes first, so that a failure to is agreed on here.
mp_sweeper mp_sweeper_create(const mp_verts *verts, const mp_graph *graph);
void mp_sweeper_free(mp_sweeper *sweeper);

// Runs one pass, whose `graph` and `slices` it fills in. It needs the ghosts of `from`, and leaves
// those of `to` current. Every rank must make the same calls, even after a failure of its own.
void mp_sweeper_run(const mp_sweeper *sweeper, mp_sweep_args pass);
