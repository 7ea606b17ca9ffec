#include "pipeline/holes/pinches.h"

#include "kernels/backend/memory.h"
#include "kernels/holes/pinches_kernels.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/topology/weld.h"

static int32_t *flag_plain_rims(const mp_mesh *mesh, const int64_t *outline) {
  mp_facets lone = mp_mesh_lone_sides(mesh, outline);
  const mp_lid count = lone.cells.layout.rows;
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh),
                    *keys = MP_NEW(double, 6 * (int64_t)count);
  MP_LAUNCH(mp_key_edges_by_place, count, lone.cells, points, keys);
  MP_SCRATCH int64_t *copies =
      mp_count_equal_rows(&(mp_row_keys){mp_ragged_uniform(count, 6), keys, .are_reals = true});
  MP_SCRATCH uint64_t *marks = MP_NEW_ZEROED(uint64_t, mp_index_map_count(&mesh->verts));
  MP_LAUNCH(mp_mark_open_ends, count, lone.cells, copies, marks);
  mp_facets_free(&lone);
  mp_index_map_reduce(&mesh->verts, (int64_t *)marks, 1, MP_OP_OR);
  int32_t *flags = MP_NEW(int32_t, mesh->verts.own.count);
  MP_LAUNCH(mp_flag_plain_rims, mesh->verts.own.count, marks, flags);
  return flags;
}

mp_gid mp_mesh_merge_pinches(mp_mesh *mesh, const int64_t *marks) {
  MP_SCRATCH int32_t *is_on_a_rim = flag_plain_rims(mesh, marks);
  MP_SCRATCH mp_gid *firsts = mp_mesh_find_coincident_verts(mesh, is_on_a_rim);
  return mp_mesh_merge_verts(mesh, firsts, "fill_holes");
}
