#include "pipeline/adapt/order.h"

#include "kernels/adapt/second_order_kernels.h"
#include "kernels/array/primitives.h"
#include "kernels/base/status.h"
#include "pipeline/adapt/midpoints.h"
#include "pipeline/geometry/normals.h"
#include "pipeline/geometry/rounding.h"
#include "pipeline/mesh/corners.h"
#include "pipeline/mesh/deposit.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/topology/sides.h"

void mp_order_check(const mp_order_options *options) {
  MP_CHECK_RANGE(options, to, 1, 2);
  mp_curving_check(&options->curving);
  if (options->curving.curved && options->to == 1)
    mp_refuse("curved", "linear cells have no nodes to curve; remove curved, or set to = 2");
}

// The mesh gets new nodes for its cells, but keeps their rows.
static void adopt_cells(mp_mesh *mesh, MP_TAKES mp_cells cells) {
  mp_mesh_discard_derived(mesh);
  mp_cells_free(&mesh->cells);
  mesh->cells = cells;
  mesh->is_balanced = false;
  mp_mesh_topology_changed(mesh);
}

static void add_mid_nodes(mp_mesh *mesh, const mp_curving_options *curving) {
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  MP_SCRATCH mp_gid *ids = mp_mesh_vert_ids(mesh);
  mp_sides sides = mp_sides_create(mesh, (mp_side_choice){.types = MP_LINEAR_TYPES});
  const mp_edges edges = {sides.list, sides.of_cells.old_to_new, sides.copies.row_to_label, points,
                          .ids = ids};
  const mp_index_map *labels = &sides.copies.labels;
  MP_SCRATCH int32_t *is_marked = MP_NEW_ZEROED(int32_t, mp_index_map_count(labels));
  MP_LAUNCH(mp_mark_proper_edges, sides.copies.rows, edges, is_marked);
  const mp_new_verts verts = mp_mesh_add_midpoints(mesh, &edges, &sides.copies, is_marked, curving);
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, cells);
  mp_cells raised = {.types = MP_NEW(uint8_t, cells)};
  MP_LAUNCH(mp_measure_raised_cells, cells, mesh->cells, lengths, raised.types);
  raised.layout = mp_common_layout(lengths, cells);
  raised.corner_to_vert = MP_NEW(mp_lid, raised.layout.items);
  MP_LAUNCH(mp_write_raised_cells, cells, edges, verts.old_to_new, verts.edge_to_midpoint, raised);
  mp_free(verts.old_to_new);
  mp_free(verts.edge_to_midpoint);
  mp_sides_free(&sides);
  adopt_cells(mesh, raised);
}

static mp_curving_result raise_order(mp_mesh *mesh, const mp_curving_options *curving) {
  const mp_type_set vertices = MP_TYPE_BIT(MP_VERTEX) | MP_TYPE_BIT(MP_POLYVERTEX);
  mp_mesh_require_second_order(mesh, "order");
  if (!(mesh->types & MP_LINEAR_TYPES & ~vertices) && !curving->curved)
    return (mp_curving_result){0};
  mp_mesh_require_linear(mesh, "order");
  mp_mesh_require_types(mesh, "order", ~(MP_TYPE_BIT(MP_POLYGON) | MP_TYPE_BIT(MP_POLYLINE)),
                        "they have no second-order form");
  mp_mesh_partition(mesh);
  mp_mesh_prepare_for_midpoints(mesh, curving);
  const mp_lid old_verts = mesh->verts.own.count;
  if (!mp_agree())
    return (mp_curving_result){0};
  add_mid_nodes(mesh, curving);
  for (int at = 0; at < mesh->schema.field_count; at++)
    if (mesh->schema.fields[at].association == MP_ON_POINTS &&
        mp_rule_of(&mesh->schema.fields[at]) == MP_RULE_NORMAL)
      MP_LAUNCH(mp_normalize_rows, mesh->verts.own.count - old_verts,
                mp_mesh_stored_field(mesh, at), old_verts, mesh->field_values[at]);
  const mp_curving_result result = curving->curved ? mp_mesh_bend(mesh) : (mp_curving_result){0};
  mp_mesh_round_points(mesh, "order");
  return result;
}

static mp_deposits plan_shares(const mp_mesh *mesh, const int64_t *uses) {
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH mp_gid *ids = mp_mesh_vert_ids(mesh);
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, cells);
  mp_list_node_shares_args args = {mesh->cells, uses, ids, mp_index_map_ids(&mesh->verts),
                                   .counts = counts};
  mp_list_node_shares(cells, args);
  mp_off count;
  MP_SCRATCH const mp_off *starts = args.starts = mp_scan_offsets(counts, cells, &count);
  args.deposits = MP_NEW(mp_deposit, count);
  mp_list_node_shares(cells, args);
  return mp_deposits_create(&mesh->verts.own, args.deposits, mp_narrow(count));
}

static void pass_amounts_to_corners(mp_mesh *mesh, const int64_t *uses) {
  mp_deposits deposits = {0};
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    if (field->association != MP_ON_POINTS || field->rule != MP_RULE_AMOUNT || !mp_agree())
      continue;
    if (!deposits.givers)
      deposits = plan_shares(mesh, uses);
    mp_stored_field given = mp_mesh_stored_field(mesh, at);
    MP_SCRATCH const void *values = given.values =
        mp_index_map_with_ghosts(&mesh->verts, given.values, mp_field_row_bytes(field));
    mp_deposits_add(&deposits, given, mesh->field_values[at], given.bytes);
  }
  mp_deposits_free(&deposits);
}

static void lower_order(mp_mesh *mesh) {
  mp_mesh_require_types(mesh, "order", ~MP_PRISM_TYPES, "split them into tets first");
  if (!(mesh->types & ~MP_LINEAR_TYPES))
    return;
  mp_mesh_partition(mesh);
  MP_SCRATCH int64_t *uses = MP_NEW_ZEROED(int64_t, mp_index_map_count(&mesh->verts));
  MP_LAUNCH(mp_count_node_uses, mesh->own_cells.count, mesh->cells, uses);
  mp_index_map_allreduce(&mesh->verts, uses, 1, MP_OP_SUM);
  pass_amounts_to_corners(mesh, uses);
  adopt_cells(mesh, mp_cells_of_corners(&mesh->cells));
  MP_SCRATCH int32_t *stays = MP_NEW(int32_t, mesh->verts.own.count);
  MP_LAUNCH(mp_flag_all_but_mid_nodes, mesh->verts.own.count, uses, stays);
  mp_mesh_compact_verts(mesh, stays, NULL, NULL);
  mp_mesh_refresh_normals(mesh);
}

mp_curving_result mp_mesh_set_order(mp_mesh *mesh, const mp_order_options *options) {
  mp_order_check(options);
  if (options->to == 2)
    return raise_order(mesh, &options->curving);
  lower_order(mesh);
  return (mp_curving_result){0};
}
