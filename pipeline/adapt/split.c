#include "pipeline/adapt/split.h"

#include "kernels/adapt/split_kernels.h"
#include "kernels/array/primitives.h"
#include "kernels/mesh/order_kernels.h"
#include "kernels/mesh/points_kernels.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/ids.h"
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

// The new vertices. Each belongs to the rank of the first cell that has its edge.
typedef struct {
  mp_row_map of_sides;
  mp_edge_point *sources;
  mp_lid *first_parents;
} midpoints;

static midpoints list_midpoints(const mp_edges *edges, const mp_equivalence *copies,
                                const int32_t *is_marked) {
  const mp_row_map map = is_marked ? mp_row_map_create(is_marked, NULL, copies->rows)
                                   : mp_row_map_of_firsts(copies->row_to_label, copies->rows);
  const midpoints added = {map, MP_NEW(mp_edge_point, map.new_rows), MP_NEW(mp_lid, map.new_rows)};
  MP_LAUNCH(mp_list_midpoints, map.new_rows, *edges, map.new_to_old, added.sources,
            added.first_parents);
  return added;
}

static void *values_of_midpoints(const mp_mesh *mesh, const midpoints *added, const mp_field *field,
                                 const void *values) {
  const size_t row_bytes = mp_field_row_bytes(field);
  const mp_lid count = added->of_sides.new_rows;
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

// Frees both inputs.
static void *join_rows(const mp_mesh *mesh, const midpoints *added, void *old_rows, void *new_rows,
                       size_t row_bytes) {
  void *rows =
      mp_join(old_rows, mesh->verts.own.count, new_rows, added->of_sides.new_rows, row_bytes);
  mp_free(old_rows);
  mp_free(new_rows);
  return rows;
}

// The midpoints come after all the old vertices, in the order in which the cells first meet their
// edges. On one rank in file order, their rows say as much.
static void append_ids(mp_mesh *mesh, const mp_edges *edges, const midpoints *added) {
  const mp_distribution *old = &mesh->verts.own;
  mp_gid **ids = &mesh->ids[MP_ON_POINTS];
  if (mp_ranks() == 1 && !*ids)
    return;
  if (!*ids)
    *ids = mp_sequence(old->first, old->count);
  if (mp_ids_limit(*ids, old) > (mp_gid)1 << 56)
    mp_ids_close_gaps(*ids, old);
  const mp_lid count = added->of_sides.new_rows;
  MP_SCRATCH mp_lid *cells =
      mp_gather(edges->list.side_to_cell, sizeof *cells, added->of_sides.new_to_old, count);
  mp_gid *new_ids = mp_ids_of_children(mesh->ids[MP_ON_CELLS], &mesh->own_cells, cells, count);
  MP_LAUNCH(mp_shift_ids, count, new_ids, mp_ids_limit(*ids, old), new_ids);
  *ids = join_rows(mesh, added, *ids, new_ids, sizeof *new_ids);
}

static void append_values(mp_mesh *mesh, const midpoints *added) {
  const mp_field position = {.type = MP_FLOAT64, .components = 3};
  double *points = values_of_midpoints(mesh, added, &position, mesh->points);
  if (mesh->schema.point_type == MP_FLOAT32)
    MP_LAUNCH(mp_round_to_float, 3 * (int64_t)added->of_sides.new_rows, points);
  mesh->points = join_rows(mesh, added, mesh->points, points, sizeof(mp_vec));
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    void **values = &mesh->field_values[at];
    if (field->association == MP_ON_POINTS)
      *values = join_rows(mesh, added, *values, values_of_midpoints(mesh, added, field, *values),
                          mp_field_row_bytes(field));
  }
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
  append_values(mesh, &added);
  append_ids(mesh, edges, &added);
  const mp_lid owned = mesh->verts.own.count;
  mp_index_map all = {
      .own = mp_distribution_from_count(mp_narrow((int64_t)owned + added.of_sides.new_rows))};
  const new_verts verts = {mp_row_numbers(mp_index_map_count(&mesh->verts)),
                           MP_NEW(mp_lid, mp_index_map_count(&copies->labels))};
  MP_LAUNCH(mp_number_midpoints, copies->rows, added.of_sides.old_to_new, owned,
            verts.edge_to_midpoint);
  mp_row_map_free(&added.of_sides);
  mp_free(added.sources);
  mp_free(added.first_parents);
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

void mp_mesh_split_edges(mp_mesh *mesh, const double *points, double max_edge,
                         const double *sizes) {
  const bool splits_all = isnan(max_edge) && !sizes;
  mp_mesh_discard_derived(mesh);
  MP_SCRATCH mp_gid *ids = mp_mesh_vert_ids(mesh);
  mp_sides sides = mp_sides_create(mesh, (mp_side_choice){.types = MP_LINEAR_TYPES});
  const mp_edges edges = {sides.list, sides.of_cells.old_to_new, sides.copies.row_to_label, points,
                          ids};
  MP_SCRATCH int32_t *is_marked =
      splits_all ? NULL : mark_edges(&edges, &sides.copies, rule_of(mesh, max_edge, sizes));
  split_cells(mesh, &edges, &sides.copies, is_marked);
  mp_sides_free(&sides);
}
