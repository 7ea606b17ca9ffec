#include "pipeline/adapt/split.h"

#include "kernels/adapt/split_kernels.h"
#include "kernels/mesh/ids_kernels.h"
#include "kernels/mesh/points_kernels.h"
#include "pipeline/mesh/balance.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/topology/sides.h"

static void share_marks(const mp_index_map *labels, int32_t *is_marked) {
  mp_index_map_reduce_flags(labels, is_marked);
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

static int32_t *mark_edges(const mp_edges *edges, const mp_equivalence *copies, mp_edge_rule rule) {
  int32_t *is_marked = MP_NEW_ZEROED(int32_t, mp_index_map_count(&copies->labels));
  MP_LAUNCH(mp_mark_long_edges, copies->rows, *edges, rule, is_marked);
  do
    share_marks(&copies->labels, is_marked);
  while (mp_comm_reduce(MP_OP_OR, MP_LAUNCH(mp_mark_longest_edges, edges->list.cells.layout.rows,
                                            *edges, is_marked)));
  return is_marked;
}

// The new vertices, in the order in which the cells first meet their edges.
typedef struct {
  mp_distribution own;
  mp_edge_point *sources;
  mp_lid *first_parents;
  mp_gid *edge_to_id;
} midpoints;

static midpoints number_midpoints(const mp_mesh *mesh, const mp_edges *edges,
                                  const mp_equivalence *copies, const int32_t *is_marked) {
  MP_SCRATCH int32_t *is_first = is_marked ? NULL : MP_NEW(int32_t, copies->rows);
  if (!is_marked)
    MP_LAUNCH(mp_flag_lowest_rows, copies->rows, copies->row_to_label, is_first);
  mp_row_map map = mp_row_map_create(is_marked ? is_marked : is_first, NULL, copies->rows);
  const midpoints added = {mp_distribution_from_count(map.new_rows),
                           MP_NEW(mp_edge_point, map.new_rows), MP_NEW(mp_lid, map.new_rows),
                           MP_NEW(mp_gid, mp_index_map_count(&copies->labels))};
  MP_LAUNCH(mp_list_midpoints, map.new_rows, *edges, map.new_to_old, added.sources,
            added.first_parents);
  MP_LAUNCH(mp_rows_to_ids, copies->rows, map.old_to_new, mesh->verts.own.total + added.own.first,
            added.edge_to_id);
  mp_index_map_bcast(&copies->labels, added.edge_to_id, sizeof(mp_gid));
  mp_row_map_free(&map);
  return added;
}

static void *values_of_midpoints(const mp_mesh *mesh, const midpoints *added, const mp_field *field,
                                 const void *values) {
  const size_t row_bytes = mp_field_row_bytes(field);
  const mp_lid count = added->own.count;
  MP_SCRATCH void *parents = mp_index_map_with_ghosts(&mesh->verts, values, row_bytes);
  void *rows = mp_alloc(count, row_bytes);
  if (field->is_original_ids)
    mp_fill(rows, 0xff, (size_t)count * row_bytes);
  else if (mp_number_is_real(field->type))
    MP_LAUNCH(mp_blend_values, (int64_t)count * field->components, .sources = added->sources,
              .values = parents, .bytes = (int)mp_number_bytes(field->type),
              .components = field->components, .blended = rows);
  else
    mp_gather_into(rows, parents, row_bytes, added->first_parents, count);
  return rows;
}

// Sends the old and the new rows to their owners, and joins them. Frees both inputs.
static void *join_rows(const mp_route routes[2], void *old_rows, void *new_rows, size_t row_bytes) {
  MP_SCRATCH void *head = mp_route_move(&routes[0], old_rows, row_bytes);
  MP_SCRATCH void *tail = mp_route_move(&routes[1], new_rows, row_bytes);
  return mp_join(head, routes[0].arrived, tail, routes[1].arrived, row_bytes);
}

// The new vertices are numbered after all the old ones, so both move to a new, even distribution.
static void append_midpoints(mp_mesh *mesh, const midpoints *added) {
  const mp_distribution *old = &mesh->verts.own;
  const mp_distribution all = mp_distribution_even(old->total + added->own.total);
  mp_route routes[2] = {mp_route_between(old, 0, &all)};
  routes[1] = mp_route_between(&added->own, old->total, &all);
  const mp_field position = {.type = MP_FLOAT64, .components = 3};
  double *points = values_of_midpoints(mesh, added, &position, mesh->points);
  if (mesh->schema.point_type == MP_FLOAT32)
    MP_LAUNCH(mp_round_to_float, 3 * (int64_t)added->own.count, points);
  mesh->points = join_rows(routes, mesh->points, points, sizeof(mp_vec));
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    void **values = &mesh->field_values[at];
    if (field->association == MP_ON_POINTS)
      *values = join_rows(routes, *values, values_of_midpoints(mesh, added, field, *values),
                          mp_field_row_bytes(field));
  }
  mp_route_free(&routes[0]);
  mp_route_free(&routes[1]);
  mp_index_map_free(&mesh->verts);
  mesh->verts.own = all;
}

static void split_cells(mp_mesh *mesh, const mp_edges *edges, const mp_equivalence *copies,
                        const int32_t *is_marked) {
  midpoints added = number_midpoints(mesh, edges, copies, is_marked);
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, cells);
  MP_LAUNCH(mp_count_children, cells, *edges, is_marked, counts);
  mp_row_map map = mp_row_map_create(counts, NULL, cells);
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, map.new_rows);
  MP_LAUNCH(mp_measure_children, map.new_rows, *edges, is_marked, map.new_to_old, lengths);
  mp_cells children = {mp_common_layout(lengths, map.new_rows),
                       mp_gather(mesh->cells.types, 1, map.new_to_old, map.new_rows), NULL};
  MP_FREE(lengths);
  MP_SCRATCH mp_gid *corners = MP_NEW(mp_gid, children.layout.items);
  MP_LAUNCH(mp_write_children, cells, .edges = *edges, .is_marked = is_marked,
            .edge_to_midpoint = added.edge_to_id, .first_children = map.old_to_new,
            .layout = children.layout, .corners = corners);
  mp_free(added.edge_to_id);

  append_midpoints(mesh, &added);
  children.corner_to_vert = mp_index_map_set_ghosts(&mesh->verts, corners, children.layout.items);
  mp_mesh_replace_cells(mesh, &map, children);
  mp_row_map_free(&map);
  mp_distribution_free(&added.own);
  mp_free(added.sources);
  mp_free(added.first_parents);
}

void mp_mesh_split_edges(mp_mesh *mesh, const double *points, double max_edge,
                         const double *sizes) {
  const bool splits_all = isnan(max_edge) && !sizes;
  mp_sides sides = mp_sides_create(mesh, (mp_side_choice){false, MP_LINEAR_TYPES, NULL});
  const mp_edges edges = {sides.list, sides.of_cells.old_to_new, sides.copies.row_to_label, points,
                          mp_index_map_ids(&mesh->verts)};
  MP_SCRATCH int32_t *is_marked =
      splits_all ? NULL : mark_edges(&edges, &sides.copies, rule_of(mesh, max_edge, sizes));
  split_cells(mesh, &edges, &sides.copies, is_marked);
  mp_sides_free(&sides);
}
