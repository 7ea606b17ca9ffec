// A PLY file's elements as datasets, from which any thread can read any rows.
#pragma once

#include "io/formats/ply/records.h"

// Collective. Fills the index of each element's table, and checks its count against the file.
bool mp_ply_index_tables(mp_source *source, mp_ply_table *tables);

// Some properties side by side. They must have one type, and a list gives its length.
const mp_dataset *mp_ply_columns(const mp_ply_table *table, const int *properties, int count);

// The lists of vertices end to end, checked to lie below `points`. In strips, -1 follows each.
const mp_dataset *mp_ply_corners(const mp_ply_table *table, int64_t points);

// Collective. The corners of the triangles in strips that -1 separates. A triangle that repeats a
// vertex only turns its strip, and is passed over.
const mp_dataset *mp_ply_cut_strips(mp_source *source, const mp_dataset *strips);
