#include "pipeline/adapt/split.h"

#include "kernels/adapt/split_kernels.h"
#include "kernels/array/primitives.h"
#include "pipeline/adapt/edge_orbits.h"
#include "pipeline/adapt/midpoints.h"
#include "pipeline/geometry/rounding.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/topology/sides.h"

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

static void split_cells(mp_mesh *mesh, const mp_edges *edges, const mp_equivalence *copies,
                        const int32_t *is_marked, const mp_curving_options *curving) {
  const mp_new_verts verts = mp_mesh_add_midpoints(mesh, edges, copies, is_marked, curving);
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

void mp_mesh_split_edges(mp_mesh *mesh, const double *points, double max_edge, const double *sizes,
                         bool has_images, const mp_curving_options *curving) {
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
  split_cells(mesh, &edges, &sides.copies, is_marked, curving);
  mp_free(edges.edge_to_shared);
  mp_free(edges.shared_places);
  mp_sides_free(&sides);
  mp_mesh_round_points(mesh, "refine");
}
