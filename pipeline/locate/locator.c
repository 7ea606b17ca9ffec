#include "pipeline/locate/locator.h"

#include "kernels/array/primitives.h"
#include "kernels/mesh/renumber_kernels.h"
#include "pipeline/geometry/closest_point.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/geometry/images.h"
#include "pipeline/locate/materials.h"
#include "pipeline/mesh/points.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/topology/triangulate.h"

mp_type_set mp_searched_types(int dimension) {
  return dimension == 3   ? MP_SOLID_TYPES
         : dimension == 2 ? MP_POLYGON_TYPES
         : dimension == 1 ? MP_TYPE_BIT(MP_LINE)
                          : 0;
}

static mp_lid *order_along_curve(const double *points, mp_lid count) {
  enum { LONGEST_TIE = 64 };
  return mp_hilbert_order(points, count, mp_hilbert_levels(count / 8 + 1), LONGEST_TIE)
      .sorted_to_old;
}

// The rows of the searched cells, along the curve.
static mp_row_map choose_cells(const mp_cells *cells, int dimension, const double *points) {
  MP_SCRATCH int32_t *is_searched = MP_NEW(int32_t, cells->layout.rows);
  MP_LAUNCH(mp_flag_wanted_types, cells->layout.rows, cells->types, mp_searched_types(dimension),
            is_searched);
  mp_row_map chosen = mp_row_map_create(is_searched, NULL, cells->layout.rows);
  MP_SCRATCH double *centres = MP_NEW(double, 3 * (int64_t)cells->layout.rows);
  MP_LAUNCH(mp_find_cell_centres, cells->layout.rows, *cells, points, centres);
  if (chosen.new_rows < chosen.old_rows)
    mp_row_map_apply(&chosen, &(mp_array_ref){&centres, sizeof(mp_vec)}, 1);
  MP_SCRATCH mp_lid *order = order_along_curve(centres, chosen.new_rows);
  mp_arrays_gather(&(mp_array_ref){&chosen.new_to_old, sizeof(mp_lid)}, 1, order, chosen.new_rows,
                   chosen.new_rows);
  return chosen;
}

static void list_pieces(mp_locator *locator) {
  const mp_mesh *mesh = locator->mesh;
  mp_pieces *pieces = &locator->pieces;
  const mp_lid own = mesh->own_cells.count;
  const bool cuts = locator->dimension == 2 && mesh->types & MP_TYPE_BIT(MP_POLYGON);
  mp_row_map map =
      cuts ? (mp_row_map){0} : (mp_row_map){own, own, mp_row_numbers(own), mp_row_numbers(own)};
  mp_cells cut = cuts ? mp_cells_triangulate(&mesh->cells, pieces->points, &map) : mesh->cells;
  MP_SCRATCH mp_gid *ids = MP_NEW(mp_gid, map.new_rows);
  MP_LAUNCH(mp_name_pieces, map.new_rows, map.new_to_old, map.old_to_new,
            mp_mesh_own_ids(mesh, MP_ON_CELLS), ids);
  mp_row_map chosen = choose_cells(&cut, locator->dimension, pieces->points);
  const mp_lid count = chosen.new_rows;
  pieces->cells = mp_cells_gather(&cut, chosen.new_to_old, count);
  pieces->ids = mp_gather(ids, sizeof *ids, chosen.new_to_old, count);
  locator->piece_to_cell = mp_gather(map.new_to_old, sizeof(mp_lid), chosen.new_to_old, count);
  pieces->materials = locator->materials ? mp_gather(locator->materials, sizeof(int64_t),
                                                     locator->piece_to_cell, count)
                                         : NULL;
  if (cuts)
    mp_cells_free(&cut);
  mp_row_map_free(&chosen);
  mp_row_map_free(&map);
}

mp_locator mp_locator_create(const mp_mesh *mesh, int dimension, const int64_t *materials) {
  mp_locator locator = {mesh, dimension, mp_mesh_matching_tolerance(mesh), materials,
                        .pieces.points = mp_mesh_points_with_ghosts(mesh)};
  list_pieces(&locator);
  const mp_lid count = locator.pieces.cells.layout.rows;
  MP_SCRATCH mp_box *boxes = MP_NEW(mp_box, count);
  MP_LAUNCH(mp_bound_pieces, count, locator.pieces.cells, locator.pieces.points, boxes);
  locator.tree = mp_spread_tree_create(mp_box_tree_create(boxes, NULL, count), true);
  return locator;
}

void mp_locator_free(mp_locator *locator) {
  mp_cells_free(&locator->pieces.cells);
  MP_FREE(locator->pieces.points);
  MP_FREE(locator->pieces.ids);
  MP_FREE(locator->pieces.materials);
  MP_FREE(locator->piece_to_cell);
  mp_spread_tree_free(&locator->tree);
}

typedef struct {
  const double *points;
  const int64_t *materials;
  mp_lid count;
} query_list;

static mp_location *search_own(const mp_locator *locator, query_list queries, double most_square) {
  MP_SCRATCH mp_lid *order = order_along_curve(queries.points, queries.count);
  mp_location *places = MP_NEW(mp_location, queries.count);
  MP_LAUNCH(mp_search_pieces, queries.count, .pieces = locator->pieces, .tree = locator->tree.own,
            .tolerance = locator->tolerance, .most_square = most_square, .rank = mp_rank(),
            .order = order, .queries = queries.points, .materials = queries.materials,
            .places = places);
  return places;
}

static mp_location *search(const mp_locator *locator, query_list queries, double most_square) {
  mp_location *places = search_own(locator, queries, most_square);
  if (!locator->tree.is_spread)
    return places;
  MP_SCRATCH mp_box *boxes = MP_NEW(mp_box, queries.count);
  MP_LAUNCH(mp_surround_points, queries.count, queries.points, locator->tolerance, boxes);
  mp_visits visits = mp_visits_plan(&locator->tree, boxes, queries.count);
  MP_FREE(boxes);
  MP_SCRATCH double *guests = mp_visits_send(&visits, queries.points, sizeof(mp_vec));
  MP_SCRATCH int64_t *materials =
      locator->materials ? mp_visits_send(&visits, queries.materials, sizeof *materials) : NULL;
  MP_SCRATCH mp_location *found = search_own(
      locator, (query_list){guests, materials, (mp_lid)visits.route.arrived}, most_square);
  const mp_lid copies = visits.copies.new_rows;
  MP_SCRATCH mp_location *answers = MP_NEW(mp_location, copies);
  mp_route_answer(&visits.route, found, sizeof *found, answers);
  MP_LAUNCH(mp_take_nearest_places, copies, visits.copies.new_to_old, copies, answers, places);
  mp_visits_free(&visits);
  return places;
}

// A place for each point that lies in a cell. The others get piece -1.
static mp_location *find_within(const mp_locator *locator, query_list queries) {
  // A point that only rounding puts outside is nearer than this, and the others need their closest
  // points.
  const double reach = 1e-6 * locator->tolerance;
  return search(locator, queries, reach * reach);
}

// The faces of solids that have no neighbour of their material, labelled by that.
static mp_facets find_walls(const mp_locator *locator) {
  MP_SCRATCH int64_t *marks =
      mp_mesh_mark_boundary(locator->mesh, (const uint64_t *)locator->materials);
  mp_sides faces =
      mp_sides_create(locator->mesh, (mp_side_choice){true, MP_SOLID_TYPES, .marks = marks});
  const mp_lid count = faces.copies.rows;
  MP_SCRATCH int64_t *labels = locator->materials ? mp_gather(locator->materials, sizeof *labels,
                                                              faces.list.side_to_cell, count)
                                                  : NULL;
  MP_SCRATCH int64_t *sums =
      locator->materials ? mp_equivalence_share_sum(&faces.copies, labels) : NULL;
  MP_SCRATCH int64_t *copies = mp_equivalence_share_sum(&faces.copies, NULL);
  MP_SCRATCH int32_t *is_wall = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_flag_material_walls, count, labels, sums, copies, is_wall);
  const mp_facets walls = mp_facets_choose(&faces, is_wall, labels, NULL);
  mp_sides_free(&faces);
  return walls;
}

// Moves the points of one material onto its walls. If it has none, they may go to any.
static void project_material(const mp_locator *locator, const mp_facets *walls, int64_t material,
                             double *points, int64_t *materials, mp_lid count) {
  const mp_lid rows = walls->cells.layout.rows;
  MP_SCRATCH int32_t *is_wall = MP_NEW(int32_t, rows), *is_asked = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_flag_material, rows,
            material == MP_ANY_MATERIAL ? NULL : (const int64_t *)walls->labels, material, is_wall);
  MP_LAUNCH(mp_flag_material, count, materials, material, is_asked);
  mp_row_map chosen = mp_row_map_create(is_wall, NULL, rows);
  if (mp_comm_sum(chosen.new_rows) > 0) {
    mp_cells cells = mp_cells_gather(&walls->cells, chosen.new_to_old, chosen.new_rows);
    mp_closest_point_tree tree = mp_closest_point_tree_of_cells(
        &cells, locator->pieces.points, MP_MIN(locator->dimension, 2), locator->mesh);
    mp_cells_free(&cells);
    mp_closest_point_tree_project(&tree, is_asked, count, points);
    mp_closest_point_tree_free(&tree);
  } else if (materials) {
    MP_LAUNCH(mp_forget_material, count, is_asked, materials);
  }
  mp_row_map_free(&chosen);
}

static void project(const mp_locator *locator, double *points, int64_t *materials, mp_lid count) {
  mp_facets walls =
      locator->dimension == 3
          ? find_walls(locator)
          : (mp_facets){locator->pieces.cells, .labels = (uint64_t *)locator->pieces.materials};
  if (!locator->materials)
    project_material(locator, &walls, MP_ANY_MATERIAL, points, NULL, count);
  for (int64_t material = -1;
       locator->materials && (material = mp_material_after(materials, count, material)) >= 0;)
    project_material(locator, &walls, material, points, materials, count);
  if (locator->dimension == 3)
    mp_facets_free(&walls);
}

// Gives a place to the queries that have none yet. Returns how many still have none.
static mp_gid place_rest(const mp_locator *locator, query_list all, mp_location *places,
                         mp_outliers *outliers, double *distances) {
  MP_SCRATCH int32_t *is_unplaced = MP_NEW(int32_t, all.count);
  if (mp_comm_sum((int64_t)MP_LAUNCH(mp_flag_unplaced, all.count, places, is_unplaced)) == 0)
    return 0;
  mp_row_map rest = mp_row_map_create(is_unplaced, NULL, all.count);
  const mp_lid count = rest.new_rows;
  MP_SCRATCH double *asked = mp_gather(all.points, sizeof(mp_vec), rest.new_to_old, count),
                    *closest = mp_duplicate(asked, count, sizeof(mp_vec));
  MP_SCRATCH int64_t *materials =
      locator->materials ? mp_gather(all.materials, sizeof *materials, rest.new_to_old, count)
                         : NULL;
  project(locator, closest, materials, count);
  MP_SCRATCH mp_location *found =
      search(locator, (query_list){closest, materials, count}, INFINITY);
  mp_place_into(places, found, sizeof *found, rest.new_to_old, count);
  MP_SCRATCH double *gaps = MP_NEW(double, count);
  outliers->count += mp_comm_sum(
      (int64_t)MP_LAUNCH(mp_count_outside, count, asked, closest, locator->tolerance, gaps));
  outliers->farthest = fmax(outliers->farthest, mp_longest_move_of(asked, closest, count));
  if (distances)
    mp_place_into(distances, gaps, sizeof *gaps, rest.new_to_old, count);
  mp_row_map_free(&rest);
  return mp_comm_sum((int64_t)MP_LAUNCH(mp_flag_unplaced, count, found, is_unplaced));
}

mp_location *mp_locator_find(const mp_locator *locator, const double *points,
                             const int64_t *materials, mp_lid count, mp_outliers *outliers,
                             double *distances) {
  const query_list queries = {points, materials, count};
  mp_location *places = find_within(locator, queries);
  if (distances)
    mp_fill(distances, 0, (size_t)count * sizeof *distances);
  if (place_rest(locator, queries, places, outliers, distances) > 0)
    mp_refuse(NULL, "some points have no closest place: the cells to take values from are all "
                    "collapsed, or absurdly far away");
  return places;
}
