#include "pipeline/geometry/surface_distance.h"

#include "kernels/array/compact.h"
#include "kernels/array/primitives.h"
#include "kernels/base/progress.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/geometry/closest_point.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/geometry/guard.h"
#include "pipeline/geometry/hausdorff.h"
#include "pipeline/geometry/reshape.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/mesh/points.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"

#include <inttypes.h>

const mp_field mp_distance_field = {
    .name = "distance", .association = MP_ON_POINTS, .type = MP_FLOAT64, .components = 1};

// A mesh's outer faces, or else its cells of the highest dimension, or else its points.
typedef struct {
  const mp_mesh *mesh;
  mp_facets made; // Unless the mesh's own cells serve.
  bool is_made;
  int dimension;
  int32_t *has_vert; // For each own vertex, whether it is on the surface.
} outer_surface;

static mp_cells vertex_cells(mp_lid count) {
  const mp_cells cells = {mp_ragged_uniform(count, 1), MP_NEW(uint8_t, count),
                          mp_row_numbers(count)};
  mp_fill(cells.types, MP_VERTEX, (size_t)count);
  return cells;
}

static const mp_cells *cells_of(const outer_surface *surface) {
  return surface->is_made ? &surface->made.cells : &surface->mesh->cells;
}

static outer_surface surface_of(mp_mesh *mesh) {
  outer_surface surface = {mesh,
                           .is_made = mesh->types & MP_SOLID_TYPES || mesh->own_cells.total == 0};
  if (mesh->types & MP_SOLID_TYPES)
    surface.made = mp_mesh_outer_faces(mesh);
  else if (surface.is_made)
    surface.made.cells = vertex_cells(mesh->verts.own.count);
  const mp_type_set by_dimension[] = {
      MP_VERTEX_AND_LINE_TYPES, MP_TYPE_BIT(MP_LINE) | MP_TYPE_BIT(MP_POLYLINE), MP_POLYGON_TYPES};
  surface.dimension =
      mesh->types & ~MP_VERTEX_AND_LINE_TYPES ? 2 : (mesh->types & by_dimension[1]) != 0;
  surface.has_vert = MP_NEW_ZEROED(int32_t, mp_index_map_count(&mesh->verts));
  const mp_cells *cells = cells_of(&surface);
  MP_LAUNCH(mp_flag_verts_of_types, cells->layout.rows, *cells, by_dimension[surface.dimension],
            mp_index_map_count(&mesh->verts), surface.has_vert);
  mp_index_map_reduce_flags(&mesh->verts, surface.has_vert);
  return surface;
}

static mp_triangle *triangles_of(const outer_surface *surface, mp_lid *count) {
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(surface->mesh);
  return mp_triangles_of_cells(cells_of(surface), points, surface->dimension, count);
}

// The vertices of the `asker` will query it.
static mp_closest_point_tree tree_of(const outer_surface *surface, const mp_mesh *asker) {
  mp_lid count;
  mp_triangle *triangles = triangles_of(surface, &count);
  return mp_closest_point_tree_create(triangles, count, asker);
}

static void free_surface(outer_surface *surface) {
  mp_facets_free(&surface->made);
  MP_FREE(surface->has_vert);
}

// Partitions both meshes. Returns false if they cannot be compared.
static bool prepare(mp_mesh *mesh, mp_mesh *reference, const char *operation) {
  mp_mesh_require_linear(mesh, operation);
  if (reference->verts.own.total == 0)
    mp_refuse(NULL, "the other mesh has no points to compare with");
  mp_mesh_require_linear(reference, operation);
  mp_mesh_partition(mesh);
  mp_mesh_partition(reference);
  return mp_agree();
}

// `at_verts` has the distances of the surface's vertices.
static double measure_between_verts(const outer_surface *from, const mp_closest_point_tree *to,
                                    mp_sample at_verts, mp_lid verts) {
  const mp_hausdorff_start start = {mp_largest_of(at_verts, verts),
                                    mp_mesh_matching_tolerance(from->mesh) / 4};
  if (from->dimension == 0)
    return start.known;
  mp_progress_part("between vertices", NULL);
  mp_lid count;
  mp_triangle *triangles = triangles_of(from, &count);
  return mp_largest_distance(to, triangles, count, start);
}

static void measure_out(mp_mesh *mesh, const outer_surface *ours, const outer_surface *theirs,
                        mp_distance_result *result) {
  mp_closest_point_tree tree = tree_of(theirs, mesh);
  mp_progress_part("out", NULL);
  const mp_lid count = mesh->verts.own.count;
  double *distances = mp_closest_point_tree_measure(&tree, mesh->points, count);
  mp_mesh_add_field(mesh, mp_distance_field, distances);
  result->rms = sqrt(mp_mean_of((mp_sample){distances, ours->has_vert}, count, 2));
  result->max = measure_between_verts(ours, &tree, (mp_sample){distances, ours->has_vert}, count);
  mp_closest_point_tree_free(&tree);
}

static void measure_back(const outer_surface *ours, const outer_surface *theirs,
                         mp_distance_result *result) {
  mp_progress_part("back", NULL);
  mp_closest_point_tree tree = tree_of(ours, theirs->mesh);
  mp_row_map asked = mp_row_map_create(theirs->has_vert, NULL, theirs->mesh->verts.own.count);
  const mp_lid count = asked.new_rows;
  MP_SCRATCH double *points =
      mp_gather(theirs->mesh->points, sizeof(mp_vec), asked.new_to_old, count);
  mp_row_map_free(&asked);
  MP_SCRATCH double *distances = mp_closest_point_tree_measure(&tree, points, count);
  MP_FREE(points);
  result->rms_back = sqrt(mp_mean_of((mp_sample){distances, NULL}, count, 2));
  result->max_back = measure_between_verts(theirs, &tree, (mp_sample){distances, NULL}, count);
  mp_closest_point_tree_free(&tree);
}

// Holds only one tree at a time, since a tree takes more memory than its mesh.
mp_distance_result mp_mesh_add_distance(mp_mesh *mesh, mp_mesh *reference) {
  mp_distance_result result = {0};
  if (mesh->verts.own.total == 0)
    mp_refuse(NULL, "the mesh has no points left to measure");
  if (!prepare(mesh, reference, "distance"))
    return result;
  mp_progress_part("set-up", NULL);
  outer_surface theirs = surface_of(reference), ours = surface_of(mesh);
  measure_out(mesh, &ours, &theirs, &result);
  measure_back(&ours, &theirs, &result);
  free_surface(&theirs);
  free_surface(&ours);
  return result;
}

static double *projected_points(mp_mesh *mesh, mp_mesh *reference) {
  mp_progress_part("set-up", NULL);
  outer_surface theirs = surface_of(reference), ours = surface_of(mesh);
  mp_closest_point_tree tree = tree_of(&theirs, mesh);
  double *points = mp_duplicate(mesh->points, mesh->verts.own.count, sizeof(mp_vec));
  mp_progress_part(NULL, NULL);
  mp_closest_point_tree_project(&tree, ours.has_vert, mesh->verts.own.count, points);
  mp_closest_point_tree_free(&tree);
  free_surface(&theirs);
  free_surface(&ours);
  return points;
}

// Stops vertices short where they would invert a cell. Returns how many.
static mp_gid spare_cells(mp_mesh *mesh, const mp_ties *ties, double *points) {
  mp_progress_part("guard set-up", NULL);
  mp_guard guard = mp_guard_create(mesh, true);
  guard.floor = -INFINITY;
  guard.ties = ties;
  MP_SCRATCH double *moved = mp_overlap_fetched(mp_mesh_overlap(mesh), points, sizeof(mp_vec));
  const mp_gid held = mp_guard_settle(&guard, NULL, NAN, moved);
  mp_guard_free(&guard);
  mp_copy(points, moved, (size_t)mesh->verts.own.count * sizeof(mp_vec));
  if (held > 0)
    mp_warn("project stopped %" PRId64 " vertices short of the surface, where they would have "
            "inverted cells; follow it with optimize, then project again",
            held);
  return held;
}

mp_project_result mp_mesh_project(mp_mesh *mesh, mp_mesh *reference) {
  if (!prepare(mesh, reference, "project"))
    return (mp_project_result){0};
  if (mesh->types & MP_SOLID_TYPES) // The guard must not move the rows later.
    mp_overlap_of(mesh);
  const mp_reshape reshape = mp_reshape_begin(mesh, MP_OUTLINE_MOVES_TIED);
  mp_orbits orbits = mp_mesh_find_orbits(mesh);
  const mp_ties ties = {&orbits, .periodicity = &mesh->schema.periodicity};
  double *points = projected_points(mesh, reference);
  mp_ties_apply(&ties, mesh->points, points, NULL);
  mp_project_result result = {
      .held_back = mesh->types & MP_SOLID_TYPES ? spare_cells(mesh, &ties, points) : 0};
  mp_orbits_free(&orbits);
  result.largest_move = mp_mesh_replace_points(mesh, points);
  mp_reshape_end(mesh, reshape, "project");
  return result;
}
