// One edge collapse: where it puts the kept vertex, what that costs, and whether it is allowed.
#pragma once

#include "kernels/adapt/error_bound.h"
#include "kernels/adapt/field_quadrics.h"

// Whether `vert` is the end that proposes collapsing its edge to `link.next`. A ridge vertex
// proposes its own removal along each feature edge. Any other edge needs an interior end, and is
// proposed by the end with the lower id.
MP_INLINE bool mp_link_edge_proposes(const mp_one_rings *rings, mp_lid vert, mp_link_edge link) {
  const int vertex_class = rings->classes[vert];
  if (link.next == link.last)
    return vertex_class == MP_RIDGE_VERTEX;
  return rings->ids[vert] < rings->ids[link.next] &&
         (vertex_class == MP_INTERIOR_VERTEX || rings->classes[link.next] == MP_INTERIOR_VERTEX);
}

// Two interior vertices meet where their Garland-Heckbert quadric error is least, and the nearer
// one is kept. Otherwise the more constrained one is kept, and does not move.
MP_INLINE mp_collapse mp_plan_collapse(const mp_one_rings *rings, const mp_collapse_limits *limits,
                                       mp_lid vert, mp_lid other) {
  const mp_vec from = mp_vec_at(rings->points, vert), to = mp_vec_at(rings->points, other);
  const mp_vec edge = mp_vec_sub(to, from);
  const double square = mp_vec_norm2(edge);
  const bool is_free =
      rings->classes[vert] == MP_INTERIOR_VERTEX && rings->classes[other] == MP_INTERIOR_VERTEX;
  double part = is_free ? 0.5 : rings->classes[other] >= rings->classes[vert];
  const mp_quadric sum =
      mp_merge_quadrics(rings, vert, mp_vec_scale(part, edge), other, mp_vec_scale(part - 1, edge));
  mp_collapse collapse = {vert, other, part > 0 ? to : from, 0, sum.c};
  if (!is_free && rings->preserved)
    collapse.cost +=
        mp_cost_of_kept_values(rings, part > 0 ? other : vert, part > 0 ? vert : other);
  if (is_free) {
    const mp_vec step =
        mp_vec_add(mp_vec_scale(0.5, edge), mp_quadric_minimize(&sum, &collapse.cost));
    collapse.point = mp_as_stored(mp_vec_add(from, step), limits->is_float32);
    part = square > 0 ? mp_vec_dot(step, edge) / square : 0;
    part = part > 0 ? MP_MIN(part, 1) : 0;
  }
  if (part <= 0.5) {
    collapse.removed = other;
    collapse.kept = vert;
  }
  collapse.part = part <= 0.5 ? part : 1 - part;
  // Where the surface is flat, this makes the short edges go first.
  collapse.cost = fabs(collapse.cost) + 1e-10 * mp_quadric_trace(&sum) * square;
  if (!(square < limits->longest_square))
    collapse.cost = (double)INFINITY;
  return collapse;
}

MP_INLINE mp_lid mp_proposer_of(const mp_one_rings *rings, mp_lid kept, mp_lid removed) {
  return rings->classes[removed] != MP_INTERIOR_VERTEX || rings->ids[removed] < rings->ids[kept]
             ? removed
             : kept;
}

// The plan of a collapse that has been chosen, exactly as its proposer made it.
MP_INLINE mp_collapse mp_replan_collapse(const mp_one_rings *rings,
                                         const mp_collapse_limits *limits, mp_lid kept,
                                         mp_lid removed) {
  const mp_lid proposer = mp_proposer_of(rings, kept, removed);
  return mp_plan_collapse(rings, limits, proposer, proposer == kept ? removed : kept);
}

// Lists the edge's opposite vertices. Returns how many, or -1 if they are too many or one repeats.
MP_INLINE int mp_find_opposites(const mp_one_rings *rings, mp_lid vert, mp_lid other,
                                mp_lid opposites[MP_MAX_SHEETS]) {
  int count = 0;
  for (const mp_link_edge *link = mp_one_ring_begin(rings, vert);
       link < mp_one_ring_end(rings, vert); link++) {
    if (!mp_link_edge_has(*link, other) || link->next == link->last)
      continue;
    const mp_lid opposite = link->next == other ? link->last : link->next;
    if (count == MP_MAX_SHEETS || mp_list_holds(opposites, count, opposite))
      return -1;
    opposites[count++] = opposite;
  }
  return count;
}

// The link condition: the ends share no link edge, and no neighbour but the opposite vertices.
MP_INLINE bool mp_collapse_keeps_topology(const mp_one_rings *rings, mp_lid vert, mp_lid other) {
  mp_lid opposites[MP_MAX_SHEETS];
  const int opposite_count = mp_find_opposites(rings, vert, other, opposites);
  if (opposite_count <= 0)
    return false;
  const mp_link_edge *begin = mp_one_ring_begin(rings, other), *end = mp_one_ring_end(rings, other);
  for (const mp_link_edge *own = mp_one_ring_begin(rings, vert); own < mp_one_ring_end(rings, vert);
       own++) {
    if (mp_link_edge_has(*own, other))
      continue;
    const bool next_is_opposite = mp_list_holds(opposites, opposite_count, own->next),
               last_is_opposite = mp_list_holds(opposites, opposite_count, own->last);
    bool clashes = false;
    for (const mp_link_edge *link = begin; link < end; link++) {
      const bool has_next = mp_link_edge_has(*link, own->next),
                 has_last = mp_link_edge_has(*link, own->last);
      clashes |= (has_next & !next_is_opposite) | (has_last & !last_is_opposite) |
                 (has_next & has_last & ((own->next == own->last) == (link->next == link->last)));
    }
    if (clashes)
      return false;
  }
  return true;
}

#define MP_FLAT_SINE_SQUARED 1e-12 // Such a triangle's normal is noise.

typedef struct {
  mp_vec normal;
  double normal_square, longer_squares; // Their ratio is the squared sine of the least angle.
} mp_triangle_shape;

MP_INLINE mp_triangle_shape mp_shape_triangle(mp_vec apex, mp_vec next, mp_vec last) {
  const mp_vec one = mp_vec_sub(next, apex), other = mp_vec_sub(last, apex);
  const double a = mp_vec_norm2(one), b = mp_vec_norm2(other),
               c = mp_vec_norm2(mp_vec_sub(last, next));
  mp_triangle_shape shape = {mp_vec_cross(one, other), 0, MP_MAX(a * b, c * MP_MAX(a, b))};
  shape.normal_square = mp_vec_norm2(shape.normal);
  return shape;
}

// How far a triangle falls short of the minimum angle: sin(minimum) / sin(its least angle) - 1.
MP_INLINE double mp_thinness(const mp_triangle_shape *shape, double limit) {
  if (shape->normal_square > limit * shape->longer_squares)
    return 0;
  return shape->normal_square > MP_FLAT_SINE_SQUARED * shape->longer_squares
             ? sqrt(limit * shape->longer_squares / shape->normal_square) - 1
             : sqrt(limit / MP_FLAT_SINE_SQUARED);
}

// What a collapse does to the triangles round it.
typedef struct {
  double thinness_before, thinness_after;
  mp_vec old_normals;
  double deviation_squared; // Of the new point from the planes of the triangles that move.
  uint64_t turned[2];       // Removed end, then kept end: a bit for each triangle that turns far.
  bool flips, moves_a_flat_triangle;
} mp_collapse_effect;

// Adds what moving `vert` to `point` does to its triangles. Returns its bits of `turned`.
MP_INLINE uint64_t mp_add_end_effect(mp_collapse_effect *effect, const mp_one_rings *rings,
                                     double sliver_limit, mp_lid vert, mp_lid other, mp_vec point) {
  const double far_turn = 0.93, flip = 0.15; // The squared cosines of 15 and 67 degrees.
  const mp_vec apex = mp_vec_at(rings->points, vert);
  const mp_link_edge *begin = mp_one_ring_begin(rings, vert), *end = mp_one_ring_end(rings, vert);
  const bool moves = !mp_vec_equals(apex, point);
  uint64_t turned = 0;
  for (const mp_link_edge *link = begin; moves && link < end; link++) {
    if (link->next == link->last)
      continue;
    const mp_vec next = mp_vec_at(rings->points, link->next),
                 last = mp_vec_at(rings->points, link->last);
    const mp_triangle_shape before = mp_shape_triangle(apex, next, last);
    const bool is_flat = !(before.normal_square > MP_FLAT_SINE_SQUARED * before.longer_squares);
    const double height = is_flat ? 0 : mp_vec_dot(before.normal, mp_vec_sub(point, apex));
    effect->thinness_before += mp_thinness(&before, sliver_limit);
    effect->old_normals = mp_vec_add(effect->old_normals, before.normal);
    if (height * height > effect->deviation_squared * before.normal_square)
      effect->deviation_squared = height * height / before.normal_square;
    if (mp_link_edge_has(*link, other))
      continue;
    const mp_triangle_shape after = mp_shape_triangle(point, next, last);
    const double along = mp_vec_dot(before.normal, after.normal);
    const double straight = before.normal_square * after.normal_square;
    effect->thinness_after += mp_thinness(&after, sliver_limit);
    effect->moves_a_flat_triangle |= is_flat;
    effect->flips |= !is_flat && !(along * fabs(along) > flip * straight);
    turned |= (uint64_t)(is_flat || along * along < far_turn * straight) << (link - begin);
  }
  return turned;
}

// The cosine of the dihedral angle between two triangles at `shared`: 1 if they are folded flat.
// Each is given by the other end of the common edge (the hinge) and its opposite vertex.
MP_INLINE double mp_opening(mp_vec shared, mp_vec hinge, mp_vec opposite, mp_vec other_hinge,
                            mp_vec other_opposite) {
  return mp_vec_dot(
      mp_vec_normalize(mp_vec_cross(mp_vec_sub(hinge, shared), mp_vec_sub(opposite, shared))),
      mp_vec_normalize(
          mp_vec_cross(mp_vec_sub(other_hinge, shared), mp_vec_sub(other_opposite, shared))));
}

MP_INLINE bool mp_is_an_end(const mp_collapse *collapse, mp_lid vert) {
  return vert == collapse->removed || vert == collapse->kept;
}

// Whether the collapse narrows the angle between triangle (end, shared, third) and a neighbour at
// `shared` to under 45 degrees. Small turns add up to folds, which no limit on one turn prevents.
MP_INLINE bool mp_closes_on_neighbour(const mp_one_rings *rings, const mp_collapse *collapse,
                                      mp_lid end, mp_lid shared, mp_lid third) {
  const mp_vec pivot = mp_vec_at(rings->points, shared);
  const mp_link_edge *begin = mp_one_ring_begin(rings, shared),
                     *last = mp_one_ring_end(rings, shared);
  for (const mp_link_edge *link = begin; link < last && last - begin <= MP_MAX_LINK_EDGES; link++) {
    const bool next_is_hinge = link->next == third || mp_is_an_end(collapse, link->next);
    if (next_is_hinge == (link->last == third || mp_is_an_end(collapse, link->last)))
      continue;
    const mp_lid hinge = next_is_hinge ? link->next : link->last;
    const mp_vec opposite = mp_vec_at(rings->points, next_is_hinge ? link->last : link->next);
    const mp_vec still = mp_vec_at(rings->points, third), old = mp_vec_at(rings->points, end);
    const double after = hinge == third
                             ? mp_opening(pivot, still, collapse->point, still, opposite)
                             : mp_opening(pivot, collapse->point, still, collapse->point, opposite);
    if (after > 0.7 &&
        after > 1e-9 + (hinge == third ? mp_opening(pivot, still, old, still, opposite)
                                       : mp_opening(pivot, old, still,
                                                    mp_vec_at(rings->points, hinge), opposite)))
      return true;
  }
  return false;
}

MP_INLINE bool mp_end_folds(const mp_one_rings *rings, const mp_collapse *collapse, mp_lid end,
                            uint64_t turned) {
  for (const mp_link_edge *link = mp_one_ring_begin(rings, end); turned; link++, turned >>= 1)
    for (int side = 0; turned & 1 && side < 2; side++)
      if (mp_closes_on_neighbour(rings, collapse, end, side ? link->next : link->last,
                                 side ? link->last : link->next))
        return true;
  return false;
}

// Whether all triangles that remain at `vert` face `direction`. This replaces the flip test where a
// triangle had no area, and so no normal to compare with.
MP_INLINE bool mp_end_faces(const mp_one_rings *rings, mp_lid vert, mp_lid other, mp_vec point,
                            mp_vec direction) {
  for (const mp_link_edge *link = mp_one_ring_begin(rings, vert);
       link < mp_one_ring_end(rings, vert); link++) {
    const mp_triangle_shape shape = mp_shape_triangle(point, mp_vec_at(rings->points, link->next),
                                                      mp_vec_at(rings->points, link->last));
    if (!mp_link_edge_has(*link, other) &&
        shape.normal_square > MP_FLAT_SINE_SQUARED * shape.longer_squares &&
        mp_vec_dot(shape.normal, direction) <= 0)
      return false;
  }
  return true;
}

// The squared distance from a removed ridge vertex to the line of the new feature edge.
MP_INLINE double mp_feature_error_squared(const mp_one_rings *rings, const mp_collapse *collapse) {
  const mp_lid vert = collapse->removed;
  const mp_vec offset = mp_vec_sub(mp_vec_at(rings->points, vert), collapse->point);
  for (const mp_link_edge *link = mp_one_ring_begin(rings, vert);
       link < mp_one_ring_end(rings, vert); link++)
    if (link->next == link->last && link->next != collapse->kept)
      return mp_vec_norm2(mp_vec_cross(
          offset,
          mp_vec_normalize(mp_vec_sub(mp_vec_at(rings->points, link->next), collapse->point))));
  return 0;
}

MP_INLINE mp_collapse_effect mp_effect_of(const mp_one_rings *rings,
                                          const mp_collapse_limits *limits,
                                          const mp_collapse *collapse) {
  mp_collapse_effect effect = {0, 0, {0, 0, 0}, 0, {0, 0}, false, false};
  if (rings->classes[collapse->removed] == MP_RIDGE_VERTEX)
    effect.deviation_squared = mp_feature_error_squared(rings, collapse);
  for (int end = 0; end < 2; end++)
    effect.turned[end] = mp_add_end_effect(
        &effect, rings, limits->least_sine_squared, end ? collapse->kept : collapse->removed,
        end ? collapse->removed : collapse->kept, collapse->point);
  return effect;
}

typedef enum {
  MP_NO_OBSTACLE,
  MP_TOO_LONG,
  MP_TOO_FAR,
  MP_TOO_THIN,
  MP_FOLD,
  MP_TOPOLOGY,
  MP_CROSSING, // Found only once collapses are chosen.
  MP_OBSTACLES
} mp_obstacle;

// What forbids a collapse, if anything. Sets the kept vertex's `error`. The estimate is the larger
// of the ends' errors, plus the deviation that this collapse adds.
MP_INLINE mp_obstacle mp_obstacle_to(const mp_one_rings *rings, const mp_collapse_limits *limits,
                                     const mp_collapse *collapse, double *error) {
  const mp_lid removed = collapse->removed, kept = collapse->kept;
  if (mp_ragged_length(&rings->layout, removed) + mp_ragged_length(&rings->layout, kept) >
          MP_MAX_LINK_EDGES ||
      !mp_collapse_keeps_topology(rings, removed, kept))
    return MP_TOPOLOGY;
  const mp_collapse_effect effect = mp_effect_of(rings, limits, collapse);
  *error = rings->balls ? mp_ball_reach(mp_ball_after(*rings, *collapse))
                        : MP_MAX(rings->errors[removed], rings->errors[kept]) +
                              sqrt(effect.deviation_squared);
  if (*error > limits->max_error)
    return MP_TOO_FAR;
  if (effect.flips)
    return MP_FOLD;
  if (effect.thinness_after > effect.thinness_before)
    return MP_TOO_THIN;
  for (int end = 0; end < 2; end++) {
    const mp_lid vert = end ? kept : removed, other = end ? removed : kept;
    if (mp_end_folds(rings, collapse, vert, effect.turned[end]) ||
        (effect.moves_a_flat_triangle &&
         !mp_end_faces(rings, vert, other, collapse->point, effect.old_normals)))
      return MP_FOLD;
  }
  return MP_NO_OBSTACLE;
}
