// Refining and fairing the triangles that close holes. Each hole's are a cap. Whatever depends on
// the order of rows depends only on that within a cap, which is the same on any rank.
//
// Normals spread from the rim, and each vertex goes where its edges are square to the mean of their
// ends' normals, as a sphere's are. Unlike a thin plate's, these equations are of second order, and
// so a few sweeps solve them at each size of the triangles.
#pragma once

#include "kernels/array/combine_kernels.h"
#include "kernels/holes/rims_kernels.h"
#include "kernels/mesh/stars.h"

typedef struct {
  mp_vec point, normal; // A taut cap has no normals.
  double size;          // Of the edges that it should have.
  mp_lid hole;
  bool is_free;
} mp_cap_vertex;

// The first vertices are the rim points.
typedef struct {
  mp_lid rim_count, vert_count, triangle_count;
  const mp_rim_point *rim;
  mp_cap_vertex *verts;
  mp_lid *corners;
  mp_stars stars;
} mp_caps;

typedef struct {
  const mp_hole *holes;
  const mp_lid *point_to_hole, *scrap_to_hole;
  mp_caps caps;
} mp_start_cap_verts_args;

// A rim point has the mean normal and length of the edges near it. Where the faces turn away from
// the hole, as on a shallow bowl, its cap is their mirror image.
MP_KERNEL(mp_start_cap_verts, vert) {
  enum { REACH = 3 };
  const bool is_apex = vert >= a->caps.rim_count;
  const mp_lid row = is_apex ? a->scrap_to_hole[vert - a->caps.rim_count] : a->point_to_hole[vert];
  const mp_hole *hole = &a->holes[row];
  mp_cap_vertex vertex = {
      mp_vec_add(hole->centre, mp_vec_scale(0.05 * hole->count * hole->spacing, hole->normal)),
      hole->normal, (double)INFINITY, row, false};
  if (!is_apex)
    vertex.point = a->caps.rim[vert].point;
  if (!hole->is_scrap) {
    mp_vec sum = mp_vec_of(0, 0, 0);
    double length = 0, longest = 0;
    for (int edge = -REACH; edge < REACH; edge++) {
      const int64_t steps = vert - hole->first + hole->count + edge;
      const mp_rim_point *from = &a->caps.rim[mp_rim_row(hole, steps)],
                         *to = &a->caps.rim[mp_rim_row(hole, steps + 1)];
      const double step = mp_vec_norm(mp_vec_sub(to->point, from->point));
      const bool is_next = edge == -1 || edge == 0;
      sum = mp_vec_add(sum, mp_vec_scale(is_next ? 2 * step : step, from->normal));
      length += step;
      longest = fmax(longest, is_next ? step : 0);
    }
    const double behind = hole->faces_away ? fmin(mp_vec_dot(sum, hole->normal), 0.0) : 0;
    vertex.normal = mp_vec_scale(
        !hole->is_taut, mp_vec_normalize(mp_vec_sub(sum, mp_vec_scale(2 * behind, hole->normal))));
    vertex.size = fmax(fmax(length / (2 * REACH), 0.75 * longest), 0.2 * hole->spacing);
  }
  a->caps.verts[vert] = vertex;
}

MP_INLINE mp_lid mp_cap_corner(const mp_caps *caps, int64_t triangle, int corner) {
  return caps->corners[3 * triangle + corner % 3];
}

MP_INLINE int mp_place_in_triangle(const mp_caps *caps, mp_lid triangle, mp_lid vert) {
  return mp_cap_corner(caps, triangle, 0) == vert   ? 0
         : mp_cap_corner(caps, triangle, 1) == vert ? 1
                                                    : 2;
}

// The triangle that runs from one vertex to the other, or -1. `*apex` gets its third.
MP_INLINE mp_lid mp_triangle_along(const mp_caps *caps, mp_lid from, mp_lid to, mp_lid *apex) {
  for (mp_off at = caps->stars.layout.offsets[from]; at < caps->stars.layout.offsets[from + 1];
       at++) {
    const mp_lid triangle = caps->stars.cells[at];
    const int place = mp_place_in_triangle(caps, triangle, from);
    if (mp_cap_corner(caps, triangle, place + 1) == to) {
      *apex = mp_cap_corner(caps, triangle, place + 2);
      return triangle;
    }
  }
  return -1;
}

// A triangle's wish to split or swap its edge from one vertex to another.
typedef struct {
  int64_t key; // The lowest wins. MP_HIGHEST for no wish.
  mp_lid from, to, apex;
  mp_lid other, other_apex; // Across the edge.
} mp_cap_change;

typedef enum { MP_SWAP_FOR_ANGLES, MP_SPLIT_LONG, MP_SPLIT_MARKED } mp_cap_pass;

MP_INLINE double mp_cosine_at(mp_vec apex, mp_vec from, mp_vec to) {
  return mp_vec_dot(mp_vec_normalize(mp_vec_sub(from, apex)),
                    mp_vec_normalize(mp_vec_sub(to, apex)));
}

// By how much the two opposite angles exceed Delaunay's limit, unless the swap would repeat an
// edge.
MP_INLINE double mp_need_to_swap(const mp_caps *caps, const mp_cap_change *change) {
  const mp_lid one = change->apex, other = change->other_apex;
  const mp_vec from = caps->verts[change->from].point, to = caps->verts[change->to].point;
  const double excess = -mp_cosine_at(caps->verts[one].point, from, to) -
                        mp_cosine_at(caps->verts[other].point, from, to);
  mp_lid unused;
  return excess > 1e-3 && one != other && mp_triangle_along(caps, one, other, &unused) < 0 &&
                 mp_triangle_along(caps, other, one, &unused) < 0 &&
                 (MP_MAX(one, other) >= caps->rim_count ||
                  caps->rim[one].vert != caps->rim[other].vert)
             ? excess
             : 0;
}

MP_INLINE double mp_need_to_split(const mp_caps *caps, const mp_cap_change *change) {
  const mp_cap_vertex *from = &caps->verts[change->from], *to = &caps->verts[change->to];
  const double ratio =
      2 * mp_vec_norm(mp_vec_sub(to->point, from->point)) / (from->size + to->size);
  const mp_vec middle = mp_vec_scale(0.5, mp_vec_add(from->point, to->point));
  const double room = fmin(mp_vec_norm(mp_vec_sub(caps->verts[change->apex].point, middle)),
                           mp_vec_norm(mp_vec_sub(caps->verts[change->other_apex].point, middle)));
  return ratio > (room > 0.2 * (from->size + to->size) ? 1.45 : 3) ? ratio : 0;
}

typedef struct {
  mp_caps caps;
  mp_cap_pass pass;
  const int32_t *is_marked; // For each corner: the edge from it to the next.
  mp_cap_change *changes;
  int64_t *claims; // For each triangle, and then each vertex.
} mp_wish_cap_changes_args;

// A swap claims an end of its new edge too, so that no other makes the same. Counts the wishes.
MP_REDUCER(mp_wish_cap_changes, MP_OP_SUM, triangle) {
  const mp_caps *caps = &a->caps;
  mp_cap_change best = {MP_HIGHEST, 0, 0, 0, 0, 0};
  for (int corner = 0; corner < 3; corner++) {
    mp_cap_change change = {0,
                            mp_cap_corner(caps, triangle, corner),
                            mp_cap_corner(caps, triangle, corner + 1),
                            mp_cap_corner(caps, triangle, corner + 2),
                            0,
                            0};
    change.other = mp_triangle_along(caps, change.to, change.from, &change.other_apex);
    const double need = change.other < 0             ? 0
                        : a->pass == MP_SPLIT_MARKED ? a->is_marked[3 * triangle + corner]
                        : a->pass == MP_SPLIT_LONG   ? mp_need_to_split(caps, &change)
                        : caps->verts[change.from].size < (double)INFINITY
                            ? mp_need_to_swap(caps, &change)
                            : 0;
    // Coarse steps of the need and a hash, as a smooth order would let few win at once.
    const uint64_t rank =
        (~mp_bits_of(need) >> 50 & 0x1fff) << 16 | (mp_hash(mp_bits_of(need)) & 0xffff);
    change.key = (int64_t)rank << 32 | triangle;
    if (need > 0 && change.key < best.key)
      best = change;
  }
  a->changes[triangle] = best;
  if (best.key == MP_HIGHEST)
    return 0;
  mp_atomic_lower(&a->claims[triangle], best.key);
  mp_atomic_lower(&a->claims[best.other], best.key);
  if (a->pass == MP_SWAP_FOR_ANGLES)
    mp_atomic_lower(&a->claims[caps->triangle_count + MP_MIN(best.apex, best.other_apex)],
                    best.key);
  return 1;
}

MP_INLINE bool mp_wins_both(const mp_cap_change *changes, const int64_t *claims, int64_t triangle) {
  const mp_cap_change *change = &changes[triangle];
  return change->key != MP_HIGHEST && claims[triangle] == change->key &&
         claims[change->other] == change->key;
}

MP_INLINE void mp_put_triangle(mp_lid *corners, int64_t triangle, mp_lid a, mp_lid b, mp_lid c) {
  corners[3 * triangle] = a;
  corners[3 * triangle + 1] = b;
  corners[3 * triangle + 2] = c;
}

typedef struct {
  mp_caps caps;
  const mp_cap_change *changes;
  const int64_t *claims;
} mp_swap_cap_edges_args;

MP_KERNEL(mp_swap_cap_edges, triangle) {
  const mp_cap_change *change = &a->changes[triangle];
  if (!mp_wins_both(a->changes, a->claims, triangle) ||
      a->claims[a->caps.triangle_count + MP_MIN(change->apex, change->other_apex)] != change->key)
    return;
  mp_put_triangle(a->caps.corners, triangle, change->from, change->other_apex, change->apex);
  mp_put_triangle(a->caps.corners, change->other, change->to, change->apex, change->other_apex);
}

typedef struct {
  const mp_cap_change *changes;
  const int64_t *claims;
  int32_t *wins, *counts;
} mp_count_cap_splits_args;

MP_KERNEL(mp_count_cap_splits, triangle) {
  const int64_t claim = a->claims[triangle];
  a->wins[triangle] = mp_wins_both(a->changes, a->claims, triangle);
  a->counts[triangle] =
      1 + (claim != MP_HIGHEST && mp_wins_both(a->changes, a->claims, claim & INT32_MAX));
}

typedef struct {
  // With copies of the split triangles, and room for the new vertices after the others.
  mp_caps caps;
  const mp_cap_change *changes;
  const mp_lid *winners, *old_to_new;
} mp_split_cap_edges_args;

// The new vertex lies on the arc that has the ends' normals.
MP_KERNEL(mp_split_cap_edges, at) {
  const mp_cap_change *change = &a->changes[a->winners[at]];
  mp_cap_vertex *verts = a->caps.verts;
  const mp_cap_vertex from = verts[change->from], to = verts[change->to];
  const mp_vec edge = mp_vec_sub(to.point, from.point), both = mp_vec_add(from.normal, to.normal);
  const mp_vec up = mp_vec_normalize(
      mp_vec_cross(edge, mp_vec_sub(verts[change->apex].point, verts[change->other_apex].point)));
  const mp_vec normal = mp_vec_normalize(mp_vec_add(
      both, mp_vec_scale(0.5 * (2 - mp_vec_norm(both)) * mp_vec_norm2(from.normal), up)));
  const double rise =
      mp_vec_dot(edge, mp_vec_sub(to.normal, from.normal)) / (4 + 2 * mp_vec_norm(both));
  const mp_cap_vertex vertex = {
      mp_vec_add(from.point, mp_vec_add(mp_vec_scale(0.5, edge), mp_vec_scale(rise, normal))),
      normal, (from.size + to.size) / 2, from.hole, from.size < (double)INFINITY};
  const mp_lid middle = a->caps.vert_count + (mp_lid)at;
  verts[middle] = vertex;
  const mp_lid own = a->old_to_new[a->winners[at]], other = a->old_to_new[change->other];
  mp_put_triangle(a->caps.corners, own, change->from, middle, change->apex);
  mp_put_triangle(a->caps.corners, own + 1, middle, change->to, change->apex);
  mp_put_triangle(a->caps.corners, other, change->to, middle, change->other_apex);
  mp_put_triangle(a->caps.corners, other + 1, middle, change->from, change->other_apex);
}

// The least, over a vertex's triangles, of their area as seen along `up`, with the vertex at
// `point`.
MP_INLINE double mp_least_area_at(const mp_caps *caps, mp_lid vert, mp_vec point, mp_vec up) {
  double least = (double)INFINITY;
  for (mp_off at = caps->stars.layout.offsets[vert]; at < caps->stars.layout.offsets[vert + 1];
       at++) {
    const mp_lid triangle = caps->stars.cells[at];
    const int place = mp_place_in_triangle(caps, triangle, vert);
    least = fmin(
        least,
        mp_vec_dot(
            up,
            mp_vec_cross(
                mp_vec_sub(caps->verts[mp_cap_corner(caps, triangle, place + 1)].point, point),
                mp_vec_sub(caps->verts[mp_cap_corner(caps, triangle, place + 2)].point, point))));
  }
  return least;
}

typedef struct {
  mp_caps caps;
  mp_cap_vertex *relaxed;
} mp_relax_caps_args;

MP_KERNEL(mp_relax_caps, vert) {
  const double damping = 0.8;
  const mp_caps *caps = &a->caps;
  mp_cap_vertex vertex = a->relaxed[vert] = caps->verts[vert];
  if (!vertex.is_free)
    return;
  mp_vec pull = mp_vec_of(0, 0, 0), normals = vertex.normal;
  double rise = 0, sizes = vertex.size;
  for (mp_off at = caps->stars.layout.offsets[vert]; at < caps->stars.layout.offsets[vert + 1];
       at++) {
    const mp_lid triangle = caps->stars.cells[at];
    const mp_cap_vertex *next = &caps->verts[mp_cap_corner(
        caps, triangle, mp_place_in_triangle(caps, triangle, (mp_lid)vert) + 1)];
    const mp_vec edge = mp_vec_sub(next->point, vertex.point);
    pull = mp_vec_add(pull, edge);
    rise += mp_vec_dot(edge, mp_vec_add(vertex.normal, next->normal)) / 2;
    normals = mp_vec_add(normals, next->normal);
    sizes += next->size;
  }
  const int count = mp_ragged_length(&caps->stars.layout, vert);
  const mp_vec up = vertex.normal,
               risen = mp_vec_add(vertex.point, mp_vec_scale(damping * rise / count, up));
  const mp_vec centred =
      mp_vec_add(risen, mp_vec_scale(damping / count,
                                     mp_vec_sub(pull, mp_vec_scale(mp_vec_dot(pull, up), up))));
  // Beside a tooth of the rim, the neighbours' mean may lie outside them.
  const double after = mp_least_area_at(caps, (mp_lid)vert, centred, up);
  vertex.point = after > 0.05 * vertex.size * vertex.size ||
                         after >= mp_least_area_at(caps, (mp_lid)vert, risen, up)
                     ? centred
                     : risen;
  vertex.normal = mp_vec_normalize(normals);
  vertex.size = sizes / (count + 1);
  a->relaxed[vert] = vertex;
}

typedef struct {
  const mp_cap_vertex *verts;
  double *points;
} mp_read_cap_points_args;

MP_KERNEL(mp_read_cap_points, vert) {
  mp_vec_put(a->points, vert, a->verts[vert].point);
}

typedef struct {
  const mp_cap_vertex *verts;
  const mp_lid *corners;
  const int32_t *crosses;
  int32_t *crossing_counts;
} mp_count_cap_crossings_args;

MP_KERNEL(mp_count_cap_crossings, triangle) {
  if (a->crosses[triangle])
    mp_atomic_add(&a->crossing_counts[a->verts[a->corners[3 * triangle]].hole], 1);
}

typedef struct {
  const int32_t *crossing_counts;
  mp_hole *holes;
} mp_tighten_holes_args;

// A few crossings in a large cap are the lesser harm.
MP_REDUCER(mp_tighten_holes, MP_OP_SUM, hole) {
  return a->holes[hole].is_taut =
             a->crossing_counts[hole] > a->holes[hole].count / 32 && !a->holes[hole].is_scrap;
}

typedef struct {
  mp_caps caps;
  int32_t *flags;
} mp_flag_edges_at_rims_args;

// Flags one copy of each inner edge that has an end on the rim.
MP_KERNEL(mp_flag_edges_at_rims, corner) {
  const mp_lid from = a->caps.corners[corner],
               to = mp_cap_corner(&a->caps, corner / 3, (int)(corner % 3) + 1);
  mp_lid apex;
  a->flags[corner] =
      from < to && from < a->caps.rim_count && mp_triangle_along(&a->caps, to, from, &apex) >= 0;
}

typedef struct {
  mp_caps caps;
  const mp_lid *edge_to_corner;
  mp_gid first_vert; // For the caps' own, beyond all of the mesh's.
  mp_gid *keys;
} mp_key_cap_edges_args;

MP_KERNEL(mp_key_cap_edges, edge) {
  const mp_lid corner = a->edge_to_corner[edge],
               to = mp_cap_corner(&a->caps, corner / 3, corner % 3 + 1);
  const mp_gid one = a->caps.rim[a->caps.corners[corner]].vert,
               other = to < a->caps.rim_count ? a->caps.rim[to].vert : a->first_vert + to;
  a->keys[2 * edge] = MP_MIN(one, other);
  a->keys[2 * edge + 1] = MP_MAX(one, other);
}

typedef struct {
  const mp_lid *edge_to_corner;
  const mp_gid *keys;
  const int64_t *copies;
  int32_t *is_marked;
} mp_mark_repeated_edges_args;

MP_KERNEL(mp_mark_repeated_edges, edge) {
  a->is_marked[a->edge_to_corner[edge]] =
      a->copies[edge] > 1 || a->keys[2 * edge] == a->keys[2 * edge + 1];
}
