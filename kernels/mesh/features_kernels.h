// Each vertex lists a spoke for each edge that a cell has at it, and sorts them by their far ends.
// A run of spokes with one far end is then one edge, with all its cells.
#pragma once

#include "kernels/array/small_sort.h"
#include "kernels/backend/launch.h"
#include "kernels/math/vec.h"
#include "kernels/mesh/features.h"

typedef struct {
  mp_lid far;
  uint32_t cell_and_sense; // Twice the cell, plus 1 if it runs outwards along the edge.
} mp_spoke;

MP_INLINE int64_t mp_spoke_id(mp_spoke spoke, const mp_gid *ids) {
  return ids[spoke.far];
}

MP_DEFINE_SMALL_SORT(mp_sort_spokes, mp_spoke, const mp_gid *, mp_spoke_id)

// Adds a cell's spokes at a vertex, two at most. Returns false if the cell makes the vertex a
// corner, for example by passing through it twice.
MP_INLINE bool mp_add_spokes(const mp_feature_edges_source *source, mp_lid vert, mp_lid cell,
                             mp_spoke *spokes, int *count) {
  const int type = source->cells.types[cell];
  if (mp_type_is_solid(type))
    return true;
  const mp_lid *verts = mp_cell_verts(&source->cells, cell);
  const int corners = mp_ragged_length(&source->cells.layout, cell), most = *count + 2;
  if (type == MP_TRIANGLE && (verts[0] == verts[1] || verts[1] == verts[2] || verts[0] == verts[2]))
    return true;
  for (int corner = 0; corner < corners; corner++)
    for (int sense = 0; verts[corner] == vert && sense < 2; sense++) {
      const mp_spoke spoke = {verts[mp_corner_neighbour(type, corners, corner, sense)],
                              2 * (uint32_t)cell + (uint32_t)sense};
      if (spoke.far != vert && *count == most)
        return false;
      if (spoke.far != vert)
        spokes[(*count)++] = spoke;
    }
  return type >= MP_TRIANGLE || (type >= MP_LINE && !source->line_cells_are_corners);
}

MP_INLINE mp_vec mp_spoke_normal(const mp_feature_edges_source *source, mp_spoke spoke) {
  const uint32_t cell = spoke.cell_and_sense / 2;
  return mp_vec_normalize(mp_polygon_normal(source->points, mp_cell_verts(&source->cells, cell),
                                            mp_ragged_length(&source->cells.layout, cell)));
}

// Tests the edge that these spokes share. The crease test allows for opposite orientations.
MP_INLINE bool mp_edge_is_feature(const mp_feature_edges_source *source, const mp_spoke *spokes,
                                  int count) {
  if (count != 2)
    return true;
  const uint32_t one = spokes[0].cell_and_sense, other = spokes[1].cell_and_sense;
  if (source->cells.types[one / 2] < MP_TRIANGLE || source->cells.types[other / 2] < MP_TRIANGLE ||
      (source->regions && source->regions[one / 2] != source->regions[other / 2]))
    return true;
  if (source->crease_cosine < -1)
    return false;
  const mp_vec first = mp_spoke_normal(source, spokes[0]),
               second = mp_spoke_normal(source, spokes[1]);
  const double cosine = (one ^ other) & 1 ? mp_vec_dot(first, second) : -mp_vec_dot(first, second);
  return cosine < source->crease_cosine && mp_vec_norm2(first) > 0 && mp_vec_norm2(second) > 0;
}

// Equal for two edges with the same numbers of faces and line cells, in the same regions.
MP_INLINE uint64_t mp_feature_kind(const mp_feature_edges_source *source, const mp_spoke *spokes,
                                   int count) {
  uint64_t kind = 0;
  for (int at = 0; at < count; at++) {
    const uint32_t cell = spokes[at].cell_and_sense / 2;
    kind += mp_hash_pair(source->regions ? source->regions[cell] : 0,
                         source->cells.types[cell] < MP_TRIANGLE);
  }
  return kind;
}

typedef struct {
  mp_feature_edges_source source;
  mp_spoke *spokes; // On return, each list starts with one spoke of each feature edge.
  int32_t *counts;
  uint8_t *classes;
} mp_find_features_args;

// Classifies each vertex, and counts the edges that it lists.
MP_KERNEL(mp_find_features, vert) {
  const mp_feature_edges_source *source = &a->source;
  const mp_off *star = source->stars.layout.offsets + vert;
  mp_spoke *spokes = a->spokes + 2 * star[0];
  int count = 0, found = 0;
  bool is_corner = false;
  for (mp_off at = star[0]; at < star[1]; at++)
    is_corner |= !mp_add_spokes(source, (mp_lid)vert, source->stars.cells[at], spokes, &count);
  mp_sort_spokes(spokes, count, source->ids);

  uint64_t last_kind = 0;
  for (int at = 0, run; at < count; at += run) {
    for (run = 1; at + run < count && spokes[at + run].far == spokes[at].far;)
      run++;
    if (!mp_edge_is_feature(source, spokes + at, run))
      continue;
    const uint64_t kind = mp_feature_kind(source, spokes + at, run);
    is_corner |= found > 0 && kind != last_kind;
    last_kind = kind;
    spokes[found++] = spokes[at];
  }
  if (found == 2) {
    const mp_vec point = mp_vec_at(source->points, vert);
    const mp_vec in = mp_vec_sub(point, mp_vec_at(source->points, spokes[0].far)),
                 out = mp_vec_sub(mp_vec_at(source->points, spokes[1].far), point);
    is_corner |= mp_vec_dot(in, out) < source->corner_cosine * mp_vec_norm(in) * mp_vec_norm(out);
  }
  is_corner |= found != 0 && found != 2;
  a->classes[vert] = (uint8_t)(is_corner ? MP_CORNER_VERTEX
                               : found   ? MP_RIDGE_VERTEX
                                         : MP_INTERIOR_VERTEX);
  if (found == 0 && source->lists_plain_edges) // A plain edge has two spokes.
    for (; 2 * found < count; found++)
      spokes[found] = spokes[2 * found];
  a->counts[vert] = found;
}

typedef struct {
  mp_ragged stars;
  const mp_spoke *spokes;
  mp_feature_edges features;
} mp_pack_features_args;

MP_KERNEL(mp_pack_features, vert) {
  for (int at = 0; at < mp_ragged_length(&a->features.layout, vert); at++)
    a->features.ends[a->features.layout.offsets[vert] + at] =
        a->spokes[2 * a->stars.offsets[vert] + at].far;
}
