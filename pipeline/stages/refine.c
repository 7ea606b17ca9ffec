#include "pipeline/stages/stage.h"

#include "kernels/bodies/ids.h"
#include "kernels/bodies/smooth.h"
#include "kernels/bodies/split.h"
#include "kernels/progress.h"
#include "pipeline/balance.h"
#include "pipeline/comm.h"
#include "pipeline/sides.h"
#include "pipeline/stages/fields.h"

typedef struct {
  int64_t levels;
  double max_edge;
  const char *size;
} refine_options;

static const mp_key keys[] = {
    {MP_KEY(refine_options, levels, MP_KEY_INTEGER), .most = 64,
     .help = "halves every edge so many times; with max_edge or size, the most rounds of splits"},
    {MP_KEY(refine_options, max_edge, MP_KEY_REAL), .excludes_least = true, .most = INFINITY,
     .help = "splits until no edge is longer"},
    {MP_KEY(refine_options, size, MP_KEY_TEXT),
     .help = "a point field; splits until no edge is longer than it is at either end"},
    {0},
};

static bool is_uniform(const refine_options *options) {
  return isnan(options->max_edge) && !options->size;
}

static void check(const mp_stage *stage) {
  const refine_options *options = stage->options;
  if (options->levels < 0 && is_uniform(options))
    mp_setting_refuse(stage->setting, "refine needs levels, max_edge or size");
}

static void check_fields(const mp_stage *stage, mp_schema *schema) {
  mp_stage_find_field(stage, "size", schema, MP_WANT_POINTS | MP_WANT_SCALAR);
}

// For the own vertices and the ghosts.
static double *read_sizes(const mp_stage *stage, const mp_mesh *mesh) {
  MP_SCRATCH double *own =
      mp_stage_reals(stage, "size", mesh, (mp_value_rule){0x1p-1074, INFINITY, true, "above 0"});
  return own ? mp_verts_with_ghosts(&mesh->verts, own, sizeof *own) : NULL;
}

// The peak is in the last round, which holds the children's corners as ids and as indices.
static void refuse_if_too_large(const mp_stage *stage, const mp_mesh *mesh, double cells) {
  const double bytes = cells * (mesh->types & MP_TYPE_BIT(MP_TET) ? 70 : 60) / mp_ranks();
  if (bytes > mp_budget.bytes_for_a_rank || cells / mp_ranks() > INT32_MAX)
    mp_setting_refuse(stage->setting,
                      "this would make at least %.2g cells, which need over %.2g GiB on each rank "
                      "where there are %.3g; refine less, or use more ranks on more nodes",
                      cells, bytes / 0x1p30, mp_budget.bytes_for_a_rank / 0x1p30);
}

// Refuses what cannot fit, and shows progress towards the cells that are sure to come.
static void foresee(const mp_stage *stage, const mp_mesh *mesh, int64_t rounds) {
  const refine_options *options = stage->options;
  MP_SCRATCH double *points = mp_verts_with_ghosts(&mesh->verts, mesh->points, sizeof(mp_vec));
  MP_SCRATCH double *sizes = read_sizes(stage, mesh);
  const uint64_t own_cells = MP_LAUNCH(
      mp_foresee_children, mesh->own_cells.count, mesh->cells, points, sizes,
      fmin(options->max_edge, INFINITY),
      options->levels < 0 ? INFINITY : (double)(options->levels - rounds), is_uniform(options));
  const double cells =
      0x1p10 * (double)mp_comm_reduce(MP_SUM, MP_MIN(own_cells, (uint64_t)1 << 52) >> 10);
  refuse_if_too_large(stage, mesh, cells);
  if (!mp_failed())
    mp_progress(mesh->own_cells.total, MP_MAX((int64_t)cells, mesh->own_cells.total));
}

static void share_marks(const mp_verts *labels, int32_t *is_marked) {
  mp_verts_collect_flags(labels, is_marked);
  mp_verts_fill_ghosts(labels, is_marked, sizeof *is_marked);
}

// Returns false if no edge is too long.
static bool mark_edges(const mp_edges *edges, const mp_groups *copies, int32_t *is_marked) {
  if (!mp_comm_reduce(MP_ANY_BITS, MP_LAUNCH(mp_mark_long_edges, copies->rows, *edges, is_marked)))
    return false;
  do
    share_marks(&copies->labels, is_marked);
  while (mp_comm_reduce(MP_ANY_BITS, MP_LAUNCH(mp_mark_longest_edges, edges->list.cells.layout.rows,
                                               *edges, is_marked)));
  return true;
}

// The new vertices, in the order in which the cells first meet their edges.
typedef struct {
  mp_blocks own;
  mp_edge_point *sources;
  mp_lid *first_parents;
  mp_gid *edge_to_id;
} middles;

static middles number_middles(const mp_mesh *mesh, const mp_edges *edges, const mp_groups *copies,
                              const int32_t *is_marked) {
  MP_SCRATCH int32_t *is_first = is_marked ? NULL : MP_NEW(int32_t, copies->rows);
  if (!is_marked)
    MP_LAUNCH(mp_mark_first_sides, copies->rows, copies->row_to_label, is_first);
  mp_row_map map = mp_row_map_create(is_marked ? is_marked : is_first, NULL, copies->rows);
  const middles added = {mp_blocks_from_count(map.new_rows), MP_NEW(mp_edge_point, map.new_rows),
                         MP_NEW(mp_lid, map.new_rows),
                         MP_NEW(mp_gid, mp_verts_count(&copies->labels))};
  MP_LAUNCH(mp_list_middles, map.new_rows, *edges, map.new_to_old, added.sources,
            added.first_parents);
  MP_LAUNCH(mp_rows_to_ids, copies->rows, map.old_to_new, mesh->verts.own.total + added.own.first,
            added.edge_to_id);
  mp_verts_fill_ghosts(&copies->labels, added.edge_to_id, sizeof(mp_gid));
  mp_row_map_free(&map);
  return added;
}

static void *values_of_middles(const mp_mesh *mesh, const middles *added, const mp_field *field,
                               const void *values) {
  const size_t row_bytes = mp_field_row_bytes(field);
  const mp_lid count = added->own.count;
  MP_SCRATCH void *parents = mp_verts_with_ghosts(&mesh->verts, values, row_bytes);
  void *rows = mp_alloc(count, row_bytes);
  if (field->holds_origins)
    mp_fill(rows, 0xff, (size_t)count * row_bytes);
  else if (mp_number_is_real(field->type))
    MP_LAUNCH(mp_blend_values, (int64_t)count * field->components, added->sources, parents,
              (int)mp_number_bytes(field->type), field->components, rows);
  else
    mp_gather_into(rows, parents, row_bytes, added->first_parents, count);
  return rows;
}

// Frees both kinds of rows.
static void *join_rows(const mp_route routes[2], void *old_rows, void *new_rows, size_t row_bytes) {
  MP_SCRATCH void *head = mp_route_move(&routes[0], old_rows, row_bytes);
  MP_SCRATCH void *tail = mp_route_move(&routes[1], new_rows, row_bytes);
  return mp_join(head, routes[0].arrived, tail, routes[1].arrived, row_bytes);
}

// The new vertices follow all the old ones, so both move to fresh, even blocks.
static void append_middles(mp_mesh *mesh, const middles *added) {
  const mp_blocks *old = &mesh->verts.own;
  const mp_blocks all = mp_blocks_even(old->total + added->own.total);
  mp_route routes[2] = {mp_route_between(old, 0, &all)};
  routes[1] = mp_route_between(&added->own, old->total, &all);
  const mp_field position = {.type = MP_FLOAT64, .components = 3};
  double *points = values_of_middles(mesh, added, &position, mesh->points);
  if (mesh->schema.point_type == MP_FLOAT32)
    MP_LAUNCH(mp_round_to_float, 3 * (int64_t)added->own.count, points);
  mesh->points = join_rows(routes, mesh->points, points, sizeof(mp_vec));
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    void **values = &mesh->field_values[at];
    if (field->center == MP_ON_POINTS)
      *values = join_rows(routes, *values, values_of_middles(mesh, added, field, *values),
                          mp_field_row_bytes(field));
  }
  mp_route_free(&routes[0]);
  mp_route_free(&routes[1]);
  mp_verts_free(&mesh->verts);
  mesh->verts.own = all;
}

static void split_cells(mp_mesh *mesh, const mp_edges *edges, const mp_groups *copies,
                        const int32_t *is_marked) {
  middles added = number_middles(mesh, edges, copies, is_marked);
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
  MP_LAUNCH(mp_write_children, cells, *edges, is_marked, added.edge_to_id, map.old_to_new,
            children.layout, corners);
  mp_free(added.edge_to_id);

  append_middles(mesh, &added);
  children.corner_to_vert = mp_verts_localize(&mesh->verts, corners, children.layout.items);
  mp_mesh_replace_cells(mesh, &map, children);
  mp_row_map_free(&map);
  mp_blocks_free(&added.own);
  mp_free(added.sources);
  mp_free(added.first_parents);
}

// Returns false if there was nothing to split.
static bool split_once(const mp_stage *stage, mp_mesh *mesh) {
  const refine_options *options = stage->options;
  mp_sides sides = mp_sides_create(mesh, (mp_side_choice){false, MP_LINEAR_TYPES, NULL});
  MP_SCRATCH double *points = mp_verts_with_ghosts(&mesh->verts, mesh->points, sizeof(mp_vec));
  MP_SCRATCH double *sizes = read_sizes(stage, mesh);
  const mp_edges edges = {sides.list,
                          sides.of_cells.old_to_new,
                          sides.copies.row_to_label,
                          points,
                          mp_verts_ids(&mesh->verts),
                          sizes,
                          fmin(options->max_edge, INFINITY),
                          mesh->schema.point_type == MP_FLOAT32};
  MP_SCRATCH int32_t *is_marked =
      is_uniform(options) ? NULL : MP_NEW_ZEROED(int32_t, mp_verts_count(&sides.copies.labels));
  const bool splits = is_uniform(options) || mark_edges(&edges, &sides.copies, is_marked);
  if (splits)
    split_cells(mesh, &edges, &sides.copies, is_marked);
  mp_sides_free(&sides);
  return splits;
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *measured) {
  const refine_options *options = stage->options;
  mp_stage_require_types(stage, mesh,
                         MP_VERTEX_AND_LINE_TYPES | MP_TYPE_BIT(MP_TRIANGLE) | MP_TYPE_BIT(MP_TET),
                         "it splits triangles and tets, and the lines on them");
  mp_progress_begin(stage->kind->op, "cells");
  const mp_state only_the_mesh = {0};
  const int64_t first = mp_course_restore(stage->course, mesh, &only_the_mesh);
  int64_t rounds = first;
  for (; rounds != options->levels && mp_agree(); rounds++) {
    if (rounds > first && !mp_course_pause(stage->course, mesh, &only_the_mesh, rounds, 0))
      break;
    foresee(stage, mesh, rounds);
    if (!split_once(stage, mesh))
      break;
    mp_mesh_rebalance(mesh);
  }
  mp_json_set_count(measured, "rounds", rounds);
}

const mp_stage_kind mp_refine_stage = {
    .op = "refine",
    .summary = "splits the edges of triangles and tets at their middles",
    .keys = keys,
    .options_bytes = sizeof(refine_options),
    .check = check,
    .check_fields = check_fields,
    .run = run,
};
