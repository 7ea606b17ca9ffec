// Choosing the rows that take values from another mesh, and keeping its amounts.
#pragma once

#include "kernels/array/typed_values.h"
#include "kernels/backend/launch.h"
#include "kernels/math/powers.h"
#include "kernels/math/vec.h"
#include "kernels/mesh/cells.h"

typedef struct {
  const double *before, *after;
  int32_t *flags;
} mp_flag_moved_points_args;

MP_KERNEL(mp_flag_moved_points, vert) {
  a->flags[vert] = !mp_vec_equals(mp_vec_at(a->before, vert), mp_vec_at(a->after, vert));
}

typedef struct {
  const uint8_t *types;
  int dimension;
  int32_t *flags;
} mp_flag_dimension_args;

MP_KERNEL(mp_flag_dimension, cell) {
  a->flags[cell] = mp_type_dimension(a->types[cell]) == a->dimension;
}

typedef struct {
  mp_stored_field field;
  int32_t *flags;
} mp_flag_nonzero_rows_args;

MP_KERNEL(mp_flag_nonzero_rows, at) {
  if (fabs(mp_stored_real(a->field.values, at, a->field.bytes)) > 0)
    mp_atomic_raise(&a->flags[at / a->field.components]);
}

typedef struct {
  const double *distances, *measures;
  int dimension;
  int32_t *flags;
} mp_flag_near_cells_args;

// Flags the cells whose distance is at most a quarter of their size.
MP_KERNEL(mp_flag_near_cells, at) {
  a->flags[at] = a->distances[at] <= 0.25 * mp_power(a->measures[at], 1.0 / a->dimension);
}

typedef struct {
  mp_stored_field field;
  const double *measures;
  bool is_amount;
  double *masses, *densities;
} mp_weigh_cells_args;

MP_KERNEL(mp_weigh_cells, at) {
  const double value = mp_stored_real(a->field.values, at, a->field.bytes),
               measure = a->measures[at / a->field.components];
  a->masses[at] = a->is_amount ? value : value * measure;
  a->densities[at] = !a->is_amount ? value : measure > 0 ? value / measure : 0;
}

typedef struct {
  const mp_lid *rows; // The cells that take values.
  const double *at_centres;
  const double *masses, *covered; // By cell: sums over the other mesh's cells whose centres it has.
  const double *measures;         // By cell.
  bool is_amount;
  mp_stored_field field;
  void *values;
} mp_average_densities_args;

// A cell takes the mean density of the other mesh's cells whose centres it has. Whatever part of it
// they are too small to fill takes the density at its own centre.
MP_KERNEL(mp_average_densities, at) {
  const int width = a->field.components;
  const mp_lid cell = a->rows[at / width];
  const int64_t to = (int64_t)cell * width + at % width;
  const double centre = a->at_centres[at], room = fmax(a->measures[cell], a->covered[cell]);
  const double density =
      centre + (room > 0 ? (a->masses[to] - centre * a->covered[cell]) / room : 0);
  if (fabs(density) < (double)INFINITY)
    mp_store_real(a->values, to, a->field.bytes,
                  a->is_amount ? density * a->measures[cell] : density);
  else
    mp_store_bits(a->values, to, a->field.bytes, MP_NOTHING);
}
