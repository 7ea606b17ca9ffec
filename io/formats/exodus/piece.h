// One Exodus file: a whole mesh, or one rank's piece of it.
#pragma once

#include "io/formats/exodus/container.h"
#include "io/formats/exodus/elements.h"
#include "io/formats/exodus/names.h"
#include "io/source/source.h"

// The source owns it, since side sets are read through it.
typedef struct {
  int count;
  int64_t *starts; // Each block's first element, and then the number of elements.
  mp_exodus_element *elements;
} mp_exodus_blocks;

typedef struct {
  mp_source *source;
  const char *path;
  mp_netcdf netcdf;
  int axes;
  int64_t nodes, elements;
  int64_t first_point, first_cell; // In the source.
  mp_exodus_blocks blocks;
} mp_exodus_piece;

void mp_exodus_describe(mp_source *source, hid_t file);

// Returns the dataset if it has this shape. Otherwise it fails, and returns NULL.
const mp_dataset *mp_exodus_require_shape(const mp_dataset *dataset, int64_t rows, int64_t width);

// The points, the blocks' cells, and the numbers of both. `partition` is -1 for a whole mesh.
void mp_exodus_add_mesh(mp_exodus_piece *piece, int partition);

void mp_exodus_add_sets(const mp_exodus_piece *piece);

// Whether this rank's share of the sets' distribution factors has any that is not 1.
bool mp_exodus_has_factors(const mp_exodus_piece *piece);

// The blocks' attributes, and the chosen step's nodal and element variables.
void mp_exodus_add_fields(const mp_exodus_piece *piece);
void mp_exodus_add_global_variables(const mp_exodus_piece *piece);
