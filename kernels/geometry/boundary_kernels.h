// A volume's boundaries: its outer faces, the faces between regions, and tagged facets and lines.
#pragma once

#include "kernels/geometry/bvh.h"
#include "kernels/mesh/features.h"
#include "kernels/topology/sides_kernels.h"

typedef struct {
  const uint64_t *tags;
  const mp_lid *tag_to_cell;
  uint64_t *labels;
} mp_mix_tags_args;

// Hashes each tag into its cell's label.
MP_KERNEL(mp_mix_tags, at) {
  uint64_t *label = &a->labels[a->tag_to_cell[at]];
  *label = mp_hash_pair(*label, a->tags[at]);
}

typedef struct {
  mp_side_list list;
  const uint64_t *cell_labels;
  int64_t *weights, *labels;
} mp_weigh_faces_args;

// A solid's face weighs 1 and any other cell 3, so a sum of 2 means just two solids meet there.
MP_KERNEL(mp_weigh_faces, side) {
  const mp_lid cell = a->list.side_to_cell[side];
  a->weights[side] = mp_type_is_solid(a->list.cells.types[cell]) ? 1 : 3;
  a->labels[side] = (int64_t)mp_hash_pair(a->cell_labels[cell], (uint64_t)a->weights[side]);
}

typedef struct {
  const mp_lid *side_to_first;
  const int64_t *labels, *weight_sums, *label_sums;
  int32_t *is_chosen;
} mp_choose_boundary_faces_args;

// Chooses the first copy of each face, unless it lies between just two solids of one label.
MP_KERNEL(mp_choose_boundary_faces, side) {
  a->is_chosen[side] =
      a->side_to_first[side] == side &&
      (a->weight_sums[side] != 2 || (uint64_t)a->label_sums[side] != 2 * (uint64_t)a->labels[side]);
}

typedef struct {
  mp_feature_edges features;
  mp_vertex_class vertex_class;
  const int32_t *is_asked; // NULL for all.
  int32_t *is_chosen;
} mp_flag_sliders_args;

// Flags the boundary's vertices of one class, which slide on its feature edges or faces.
MP_KERNEL(mp_flag_sliders, vert) {
  a->is_chosen[vert] = a->features.classes[vert] == a->vertex_class &&
                       mp_ragged_length(&a->features.layout, vert) > 0 &&
                       (!a->is_asked || a->is_asked[vert]);
}

typedef struct {
  mp_feature_edges features;
  mp_cells cells;
  mp_stars stars;
  int32_t *flags;
} mp_flag_junctions_args;

// Flags the ridge vertices on whose line more than two faces meet.
MP_KERNEL(mp_flag_junctions, vert) {
  int faces = 0;
  for (mp_off at = a->stars.layout.offsets[vert];
       a->features.classes[vert] == MP_RIDGE_VERTEX && at < a->stars.layout.offsets[vert + 1];
       at++) {
    const mp_lid cell = a->stars.cells[at];
    faces += mp_type_is_polygon(a->cells.types[cell]) &&
             mp_list_holds(mp_cell_verts(&a->cells, cell), mp_ragged_length(&a->cells.layout, cell),
                           a->features.ends[a->features.layout.offsets[vert]]);
  }
  a->flags[vert] = faces > 2;
}

typedef struct {
  const int32_t *lowers;
  int32_t *flags;
} mp_lower_flags_args;

MP_KERNEL(mp_lower_flags, row) {
  a->flags[row] = a->flags[row] && !a->lowers[row];
}

typedef struct {
  mp_feature_edges features;
  const mp_lid *slider_to_vert;
  const mp_gid *ids;
  const double *points;
  mp_triangle *triangles;
} mp_make_feature_segments_args;

// Both feature edges of each ridge vertex, as degenerate triangles with the lower id first.
MP_KERNEL(mp_make_feature_segments, at) {
  const mp_lid vert = a->slider_to_vert[at / 2];
  const mp_lid other = a->features.ends[a->features.layout.offsets[vert] + at % 2];
  const bool is_first = a->ids[vert] < a->ids[other];
  const mp_vec last = mp_vec_at(a->points, is_first ? other : vert);
  const mp_triangle triangle = {mp_vec_at(a->points, is_first ? vert : other), last, last};
  a->triangles[at] = triangle;
}

typedef struct {
  mp_cells cells;
  const mp_gid *ids;
  uint64_t *unpaired_edges;
} mp_pair_edges_args;

// As mp_pair_faces, for the edges of polygons.
MP_KERNEL(mp_pair_edges, cell) {
  if (!mp_type_is_polygon(a->cells.types[cell]))
    return;
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  const int corners = mp_ragged_length(&a->cells.layout, cell);
  uint64_t last = mp_hash((uint64_t)a->ids[verts[corners - 1]]);
  for (int corner = 0; corner < corners; corner++) {
    const uint64_t next = mp_hash((uint64_t)a->ids[verts[corner + 1 < corners ? corner + 1 : 0]]);
    mp_atomic_xor(&a->unpaired_edges[verts[corner]], last ^ next);
    last = mp_hash((uint64_t)a->ids[verts[corner]]);
  }
}

typedef struct {
  const int64_t *marks;
  int32_t *flags;
} mp_flag_marked_args;

MP_REDUCER(mp_flag_marked, MP_OP_SUM, row) {
  a->flags[row] = a->marks[row] != 0;
  return (uint64_t)a->flags[row];
}

typedef struct {
  const mp_lid *side_to_label;
  const int64_t *copies;
  int32_t *is_lone;
} mp_flag_lone_sides_args;

MP_KERNEL(mp_flag_lone_sides, side) {
  a->is_lone[side] = a->copies[a->side_to_label[side]] == 1;
}
