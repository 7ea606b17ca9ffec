// All the state that outlives a function: the failure, the log, the back end, its memory and the
// communicator. One context is current at a time, so that no launch needs it as an argument.
// An array, and so a mesh, can be used and freed only while the context that made it is current.
#pragma once

#include "kernels/base/base.h"

MP_BEGIN_C

// The values are the program's exit codes.
typedef enum {
  MP_OK = 0,
  MP_RUN_FAILED = 1,
  MP_BAD_INPUT = 2,
  MP_LIMIT_MISSED = 3,
  MP_STOPPED = 75
} mp_status;

enum { MP_MESSAGE_BYTES = 4096 };

typedef struct {
  mp_status status;
  bool is_agreed;      // All ranks know of it.
  bool blames_options; // It came from mp_refuse.
  char option[32];     // The option refused, or "" for the operation as a whole.
  char message[MP_MESSAGE_BYTES];
} mp_failure;

typedef enum { MP_LOG_WARNING, MP_LOG_LINE, MP_LOG_PROGRESS } mp_log_kind;

// Callbacks for what a library must leave to the program. Any may be NULL.
typedef struct {
  void (*log)(mp_log_kind kind, const char *text);
  bool (*is_watched)(void);    // Whether someone watches the log, so that progress shows often.
  bool (*asks_to_stop)(void);  // If so, a job writes a checkpoint and ends with MP_STOPPED.
  bool (*interrupts)(void);    // Asked often. If so, the call fails with MP_STOPPED at once.
  void (*out_of_memory)(void); // A small allocation failed. If this returns, the process aborts.
  // A library is about to read this file's header, and may crash or loop if that is damaged. NULL
  // says that it has returned.
  void (*watches_library)(const char *path);
  bool may_unbind_threads; // That outlasts the call, so only the program allows it.
} mp_hooks;

// The memory that a rank may use, for refusing work that cannot fit and for advising more ranks.
typedef struct {
  int ranks;
  double bytes_for_a_rank;
  double expected_bytes; // At a rank's peak; 0 if unknown.
} mp_memory_budget;

// A part is the state that one module keeps in the context. Later parts are released first.
typedef enum {
  MP_PART_CALL,
  MP_PART_WARNINGS,
  MP_PART_PROGRESS,
  MP_PART_HOST_LIMIT,
  MP_PART_CPU_POOL,
  MP_PART_CUDA,
  MP_PART_BACKEND,
  MP_PART_ARRAYS,
  MP_PART_WINDOWS,
  MP_PART_EXCHANGE,
  MP_PART_HDF5,
  MP_PART_ATOMIC_FILES,
  MP_PART_COMM,
  MP_PART_MPI_IO,
  MP_PARTS
} mp_part;

typedef struct {
  mp_failure failure;
  mp_hooks hooks;
  mp_memory_budget budget;
  int threads; // Of its parallel loops. With one, atomics need not lock the bus.
  struct {
    void *state;
    void (*release)(void *state);
  } parts[MP_PARTS];
} mp_context;

// Never NULL: it starts as a context without hooks, of one rank.
extern mp_context *mp_current;

// Makes a new context current, and returns it.
mp_context *mp_context_create(mp_hooks hooks);

// Frees all of the current context that needs its GPU or its communicator. Collective.
void mp_context_empty(void);

// Frees a context, which must hold no arrays. Collective if it has a communicator.
void mp_context_destroy(MP_TAKES mp_context *context);

// Returns `memory`, or calls the out_of_memory hook if that is NULL.
void *mp_require_memory(void *memory) __attribute__((returns_nonnull));

// Gives the current context a zeroed part. `release` frees what that points to, and may be NULL.
void *mp_context_add_part(mp_part part, size_t bytes, void (*release)(void *state))
    __attribute__((returns_nonnull));

// Frees a part of the current context, so that its next use starts afresh.
void mp_context_reset_part(mp_part part);

// Defines `name()`, which gives the current context's part, adding it at the first use.
// NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type.
#define MP_DEFINE_PART(type, name, part, release)                                                  \
  static inline type *name(void) {                                                                 \
    void *state = mp_current->parts[part].state;                                                   \
    return (type *)(state ? state : mp_context_add_part(part, sizeof(type), release));             \
  }
// NOLINTEND(bugprone-macro-parentheses)

MP_END_C
