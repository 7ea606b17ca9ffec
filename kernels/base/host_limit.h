// Holds the ranks of a node to the limits of their cgroups.
//
// Allocating beyond such a limit succeeds, and the kernel kills the process when it touches the
// pages. So each rank posts what it holds where the others can read it, and an allocation is
// refused if the ranks under a limit would together pass it. Without limits nothing is refused.
#pragma once

#include "kernels/base/base.h"

// What one rank holds. Spare bytes are free mappings that its pool keeps.
typedef struct {
  size_t needed_bytes, spare_bytes;
} mp_host_account;

// Drops any earlier limits. `accounts` is a zeroed, shared mapping with one for each node rank.
void mp_host_limit_start(MP_TAKES MP_HOST mp_host_account *accounts, int node_rank, int node_ranks);

// Adds a limit on the sum of the accounts of these ranks.
void mp_host_limit_add(double bytes, MP_TAKES MP_HOST int *node_ranks, int count);

// Counts memory before it is allocated. Returns false, and counts nothing, if it does not fit. This
// rank's spares are not counted, so the caller must trim them before it touches the memory.
bool mp_host_limit_reserve(size_t bytes);
void mp_host_limit_release(size_t bytes);

// The spare bytes that this rank may keep.
size_t mp_host_limit_room_for_spares(void);

// Posts this rank's spare bytes. `trim` must cut them down to mp_host_limit_room_for_spares().
void mp_host_limit_post_spares(size_t bytes, void (*trim)(void));

// Allocates a buffer with `alloc` and counts it. Fails and returns NULL if there is no room.
void *mp_host_limit_alloc(void *(*alloc)(size_t bytes), size_t bytes);

// Stops counting a buffer from mp_host_limit_alloc, before it is freed. Ignores other pointers.
void mp_host_limit_forget(const void *memory);
