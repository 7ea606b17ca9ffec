// A tracer names a row of a tape: its rank in the high half, and its row there in the low one.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/mesh/interpolate_kernels.h"

typedef struct {
  const mp_edge_point *sources;
  const int64_t *tracers;
  int64_t *operands;
  mp_edge_point *noted;
} mp_note_edge_points_args;

MP_KERNEL(mp_note_edge_points, at) {
  a->operands[2 * at] = a->tracers[a->sources[at].from];
  a->operands[2 * at + 1] = a->tracers[a->sources[at].toward];
  a->noted[at] = a->sources[at];
}

typedef struct {
  const mp_lid *operands;
  mp_edge_point *sources;
} mp_link_edge_points_args;

MP_KERNEL(mp_link_edge_points, at) {
  a->sources[at].from = a->operands[2 * at];
  a->sources[at].toward = a->operands[2 * at + 1];
}

typedef struct {
  const mp_edge_point *in_place_of; // If given, each goes to the row of its first end.
  int64_t first;
  int64_t *tracers;
} mp_name_results_args;

MP_KERNEL(mp_name_results, at) {
  a->tracers[a->in_place_of ? a->in_place_of[at].from : at] = a->first + at;
}

typedef struct {
  const mp_gid *starts;
  int rank;
  int64_t *tracers;
} mp_index_tracers_args;

// Turns tracers into global indices. One with no value names the own row 0, which has none either.
MP_KERNEL(mp_index_tracers, at) {
  const int64_t tracer = a->tracers[at];
  a->tracers[at] =
      tracer < 0 ? a->starts[a->rank] : a->starts[tracer >> 32] + (tracer & UINT32_MAX);
}
