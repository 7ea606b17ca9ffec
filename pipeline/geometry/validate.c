#include "pipeline/geometry/validate.h"

#include "kernels/array/primitives.h"
#include "kernels/base/progress.h"
#include "kernels/geometry/boundary_kernels.h"
#include "kernels/geometry/validate_kernels.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/geometry/closest_point.h"
#include "pipeline/geometry/crossings.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/geometry/images.h"
#include "pipeline/geometry/orientation.h"
#include "pipeline/geometry/skin.h"
#include "pipeline/geometry/visits.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"
#include "pipeline/topology/islands.h"

const mp_field mp_defects_field = {.name = "defects",
                                   .association = MP_ON_CELLS,
                                   .type = MP_UINT8,
                                   .components = 1,
                                   .rule = MP_RULE_COPY};

typedef struct {
  mp_mesh *mesh;
  mp_skin skin;
  const double *points; // With the ghosts'.
  uint64_t *defects;
} inspection;

static void judge_edges(const inspection *in, uint64_t counts[MP_EDGE_FAULTS]) {
  mp_sides edges = mp_sides_create(&in->skin.faces,
                                   (mp_side_choice){false, MP_POLYGON_TYPES, .wants_senses = true});
  const mp_lid count = edges.copies.rows;
  MP_SCRATCH int64_t *own = MP_NEW(int64_t, count);
  MP_LAUNCH(mp_weigh_edge_uses, count, edges.senses, own);
  MP_SCRATCH int64_t *uses = mp_equivalence_sum(&edges.copies, own);
  MP_SCRATCH int64_t *found = MP_NEW_ZEROED(int64_t, MP_EDGE_FAULTS);
  MP_LAUNCH(mp_judge_edges, count, .list = edges.list, .side_to_first = edges.copies.row_to_label,
            .uses = uses, .face_to_cell = in->skin.face_to_cell, .defects = in->defects,
            .counts = found);
  mp_sides_free(&edges);
  mp_download(counts, found, MP_EDGE_FAULTS * sizeof *counts);
  mp_comm_reduce_each(MP_OP_SUM, counts, MP_EDGE_FAULTS);
}

int32_t *mp_mesh_flag_crossing_faces(const mp_mesh *mesh, const mp_gid *names) {
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  mp_skin_triangles cut = mp_cut_polygons(&mesh->cells, mesh->types, points);
  MP_SCRATCH mp_lid *order = mp_order_faces(cut.corners, points, cut.count);
  mp_skin_triangles_reorder(&cut, order);
  MP_FREE(order);
  MP_SCRATCH int32_t *crosses =
      mp_find_crossings(cut.corners, (mp_placement){points, names}, cut.count);
  int32_t *flags = MP_NEW_ZEROED(int32_t, mesh->own_cells.count);
  MP_LAUNCH(mp_raise_flags, cut.count, cut.triangle_to_face, crosses, flags);
  mp_skin_triangles_free(&cut);
  return flags;
}

// Returns how many rows are flagged.
static mp_gid note(const inspection *in, int defect, const int32_t *flags,
                   const mp_lid *row_to_cell, mp_lid rows) {
  MP_LAUNCH(mp_note_defect, rows, flags, row_to_cell, (uint64_t)defect, in->defects);
  return mp_count_flags(flags, rows);
}

static mp_gid find_crossing_faces(const inspection *in) {
  MP_SCRATCH mp_gid *names = mp_mesh_name_verts(in->mesh);
  MP_SCRATCH int32_t *crosses = mp_mesh_flag_crossing_faces(&in->skin.faces, names);
  return note(in, MP_CROSSES, crosses, in->skin.face_to_cell, in->skin.faces.own_cells.count);
}

// A solid counts as it is listed, as a solver sees it. Polygons may all face either way.
static mp_gid find_inverted(const inspection *in, bool is_consistent) {
  mp_mesh *mesh = in->mesh;
  const bool is_volume = mesh->types & MP_SOLID_TYPES;
  const int flat_axis = is_volume ? -1 : mp_mesh_flat_axis(mesh);
  MP_SCRATCH int32_t *is_mirrored = flat_axis >= 0 ? mp_mesh_find_mirrored(mesh) : NULL;
  MP_SCRATCH int32_t *is_reversed = is_volume || is_consistent ? NULL : mp_mesh_find_reversed(mesh);
  MP_SCRATCH int32_t *flags = MP_NEW(int32_t, mesh->own_cells.count);
  MP_LAUNCH(mp_flag_inverted, mesh->own_cells.count,
            {mesh->cells, is_mirrored, is_volume, flat_axis}, in->points, is_reversed, flags);
  return note(in, MP_IS_INVERTED, flags, NULL, mesh->own_cells.count);
}

static int32_t *flag_points_on_sides(const inspection *in, const int64_t *marks,
                                     const double *points, mp_lid count) {
  mp_facets lone = mp_mesh_lone_sides(in->mesh, marks);
  mp_closest_point_tree tree = mp_closest_point_tree_of_cells(
      &lone.cells, in->points, mp_mesh_body_dimension(in->mesh) - 1, in->mesh);
  mp_facets_free(&lone);
  const double tolerance = mp_mesh_matching_tolerance(in->mesh);
  MP_SCRATCH mp_box *boxes = MP_NEW(mp_box, count);
  MP_LAUNCH(mp_surround_points, count, points, tolerance, boxes);
  mp_spread_tree sides = mp_closest_point_tree_boxes(&tree);
  mp_visits visits = mp_visits_plan(&sides, boxes, count);
  MP_SCRATCH double *asked = mp_visits_with_guests(&visits, points, count, sizeof(mp_vec));
  MP_SCRATCH int64_t *hangs = MP_NEW(int64_t, count + visits.route.arrived);
  MP_LAUNCH(mp_find_hanging, count + visits.route.arrived, .tree = sides.own,
            .sides = tree.bvh.triangles, .points = asked, .tolerance = tolerance, .hangs = hangs);
  mp_spread_tree_free(&sides);
  mp_visits_add_up(&visits, hangs, 1);
  mp_visits_free(&visits);
  mp_closest_point_tree_free(&tree);
  int32_t *flags = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_flag_marked, count, hangs, flags);
  return flags;
}

// Both a hanging node and the side that it hangs on belong to the outline.
static mp_gid find_hanging_nodes(const inspection *in) {
  const mp_mesh *mesh = in->mesh;
  const mp_lid owned = mesh->verts.own.count;
  MP_SCRATCH int64_t *marks = mp_mesh_mark_outline(mesh);
  MP_SCRATCH int32_t *flags = MP_NEW(int32_t, mp_index_map_count(&mesh->verts));
  if (mp_comm_sum((int64_t)MP_LAUNCH(mp_flag_marked, owned, marks, flags)) == 0)
    return 0;
  mp_row_map outline = mp_row_map_create(flags, NULL, owned);
  MP_SCRATCH double *points =
      mp_gather(in->points, sizeof(mp_vec), outline.new_to_old, outline.new_rows);
  MP_SCRATCH int32_t *hangs = flag_points_on_sides(in, marks, points, outline.new_rows);
  mp_place_into(flags, hangs, sizeof *hangs, outline.new_to_old, outline.new_rows);
  mp_row_map_free(&outline);
  mp_index_map_bcast(&mesh->verts, flags, sizeof *flags);
  MP_SCRATCH int32_t *of_cells = MP_NEW(int32_t, mesh->own_cells.count);
  MP_LAUNCH(mp_flag_cells_of_verts, mesh->own_cells.count, mesh->cells, flags, of_cells);
  note(in, MP_HAS_HANGING_NODE, of_cells, NULL, mesh->own_cells.count);
  return mp_count_flags(flags, owned);
}

static void measure(const inspection *in, mp_validation *result) {
  const mp_lid faces = in->skin.faces.own_cells.count;
  const mp_box box = mp_mesh_box(in->mesh);
  MP_SCRATCH double *areas = MP_NEW(double, faces), *cones = MP_NEW(double, faces);
  MP_LAUNCH(mp_measure_cones, faces, .cells = in->skin.faces.cells, .points = in->points,
            .apex = mp_vec_scale(0.5, mp_vec_add(box.low, box.high)), .areas = areas,
            .cones = cones);
  result->area = mp_sum_of((mp_sample){areas, NULL}, faces);
  result->volume = in->mesh->types & MP_SOLID_TYPES ? mp_mesh_measure(in->mesh)
                   : result->open_edges == 0        ? mp_sum_of((mp_sample){cones, NULL}, faces)
                                                    : (double)NAN;
}

mp_validation mp_mesh_validate(mp_mesh *mesh) {
  mp_mesh_require_linear(mesh, "validate");
  mp_mesh_partition(mesh);
  if (!mp_agree())
    return (mp_validation){0};
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  MP_SCRATCH uint64_t *defects = MP_NEW_ZEROED(uint64_t, cells);
  inspection in = {mesh, mp_skin_of(mesh), points, defects};

  mp_progress_part("edges", NULL);
  uint64_t edges[MP_EDGE_FAULTS];
  judge_edges(&in, edges);
  mp_validation result = {.open_edges = (mp_gid)edges[MP_OPEN_EDGES],
                          .non_manifold_edges = (mp_gid)edges[MP_NON_MANIFOLD_EDGES]};
  mp_progress_part("crossings", NULL);
  result.intersecting_faces = find_crossing_faces(&in);
  mp_progress_part("cells", NULL);
  result.inverted = find_inverted(&in, edges[MP_INCONSISTENT_EDGES] == 0);
  result.hanging_nodes = find_hanging_nodes(&in);
  result.parts = mp_mesh_count_parts(mesh);
  measure(&in, &result);
  mp_skin_free(&in.skin);

  uint8_t *values = MP_NEW(uint8_t, cells);
  MP_LAUNCH(mp_narrow_defects, cells, defects, values);
  mp_mesh_add_field(mesh, mp_defects_field, values);
  return result;
}
