#include "pipeline/morph/morph.h"

#include "kernels/array/primitives.h"
#include "kernels/base/progress.h"
#include "kernels/mesh/points_kernels.h"
#include "kernels/mesh/stars_kernels.h"
#include "kernels/morph/follow_kernels.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/geometry/guard.h"
#include "pipeline/geometry/reshape.h"
#include "pipeline/mesh/fields.h"
#include "pipeline/mesh/points.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/exchange.h"
#include "pipeline/parallel/ids.h"

#include <inttypes.h>

void mp_morph_check(const mp_morph_options *options) {
  mp_motion_check(&options->motion);
  if (options->displacement ? options->sets || mp_motion_is_given(&options->motion)
                            : !options->sets || !mp_motion_is_given(&options->motion))
    mp_refuse(NULL, "morph needs either displacement, or sets with translate or rotate");
}

int mp_morph_find_field(const mp_morph_options *options, const mp_schema *schema) {
  const int at = mp_schema_require_field(schema, "displacement", options->displacement,
                                         MP_WANT_POINTS | MP_WANT_REAL);
  if (at >= 0 && schema->fields[at].components != 2 && schema->fields[at].components != 3)
    mp_refuse("displacement", "that field has %d components; name one that has 3, or 2 for x and y",
              schema->fields[at].components);
  return mp_failed() ? -1 : at;
}

// Its arrays use the overlap's vertices.
typedef struct {
  const mp_mesh *mesh;
  const mp_morph_options *options;
  const mp_overlap *overlap;
  mp_guard guard;
  mp_stored_field displacements;
  int32_t *roles;
  mp_cells own_sides;
  mp_shared_cells sides;
  mp_stars side_stars, cell_stars;
  mp_row_map anchors;
  double unit;
} morpher;

// Returns the own vertices of the boundary. A closed surface is all boundary, unless sets move.
static int32_t *find_boundary(morpher *m) {
  const mp_mesh *mesh = m->mesh;
  MP_SCRATCH int64_t *marks = mp_mesh_mark_outline(mesh);
  const mp_facets lone = mp_mesh_lone_sides(mesh, marks);
  const mp_lid count = lone.cells.layout.rows, verts = mp_index_map_count(&mesh->verts);
  MP_SCRATCH mp_gid *ids =
      mp_ids_of_children(mesh->ids[MP_ON_CELLS], &mesh->own_cells, lone.face_to_cell, count);
  mp_free(lone.face_to_cell);
  m->own_sides = lone.cells;
  m->sides = mp_overlap_share(mesh, &lone.cells);
  m->side_stars = mp_shared_cells_stars(&m->sides, mp_listed_ids(ids), mesh->verts.own.count);
  int32_t *flags = MP_NEW(int32_t, verts);
  MP_LAUNCH(mp_flag_verts_with_cells, mesh->verts.own.count, m->side_stars, flags);
  if (mp_comm_sum(count) == 0 && !m->options->sets)
    mp_fill(flags, 1, (size_t)verts * sizeof *flags);
  return flags;
}

// Returns how many vertices are moved.
static mp_gid assign_roles(morpher *m) {
  const mp_mesh *mesh = m->mesh;
  const mp_lid owned = mesh->verts.own.count;
  MP_SCRATCH int32_t *is_on_boundary = find_boundary(m);
  MP_SCRATCH int32_t *is_in_sets =
      m->options->sets ? mp_mesh_flag_verts_of_sets(mesh, "sets", m->options->sets) : NULL;
  m->roles = MP_NEW(int32_t, mp_index_map_count(&m->overlap->verts));
  const mp_gid moved =
      mp_comm_sum((int64_t)MP_LAUNCH(mp_assign_roles, owned, is_on_boundary, is_in_sets, m->roles));
  mp_index_map_bcast(&m->overlap->verts, m->roles, sizeof *m->roles);
  MP_SCRATCH int32_t *is_anchor = MP_NEW_ZEROED(int32_t, owned);
  const mp_cells *cells = &m->overlap->shared.cells;
  MP_LAUNCH(mp_flag_anchors, cells->layout.rows, *cells, owned, m->roles, is_anchor);
  m->anchors = mp_row_map_create(is_anchor, NULL, owned);
  if (m->options->sets)
    m->cell_stars = mp_overlap_stars(mesh);
  return moved;
}

// All ranks' anchors, in an order that does not depend on the ranks.
static mp_anchor *share_anchors(const morpher *m, const mp_anchor *own, mp_lid *count) {
  enum { LONGEST_TIE = 16 };
  mp_lid id_count = *count = m->anchors.new_rows;
  MP_SCRATCH mp_gid *own_ids =
      mp_gather(m->overlap->ids, sizeof *own_ids, m->anchors.new_to_old, id_count);
  MP_SCRATCH uint64_t *ids = mp_exchange_with_all(own_ids, &id_count, sizeof *ids);
  mp_anchor *anchors = mp_exchange_with_all(own, count, sizeof *own);
  const mp_array_ref array = {&anchors, sizeof *anchors};
  MP_SCRATCH mp_lid *by_id = mp_sort(&ids, *count, 63);
  mp_arrays_gather(&array, 1, by_id, *count, *count);
  MP_SCRATCH double *points = MP_NEW(double, 3 * (int64_t)*count);
  MP_LAUNCH(mp_list_anchor_points, *count, anchors, points);
  MP_SCRATCH mp_lid *along_curve =
      mp_hilbert_order(points, *count, mp_hilbert_levels(*count), LONGEST_TIE).sorted_to_old;
  mp_arrays_gather(&array, 1, along_curve, *count,
                   mp_narrow((int64_t)*count + *count / 3 + MP_MOST_ANCHOR_LEVELS));
  return anchors;
}

static mp_anchor_tree grow_tree(const morpher *m, const double *before, const double *after,
                                double step) {
  MP_SCRATCH mp_anchor *own = MP_NEW(mp_anchor, m->anchors.new_rows);
  MP_LAUNCH(mp_make_anchors, m->anchors.new_rows, .anchor_to_vert = m->anchors.new_to_old,
            .sides = {m->sides.cells, m->side_stars},
            .cells = {m->overlap->shared.cells, m->cell_stars},
            .dimension = mp_mesh_body_dimension(m->mesh), .roles = m->roles, .before = before,
            .after = after, .is_rigid = m->options->sets,
            .turn = mp_motion_of(&m->options->motion, step).turn, .anchors = own);
  mp_lid count;
  mp_anchor_tree tree = {.nodes = share_anchors(m, own, &count)};
  for (; count > 0; count = count > 1 ? (count - 1) / MP_ANCHORS_IN_A_GROUP + 1 : 0) {
    tree.starts[tree.levels + 1] = tree.starts[tree.levels] + count;
    MP_LAUNCH(mp_group_anchors, tree.levels > 0 ? count : 0, tree, tree.levels);
    tree.levels++;
  }
  return tree;
}

static void settle(const morpher *m, double *points) {
  if (m->mesh->schema.point_type == MP_FLOAT32)
    MP_LAUNCH(mp_round_to_float, 3 * (int64_t)m->overlap->verts.own.count, points);
  mp_index_map_bcast(&m->overlap->verts, points, sizeof(mp_vec));
}

// The points once a further step of the move is made, from the share that is `done`.
static double *take_step(const morpher *m, const double *before, double done, double step) {
  const mp_lid owned = m->overlap->verts.own.count;
  double *after = mp_duplicate(before, mp_index_map_count(&m->overlap->verts), sizeof(mp_vec));
  const mp_given_moves moves = {m->roles, m->guard.start, m->displacements,
                                mp_motion_of(&m->options->motion, done + step), done + step};
  const int64_t unknown = mp_comm_sum((int64_t)MP_LAUNCH(mp_make_given_moves, owned, moves, after));
  if (unknown > 0)
    mp_refuse("displacement",
              "that field is not finite at %" PRId64
              " vertices of the boundary; make it 0 where they stay",
              unknown);
  mp_index_map_bcast(&m->overlap->verts, after, sizeof(mp_vec));
  const mp_anchor_tree tree = grow_tree(m, before, after, step);
  MP_LAUNCH(mp_follow_anchors, tree.levels > 0 ? owned : 0, .tree = tree,
            .dimension = mp_mesh_body_dimension(m->mesh), .unit = m->unit, .roles = m->roles,
            .before = before, .after = after);
  mp_free(tree.nodes);
  settle(m, after);
  return after;
}

// One long step strains the cells more than several short ones, in each of which they follow from
// where they then are. Returns the share that is done.
static double advance(const morpher *m, double **points, int *steps) {
  const double careful = 1.0 / 8, least = 1.0 / 128;
  double done = 0;
  for (double step = 1; done < 1 && step >= least && mp_agree();) {
    mp_progress((int64_t)(100 * done), 100);
    step = fmin(step, 1 - done);
    const double *before = *points ? *points : m->guard.start;
    MP_SCRATCH double *after = take_step(m, before, done, step);
    const uint64_t verdict = mp_comm_reduce(
        MP_OP_OR, MP_LAUNCH(mp_judge_step, m->mesh->own_cells.count, m->guard.quality_context,
                            m->guard.start, before, after));
    if (verdict & MP_STEP_SPOILS || (verdict && step > careful)) {
      step /= 2;
      continue;
    }
    MP_SWAP(*points, after);
    done += step;
    ++*steps;
  }
  return done;
}

static void free_morpher(morpher *m) {
  mp_guard_free(&m->guard);
  mp_free(m->roles);
  mp_shared_cells_free(&m->sides);
  mp_cells_free(&m->own_sides);
  mp_stars_free(&m->side_stars);
  mp_stars_free(&m->cell_stars);
  mp_row_map_free(&m->anchors);
}

mp_morph_result mp_mesh_morph(mp_mesh *mesh, const mp_morph_options *options) {
  mp_morph_check(options);
  mp_mesh_require_linear(mesh, "morph");
  if (!(mesh->types & (MP_SOLID_TYPES | MP_POLYGON_TYPES)))
    mp_refuse(NULL, "morph needs solids or polygons, and the mesh has none");
  const int field = mp_morph_find_field(options, &mesh->schema);
  if (!mp_agree())
    return (mp_morph_result){0};
  mp_progress_part("set-up", NULL);
  morpher m = {mesh, options, .guard = mp_guard_create(mesh, true)};
  m.overlap = mp_mesh_overlap(mesh);
  m.displacements = field >= 0 ? mp_mesh_stored_field(mesh, field) : (mp_stored_field){0};
  const mp_box box = mp_mesh_box(mesh);
  m.unit = 1 / fmax(mp_vec_norm2(mp_vec_sub(box.high, box.low)), 1e-290);
  mp_morph_result result = {assign_roles(&m), .least_before = m.guard.floor};
  if (result.moved_points == 0)
    mp_refuse("sets", "those sets are empty, so nothing would move");
  const mp_reshape reshape = mp_reshape_begin(mesh, MP_OUTLINE_IS_MOVED);
  mp_progress_part(NULL, "percent");
  MP_SCRATCH double *points = NULL;
  const double done = advance(&m, &points, &result.steps);
  if (done < 1)
    mp_refuse(NULL,
              "morph can make only %.0f%% of this move without all but inverting a cell; make it "
              "in parts, with optimize or adapt between them. Boundaries that are not moved stay, "
              "so the move must fade towards them",
              floor(100 * done));
  MP_SWAP(m.guard.start, points); // A surface's faces are now to be judged as they face.
  result.least = mp_guard_min_quality(&m.guard, m.guard.start);
  if (result.least_before > 0 && result.least < result.least_before / 4)
    mp_warn("morph lowered the least scaled Jacobian from %.3g to %.3g; follow it with optimize or "
            "adapt",
            result.least_before, result.least);
  result.largest_move = mp_mesh_adopt_points(mesh, m.guard.start);
  free_morpher(&m);
  mp_reshape_end(mesh, reshape, "morph");
  return result;
}
