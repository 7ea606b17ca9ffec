#include "pipeline/stages/stage.h"

#include "kernels/adapt/split_kernels.h"
#include "kernels/backend/memory.h"
#include "pipeline/adapt/split.h"
#include "pipeline/mesh/balance.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/stages/field_keys.h"

typedef struct {
  int64_t levels;
  double max_edge;
  const char *size;
} refine_options;

static const mp_key keys[] = {
    {MP_KEY(refine_options, levels, MP_KEY_INTEGER), .max = 64,
     .help = "halves every edge so many times; with max_edge or size, the most rounds of splits"},
    {MP_KEY(refine_options, max_edge, MP_KEY_REAL), .excludes_min = true, .max = INFINITY,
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
  return own ? mp_index_map_with_ghosts(&mesh->verts, own, sizeof *own) : NULL;
}

// The peak is in the last round, which holds the children's corners as ids and as indices.
static void refuse_if_too_large(const mp_stage *stage, const mp_mesh *mesh, double cells) {
  const double bytes = cells * (mesh->types & MP_TYPE_BIT(MP_TET) ? 70 : 60) / mp_ranks();
  if (bytes > mp_current->budget.bytes_for_a_rank || cells / mp_ranks() > INT32_MAX)
    mp_setting_refuse(stage->setting,
                      "this would make at least %.2g cells, which need over %.2g GiB on each rank "
                      "where there are %.3g; refine less, or use more ranks on more nodes",
                      cells, bytes / 0x1p30, mp_current->budget.bytes_for_a_rank / 0x1p30);
}

// The cells that refinement is sure to leave.
static double estimate_cells(const mp_stage *stage, const mp_mesh *mesh, const double *points,
                             const double *sizes, int64_t rounds) {
  const refine_options *options = stage->options;
  const uint64_t own_cells = MP_LAUNCH(
      mp_estimate_children, mesh->own_cells.count, mesh->cells, points, sizes,
      fmin(options->max_edge, INFINITY),
      options->levels < 0 ? INFINITY : (double)(options->levels - rounds), is_uniform(options));
  return 0x1p10 * (double)mp_comm_reduce(MP_OP_SUM, MP_MIN(own_cells, (uint64_t)1 << 52) >> 10);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const refine_options *options = stage->options;
  mp_stage_require_types(stage, mesh,
                         MP_VERTEX_AND_LINE_TYPES | MP_TYPE_BIT(MP_TRIANGLE) | MP_TYPE_BIT(MP_TET),
                         "it splits triangles and tets, and the lines on them");
  const mp_restart_state only_the_mesh = {0};
  const int64_t first = mp_restart_restore(stage->restart, mesh, &only_the_mesh);
  int64_t rounds = first;
  for (; rounds != options->levels && mp_agree(); rounds++) {
    if (rounds > first && !mp_restart_poll(stage->restart, mesh, &only_the_mesh, rounds, 0))
      break;
    MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
    MP_SCRATCH double *sizes = read_sizes(stage, mesh);
    if (!is_uniform(options) && !mp_mesh_has_long_edge(mesh, points, options->max_edge, sizes))
      break;
    refuse_if_too_large(stage, mesh, estimate_cells(stage, mesh, points, sizes, rounds));
    mp_mesh_split_edges(mesh, points, options->max_edge, sizes);
    MP_FREE(points);
    mp_mesh_rebalance(mesh);
  }
  mp_json_set_count(metrics, "rounds", rounds);
}

const mp_stage_kind mp_refine_stage = {
    .op = "refine",
    .summary = "splits the edges of triangles and tets at their middles",
    .keys = keys,
    .check = check,
    .check_fields = check_fields,
    .run = run,
};
