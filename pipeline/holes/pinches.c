#include "pipeline/holes/pinches.h"

#include "kernels/array/primitives.h"
#include "kernels/holes/pinches_kernels.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/duplicates.h"
#include "pipeline/topology/clean.h"

static int32_t *flag_plain_rims(const mp_mesh *mesh) {
  MP_SCRATCH int64_t *outline = mp_mesh_mark_outline(mesh);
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

mp_gid mp_mesh_merge_pinches(mp_mesh *mesh) {
  const mp_distribution *own = &mesh->verts.own;
  MP_SCRATCH int32_t *is_on_a_rim = flag_plain_rims(mesh);
  mp_row_map rims = mp_row_map_create(is_on_a_rim, NULL, own->count);
  const mp_lid count = rims.new_rows;
  MP_SCRATCH double *points = mp_gather(mesh->points, sizeof(mp_vec), rims.new_to_old, count);
  MP_SCRATCH mp_gid *ids =
      mp_ids_of_rows(mp_mesh_own_ids(mesh, MP_ON_POINTS), rims.new_to_old, count);
  const mp_row_keys keys = {mp_ragged_uniform(count, 3), points, true, ids};
  MP_SCRATCH mp_gid *of_rims =
      mp_find_duplicates_at(&keys, mp_index_map_to_global(&mesh->verts, rims.new_to_old, count),
                            mp_row_keys_bucket(&keys, mp_ranks()));
  MP_SCRATCH mp_gid *firsts = mp_sequence(own->first, own->count);
  mp_place_into(firsts, of_rims, sizeof *firsts, rims.new_to_old, count);
  mp_row_map_free(&rims);
  return mp_mesh_merge_verts(mesh, firsts, "fill_holes");
}
