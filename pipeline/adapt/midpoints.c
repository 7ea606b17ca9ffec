#include "pipeline/adapt/midpoints.h"

#include "kernels/array/primitives.h"
#include "kernels/mesh/order_kernels.h"
#include "pipeline/adapt/spread.h"
#include "pipeline/parallel/comm.h"

void mp_mesh_prepare_for_midpoints(mp_mesh *mesh, const mp_curving_options *curving) {
  if (curving->curved || mp_schema_has_spreading_fields(&mesh->schema))
    mp_overlap_of(mesh);
  else
    mp_mesh_discard_derived(mesh);
}

// The new vertices. Each belongs to the rank of the first cell that has its edge.
typedef struct {
  mp_row_map of_sides;
  mp_edge_point *sources;
} midpoints;

static midpoints list_midpoints(const mp_edges *edges, const mp_equivalence *copies,
                                const int32_t *is_marked) {
  const mp_row_map map = is_marked ? mp_row_map_create(is_marked, NULL, copies->rows)
                                   : mp_row_map_of_firsts(copies->row_to_label, copies->rows);
  const midpoints added = {map, MP_NEW(mp_edge_point, map.new_rows)};
  MP_LAUNCH(mp_list_midpoints, map.new_rows, *edges, map.new_to_old, added.sources);
  return added;
}

// The midpoints come after all the old vertices, in the order in which the cells first meet their
// edges. They are not yet rounded to the mesh's precision.
static void append_midpoints(mp_mesh *mesh, const mp_edges *edges, const midpoints *added) {
  const mp_lid count = added->of_sides.new_rows;
  mp_spreader spreader = mp_schema_has_spreading_fields(&mesh->schema)
                             ? mp_spreader_create(mesh, &mesh->verts, added->sources, count)
                             : (mp_spreader){0};
  MP_SCRATCH mp_lid *cells =
      mp_gather(edges->list.side_to_cell, sizeof *cells, added->of_sides.new_to_old, count);
  mp_mesh_append_ids(mesh, MP_ON_POINTS, cells, count);
  MP_FREE(cells);
  mp_mesh_transfer(mesh, &(mp_transfer){MP_ON_POINTS, .added = count, .adds = true,
                                        .midpoints = &(mp_midpoints){
                                            added->sources, mp_spreader_apply, &spreader}});
  mp_spreader_free(&spreader);
  mp_mesh_discard_derived(mesh);

  MP_SCRATCH double *old = mesh->points, *middles = MP_NEW(double, 3 * (int64_t)count);
  MP_LAUNCH(mp_blend_values, 3 * (int64_t)count, added->sources,
            {edges->points, sizeof(double), 3, true, true}, middles);
  mesh->points = mp_join(old, mesh->verts.own.count, middles, count, sizeof(mp_vec));
}

// The new ghosts are the old ones, and the midpoints that other ranks make for the own cells.
static void find_new_ghosts(const mp_index_map *old, const mp_index_map *edges,
                            const int32_t *is_marked, mp_index_map *new,
                            const mp_new_verts *verts) {
  MP_SCRATCH mp_gid *of_verts = mp_index_map_follow(old, NULL, new->own.first);
  MP_SCRATCH mp_gid *of_edges = mp_index_map_follow(edges, verts->edge_to_midpoint, new->own.first);
  if (mp_failed())
    return;
  mp_row_map split =
      is_marked
          ? mp_row_map_create(is_marked + edges->own.count, NULL, edges->ghosts)
          : (mp_row_map){.new_rows = edges->ghosts, .new_to_old = mp_row_numbers(edges->ghosts)};
  mp_row_map_apply(&split, &(mp_array_ref){&of_edges, sizeof *of_edges}, 1);
  MP_SCRATCH mp_gid *needed =
      mp_join(of_verts, old->ghosts, of_edges, split.new_rows, sizeof *needed);
  MP_SCRATCH mp_lid *ghosts =
      mp_index_map_set_ghosts(new, needed, (mp_off)old->ghosts + split.new_rows);
  if (!mp_failed()) {
    mp_copy(verts->old_to_new + old->own.count, ghosts, (size_t)old->ghosts * sizeof *ghosts);
    mp_place_into(verts->edge_to_midpoint + edges->own.count, ghosts + old->ghosts, sizeof *ghosts,
                  split.new_to_old, split.new_rows);
  }
  mp_row_map_free(&split);
}

mp_new_verts mp_mesh_add_midpoints(mp_mesh *mesh, const mp_edges *edges,
                                   const mp_equivalence *copies, const int32_t *is_marked,
                                   const mp_curving_options *curving) {
  midpoints added = list_midpoints(edges, copies, is_marked);
  const mp_lid owned = mesh->verts.own.count, count = added.of_sides.new_rows;
  MP_SCRATCH double *offsets =
      curving->curved ? mp_mesh_find_curve_offsets(mesh, curving, added.sources, count) : NULL;
  append_midpoints(mesh, edges, &added);
  if (curving->curved) {
    MP_SCRATCH mp_vec *of_old = MP_NEW_ZEROED(mp_vec, owned);
    mp_mesh_keep_offsets(mesh, mp_join(of_old, owned, offsets, count, sizeof *of_old));
  }
  mp_index_map all = {.own = mp_distribution_from_count(mp_narrow((int64_t)owned + count))};
  const mp_new_verts verts = {mp_row_numbers(mp_index_map_count(&mesh->verts)),
                              MP_NEW(mp_lid, mp_index_map_count(&copies->labels))};
  MP_LAUNCH(mp_number_midpoints, copies->rows, added.of_sides.old_to_new, owned,
            verts.edge_to_midpoint);
  mp_row_map_free(&added.of_sides);
  mp_free(added.sources);

  if (mp_ranks() > 1)
    find_new_ghosts(&mesh->verts, &copies->labels, is_marked, &all, &verts);
  mp_index_map_free(&mesh->verts);
  mesh->verts = all;
  mesh->is_on_curve = false;
  return verts;
}
