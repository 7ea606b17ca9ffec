#include "pipeline/geometry/rounding.h"

#include "kernels/backend/memory.h"
#include "kernels/base/status.h"
#include "kernels/geometry/rounding_kernels.h"
#include "kernels/mesh/points_kernels.h"
#include "pipeline/parallel/comm.h"

#include <inttypes.h>

void mp_mesh_round_points(mp_mesh *mesh, const char *operation) {
  if (mesh->schema.point_type != MP_FLOAT32)
    return;
  const mp_lid cells = mesh->own_cells.count, verts = mp_index_map_count(&mesh->verts);
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  uint64_t own_folds = MP_LAUNCH(mp_count_rounding_folds, cells, mesh->cells, points);
  if (mesh->types & ~(MP_VERTEX_AND_LINE_TYPES | MP_TYPE_BIT(MP_TRIANGLE) | MP_TYPE_BIT(MP_TET))) {
    MP_SCRATCH double *rounded = mp_duplicate(points, verts, sizeof(mp_vec));
    MP_LAUNCH(mp_round_to_float, 3 * (int64_t)verts, rounded);
    own_folds += MP_LAUNCH(mp_count_other_folds, cells, mesh->cells, points, rounded);
  }
  const int64_t folds = mp_comm_sum((int64_t)own_folds);
  if (folds == 0) {
    MP_LAUNCH(mp_round_to_float, 3 * (int64_t)mesh->verts.own.count, mesh->points);
    return;
  }
  mp_warn("the points become float64: as float32, %s would have folded or flattened %" PRId64
          " cells",
          operation, folds);
  mesh->schema.point_type = MP_FLOAT64;
}
