#include "pipeline/geometry/orbits.h"

#include "kernels/array/primitives.h"
#include "kernels/geometry/boundary_kernels.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/components.h"
#include "pipeline/parallel/duplicates.h"

// Further positions of points. Points that share a position, their own or one of these, are in one
// orbit.
typedef struct {
  mp_lid count;
  mp_lid *to_point;
  double *positions;
} match_list;

// For each image, the exact position of the point there.
static match_list list_matches(const mp_mesh *mesh, const mp_side_points *side) {
  mp_images images = mp_images_find(mesh, side, false);
  mp_row_map map = mp_row_map_create(images.matches, NULL, images.asked.new_rows);
  const match_list matches = {map.new_rows, MP_NEW(mp_lid, map.new_rows),
                              MP_NEW(double, 3 * (int64_t)map.new_rows)};
  MP_LAUNCH(mp_list_matches, matches.count, .match_to_asked = map.new_to_old,
            .asked = images.asked.new_to_old, .directions = images.queries.directions,
            .hits = images.hits, .match_to_point = matches.to_point,
            .positions = matches.positions);
  mp_row_map_free(&map);
  mp_images_free(&images);
  return matches;
}

// Twins match by the bins of space that they touch. Each point's first bin goes to `first_bins`,
// and its others are returned.
static match_list list_other_bins(const mp_side_points *side, double *first_bins) {
  const mp_bins bins = {side->tolerance, 1 / fmax(16 * side->tolerance, 1e-150)};
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, side->count);
  MP_LAUNCH(mp_count_other_bins, side->count, side->points, bins, counts);
  const mp_row_map map = mp_row_map_create(counts, NULL, side->count);
  const match_list others = {map.new_rows, map.new_to_old,
                             MP_NEW(double, 3 * (int64_t)map.new_rows)};
  MP_LAUNCH(mp_list_bins, side->count, .points = side->points, .bins = bins,
            .first_others = map.old_to_new, .first_bins = first_bins,
            .other_bins = others.positions);
  mp_free(map.old_to_new);
  return others;
}

// The nodes are the points and then the matches. Returns a label for each.
static mp_gid *label_orbits(const mp_side_points *side, const match_list *matches, mp_lid nodes) {
  mp_distribution own = mp_distribution_from_count(nodes);
  MP_SCRATCH double *positions =
      mp_join(side->points, side->count, matches->positions, matches->count, sizeof(mp_vec));
  MP_SCRATCH mp_gid *firsts = mp_find_duplicates(
      &(mp_row_keys){mp_ragged_uniform(nodes, 3), positions, .are_reals = true}, own.first);
  MP_SCRATCH mp_gid *themselves = mp_sequence(own.first, side->count);
  MP_SCRATCH mp_gid *indices = mp_join(themselves, side->count, firsts, nodes, sizeof *indices);
  const mp_lid entries = mp_narrow((int64_t)side->count + nodes);
  MP_SCRATCH mp_lid *parents = MP_NEW(mp_lid, entries);
  MP_LAUNCH(mp_plant_orbits, entries, side->count, matches->to_point, parents);
  mp_distribution_free(&own);
  return mp_components_of_forest(nodes, parents, indices, entries);
}

mp_orbits mp_orbits_of_points(const mp_mesh *mesh, const mp_side_points *side, bool uses_maps) {
  if (mp_comm_sum(side->count) == 0)
    return (mp_orbits){0};
  MP_SCRATCH double *first_bins = uses_maps ? NULL : MP_NEW(double, 3 * (int64_t)side->count);
  const match_list matches =
      uses_maps ? list_matches(mesh, side) : list_other_bins(side, first_bins);
  const mp_lid nodes = mp_narrow((int64_t)side->count + matches.count);
  MP_SCRATCH mp_gid *labels =
      label_orbits(&(mp_side_points){side->count, .points = uses_maps ? side->points : first_bins},
                   &matches, nodes);
  mp_equivalence all = mp_equivalence_create(nodes, labels, side->count);
  MP_SCRATCH int64_t *sizes = mp_equivalence_share_sum(&all, NULL);
  mp_equivalence_free(&all);
  MP_SCRATCH int32_t *is_member = MP_NEW_ZEROED(int32_t, side->count);
  if (uses_maps)
    MP_LAUNCH(mp_raise_flags, matches.count, matches.to_point, NULL, is_member);
  MP_LAUNCH(mp_flag_company, side->count, sizes, is_member);
  mp_free(matches.to_point);
  mp_free(matches.positions);

  mp_row_map members = mp_row_map_create(is_member, NULL, side->count);
  mp_orbits orbits = {mp_comm_sum(members.new_rows) > 0, .tolerance = side->tolerance,
                      .extent = mp_box_diagonal(side->box)};
  if (orbits.exist) {
    mp_row_map_apply(&members, &(mp_array_ref){&labels, sizeof *labels}, 1);
    orbits.members = mp_equivalence_create(nodes, labels, members.new_rows);
    MP_SWAP(orbits.member_to_row, members.new_to_old);
  }
  mp_row_map_free(&members);
  return orbits;
}

static mp_orbits orbits_of_verts(const mp_mesh *mesh, const mp_side_points *side,
                                 const mp_lid *point_to_vert, bool uses_maps) {
  const mp_orbits orbits = mp_orbits_of_points(mesh, side, uses_maps);
  mp_corners_rewrite(orbits.member_to_row, orbits.members.rows, point_to_vert, NULL,
                     orbits.member_to_row);
  return orbits;
}

mp_orbits mp_mesh_find_orbits(const mp_mesh *mesh) {
  if (mesh->schema.periodicity.count == 0)
    return (mp_orbits){0};
  mp_outline outline = mp_outline_create(mesh);
  const mp_orbits orbits = orbits_of_verts(mesh, &outline.side, outline.point_to_vert, true);
  mp_outline_free(&outline);
  return orbits;
}

static mp_orbits find_twins_within(const mp_mesh *mesh, double tolerance) {
  const mp_lid owned = mesh->verts.own.count;
  MP_SCRATCH int64_t *marks = mp_mesh_mark_outline(mesh);
  MP_SCRATCH int32_t *is_marked = MP_NEW(int32_t, owned);
  if (mp_comm_sum((int64_t)MP_LAUNCH(mp_flag_marked, owned, marks, is_marked)) == 0)
    return (mp_orbits){0};
  mp_row_map marked = mp_row_map_create(is_marked, NULL, owned);
  MP_SCRATCH double *points =
      mp_gather(mesh->points, sizeof(mp_vec), marked.new_to_old, marked.new_rows);
  const mp_orbits twins = orbits_of_verts(
      mesh, &(mp_side_points){marked.new_rows, .points = points, .tolerance = tolerance},
      marked.new_to_old, false);
  mp_row_map_free(&marked);
  return twins;
}

static double find_least_spacing(const mp_mesh *mesh) {
  mp_outline outline = mp_outline_create(mesh);
  const uint64_t bits = mp_comm_reduce(
      MP_OP_MIN, MP_LAUNCH(mp_least_spacing, outline.side.count, outline.side.spacings));
  mp_outline_free(&outline);
  return mp_real_of(bits);
}

// The ends of a short edge are no twins. Edges are measured only if some vertices are near.
mp_orbits mp_mesh_find_twins(const mp_mesh *mesh) {
  mp_orbits twins = find_twins_within(mesh, mp_mesh_matching_tolerance(mesh));
  const double allowed = twins.exist ? find_least_spacing(mesh) / 1024 : INFINITY;
  if (!(allowed < twins.tolerance))
    return twins;
  mp_orbits_free(&twins);
  return find_twins_within(mesh, allowed);
}

mp_orbits mp_mesh_find_orbits_or_twins(const mp_mesh *mesh) {
  return mesh->schema.periodicity.count > 0 ? mp_mesh_find_orbits(mesh) : mp_mesh_find_twins(mesh);
}

void mp_orbits_free(mp_orbits *orbits) {
  MP_FREE(orbits->member_to_row);
  mp_equivalence_free(&orbits->members);
}

void mp_orbits_flag_members(const mp_orbits *orbits, int32_t *flags) {
  MP_LAUNCH(mp_raise_flags, orbits->members.rows, orbits->member_to_row, NULL, flags);
}

void mp_orbits_share_flags(const mp_orbits *orbits, int32_t *flags) {
  if (!orbits->exist)
    return;
  const mp_lid count = orbits->members.rows;
  MP_SCRATCH int64_t *own = MP_NEW(int64_t, count);
  MP_LAUNCH(mp_read_member_flags, count, orbits->member_to_row, flags, own);
  MP_SCRATCH int64_t *raised = mp_equivalence_share_sum(&orbits->members, own);
  MP_LAUNCH(mp_raise_member_flags, count, orbits->member_to_row, raised, flags);
}

void mp_ties_apply(const mp_ties *ties, const double *start, double *points, int32_t *has_moved) {
  if (!ties || !ties->orbits->exist)
    return;
  const mp_orbits *orbits = ties->orbits;
  const mp_index_map *labels = &orbits->members.labels;
  MP_SCRATCH int64_t *sums =
      MP_NEW_ZEROED(int64_t, MP_MOVE_SUMS *(int64_t)mp_index_map_count(labels));
  const mp_tied_moves moves = {.periodicity = *ties->periodicity,
                               .tolerance = orbits->tolerance,
                               .scale = ldexp(1, 54 - ilogb(fmax(orbits->extent, 1e-150))),
                               .member_to_vert = orbits->member_to_row,
                               .member_to_orbit = orbits->members.row_to_label,
                               .start = start,
                               .points = points,
                               .sums = sums};
  MP_LAUNCH(mp_sum_moves, orbits->members.rows, moves, ties->is_heard);
  mp_index_map_reduce(labels, sums, MP_MOVE_SUMS, MP_OP_SUM);
  MP_SCRATCH double *means = MP_NEW(double, 3 * (int64_t)mp_index_map_count(labels));
  MP_LAUNCH(mp_average_moves, labels->own.count, moves, means);
  mp_index_map_bcast(labels, means, sizeof(mp_vec));
  MP_LAUNCH(mp_take_mean_moves, orbits->members.rows, moves, means, has_moved);
}
