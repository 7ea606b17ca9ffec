#include "pipeline/mesh/points.h"

#include "kernels/backend/memory.h"
#include "kernels/mesh/points_kernels.h"
#include "pipeline/parallel/comm.h"

double mp_longest_move_of(const double *before, const double *after, mp_lid rows) {
  return sqrt(
      mp_real_of(mp_comm_reduce(MP_OP_MAX, MP_LAUNCH(mp_longest_move, rows, before, after))));
}

double mp_mesh_replace_points(mp_mesh *mesh, double *points) {
  const mp_lid verts = mesh->verts.own.count;
  MP_SCRATCH double *before = mesh->points;
  mesh->points = points;
  if (mesh->schema.point_type == MP_FLOAT32)
    MP_LAUNCH(mp_round_to_float, 3 * (int64_t)verts, points);
  return mp_longest_move_of(before, points, verts);
}

double mp_mesh_adopt_points(mp_mesh *mesh, const double *points) {
  return mp_mesh_replace_points(mesh, mp_duplicate(points, mesh->verts.own.count, sizeof(mp_vec)));
}
