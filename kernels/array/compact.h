// Compaction: the one operation that removes, keeps and splits rows, vertices and cells alike.
// Build a map from counts, move every array through it, then rewrite the cells' corners.
#pragma once

#include "kernels/array/primitives.h"

MP_BEGIN_C

typedef struct mp_row_map {
  mp_lid old_rows, new_rows;
  mp_lid *old_to_new; // A row's first copy; for a removed row, that of its kept row.
  mp_lid *new_to_old;
} mp_row_map;

// A count of 0 removes a row, 1 keeps it, and more splits it into adjacent copies. Rows keep their
// order. `row_to_kept` names the kept row that replaces each removed one. If it is NULL,
// nothing may refer to a removed row.
mp_row_map mp_row_map_create(const int32_t *counts, const mp_lid *row_to_kept, mp_lid rows);
void mp_row_map_free(mp_row_map *map);

// An array that compaction frees and replaces.
typedef struct {
  void *variable; // The address of the pointer to it.
  size_t row_bytes;
} mp_array_ref;

void *mp_array_ref_rows(const mp_array_ref *array);

// Replaces each array by its rows new_to_old[0 .. rows), with room for `capacity` rows.
void mp_arrays_gather(MP_HOST const mp_array_ref *arrays, int array_count, const mp_lid *new_to_old,
                      mp_lid rows, mp_lid capacity);
void mp_row_map_apply(const mp_row_map *map, MP_HOST const mp_array_ref *arrays, int array_count);

// to[corner] = old_to_new[from[corner]] + corner_to_copy[corner]. With no corner_to_copy, a corner
// takes its vertex's first copy. `to` may be `from`. The corner arrays must be 16-byte aligned.
void mp_corners_rewrite(const mp_lid *from, mp_off corners, const mp_lid *old_to_new,
                        const int32_t *corner_to_copy, mp_lid *to);

MP_END_C
