// Finding rows by the numbers that a file gives them, which may be sparse and unordered.
// All calls are collective.
#pragma once

#include "io/source/source.h"
#include "pipeline/mesh/mesh.h"

// Replaces numbers by the rows in the source that have them. It does nothing unless the source
// names those rows by number. Refuses a number that no row has, or that two have.
void mp_source_find_rows(const mp_source *source, mp_association association, int64_t *numbers,
                         int64_t count);

// Drops a field of the file's numbers if they only count from 1, as every writer's do.
void mp_mesh_drop_plain_numbers(mp_mesh *mesh, const mp_source *source);
