#include "pipeline/holes/fill_holes.h"

#include "kernels/base/progress.h"
#include "kernels/holes/fins_kernels.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/geometry/reshape.h"
#include "pipeline/geometry/skin.h"
#include "pipeline/geometry/validate.h"
#include "pipeline/holes/graft.h"
#include "pipeline/holes/pinches.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"
#include "pipeline/topology/clean.h"
#include "pipeline/topology/sides.h"

#include <inttypes.h>

static void warn_of_loops(const mp_gid loops[MP_LOOP_KINDS], bool is_periodic) {
  if (loops[MP_SEAM] > 0 && !is_periodic)
    mp_warn("fill_holes left %" PRId64 " rims that lie on others, as on a seam or in a soup; put a "
            "stage with op = \"weld\" before it",
            loops[MP_SEAM]);
  if (loops[MP_BROKEN_RIM] > 0)
    mp_warn("fill_holes left %" PRId64
            " rims that are no loops, as they end where more than two faces meet",
            loops[MP_BROKEN_RIM]);
}

static void warn_of_crossings(const mp_mesh *mesh, mp_lid first_added) {
  mp_progress_part("crossings", NULL);
  MP_SCRATCH mp_gid *names = mp_mesh_name_verts(mesh);
  MP_SCRATCH int32_t *crosses = mp_mesh_flag_crossing_faces(mesh, names);
  const mp_gid count =
      mp_count_flags(crosses ? crosses + first_added : NULL, mesh->own_cells.count - first_added);
  if (count > 0)
    mp_warn("%" PRId64 " of the triangles that fill_holes added cross other faces, such as scraps "
            "that float in holes or flaps at their rims; validate marks them",
            count);
}

// No cap can close a fin, and scans often have a few.
static mp_gid drop_fins(mp_mesh *mesh, const int64_t *marks) {
  mp_sides edges = mp_sides_create(mesh, (mp_side_choice){false, MP_POLYGON_TYPES, .marks = marks});
  MP_SCRATCH int64_t *copies = mp_equivalence_share_sum(&edges.copies, NULL);
  MP_SCRATCH int32_t *stays = MP_NEW(int32_t, mesh->own_cells.count);
  const mp_gid fins =
      mp_comm_sum((int64_t)MP_LAUNCH(mp_flag_all_but_fins, mesh->own_cells.count,
                                     .cells = mesh->cells, .first_sides = edges.of_cells.old_to_new,
                                     .sides = edges.copies.rows, .copies = copies, .stays = stays));
  mp_sides_free(&edges);
  if (fins == 0)
    return 0;
  mp_warn("fill_holes dropped %" PRId64 " fins: single faces that stood on an edge of others",
          fins);
  const mp_reshape reshape = mp_reshape_begin(mesh, MP_OUTLINE_STAYS);
  mp_mesh_extract_cells(mesh, stays);
  mp_reshape_end(mesh, reshape, "fill_holes");
  return fins;
}

static void mark_outline_again(const mp_mesh *mesh, int64_t **marks) {
  mp_free(*marks);
  *marks = mp_mesh_mark_outline(mesh);
}

mp_fill_holes_result mp_mesh_fill_holes(mp_mesh *mesh, const mp_fill_holes_options *options) {
  mp_mesh_require_linear(mesh, "fill_holes");
  mp_mesh_require_types(mesh, "fill_holes", ~MP_SOLID_TYPES,
                        "it takes surfaces, so put a stage with op = \"surface\" before it");
  mp_mesh_partition(mesh);
  if (!mp_agree())
    return (mp_fill_holes_result){0};
  mp_progress_part("rims", NULL);
  MP_SCRATCH int64_t *marks = mp_mesh_mark_outline(mesh);
  mp_fill_holes_result result = {.merged_points = mp_mesh_merge_pinches(mesh, marks)};
  if (result.merged_points > 0)
    mark_outline_again(mesh, &marks);
  result.fins = drop_fins(mesh, marks);
  if (result.fins > 0)
    mark_outline_again(mesh, &marks);
  mp_holes holes = mp_mesh_find_holes(
      mesh, marks,
      options->max_edges < 0 ? MP_LONGEST_HOLE : MP_MIN(options->max_edges, MP_LONGEST_HOLE));

  for (int kind = 0; kind < MP_LOOP_KINDS; kind++)
    *(kind <= MP_SCRAP ? &result.filled : &result.left) += holes.loops[kind];
  warn_of_loops(holes.loops, mesh->schema.periodicity.count > 0);

  if (result.filled > 0) {
    mp_progress_part("caps", NULL);
    mp_caps caps = mp_caps_create(mesh, marks, &holes);
    result.added_points = mp_comm_sum(caps.vert_count - caps.rim_count);
    result.added_cells = mp_comm_sum(caps.triangle_count);
    const mp_lid old_cells = mesh->own_cells.count;
    const mp_reshape reshape = mp_reshape_begin(mesh, MP_OUTLINE_STAYS);
    mp_mesh_convert_amounts(mesh, true);
    mp_mesh_graft_caps(mesh, &holes, &caps);
    mp_caps_free(&caps);
    mp_mesh_convert_amounts(mesh, false);
    mp_reshape_end(mesh, reshape, "fill_holes");
    warn_of_crossings(mesh, old_cells);
  }
  mp_holes_free(&holes);
  return result;
}
