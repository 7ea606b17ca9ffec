// How a caller follows a long operation, stops it, and lets it go on from a saved state. Operations
// take a monitor that may be NULL. All calls are collective, except `trace`.
#pragma once

#include "pipeline/mesh/mesh.h"

// A rank's rows of one of an operation's arrays.
typedef struct {
  int64_t rows;
  size_t row_bytes;
  const void *values;
  bool is_owned; // The monitor frees the values.
} mp_restart_array;

typedef struct {
  MP_HOST mp_restart_array *arrays;
  int count;
  struct {
    const char *name; // NULL past the last.
    int64_t value;
  } numbers[3];
} mp_restart_arrays;

// What an operation needs to go on, besides the mesh as it then stands.
typedef struct {
  // Variables that hold rows of doubles for the vertices of the mesh's overlap, own and ghost.
  int count, components;
  double **variables[2];

  // Or a function that lists any arrays and numbers.
  void (*list)(const void *context, mp_restart_arrays *listed);
  const void *context;
} mp_restart_state;

// Any callback may be NULL, but the last three go together.
typedef struct {
  void *context;

  // Called between iterations. It may save the state, and it stops the operation by failing.
  void (*poll)(void *context, const mp_mesh *mesh, const mp_restart_state *state, int64_t done);

  // Records one point of a convergence history. Without it, operations skip those measurements.
  void (*trace)(void *context, const char *what, int64_t iteration, double value);

  // These read the state to resume from: a number, where "iteration" is 0 if nothing was saved; an
  // array's rows on all ranks together; and a range of them. Together the ranks must read them all.
  int64_t (*saved_number)(void *context, const char *name);
  int64_t (*saved_rows)(void *context, int array);
  void *(*read_saved)(void *context, int array, size_t row_bytes, mp_gid first, int64_t rows);
} mp_monitor;

int64_t mp_monitor_saved_iterations(const mp_monitor *monitor);

// Returns the saved iterations, and if there are any, fills the state's variables.
int64_t mp_monitor_restore(const mp_monitor *monitor, const mp_mesh *mesh,
                           const mp_restart_state *state);

// Shows progress towards `total` unless that is 0, and offers the state. Returns false if the
// operation must stop, as after any failure.
bool mp_monitor_poll(const mp_monitor *monitor, const mp_mesh *mesh, const mp_restart_state *state,
                     int64_t done, int64_t total);

static inline bool mp_monitor_traces(const mp_monitor *monitor) {
  return monitor && monitor->trace;
}

// How many sweeps over the mesh to run between polls, so that those cost little.
int64_t mp_sweeps_between_polls(const mp_mesh *mesh);
