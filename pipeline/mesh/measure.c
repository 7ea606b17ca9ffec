#include "pipeline/mesh/measure.h"

#include "kernels/base/host.h"
#include "kernels/mesh/measure_kernels.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"

int mp_mesh_dimension(const mp_mesh *mesh) {
  int top = -1;
  for (int type = 0; type <= MP_LAST_LAGRANGE; type++)
    if (mp_type_set_holds(mesh->types, type))
      top = MP_MAX(top, mp_type_dimension(type));
  return top;
}

int mp_mesh_dimension_of(const mp_mesh *mesh, const int32_t *flags) {
  return (int)mp_comm_reduce(MP_OP_MAX, MP_LAUNCH(mp_top_dimension, mesh->own_cells.count,
                                                  mesh->cells.types, flags)) -
         1;
}

// Returns the bits of the largest.
static uint64_t measure_cells(const mp_mesh *mesh, int dimension, double *measures) {
  MP_SCRATCH double *fetched = mp_ranks() > 1 ? mp_mesh_points_with_ghosts(mesh) : NULL;
  return MP_LAUNCH(mp_measure_cells, mesh->own_cells.count, mesh->cells,
                   fetched ? fetched : mesh->points, dimension, measures);
}

double *mp_mesh_cell_measures(const mp_mesh *mesh) {
  double *measures = MP_NEW(double, mesh->own_cells.count);
  measure_cells(mesh, -1, measures);
  return measures;
}

double mp_mesh_measure(const mp_mesh *mesh) {
  MP_SCRATCH double *measures = MP_NEW(double, mesh->own_cells.count);
  const uint64_t largest =
      mp_comm_reduce(MP_OP_MAX, measure_cells(mesh, mp_mesh_dimension(mesh), measures));
  return mp_sum_up_to((mp_sample){measures, NULL}, mesh->own_cells.count, mp_real_of(largest));
}

mp_set_extent *mp_mesh_measure_sets(const mp_mesh *mesh) {
  mp_set_extent *extents = MP_HOST_NEW(mp_set_extent, mesh->schema.set_count);
  MP_SCRATCH double *measures =
      mp_mesh_memberships(mesh, MP_ON_CELLS).width > 0 ? mp_mesh_cell_measures(mesh) : NULL;
  for (int at = 0; at < mesh->schema.set_count; at++) {
    const mp_set *set = &mesh->schema.sets[at];
    const mp_lid rows = mp_mesh_rows(mesh, mp_set_association(set))->count;
    MP_SCRATCH int32_t *flags = MP_NEW_ZEROED(int32_t, rows);
    extents[at] = (mp_set_extent){mp_comm_sum(mp_mesh_flag_members(mesh, set, flags)), NAN};
    if (set->kind == MP_NODE_SET)
      continue;
    MP_LAUNCH(mp_keep_dimension, rows, mesh->cells.types, mp_mesh_dimension_of(mesh, flags), flags);
    extents[at].measure = mp_sum_of((mp_sample){measures, flags}, rows);
  }
  return extents;
}

bool mp_mesh_has_lower_cells(const mp_mesh *mesh) {
  for (int type = 0; type <= MP_LAST_LAGRANGE; type++)
    if (mp_type_set_holds(mesh->types, type) && mp_type_dimension(type) < mp_mesh_dimension(mesh))
      return true;
  return false;
}
