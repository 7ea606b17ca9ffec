// Smoothing of vertex positions: Laplace's filter, Taubin's lambda-mu pairs, or his windowed sinc.
#pragma once

#include "pipeline/geometry/boundary.h"
#include "pipeline/mesh/monitor.h"
#include "pipeline/smooth/halo.h"

enum { MP_LAPLACE, MP_TAUBIN, MP_SINC };
enum { MP_DOUBLE, MP_SINGLE };

// The keys of the `smooth` stage. NaN and NULL switch an option off.
typedef struct {
  int method, boundary, precision;
  int64_t iterations;
  double lambda, mu, pass_band, tolerance, feature_angle, max_move;
  const char *regions, *weight;
  bool guard, keep_layers;
  double min_quality;
  const char *const *fixed; // Names of sets, ended by NULL.
  double corner_angle;
  bool avoid_intersections, keep_volume;
} mp_smooth_options;

typedef struct {
  int64_t iterations;
  mp_gid fixed_points;
  mp_gid held_back; // -1 if nothing could hold a vertex back.
  double largest_move;
  mp_halo_size halo;
} mp_smooth_result;

// Collective, as the method, the guard and the layers depend on whether the mesh fills space.
mp_smooth_options mp_smooth_defaults(const mp_mesh *mesh);

// Refuses options that are wrong whatever the mesh.
void mp_smooth_check(const mp_smooth_options *options);

// Collective.
mp_smooth_result mp_mesh_smooth(mp_mesh *mesh, const mp_smooth_options *options,
                                const mp_monitor *monitor);
