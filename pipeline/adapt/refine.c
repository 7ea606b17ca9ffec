#include "pipeline/adapt/refine.h"

#include "kernels/adapt/split_kernels.h"
#include "kernels/backend/memory.h"
#include "pipeline/adapt/midpoints.h"
#include "pipeline/adapt/split.h"
#include "pipeline/geometry/orbits.h"
#include "pipeline/geometry/reshape.h"
#include "pipeline/mesh/fields.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/parallel/comm.h"

static bool is_uniform(const mp_refine_options *options) {
  return isnan(options->max_edge) && !options->size;
}

void mp_refine_check(const mp_refine_options *options) {
  MP_CHECK_RANGE(options, levels, -1, 64);
  MP_CHECK_RANGE_OR_OFF(options, max_edge, MP_ABOVE_ZERO, INFINITY);
  mp_curving_check(&options->curving);
  if (options->levels < 0 && is_uniform(options))
    mp_refuse(NULL, "refine needs levels, max_edge or size");
}

// For the own vertices and the ghosts.
static double *read_sizes(const mp_refine_options *options, const mp_mesh *mesh) {
  MP_SCRATCH double *own = mp_mesh_vert_sizes(
      mesh, "size", options->size, (mp_value_rule){MP_ABOVE_ZERO, INFINITY, true, "above 0"});
  return own ? mp_index_map_with_ghosts(&mesh->verts, own, sizeof *own) : NULL;
}

// Memory peaks when the children's corners are written, as they are then held twice.
static void refuse_if_too_large(const mp_mesh *mesh, double cells) {
  const double bytes = cells * (mesh->types & MP_TYPE_BIT(MP_TET) ? 70 : 60) / mp_ranks();
  if (bytes > mp_current->budget.bytes_for_a_rank || cells / mp_ranks() > INT32_MAX)
    mp_refuse(NULL,
              "this would make at least %.2g cells, which need over %.2g GiB on each rank "
              "where there are %.3g; refine less, or use more ranks on more nodes",
              cells, bytes / 0x1p30, mp_current->budget.bytes_for_a_rank / 0x1p30);
}

// A lower bound on the number of cells after refinement.
static double estimate_cells(const mp_refine_options *options, const mp_mesh *mesh,
                             const double *points, const double *sizes, int64_t rounds) {
  const uint64_t own_cells =
      MP_LAUNCH(mp_estimate_children, mesh->own_cells.count, .cells = mesh->cells, .points = points,
                .sizes = sizes, .max_edge = fmin(options->max_edge, INFINITY),
                .levels = options->levels < 0 ? INFINITY : (double)(options->levels - rounds),
                .is_uniform = is_uniform(options));
  return 0x1p10 * (double)mp_comm_reduce(MP_OP_SUM, MP_MIN(own_cells, (uint64_t)1 << 52) >> 10);
}

static bool has_images_or_twins(const mp_mesh *mesh) {
  if (mesh->schema.periodicity.count > 0)
    return true;
  mp_orbits twins = mp_mesh_find_twins(mesh);
  mp_orbits_free(&twins);
  return twins.exist;
}

mp_refine_result mp_mesh_refine(mp_mesh *mesh, const mp_refine_options *options,
                                const mp_monitor *monitor) {
  mp_refine_check(options);
  mp_mesh_require_linear(mesh, "refine");
  mp_mesh_require_types(mesh, "refine",
                        MP_VERTEX_AND_LINE_TYPES | MP_TYPE_BIT(MP_TRIANGLE) | MP_TYPE_BIT(MP_TET),
                        "it splits triangles and tets, and the lines on them");
  mp_mesh_partition(mesh);
  const mp_restart_state only_the_mesh = {0};
  const int64_t first = mp_monitor_restore(monitor, mesh, &only_the_mesh);
  int64_t rounds = first;
  mp_curving_result bent = {0};
  const bool has_images = !is_uniform(options) && has_images_or_twins(mesh);
  for (; rounds != options->levels && mp_agree(); rounds++) {
    if (rounds > first && !mp_monitor_poll(monitor, mesh, &only_the_mesh, rounds, 0))
      break;
    mp_mesh_prepare_for_midpoints(mesh, &options->curving);
    MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
    MP_SCRATCH double *sizes = read_sizes(options, mesh);
    if (!is_uniform(options) && !mp_mesh_has_long_edge(mesh, points, options->max_edge, sizes))
      break;
    refuse_if_too_large(mesh, estimate_cells(options, mesh, points, sizes, rounds));
    const mp_reshape reshape = mp_reshape_begin(mesh, MP_OUTLINE_SPLITS);
    mp_mesh_split_edges(mesh, points, options->max_edge, sizes, has_images, &options->curving);
    MP_FREE(points);
    const mp_curving_result now =
        options->curving.curved ? mp_mesh_bend(mesh) : (mp_curving_result){0};
    bent =
        (mp_curving_result){bent.curved_points + now.curved_points, bent.held_back + now.held_back};
    mp_reshape_end(mesh, reshape, "refine");
    mp_mesh_rebalance(mesh);
  }
  return (mp_refine_result){rounds, bent};
}
