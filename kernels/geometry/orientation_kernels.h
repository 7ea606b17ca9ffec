// Telling cells that are listed mirrored from cells that are inverted.
#pragma once

#include "kernels/mesh/components_kernels.h"
#include "kernels/topology/sides_kernels.h"

// Six times the volume. A warped face counts as the mean of its two pairs of triangles.
MP_INLINE double mp_solid_volume(const mp_cells *cells, int64_t cell, const double *points) {
  const mp_vec origin = mp_vec_at(points, mp_cell_verts(cells, cell)[0]);
  double sum = 0;
  for (int face = 0; face < mp_solid_of(cells->types[cell])->faces; face++) {
    mp_lid verts[4];
    const int count = mp_side_verts(cells, cell, true, face, verts);
    mp_vec centre = mp_vec_of(0, 0, 0);
    for (int at = 0; at < count; at++)
      centre = mp_vec_add(centre, mp_vec_sub(mp_vec_at(points, verts[at]), origin));
    if (count > 0)
      sum += mp_vec_dot(centre, mp_polygon_normal(points, verts, count)) / count;
  }
  return sum;
}

enum { MP_SEEN_POSITIVE = 1, MP_SEEN_NEGATIVE = 2 };

typedef struct {
  mp_cells cells;
  const double *points;
  int flat_axis; // Below 0 for solids; otherwise polygons are seen from that axis.
  int64_t *signs;
} mp_sign_cells_args;

// The sign of each cell's volume or area. Returns the MP_SEEN_ bits of the signs that occur.
MP_REDUCER(mp_sign_cells, MP_OP_OR, cell) {
  const int type = a->cells.types[cell];
  double size = 0;
  if (a->flat_axis < 0 && mp_type_is_solid(type))
    size = mp_solid_volume(&a->cells, cell, a->points);
  else if (a->flat_axis >= 0 && mp_type_is_polygon(type))
    size = mp_vec_dot(mp_axis(a->flat_axis),
                      mp_polygon_normal(a->points, mp_cell_verts(&a->cells, cell),
                                        mp_ragged_length(&a->cells.layout, cell)));
  a->signs[cell] = (size > 0) - (size < 0);
  return size > 0 ? MP_SEEN_POSITIVE : size < 0 ? MP_SEEN_NEGATIVE : 0;
}

// Each cell gives two nodes of a graph, its images: 2 * cell as it is listed, and 2 * cell + 1
// mirrored. Images that fit together are linked, so a component is one consistent orientation.
typedef struct {
  const mp_lid *side_to_cell;
  const uint8_t *senses;
} mp_side_images;

// The image of a side's cell in which the side has sense 0.
MP_INLINE mp_lid mp_image_of_side(const mp_side_images *images, int64_t side) {
  return 2 * images->side_to_cell[side] + images->senses[side];
}

typedef struct {
  mp_side_images images;
  const mp_lid *sides;
  mp_gid first_image; // Even, as each rank has an even number.
  mp_gid *indices;
} mp_name_side_images_args;

// The global indices of both images of each listed side: first that with sense 0.
MP_KERNEL(mp_name_side_images, at) {
  a->indices[2 * at] = a->first_image + mp_image_of_side(&a->images, a->sides[at]);
  a->indices[2 * at + 1] = a->indices[2 * at] ^ 1;
}

typedef struct {
  mp_side_images images;
  mp_lid sides;
  const mp_lid *side_to_first;
  const int64_t *copies;
  mp_side_list list;
  const int32_t *joins;       // If given, a side needs a flagged vertex.
  const mp_lid *ghost_images; // Two for each first copy that is on another rank.
  mp_lid *parents;
} mp_link_images_args;

// Where just two cells share a side, links the images that run round it in opposite senses.
MP_KERNEL(mp_link_images, side) {
  const mp_lid first = a->side_to_first[side];
  if (first == side || a->copies[first] != 2)
    return;
  if (a->joins) {
    mp_lid verts[4];
    int32_t joins = 0;
    for (int at = mp_listed_side(&a->list, side, verts) - 1; at >= 0; at--)
      joins |= a->joins[verts[at]];
    if (!joins)
      return;
  }
  for (int sense = 0; sense < 2; sense++)
    mp_unite(a->parents, mp_image_of_side(&a->images, side) ^ sense ^ 1,
             first < a->sides ? mp_image_of_side(&a->images, first) ^ sense
                              : a->ghost_images[2 * (int64_t)(first - a->sides) + sense]);
}

typedef struct {
  mp_row_ids cell_ids;
  mp_gid *image_ids;
} mp_number_images_args;

MP_KERNEL(mp_number_images, image) {
  a->image_ids[image] = 2 * mp_row_id(&a->cell_ids, (mp_lid)(image / 2)) + image % 2;
}

typedef struct {
  const mp_lid *image_to_label;
  const mp_gid *first_images; // The least image id of each label.
  mp_lid *cell_to_part;
  int32_t *relative_signs;
} mp_read_images_args;

// A part is the component that holds its first cell as listed. Finds each cell's part and its sign
// in it. Counts the cells of one-sided (non-orientable) parts.
MP_REDUCER(mp_read_images, MP_OP_SUM, cell) {
  const mp_lid *labels = a->image_to_label + 2 * cell;
  const int is_opposite = (int)(a->first_images[labels[0]] % 2);
  a->cell_to_part[cell] = labels[is_opposite];
  a->relative_signs[cell] = labels[0] == labels[1] ? 0 : 1 - 2 * is_opposite;
  return labels[0] == labels[1];
}

typedef struct {
  const int32_t *relative_signs;
  int64_t *values;
} mp_apply_signs_args;

MP_KERNEL(mp_apply_signs, cell) {
  a->values[cell] *= a->relative_signs[cell];
}

typedef struct {
  const int64_t *votes;
  const int32_t *relative_signs;
  int32_t *is_mirrored;
} mp_follow_votes_args;

// Flags the cells with a negative vote. In a tie, the part's first cell stays as it is.
MP_KERNEL(mp_follow_votes, cell) {
  a->is_mirrored[cell] = (a->votes[cell] ? a->votes[cell] : a->relative_signs[cell]) < 0;
}
