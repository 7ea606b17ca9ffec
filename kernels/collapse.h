// One edge collapse: where it puts the vertex, what that costs, and whether it is allowed.
//
// A surface is held as fans alone. Each vertex has a blade for each of its triangles, which names
// the other two corners in order, and a blade for each edge of a line, which names its far end
// twice. So a line is as if joined to one point outside the mesh, and the one link condition keeps
// the topology of surface and lines alike (Dey, Edelsbrunner, Guha and Nekhayev).
#pragma once

#include "kernels/lines.h"
#include "kernels/quadric.h"

typedef struct {
  mp_lid next, last;
} mp_blade;

typedef struct {
  mp_ragged layout;
  mp_blade *blades;
  double *points;
  mp_quadric *quadrics;
  mp_gid *ids;
  uint8_t *holds; // An mp_hold.
  double *errors; // How far the surface has strayed, by estimate.
} mp_fans;

typedef struct {
  double least_sine_squared; // Of a triangle's angles.
  double longest_square;     // Of an edge that may collapse.
  double max_error;
  bool is_float32;
} mp_collapse_limits;

typedef struct {
  mp_lid victim, survivor;
  mp_vec point;
  double part; // Of the way from the survivor to the victim.
  double cost;
} mp_collapse;

enum { MP_MOST_BLADES = 64 }; // Of both ends together. The checks take time as the square of this.
enum { MP_MOST_SHEETS = 4 };  // Triangles on an edge that collapses.

MP_INLINE const mp_blade *mp_fan_begin(const mp_fans *fans, mp_lid vert) {
  return fans->blades + fans->layout.offsets[vert];
}

MP_INLINE const mp_blade *mp_fan_end(const mp_fans *fans, mp_lid vert) {
  return fans->blades + fans->layout.offsets[vert + 1];
}

MP_INLINE bool mp_blade_has(mp_blade blade, mp_lid vert) {
  return (blade.next == vert) | (blade.last == vert);
}

// Each collapse belongs to one blade. A vertex on a line goes only along it, and there either end
// may be the victim; for any other edge the end with the lower id speaks.
MP_INLINE bool mp_blade_proposes(const mp_fans *fans, mp_lid vert, mp_blade blade) {
  const int hold = fans->holds[vert];
  if (blade.next == blade.last)
    return hold == MP_ON_A_LINE;
  return fans->ids[vert] < fans->ids[blade.next] &&
         (hold == MP_OFF_LINES || fans->holds[blade.next] == MP_OFF_LINES);
}

// Two free vertices meet where the error is least, and the nearer one survives. Otherwise the one
// that is held more firmly stays as it is.
MP_INLINE mp_collapse mp_plan_collapse(const mp_fans *fans, const mp_collapse_limits *limits,
                                       mp_lid vert, mp_lid other) {
  const mp_vec from = mp_vec_at(fans->points, vert), to = mp_vec_at(fans->points, other);
  const mp_vec edge = mp_sub(to, from);
  const double square = mp_square(edge);
  const bool is_free = fans->holds[vert] == MP_OFF_LINES && fans->holds[other] == MP_OFF_LINES;
  double part = is_free ? 0.5 : fans->holds[other] >= fans->holds[vert];
  const mp_quadric sum = mp_quadric_merge(&fans->quadrics[vert], mp_scale(part, edge),
                                          &fans->quadrics[other], mp_scale(part - 1, edge));
  mp_collapse collapse = {vert, other, part > 0 ? to : from, 0, sum.c};
  if (is_free) {
    const mp_vec step = mp_add(mp_scale(0.5, edge), mp_quadric_minimize(&sum, &collapse.cost));
    collapse.point = mp_as_stored(mp_add(from, step), limits->is_float32);
    part = square > 0 ? mp_dot(step, edge) / square : 0;
    part = part > 0 ? MP_MIN(part, 1) : 0;
  }
  if (part <= 0.5) {
    collapse.victim = other;
    collapse.survivor = vert;
  }
  collapse.part = part <= 0.5 ? part : 1 - part;
  // Where the surface is flat, this makes the short edges go first.
  collapse.cost = fabs(collapse.cost) + 1e-10 * mp_quadric_trace(&sum) * square;
  if (!(square < limits->longest_square))
    collapse.cost = (double)INFINITY;
  return collapse;
}

// Lists the third corners of the edge's triangles. Returns how many, or -1 if they are too many or
// not distinct.
MP_INLINE int mp_find_wings(const mp_fans *fans, mp_lid vert, mp_lid other,
                            mp_lid wings[MP_MOST_SHEETS]) {
  int count = 0;
  for (const mp_blade *blade = mp_fan_begin(fans, vert); blade < mp_fan_end(fans, vert); blade++) {
    if (!mp_blade_has(*blade, other) || blade->next == blade->last)
      continue;
    const mp_lid wing = blade->next == other ? blade->last : blade->next;
    if (count == MP_MOST_SHEETS || mp_list_holds(wings, count, wing))
      return -1;
    wings[count++] = wing;
  }
  return count;
}

// The link condition: the ends share no neighbour but the wings, and no blade.
MP_INLINE bool mp_collapse_keeps_topology(const mp_fans *fans, mp_lid vert, mp_lid other) {
  mp_lid wings[MP_MOST_SHEETS];
  const int wing_count = mp_find_wings(fans, vert, other, wings);
  if (wing_count <= 0)
    return false;
  const mp_blade *begin = mp_fan_begin(fans, other), *end = mp_fan_end(fans, other);
  for (const mp_blade *own = mp_fan_begin(fans, vert); own < mp_fan_end(fans, vert); own++) {
    if (mp_blade_has(*own, other))
      continue;
    const bool next_is_wing = mp_list_holds(wings, wing_count, own->next),
               last_is_wing = mp_list_holds(wings, wing_count, own->last);
    bool clashes = false;
    for (const mp_blade *blade = begin; blade < end; blade++) {
      const bool has_next = mp_blade_has(*blade, own->next),
                 has_last = mp_blade_has(*blade, own->last);
      clashes |= (has_next & !next_is_wing) | (has_last & !last_is_wing) |
                 (has_next & has_last & ((own->next == own->last) == (blade->next == blade->last)));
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
  const mp_vec one = mp_sub(next, apex), other = mp_sub(last, apex);
  const double a = mp_square(one), b = mp_square(other), c = mp_square(mp_sub(last, next));
  mp_triangle_shape shape = {mp_cross(one, other), 0, MP_MAX(a * b, c * MP_MAX(a, b))};
  shape.normal_square = mp_square(shape.normal);
  return shape;
}

// How far a triangle falls short of the least angle: the limit's sine over its own, less 1.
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
  double stray_squared; // From the planes of the triangles that it moves.
  uint64_t turned[2];   // For the victim and the survivor, a bit for each blade that turns far.
  bool flips, moves_a_flat_triangle;
} mp_collapse_effect;

MP_INLINE uint64_t mp_note_end(mp_collapse_effect *effect, const mp_fans *fans, double sliver_limit,
                               mp_lid vert, mp_lid other, mp_vec point) {
  const double far_turn = 0.93, flip = 0.15; // The squared cosines of 15 and 67 degrees.
  const mp_vec apex = mp_vec_at(fans->points, vert);
  const mp_blade *begin = mp_fan_begin(fans, vert), *end = mp_fan_end(fans, vert);
  const bool moves = !mp_vec_equals(apex, point);
  uint64_t turned = 0;
  for (const mp_blade *blade = begin; moves && blade < end; blade++) {
    if (blade->next == blade->last)
      continue;
    const mp_vec next = mp_vec_at(fans->points, blade->next),
                 last = mp_vec_at(fans->points, blade->last);
    const mp_triangle_shape before = mp_shape_triangle(apex, next, last);
    const bool is_flat = !(before.normal_square > MP_FLAT_SINE_SQUARED * before.longer_squares);
    const double height = is_flat ? 0 : mp_dot(before.normal, mp_sub(point, apex));
    effect->thinness_before += mp_thinness(&before, sliver_limit);
    effect->old_normals = mp_add(effect->old_normals, before.normal);
    if (height * height > effect->stray_squared * before.normal_square)
      effect->stray_squared = height * height / before.normal_square;
    if (mp_blade_has(*blade, other))
      continue;
    const mp_triangle_shape after = mp_shape_triangle(point, next, last);
    const double along = mp_dot(before.normal, after.normal);
    const double straight = before.normal_square * after.normal_square;
    effect->thinness_after += mp_thinness(&after, sliver_limit);
    effect->moves_a_flat_triangle |= is_flat;
    effect->flips |= !is_flat && !(along * fabs(along) > flip * straight);
    turned |= (uint64_t)(is_flat || along * along < far_turn * straight) << (blade - begin);
  }
  return turned;
}

// The cosine of the opening between two triangles that share a vertex, each given by its vertex
// on the shared edge and its third.
MP_INLINE double mp_opening(mp_vec shared, mp_vec hinge, mp_vec wing, mp_vec other_hinge,
                            mp_vec other_wing) {
  return mp_dot(mp_unit(mp_cross(mp_sub(hinge, shared), mp_sub(wing, shared))),
                mp_unit(mp_cross(mp_sub(other_hinge, shared), mp_sub(other_wing, shared))));
}

MP_INLINE bool mp_is_an_end(const mp_collapse *collapse, mp_lid vert) {
  return vert == collapse->victim || vert == collapse->survivor;
}

// Whether the triangle (end, shared, third) closes on one of its neighbours round `shared`, to
// under 45 degrees. Small turns add up to folds, which no limit on one turn prevents.
MP_INLINE bool mp_closes_on_neighbour(const mp_fans *fans, const mp_collapse *collapse, mp_lid end,
                                      mp_lid shared, mp_lid third) {
  const mp_vec pivot = mp_vec_at(fans->points, shared);
  const mp_blade *begin = mp_fan_begin(fans, shared), *last = mp_fan_end(fans, shared);
  for (const mp_blade *blade = begin; blade < last && last - begin <= MP_MOST_BLADES; blade++) {
    const bool next_is_hinge = blade->next == third || mp_is_an_end(collapse, blade->next);
    if (next_is_hinge == (blade->last == third || mp_is_an_end(collapse, blade->last)))
      continue;
    const mp_lid hinge = next_is_hinge ? blade->next : blade->last;
    const mp_vec wing = mp_vec_at(fans->points, next_is_hinge ? blade->last : blade->next);
    const mp_vec still = mp_vec_at(fans->points, third), old = mp_vec_at(fans->points, end);
    const double after = hinge == third
                             ? mp_opening(pivot, still, collapse->point, still, wing)
                             : mp_opening(pivot, collapse->point, still, collapse->point, wing);
    if (after > 0.7 &&
        after > 1e-9 + (hinge == third
                            ? mp_opening(pivot, still, old, still, wing)
                            : mp_opening(pivot, old, still, mp_vec_at(fans->points, hinge), wing)))
      return true;
  }
  return false;
}

MP_INLINE bool mp_end_folds(const mp_fans *fans, const mp_collapse *collapse, mp_lid end,
                            uint64_t turned) {
  for (const mp_blade *blade = mp_fan_begin(fans, end); turned; blade++, turned >>= 1)
    for (int side = 0; turned & 1 && side < 2; side++)
      if (mp_closes_on_neighbour(fans, collapse, end, side ? blade->next : blade->last,
                                 side ? blade->last : blade->next))
        return true;
  return false;
}

// A triangle with no area has no normal of its own to keep, so all must face as their sum did.
MP_INLINE bool mp_end_faces(const mp_fans *fans, mp_lid vert, mp_lid other, mp_vec point,
                            mp_vec direction) {
  for (const mp_blade *blade = mp_fan_begin(fans, vert); blade < mp_fan_end(fans, vert); blade++) {
    const mp_triangle_shape shape = mp_shape_triangle(point, mp_vec_at(fans->points, blade->next),
                                                      mp_vec_at(fans->points, blade->last));
    if (!mp_blade_has(*blade, other) &&
        shape.normal_square > MP_FLAT_SINE_SQUARED * shape.longer_squares &&
        mp_dot(shape.normal, direction) <= 0)
      return false;
  }
  return true;
}

// How far a collapse along a line takes it from the victim.
MP_INLINE double mp_line_stray_squared(const mp_fans *fans, const mp_collapse *collapse) {
  const mp_lid vert = collapse->victim;
  const mp_vec offset = mp_sub(mp_vec_at(fans->points, vert), collapse->point);
  for (const mp_blade *blade = mp_fan_begin(fans, vert); blade < mp_fan_end(fans, vert); blade++)
    if (blade->next == blade->last && blade->next != collapse->survivor)
      return mp_square(
          mp_cross(offset, mp_unit(mp_sub(mp_vec_at(fans->points, blade->next), collapse->point))));
  return 0;
}

MP_INLINE mp_collapse_effect mp_effect_of(const mp_fans *fans, const mp_collapse_limits *limits,
                                          const mp_collapse *collapse) {
  mp_collapse_effect effect = {0, 0, {0, 0, 0}, 0, {0, 0}, false, false};
  if (fans->holds[collapse->victim] == MP_ON_A_LINE)
    effect.stray_squared = mp_line_stray_squared(fans, collapse);
  for (int end = 0; end < 2; end++)
    effect.turned[end] = mp_note_end(&effect, fans, limits->least_sine_squared,
                                     end ? collapse->survivor : collapse->victim,
                                     end ? collapse->victim : collapse->survivor, collapse->point);
  return effect;
}

typedef enum {
  MP_NO_OBSTACLE,
  MP_TOO_LONG,
  MP_TOO_FAR,
  MP_TOO_THIN,
  MP_FOLD,
  MP_TOPOLOGY,
  MP_OBSTACLES
} mp_obstacle;

// Sets the error that it would leave: the larger of its ends', plus its own stray.
MP_INLINE mp_obstacle mp_obstacle_to(const mp_fans *fans, const mp_collapse_limits *limits,
                                     const mp_collapse *collapse, double *error) {
  const mp_lid victim = collapse->victim, survivor = collapse->survivor;
  if (mp_ragged_length(&fans->layout, victim) + mp_ragged_length(&fans->layout, survivor) >
          MP_MOST_BLADES ||
      !mp_collapse_keeps_topology(fans, victim, survivor))
    return MP_TOPOLOGY;
  const mp_collapse_effect effect = mp_effect_of(fans, limits, collapse);
  *error = MP_MAX(fans->errors[victim], fans->errors[survivor]) + sqrt(effect.stray_squared);
  if (*error > limits->max_error)
    return MP_TOO_FAR;
  if (effect.flips)
    return MP_FOLD;
  if (effect.thinness_after > effect.thinness_before)
    return MP_TOO_THIN;
  for (int end = 0; end < 2; end++) {
    const mp_lid vert = end ? survivor : victim, other = end ? victim : survivor;
    if (mp_end_folds(fans, collapse, vert, effect.turned[end]) ||
        (effect.moves_a_flat_triangle &&
         !mp_end_faces(fans, vert, other, collapse->point, effect.old_normals)))
      return MP_FOLD;
  }
  return MP_NO_OBSTACLE;
}
