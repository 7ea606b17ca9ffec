#include "pipeline/geometry/periodic.h"

#include "kernels/base/host.h"
#include "kernels/geometry/periodic_kernels.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/geometry/orbits.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/ids.h"
#include "pipeline/parallel/statistics.h"

#include <inttypes.h>

typedef struct {
  const mp_mesh *mesh;
  mp_outline outline;
  mp_images images;
  mp_facets sides; // Of the outline; empty for a closed surface.
  double *points;  // With the ghosts'.
} survey;

// As in "vertex 7 (0, 0.5, 1)".
static char *describe_vertex(const mp_mesh *mesh, mp_gid id) {
  const mp_distribution *own = &mesh->verts.own;
  uint64_t bits[3];
  for (int axis = 0; axis < 3; axis++)
    bits[axis] = MP_LAUNCH(mp_coordinate_at_id, own->count, mesh->points, axis,
                           mp_mesh_own_ids(mesh, MP_ON_POINTS), id);
  mp_comm_reduce_each(MP_OP_OR, bits, 3);
  return mp_format("vertex %" PRId64 " (%.9g, %.9g, %.9g)",
                   mp_ids_count_below(mesh->ids[MP_ON_POINTS], own, id), mp_real_of(bits[0]),
                   mp_real_of(bits[1]), mp_real_of(bits[2]));
}

// Describes the first vertex that the search finds, or gives NULL.
static char *find_vertex(const survey *s, mp_find_first_with_bits_args search) {
  search.point_to_vert = s->outline.point_to_vert;
  search.ids = mp_mesh_own_ids(s->mesh, MP_ON_POINTS);
  const uint64_t id =
      mp_comm_reduce(MP_OP_MIN, mp_find_first_with_bits(s->outline.side.count, search));
  return id == MP_NOTHING ? NULL : describe_vertex(s->mesh, (mp_gid)id);
}

static int64_t *find_misses(const survey *s) {
  const mp_images *images = &s->images;
  const mp_lid count = images->asked.new_rows;
  MP_SCRATCH double *returns = MP_NEW(double, 3 * (int64_t)count);
  MP_LAUNCH(mp_list_returns, count, images->queries, images->asked.new_to_old, images->hits,
            returns);
  MP_SCRATCH mp_hit *returned = mp_closest_point_tree_find(&images->tree, returns, count);
  mp_closest_point_tree tree = mp_closest_point_tree_of_cells(
      s->outline.is_closed ? &s->mesh->cells : &s->sides.cells, s->points,
      mp_mesh_dimension(s->mesh) - !s->outline.is_closed, s->mesh);
  MP_SCRATCH mp_hit *on_outline = mp_closest_point_tree_find(&tree, images->images, count);
  mp_closest_point_tree_free(&tree);
  int64_t *misses = MP_NEW_ZEROED(int64_t, s->outline.side.count);
  MP_LAUNCH(mp_find_misses, count, .queries = images->queries, .asked = images->asked.new_to_old,
            .hits = images->hits, .returns = returned, .on_outline = on_outline, .misses = misses);
  return misses;
}

static void refuse_misses(const survey *s, const char *operation) {
  MP_SCRATCH int64_t *misses = find_misses(s);
  for (int map = 0; map < s->mesh->schema.periodicity.count; map++) {
    MP_HOST_SCRATCH char *vertex =
        find_vertex(s, (mp_find_first_with_bits_args){misses, .wanted = (uint64_t)3 << 2 * map});
    if (vertex && operation)
      mp_refuse(NULL,
                "%s cannot keep the sides of input.periodic.%d: %s would have no image; their "
                "cells must match, and not only their vertices",
                operation, map + 1, vertex);
    else if (vertex)
      mp_fail(MP_BAD_INPUT,
              "the sides do not match as input.periodic.%d says: %s has no image within %.2g",
              map + 1, vertex, s->outline.side.tolerance);
  }
}

static void refuse_idle_maps(const survey *s) {
  const mp_mesh *mesh = s->mesh;
  MP_SCRATCH int64_t *directions = MP_NEW_ZEROED(int64_t, mp_index_map_count(&mesh->verts));
  uint64_t used =
      MP_LAUNCH(mp_note_matches, s->images.asked.new_rows, .queries = s->images.queries,
                .asked = s->images.asked.new_to_old, .point_to_vert = s->outline.point_to_vert,
                .matches = s->images.matches, .directions = directions);
  mp_index_map_bcast(&mesh->verts, directions, sizeof *directions);
  if (!s->outline.is_closed)
    used = MP_LAUNCH(mp_find_crossed_sides, s->sides.cells.layout.rows, s->sides.cells, s->points,
                     directions, mesh->schema.periodicity);
  used = mp_comm_reduce(MP_OP_OR, used);
  for (int map = 0; map < mesh->schema.periodicity.count; map++) {
    const uint64_t forwards = (uint64_t)1 << 2 * map;
    MP_HOST_SCRATCH char *vertex =
        used & forwards ? NULL
                        : find_vertex(s, (mp_find_first_with_bits_args){directions, forwards, true,
                                                                        .wants_absence = true});
    if (vertex)
      mp_fail(MP_BAD_INPUT,
              "input.periodic.%d takes no side of the mesh onto another: %s, for one, has no "
              "image; check its length or angle",
              map + 1, vertex);
  }
}

void mp_mesh_require_matching_sides(const mp_mesh *mesh, const char *operation) {
  if (mesh->schema.periodicity.count == 0 || mesh->own_cells.total == 0)
    return;
  // The corners of a second-order mesh matched before, and `order` ties the other nodes.
  if (operation && mesh->types & ~MP_LINEAR_TYPES)
    return;
  mp_mesh_require_linear(mesh, "input.periodic");
  survey s = {mesh, .outline = mp_outline_create(mesh)};
  s.images = mp_images_find(mesh, &s.outline.side, true);
  const mp_lid asked = s.images.asked.new_rows;
  const bool may_miss = mp_count_flags(s.images.matches, asked) < mp_comm_sum(asked);
  if (may_miss || !operation) {
    s.points = mp_mesh_points_with_ghosts(mesh);
    if (!s.outline.is_closed)
      s.sides = mp_mesh_lone_sides(mesh, s.outline.marks);
  }
  if (may_miss)
    refuse_misses(&s, operation);
  if (!operation)
    refuse_idle_maps(&s);
  mp_free(s.points);
  mp_facets_free(&s.sides);
  mp_images_free(&s.images);
  mp_outline_free(&s.outline);
}

void mp_mesh_warn_of_lost_images(const mp_mesh *mesh, const int32_t *is_kept,
                                 const char *operation) {
  mp_orbits orbits = mp_mesh_find_orbits(mesh);
  if (!orbits.exist)
    return;
  MP_SCRATCH int32_t *stays = MP_NEW_ZEROED(int32_t, mp_index_map_count(&mesh->verts));
  mp_mesh_flag_verts_of_cells(mesh, is_kept, stays);
  MP_SCRATCH int64_t *of_members = MP_NEW(int64_t, orbits.members.rows);
  MP_LAUNCH(mp_read_member_flags, orbits.members.rows, orbits.member_to_row, stays, of_members);
  MP_SCRATCH int64_t *kept = mp_equivalence_sum(&orbits.members, of_members);
  MP_SCRATCH int64_t *sizes = mp_equivalence_sum(&orbits.members, NULL);
  const int64_t widowed = mp_comm_sum(
      (int64_t)MP_LAUNCH(mp_count_widowed, orbits.members.labels.own.count, kept, sizes));
  if (widowed > 0)
    mp_warn("%s drops an image of %" PRId64 " vertices on the sides of input.periodic", operation,
            widowed);
  mp_orbits_free(&orbits);
}
