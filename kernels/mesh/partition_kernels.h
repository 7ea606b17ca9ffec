// Distributing vertices and cells to the ranks, by their place on the Hilbert curve.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"

// The id breaks ties, so that even coincident vertices are shared out.
typedef struct {
  uint64_t key;
  mp_gid id;
} mp_hilbert_place;

MP_INLINE bool mp_hilbert_place_precedes(mp_hilbert_place a, mp_hilbert_place b) {
  return a.key != b.key ? a.key < b.key : a.id < b.id;
}

typedef struct {
  const uint64_t *keys;
  mp_gid first;
  mp_lid verts;
  int64_t sample_count;
  mp_hilbert_place *samples;
} mp_sample_hilbert_args;

// Samples one vertex of each equal range of rows, at random: a fixed stride can follow a grid line.
MP_KERNEL(mp_sample_hilbert, sample) {
  const int64_t begin = a->verts * sample / a->sample_count;
  const int64_t length = a->verts * (sample + 1) / a->sample_count - begin;
  const int64_t vert = begin + (int64_t)(mp_hash((uint64_t)(a->first + begin)) % (uint64_t)length);
  a->samples[sample].key = a->keys[vert];
  a->samples[sample].id = a->first + vert;
}

typedef struct {
  const uint64_t *keys;
  mp_gid first;
  const mp_hilbert_place *splitters; // Where each rank but the first begins.
  int splitter_count;
  uint64_t *vert_to_rank;
} mp_distribute_verts_args;

MP_KERNEL(mp_distribute_verts, vert) {
  const mp_hilbert_place place = {a->keys[vert], a->first + vert};
  int low = 0, high = a->splitter_count;
  while (low < high) {
    const int middle = (low + high) / 2;
    if (mp_hilbert_place_precedes(place, a->splitters[middle]))
      high = middle;
    else
      low = middle + 1;
  }
  a->vert_to_rank[vert] = (uint64_t)low;
}

typedef struct {
  mp_cells cells;
  const uint64_t *vert_to_rank;
  int skipped_rank;     // Gets no copies. May be -1.
  int32_t *copy_counts; // A first pass fills this; a second is given the next two instead.
  const mp_lid *first_copies;
  uint64_t *copy_to_rank;
} mp_distribute_cells_args;

// A cell goes once to each rank that owns one of its vertices. The ranks come in ascending order.
MP_KERNEL(mp_distribute_cells, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  const int corners = mp_ragged_length(&a->cells.layout, cell);
  int32_t copies = 0;
  for (mp_lid last = -1, highest = 0; last < highest;) {
    mp_lid next = INT32_MAX;
    for (int corner = 0; corner < corners; corner++) {
      const mp_lid rank = (mp_lid)a->vert_to_rank[verts[corner]];
      highest = MP_MAX(highest, rank);
      next = rank > last ? MP_MIN(next, rank) : next;
    }
    last = next;
    if (a->copy_to_rank && next != a->skipped_rank)
      a->copy_to_rank[a->first_copies[cell] + copies] = (uint64_t)next;
    copies += next != a->skipped_rank;
  }
  if (a->copy_counts)
    a->copy_counts[cell] = copies;
}

typedef struct {
  mp_cells cells;
  mp_lid owned;
  int32_t *has_ghost;
} mp_flag_cells_with_ghosts_args;

MP_KERNEL(mp_flag_cells_with_ghosts, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  int32_t has_ghost = 0;
  for (int corner = 0; corner < mp_ragged_length(&a->cells.layout, cell); corner++)
    has_ghost |= verts[corner] >= a->owned;
  a->has_ghost[cell] = has_ghost;
}
