// Where in the background the vertices and cells of an adapted complex get their fields.
#pragma once

#include "kernels/array/small_sort.h"
#include "kernels/remesh/clipping.h"
#include "kernels/remesh/export_kernels.h"
#include "kernels/remesh/walls.h"

typedef struct {
  mp_complex complex;
  mp_background background;
  mp_row_ids background_indices;
  const mp_gid *old_indices; // Of each own vertex that the input had.
  mp_gid *sources, *nearest; // Global indices: four for each vertex, and one.
  double *weights;
} mp_locate_verts_args;

// A vertex on a wall or line takes its values from that alone. Counts those that find no place.
MP_REDUCER(mp_locate_verts, MP_OP_SUM, vert) {
  const mp_complex *complex = &a->complex;
  mp_gid *sources = a->sources + 4 * vert;
  double weights[4] = {1, 0, 0, 0};
  for (int corner = 0; corner < 4; corner++)
    sources[corner] = a->old_indices[vert];
  if (complex->verts[vert].has_moved) {
    const mp_host_stratum in = mp_stratum_at(complex, mp_star_of(complex, vert), (mp_lid)vert);
    const mp_vec point = mp_vec_at(complex->points, vert);
    const mp_place place = mp_locate(&a->background, in.dimension, in.label, point);
    if (place.cell < 0)
      return 1;
    const mp_simplex *cell = &a->background.of_dimension[in.dimension].cells[place.cell];
    mp_site corners[4];
    mp_background_corners(a->background.points, cell, corners);
    mp_weights_in(corners, in.dimension, point, weights); // Just outside, linear fields still hold.
    if (mp_least_of_four(weights) < -4)
      mp_weights_in(corners, in.dimension, place.point, weights);
    for (int corner = 0; corner < 4; corner++)
      sources[corner] =
          mp_row_id(&a->background_indices, cell->verts[corner <= in.dimension ? corner : 0]);
  }
  int heaviest = 0;
  for (int corner = 0; corner < 4; corner++) {
    a->weights[4 * vert + corner] = fabs(weights[corner]) < 1e-14 ? 0 : weights[corner];
    heaviest = weights[corner] > weights[heaviest] ? corner : heaviest;
  }
  a->nearest[vert] = sources[heaviest];
  return 0;
}

typedef struct {
  const mp_vertex *verts;
  const mp_gid *nearest;
  mp_gid *selves;
  int32_t *is_new;
} mp_name_vertex_selves_args;

MP_KERNEL(mp_name_vertex_selves, vert) {
  a->is_new[vert] = a->verts[vert].id >= MP_FIRST_NEW_ID;
  if (a->is_new[vert])
    a->selves[vert] = a->nearest[vert];
}

typedef struct {
  mp_written_cells written;
  mp_background background;
  const mp_gid *background_ids; // Of its vertices.
  mp_gid first_old_cell;
  mp_lid *hosts; // In the background; below 0 for a cell that is as it was.
  mp_gid *nearest;
  int32_t *is_new, *is_turned;
} mp_locate_cells_args;

// A facet turns to face as its host does, whose sets say which side they are on. Counts the cells
// that find no place.
MP_REDUCER(mp_locate_cells, MP_OP_SUM, at) {
  const mp_complex *complex = &a->written.complex;
  mp_lid row;
  const mp_simplex *cell = mp_written_source(&a->written, at, &row);
  a->hosts[at] = -1;
  a->nearest[at] = a->first_old_cell + row;
  a->is_new[at] = 0;
  if (!cell)
    return 0;
  const int dimension = mp_dimension_of(cell);
  mp_site corners[4], of_host[4];
  mp_corners_of(complex, cell, corners);
  const mp_place place =
      mp_locate(&a->background, dimension, cell->label, mp_centre_of(corners, dimension));
  if (place.cell < 0)
    return 1;
  const mp_background_cells *among = &a->background.of_dimension[dimension];
  const mp_simplex *host = &among->cells[place.cell];
  bool has_moved = false;
  uint64_t hash = 0;
  for (int corner = 0; corner <= dimension; corner++) {
    hash += mp_hash((uint64_t)a->background_ids[host->verts[corner]]);
    has_moved |= complex->verts[cell->verts[corner]].has_moved;
  }
  a->nearest[at] = among->origins[place.cell].index;
  a->is_new[at] = hash != mp_hash_corners(complex, cell);
  a->hosts[at] = a->is_new[at] || has_moved ? place.cell : -1;
  mp_background_corners(a->background.points, host, of_host);
  if (cell->label & MP_IS_FACET &&
      mp_vec_dot(mp_bearing_of(corners, dimension), mp_bearing_of(of_host, dimension)) < 0)
    a->is_turned[at] = 1;
  return 0;
}

MP_INLINE int64_t mp_origin_id(mp_lid cell, const mp_cell_origin *origins) {
  return origins[cell].id;
}

MP_DEFINE_SMALL_SORT(mp_sort_by_origin, mp_lid, const mp_cell_origin *, mp_origin_id)

// Counts the background's cells that may overlap a cell, and lists them if there is room. Its host
// is among them.
MP_INLINE int mp_list_overlaps(const mp_background *background, const mp_simplex *cell,
                               const mp_site corners[4], mp_lid host, mp_lid *listed) {
  const int dimension = mp_dimension_of(cell);
  const mp_box box = mp_box_of_corners(corners);
  const mp_vec bearing = mp_bearing_of(corners, MP_MIN(dimension, 2));
  const double margin = MP_MIN(background->reach, mp_box_diagonal(box) / 4);
  mp_cell_walk walk = mp_cells_in(background, dimension, cell->label,
                                  mp_box_around(&box, dimension == 3 ? 0 : margin));
  int count = 1;
  if (listed)
    listed[0] = host;
  mp_site other[4];
  mp_fragment whole;
  for (mp_lid at = 0; mp_next_cell(background, &walk, &at, other);) {
    const double cosine = dimension == 3 ? 1 : mp_vec_dot(bearing, mp_bearing_of(other, dimension));
    if (at == host || (cell->label & MP_IS_ORIENTED ? cosine : fabs(cosine)) < 0.5 ||
        !mp_fragment_of(corners, other, dimension, &whole))
      continue;
    if (listed)
      listed[count] = at;
    count++;
  }
  return count;
}

typedef struct {
  mp_written_cells written;
  mp_background background;
  const mp_lid *hosts;
  int32_t *counts;
} mp_count_overlaps_args;

MP_KERNEL(mp_count_overlaps, at) {
  mp_lid row;
  const mp_simplex *cell = mp_written_source(&a->written, at, &row);
  a->counts[at] = 0;
  if (!cell || a->hosts[at] < 0)
    return;
  mp_site corners[4];
  mp_corners_of(&a->written.complex, cell, corners);
  a->counts[at] = mp_list_overlaps(&a->background, cell, corners, a->hosts[at], NULL);
}

typedef struct {
  mp_written_cells written;
  mp_background background;
  const mp_lid *hosts;
  mp_ragged layout;
  mp_lid *scratch;
  mp_gid *sources;
  double *weights;
} mp_overlap_cells_args;

MP_KERNEL(mp_overlap_cells, at) {
  mp_lid row;
  const mp_simplex *cell = mp_written_source(&a->written, at, &row);
  if (!cell || a->hosts[at] < 0)
    return;
  mp_site corners[4], other[4];
  mp_corners_of(&a->written.complex, cell, corners);
  const mp_off first = a->layout.offsets[at];
  mp_lid *listed = a->scratch + first;
  const int count = mp_list_overlaps(&a->background, cell, corners, a->hosts[at], listed);
  const int dimension = mp_dimension_of(cell);
  const mp_background_cells *among = &a->background.of_dimension[dimension];
  mp_sort_by_origin(listed, count, among->origins);
  double sum = 0;
  for (int next = 0; next < count; next++) {
    mp_fragment whole;
    mp_background_corners(a->background.points, &among->cells[listed[next]], other);
    a->sources[first + next] = among->origins[listed[next]].index;
    sum += a->weights[first + next] =
        mp_fragment_of(corners, other, dimension, &whole) ? mp_share_inside(&whole, dimension) : 0;
  }
  for (int next = 0; next < count; next++)
    a->weights[first + next] =
        sum > 0 ? a->weights[first + next] / sum : listed[next] == a->hosts[at];
}

typedef struct {
  mp_written_cells written;
  double *measures;
} mp_measure_written_cells_args;

MP_KERNEL(mp_measure_written_cells, at) {
  mp_lid row;
  const mp_simplex *cell = mp_written_source(&a->written, at, &row);
  a->measures[at] = 0;
  if (!cell)
    return;
  mp_site corners[4];
  mp_corners_of(&a->written.complex, cell, corners);
  a->measures[at] = mp_measure_of(corners, mp_dimension_of(cell));
}
