// The back end that holds a context's arrays and runs its kernels, chosen at run time.
//
// Work is queued in order. Only mp_backend_wait, an event, or a read to the host waits for it.
#pragma once

#include "kernels/base/status.h"

MP_BEGIN_C

struct mp_graph;
struct mp_move;
struct mp_patches;
struct mp_patch_sweeps;
struct mp_row_map;
struct mp_sweep_args;
struct mp_rewrite_corners_args;

// The streams of memory.h use events 0 and 1.
enum { MP_EVENT_HALO = 2, MP_EVENT_ROW_TOTAL, MP_EVENTS };

// What a back end supplies. Callers use the wrappers in memory.h and primitives.h instead.
typedef struct {
  const char *name, *device_name; // `device_name` is the GPU's model, or "CPU".
  bool is_host;                   // The host may read and write its arrays in place.
  size_t device_bytes;            // A GPU's memory.
  size_t shared_bytes;            // A GPU's shared memory for one block.

  void *(*alloc)(size_t bytes); // NULL if there is no room
  void (*release)(MP_TAKES void *memory, size_t bytes);
  void (*trim)(void); // Hands back the released memory that it has kept.
  void (*fill)(void *memory, int byte, size_t bytes);
  void (*copy)(void *to, const void *from, size_t bytes); // Either side may be on the host.
  void (*wait)(void);

  // Only where is_host is false: host memory that kernels and copies reach without blocking, device
  // memory that another process can map, and events in the queue that tell when work is done.
  MP_HOST void *(*alloc_pinned)(size_t bytes);
  void *(*alloc_shareable)(size_t bytes);
  void (*release_outside_pool)(MP_TAKES void *memory);
  void (*record_event)(int event);
  void (*wait_for_event)(int event);
  bool (*is_on_a_device)(const void *memory);

  // Exclusive sums of `count` values, with the total after them. Row sums saturate at INT32_MAX.
  void (*scan_offsets)(const int32_t *values, mp_lid count, mp_off *sums);
  void (*scan_rows)(const int32_t *values, mp_lid count, mp_lid *sums);
  // A stable sort that uses both buffers of each pair. Returns which holds the result.
  int (*sort_pairs)(uint64_t *const keys[2], mp_lid *const values[2], mp_lid count, int key_bits);

  // Tuned kernels, which give the same bits as the plain kernels they replace. Any may be NULL.
  void (*gather)(MP_HOST const struct mp_move *moves, int move_count, const mp_lid *new_to_old,
                 mp_lid rows);
  void (*map_rows)(const int32_t *counts, const mp_lid *row_to_kept, struct mp_row_map *map);
  void (*rewrite_corners)(mp_off corners, const struct mp_rewrite_corners_args *args);
  void (*sweep)(mp_lid slices, const struct mp_sweep_args *args);
  void (*make_patches)(const struct mp_graph *graph, mp_lid verts, struct mp_patches *patches);
  void (*sweep_patches)(const struct mp_patches *patches, const struct mp_patch_sweeps *sweeps);
  int patch_rings;
  bool patches_take_source_term;

  // Names a stretch of the work for a profiler. May be NULL.
  void (*begin_range)(const char *name);
  void (*end_range)(void);

  // In checking mode fresh memory is poisoned, the plain bodies replace the tuned kernels, and the
  // CPU runs indices backwards, so that a kernel which relies on order or on zeros shows it.
  bool is_checking;

  // Set once all ranks have their GPUs.
  bool ranks_share_gpus;
  bool halos_stay_on_gpu;       // Otherwise they pass through the host.
  bool has_noted_single_sweeps; // The log has said that the GPU cannot run patches.
} mp_backend_table;

// kernels/select_backend.h fills it.
MP_DEFINE_PART(mp_backend_table, mp_backend, MP_PART_BACKEND, NULL)

enum { MP_REASON_BYTES = 256 }; // Of a text that says why a GPU cannot be used.

// Returns once all queued work is done.
void mp_backend_wait(void);

// Ranges nest. On a GPU they are NVTX's.
void mp_backend_begin_range(const char *name);
void mp_backend_end_range(void);

MP_END_C
