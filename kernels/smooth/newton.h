// One vertex's Newton step towards better cells.
//
// A corner's distortion r is its mean ratio to the power -3/2 (-1 in the plane): F^(3/2) / d, where
// d is the determinant and F the squared norm of the map from an ideal corner. Moving one vertex by
// s makes d linear and F quadratic in s, so one gather serves the Newton step and its line search.
// The vertex lowers the sum of r^p over its corners.
//
// Polishing aims at the scaled Jacobian: the ideal corner has right angles and the real one's edge
// lengths. Then r is a constant over the scaled Jacobian before the step, and at least that after.
#pragma once

#include "kernels/geometry/jacobian.h"
#include "kernels/math/quadric.h"

// A cell's corner (an apex and the ends of its three edges), as one of those vertices sees it.
typedef struct {
  mp_lid others[3];   // In right-handed order; below 0 for the point above a polygon's corner.
  uint8_t kind, slot; // The kind of corner, and which of its four points this vertex is.
  int8_t orientation; // -1 in a mirrored cell, otherwise 1.
} mp_corner_use;

// The directions in which a vertex may move: all, a plane, a line or none.
typedef struct {
  int64_t count;    // Degrees of freedom: 3, 2, 1 or 0.
  mp_vec direction; // The plane's normal, or the line's direction.
} mp_constraint;

// After a step s, d = volume + slope.s and F = square + 2 pull.s + stiffness s.s
typedef struct {
  double volume, square, stiffness;
  mp_vec slope, pull;
} mp_corner_model;

enum { MP_MODELS = 48 }; // A vertex with more corners takes them in batches.

// The corners that one vertex belongs to.
typedef struct {
  const mp_corner_use *uses;
  int count, held; // The number of models, and the index of models[0] among them.
  const double *points;
  mp_vec origin;
  int flat_axis;
  bool polishes;
  int apexes;       // Models for each use: 4 to polish a simplex, as any apex may be its worst.
  int doublings;    // p is 2 to this power.
  double softening; // Escobar's: if above 0, d becomes (d + sqrt(d^2 + this)) / 2.
  mp_corner_model models[MP_MODELS];
} mp_vertex_patch;

MP_INLINE bool mp_has_simplex_quality(int kind) {
  return kind == MP_PYRAMID_CORNERS || mp_corner_lists[kind].count == 1;
}

// The ideal corner for polishing. `y` holds the other three points, relative to the vertex.
MP_INLINE void mp_fit_ideal(const mp_corner_use *use, const mp_vec y[3], int apex,
                            mp_ideal_corner *ideal) {
  const bool is_planar = use->kind >= MP_TRIANGLE_CORNERS;
  apex = mp_has_simplex_quality(use->kind) && apex < 4 - is_planar ? apex : 0;
  mp_vec places[4];
  for (int at = 0; at < 4; at++)
    places[use->slot ^ at] = at == 0 ? mp_vec_of(0, 0, 0) : y[at - 1];
  memset(ideal, 0, sizeof *ideal);
  double product = 1;
  for (int end = 0; end < 4 - is_planar; end++) {
    if (end == apex)
      continue;
    const double square = mp_vec_norm2(mp_vec_sub(places[end], places[apex]));
    ideal->weights[apex][end] = ideal->weights[end][apex] = 1 / square;
    product *= square;
  }
  ideal->volume_factor =
      (use->kind == MP_PYRAMID_CORNERS ? 2 : mp_ideal_corners[use->kind].volume_factor) /
      sqrt(product);
}

MP_INLINE mp_corner_model mp_model_corner(const mp_vertex_patch *patch, int index) {
  const mp_corner_use *use = &patch->uses[patch->apexes > 1 ? index / 4 : index];
  mp_vec y[3];
  for (int at = 0; at < 3; at++)
    y[at] = use->others[at] < 0
                ? mp_axis(patch->flat_axis)
                : mp_vec_sub(mp_vec_at(patch->points, use->others[at]), patch->origin);
  mp_ideal_corner fitted;
  if (patch->polishes)
    mp_fit_ideal(use, y, index % patch->apexes, &fitted);
  const mp_ideal_corner *ideal = patch->polishes ? &fitted : &mp_ideal_corners[use->kind];
  const int slot = use->slot;
  const mp_vec across[3] = {mp_vec_sub(y[1], y[0]), mp_vec_sub(y[2], y[1]), mp_vec_sub(y[0], y[2])};
  mp_corner_model model = {0, 0, 0, {0, 0, 0}, {0, 0, 0}};
  model.slope =
      mp_vec_scale(use->orientation * ideal->volume_factor, mp_vec_cross(across[0], across[2]));
  model.volume = -mp_vec_dot(model.slope, y[0]);
  for (int at = 0; at < 3; at++) {
    const double weight = ideal->weights[slot][slot ^ (at + 1)];
    model.stiffness += weight;
    model.pull = mp_vec_sub(model.pull, mp_vec_scale(weight, y[at]));
    model.square +=
        weight * mp_vec_norm2(y[at]) +
        ideal->weights[slot ^ (at + 1)][slot ^ ((at + 1) % 3 + 1)] * mp_vec_norm2(across[at]);
  }
  return model;
}

// Returns how many models the batch has.
MP_INLINE int mp_load_batch(mp_vertex_patch *patch, int first) {
  const int count = MP_MIN(patch->count - first, MP_MODELS);
  for (int at = 0; patch->held != first && at < count; at++)
    patch->models[at] = mp_model_corner(patch, first + at);
  patch->held = first;
  return count;
}

// If a corner is inverted or flat, switches the regularisation on and lowers p to 1.
MP_INLINE void mp_soften_if_tangled(mp_vertex_patch *patch) {
  bool is_tangled = false;
  double sum = 0;
  for (int first = 0; first < patch->count; first += MP_MODELS)
    for (int at = 0, count = mp_load_batch(patch, first); at < count; at++) {
      const mp_corner_model *model = &patch->models[at];
      const double flat = 1e-12 * model->square * model->square;
      is_tangled |= !(model->volume * fabs(model->volume) >
                      (patch->flat_axis < 0 ? flat * model->square : flat));
      sum += fabs(model->volume);
    }
  const double delta = 0.1 * sum / patch->count / (1 << patch->doublings); // Firmer as p rises.
  patch->softening = is_tangled ? 4 * delta * delta : 0;
  patch->doublings = is_tangled ? 0 : patch->doublings;
}

MP_INLINE double mp_raise(double value, int doublings) {
  for (int at = 0; at < doublings; at++)
    value *= value;
  return value;
}

typedef struct {
  double sum, worst;
} mp_distortion;

// Infinite if the step inverts a corner of a patch that was not tangled.
MP_INLINE mp_distortion mp_distortion_after(mp_vertex_patch *patch, mp_vec step) {
  mp_distortion all = {0, 0};
  const double step_square = mp_vec_norm2(step);
  for (int first = 0; first < patch->count; first += MP_MODELS)
    for (int at = 0, count = mp_load_batch(patch, first); at < count; at++) {
      const mp_corner_model *model = &patch->models[at];
      double volume = model->volume + mp_vec_dot(model->slope, step);
      if (patch->softening > 0)
        volume = (volume + sqrt(volume * volume + patch->softening)) / 2;
      const double square =
          model->square + 2 * mp_vec_dot(model->pull, step) + model->stiffness * step_square;
      const double ratio = volume > 0
                               ? (patch->flat_axis < 0 ? square * sqrt(square) : square) / volume
                               : (double)INFINITY;
      all.sum += mp_raise(ratio, patch->doublings);
      all.worst = MP_MAX(all.worst, ratio);
    }
  return all;
}

// Adds the gradient and a positive definite approximate Hessian, both over p, to a quadric's b, A.
MP_INLINE mp_distortion mp_expand(mp_vertex_patch *patch, mp_quadric *expansion) {
  mp_distortion all = {0, 0};
  const double exponent = patch->flat_axis < 0 ? 3 : 2, power = 1 << patch->doublings;
  double diagonal = 0;
  for (int first = 0; first < patch->count; first += MP_MODELS)
    for (int at = 0, count = mp_load_batch(patch, first); at < count; at++) {
      const mp_corner_model *model = &patch->models[at];
      double volume = model->volume, root = volume;
      if (patch->softening > 0) {
        root = sqrt(volume * volume + patch->softening);
        volume = (volume + root) / 2;
      }
      const double square = model->square, over_both = 1 / (square * root);
      const double ratio = (patch->flat_axis < 0 ? square * sqrt(square) : square) / volume;
      const double term = mp_raise(ratio, patch->doublings), bend = exponent * root * over_both;
      const mp_vec rise = mp_vec_sub(mp_vec_scale(bend, model->pull),
                                     mp_vec_scale(square * over_both, model->slope));
      all.sum += term;
      all.worst = MP_MAX(all.worst, ratio);
      expansion->b = mp_vec_add(expansion->b, mp_vec_scale(term, rise));
      mp_quadric_add_plane(expansion, rise, (power + 1) * term);
      diagonal += term * bend * model->stiffness;
    }
  expansion->xx += diagonal;
  expansion->yy += diagonal;
  expansion->zz += diagonal;
  return all;
}

// The step to the expansion's minimum within the constraint. A plane's basis comes from cross
// products, so that in an axis-aligned plane the third coordinate stays exactly as it is.
MP_INLINE mp_vec mp_newton_step(const mp_quadric *expansion, const mp_constraint *constraint) {
  double least;
  const mp_vec normal = constraint->direction;
  if (constraint->count == 3)
    return mp_quadric_minimize(expansion, &least);
  if (constraint->count == 1)
    return mp_vec_scale(-mp_vec_dot(expansion->b, normal) /
                            mp_vec_dot(normal, mp_quadric_times(expansion, normal)),
                        normal);
  const mp_vec u = mp_vec_cross(normal, mp_axis(fabs(normal.x) < 0.5   ? 0
                                                : fabs(normal.y) < 0.5 ? 1
                                                                       : 2));
  const mp_vec v = mp_vec_cross(normal, u), along_u = mp_quadric_times(expansion, u);
  const double uu = mp_vec_dot(u, along_u), vv = mp_vec_dot(v, mp_quadric_times(expansion, v));
  const double lean = mp_vec_dot(v, along_u) / uu, bu = mp_vec_dot(expansion->b, u);
  const double v_part = (lean * bu - mp_vec_dot(expansion->b, v)) / (vv - lean * lean * uu);
  return mp_vec_add(mp_vec_scale(-bu / uu - lean * v_part, u), mp_vec_scale(v_part, v));
}

// Line search for a position that lowers the sum and, if `keeps_worst`, leaves the worst corner no
// worse. Returns the old position if it finds none.
MP_INLINE mp_vec mp_improve_vertex(mp_vertex_patch *patch, const mp_constraint *constraint,
                                   double weight, bool keeps_worst, bool is_float32) {
  mp_soften_if_tangled(patch);
  mp_quadric expansion = {0, 0, 0, 0, 0, 0, {0, 0, 0}, 0};
  const mp_distortion before = mp_expand(patch, &expansion);
  mp_vec step = mp_vec_scale(weight, mp_newton_step(&expansion, constraint));
  const double gain = -mp_vec_dot(step, expansion.b); // About the sum's fall, over p.
  mp_vec best = patch->origin;
  double least = before.sum;
  for (int tries = 0, halvings = 0; tries < 8 && halvings < 4 && gain > 1e-6 * before.sum;
       tries++) {
    const mp_vec point = mp_as_stored(mp_vec_add(patch->origin, step), is_float32);
    const mp_distortion after = mp_distortion_after(patch, mp_vec_sub(point, patch->origin));
    const bool is_better =
        after.sum < least && (!keeps_worst || patch->softening > 0 || after.worst <= before.worst);
    // Beside a nearly flat corner Newton's steps are far too short, and each gains much.
    const bool goes_further = is_better && halvings == 0 && after.sum < 0.6 * least;
    if (is_better) {
      best = point;
      least = after.sum;
    }
    if (!goes_further && least < before.sum)
      break;
    halvings += !goes_further;
    step = mp_vec_scale(goes_further ? 2 : 0.5, step);
  }
  return best;
}
