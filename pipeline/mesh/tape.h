// A record of where each row of a mesh's fields has come from, so that other values of those fields
// can take the same way, with the same bits, and without the stages.
//
// A hidden field of tracers goes through the stages as a field of its rule would. Whatever only
// moves or copies rows needs to know nothing of that. What computes a row, or chooses by value,
// notes an entry here instead, and gives the result a new tracer.
#pragma once

#include "kernels/mesh/interpolate_kernels.h"
#include "kernels/mesh/resample_kernels.h"
#include "pipeline/mesh/mesh.h"

typedef struct mp_tape mp_tape;

// Collective. Starts to record a mesh, which it gives its tracers. The mesh borrows the tape.
mp_tape *mp_tape_begin(mp_mesh *mesh);

// Collective. Takes the tracers off the mesh, which must be in file order. The tape may be NULL.
// Returns whether it can be replayed.
bool mp_tape_end(mp_tape *tape, mp_mesh *mesh);
void mp_tape_free(MP_TAKES mp_tape *tape);

// Whether the input's field at this place can be replayed: its rule is blend or copy, and no
// operation has read it.
bool mp_tape_replays(const mp_tape *tape, int field);

// The rows of the input that this rank had.
const mp_distribution *mp_tape_input_rows(const mp_tape *tape, mp_association association);

// Collective. Takes new values of the input's fields through the recorded blends, into the fields
// of `result`, the mesh that mp_tape_end saw. `values` has the own rows of each field, or NULL, and
// they are freed. Returns false if rows that merged now differ; the result's fields are then wrong.
bool mp_tape_replay(const mp_tape *tape, MP_HOST void **values, mp_mesh *result);

// An operation calls the mp_tape_note_ functions in place of its work on `field`, a field of
// tracers.

// Notes blends on edges. If `results` is `tracers`, each replaces the tracer of its edge's first
// end. The mesh must have a tape.
void mp_tape_note_edge_points(const mp_mesh *mesh, int field, const mp_edge_point *sources,
                              mp_lid count, const int64_t *tracers, int64_t *results);

// Notes blends by stencils. The mesh must have a tape.
void mp_tape_note_stencils(const mp_mesh *mesh, int field, const mp_stencils *stencils,
                           const int64_t *tracers, int64_t *results);

// Notes that the tracers `going` merge into `rows`. A replay checks that their values agree.
void mp_tape_note_merges(const mp_mesh *mesh, int field, const int64_t *going, const mp_lid *rows,
                         mp_lid count);

// Notes that `rows` take their twins' values, where those have any.
void mp_tape_note_twins(const mp_mesh *mesh, int field, const int64_t *twins, const mp_lid *rows,
                        mp_lid count);

// Rules out a replay, for an operation that must run on every step.
void mp_tape_spoil(const mp_mesh *mesh);
