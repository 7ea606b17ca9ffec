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

// Collective. `values` has, for each of the input's fields, new own rows that it takes, or NULL. It
// gives the fields of the result, the mesh that mp_tape_end saw, the rows that follow. Returns
// false, and leaves the result unfit, if rows that merged now have different values.
bool mp_tape_replay(const mp_tape *tape, MP_HOST void **values, mp_mesh *result);

// The rest is for operations, in place of their work on the tracers that are `field`. The first two
// need a tape.

// If `results` is `tracers`, each takes the place of its first end.
void mp_tape_note_edge_points(const mp_mesh *mesh, int field, const mp_edge_point *sources,
                              mp_lid count, const int64_t *tracers, int64_t *results);
void mp_tape_note_stencils(const mp_mesh *mesh, int field, const mp_stencils *stencils,
                           const int64_t *tracers, int64_t *results);
// Rows whose values `going` merge into those of `rows`, and are meant to agree with them.
void mp_tape_note_merges(const mp_mesh *mesh, int field, const int64_t *going, const mp_lid *rows,
                         mp_lid count);
// `rows` take their twins' values, where those have any.
void mp_tape_note_twins(const mp_mesh *mesh, int field, const int64_t *twins, const mp_lid *rows,
                        mp_lid count);
// For an operation that must run on every step.
void mp_tape_spoil(const mp_mesh *mesh);
