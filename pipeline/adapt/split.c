#include "pipeline/adapt/split.h"

#include "kernels/adapt/split_kernels.h"
#include "kernels/array/primitives.h"
#include "kernels/mesh/order_kernels.h"
#include "kernels/mesh/points_kernels.h"
#include "pipeline/adapt/edge_orbits.h"
#include "pipeline/adapt/spread.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/ids.h"
#include "pipeline/topology/sides.h"

#include <inttypes.h>

static void share_marks(const mp_index_map *labels, const mp_orbits *orbits, int32_t *is_marked) {
  mp_index_map_reduce_flags(labels, is_marked);
  mp_orbits_share_flags(orbits, is_marked);
  mp_index_map_bcast(labels, is_marked, sizeof *is_marked);
}

static mp_edge_rule rule_of(const mp_mesh *mesh, double max_edge, const double *sizes) {
  return (mp_edge_rule){sizes, fmin(max_edge, INFINITY), mesh->schema.point_type == MP_FLOAT32};
}

bool mp_mesh_has_long_edge(const mp_mesh *mesh, const double *points, double max_edge,
                           const double *sizes) {
  return mp_comm_reduce(MP_OP_OR, MP_LAUNCH(mp_has_long_edge, mesh->own_cells.count, mesh->cells,
                                            points, rule_of(mesh, max_edge, sizes)));
}

static int32_t *mark_edges(const mp_edges *edges, const mp_equivalence *copies,
                           const mp_orbits *orbits, mp_edge_rule rule) {
  int32_t *is_marked = MP_NEW_ZEROED(int32_t, mp_index_map_count(&copies->labels));
  MP_LAUNCH(mp_mark_long_edges, copies->rows, *edges, rule, is_marked);
  do
    share_marks(&copies->labels, orbits, is_marked);
  while (mp_comm_reduce(MP_OP_OR, MP_LAUNCH(mp_mark_longest_edges, edges->list.cells.layout.rows,
                                            *edges, is_marked)));
  return is_marked;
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

// The local index, among the old vertices and the midpoints together, of each of those.
typedef struct {
  mp_lid *old_to_new, *edge_to_midpoint;
} new_verts;

// The new ghosts are the old ones, and the midpoints that other ranks make for the own cells.
static void find_new_ghosts(const mp_index_map *old, const mp_index_map *edges,
                            const int32_t *is_marked, mp_index_map *new, const new_verts *verts) {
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

static new_verts add_midpoints(mp_mesh *mesh, const mp_edges *edges, const mp_equivalence *copies,
                               const int32_t *is_marked) {
  midpoints added = list_midpoints(edges, copies, is_marked);
  append_midpoints(mesh, edges, &added);
  const mp_lid owned = mesh->verts.own.count;
  mp_index_map all = {
      .own = mp_distribution_from_count(mp_narrow((int64_t)owned + added.of_sides.new_rows))};
  const new_verts verts = {mp_row_numbers(mp_index_map_count(&mesh->verts)),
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

static void split_cells(mp_mesh *mesh, const mp_edges *edges, const mp_equivalence *copies,
                        const int32_t *is_marked) {
  const new_verts verts = add_midpoints(mesh, edges, copies, is_marked);
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, cells);
  MP_LAUNCH(mp_count_children, cells, *edges, is_marked, counts);
  mp_row_map map = mp_row_map_create(counts, NULL, cells);
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, map.new_rows);
  MP_LAUNCH(mp_measure_children, map.new_rows, *edges, is_marked, map.new_to_old, lengths);
  mp_cells children = {mp_common_layout(lengths, map.new_rows),
                       mp_gather(mesh->cells.types, 1, map.new_to_old, map.new_rows), NULL};
  MP_FREE(lengths);
  children.corner_to_vert = MP_NEW(mp_lid, children.layout.items);
  MP_LAUNCH(mp_write_children, cells, .edges = *edges, .is_marked = is_marked,
            .old_to_new = verts.old_to_new, .edge_to_midpoint = verts.edge_to_midpoint,
            .first_children = map.old_to_new, .layout = children.layout,
            .corners = children.corner_to_vert);
  mp_free(verts.old_to_new);
  mp_free(verts.edge_to_midpoint);
  mp_mesh_replace_cells(mesh, &map, children);
  mp_row_map_free(&map);
}

// Float32 points become float64 rather than fold a cell.
static void round_points(mp_mesh *mesh) {
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  const int64_t folds = mp_comm_sum(
      (int64_t)MP_LAUNCH(mp_count_rounding_folds, mesh->own_cells.count, mesh->cells, points));
  if (folds == 0) {
    MP_LAUNCH(mp_round_to_float, 3 * (int64_t)mesh->verts.own.count, mesh->points);
    return;
  }
  mp_warn("the points become float64: as float32, refine would have folded or flattened %" PRId64
          " cells",
          folds);
  mesh->schema.point_type = MP_FLOAT64;
}

void mp_mesh_prepare_to_split(mp_mesh *mesh) {
  if (mp_schema_has_spreading_fields(&mesh->schema))
    mp_overlap_of(mesh);
  else
    mp_mesh_discard_derived(mesh);
}

void mp_mesh_split_edges(mp_mesh *mesh, const double *points, double max_edge, const double *sizes,
                         bool has_images) {
  const bool splits_all = isnan(max_edge) && !sizes;
  MP_SCRATCH mp_gid *ids = mp_mesh_vert_ids(mesh);
  mp_sides sides = mp_sides_create(mesh, (mp_side_choice){.types = MP_LINEAR_TYPES});
  mp_edges edges = {sides.list, sides.of_cells.old_to_new, sides.copies.row_to_label, points,
                    .ids = ids};
  mp_orbits orbits = has_images && !splits_all
                         ? mp_edges_find_orbits(mesh, &sides.copies.labels, &edges)
                         : (mp_orbits){0};
  MP_SCRATCH int32_t *is_marked =
      splits_all ? NULL
                 : mark_edges(&edges, &sides.copies, &orbits, rule_of(mesh, max_edge, sizes));
  mp_orbits_free(&orbits);
  split_cells(mesh, &edges, &sides.copies, is_marked);
  mp_free(edges.edge_to_shared);
  mp_free(edges.shared_places);
  mp_sides_free(&sides);
  if (mesh->schema.point_type == MP_FLOAT32)
    round_points(mesh);
}
