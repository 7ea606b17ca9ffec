#include "pipeline/geometry/boundary.h"

#include "kernels/geometry/boundary_kernels.h"
#include "kernels/mesh/edit_kernels.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/parallel/duplicates.h"
#include "pipeline/parallel/ids.h"

// A field in which most cells have a value of their own holds ids, not tags.
static bool are_tags(const uint64_t *values, const mp_distribution *own) {
  return mp_count_distinct_values(values, own) <= MP_MAX(8, own->total / 2);
}

uint64_t *mp_mesh_label_cells(const mp_mesh *mesh, const uint64_t *regions) {
  const int dimension = mp_mesh_body_dimension(mesh);
  const mp_lid cells = mesh->own_cells.count;
  uint64_t *labels =
      regions ? mp_duplicate(regions, cells, sizeof *labels) : MP_NEW_ZEROED(uint64_t, cells);
  MP_SCRATCH int32_t *is_lower = MP_NEW(int32_t, cells);
  MP_LAUNCH(mp_flag_lower_cells, cells, mesh->cells.types, dimension, is_lower);
  mp_row_map lower = mp_row_map_create(is_lower, NULL, cells);
  mp_distribution own = mp_distribution_from_count(lower.new_rows);
  for (int at = 0; at < mesh->schema.field_count && own.total > 0; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    if (field->association != MP_ON_CELLS || mp_number_is_real(field->type) ||
        mp_field_is_hidden(field))
      continue;
    mp_schema_note_read(&mesh->schema, at);
    MP_SCRATCH uint64_t *all = mp_mesh_label_rows(mesh, at);
    MP_SCRATCH uint64_t *tags = mp_gather(all, sizeof *all, lower.new_to_old, own.count);
    if (are_tags(tags, &own))
      MP_LAUNCH(mp_mix_tags, own.count, tags, lower.new_to_old, labels);
  }
  mp_distribution_free(&own);
  mp_row_map_free(&lower);
  return labels;
}

// The facets' labels hash the cells on them and on both sides.
static mp_facets find_facets(const mp_mesh *mesh, const uint64_t *cell_labels) {
  MP_SCRATCH int64_t *marks = mp_mesh_mark_boundary(mesh, cell_labels);
  mp_sides faces = mp_sides_create(mesh, (mp_side_choice){true, MP_LINEAR_TYPES, .marks = marks});
  const mp_lid count = faces.copies.rows;
  MP_SCRATCH int64_t *weights = MP_NEW(int64_t, count), *own_labels = MP_NEW(int64_t, count);
  MP_LAUNCH(mp_weigh_faces, count, faces.list, cell_labels, weights, own_labels);
  MP_SCRATCH int64_t *weight_sums = mp_equivalence_sum(&faces.copies, weights);
  MP_SCRATCH int64_t *label_sums = mp_equivalence_sum(&faces.copies, own_labels);
  MP_SCRATCH int32_t *is_chosen = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_choose_boundary_faces, count, .side_to_first = faces.copies.row_to_label,
            .labels = own_labels, .weight_sums = weight_sums, .label_sums = label_sums,
            .is_chosen = is_chosen);
  const mp_facets facets = mp_facets_choose(&faces, is_chosen, label_sums, NULL);
  mp_sides_free(&faces);
  return facets;
}

// Returns the labels of the boundary's cells.
static uint64_t *share_facets(const mp_mesh *mesh, const uint64_t *cell_labels,
                              mp_boundary *boundary) {
  const mp_facets facets = find_facets(mesh, cell_labels);
  boundary->cell_ids = mp_ids_of_children(mesh->ids[MP_ON_CELLS], &mesh->own_cells,
                                          facets.face_to_cell, facets.cells.layout.rows);
  boundary->mesh_cells = facets.cells;
  boundary->shared = mp_overlap_share(mesh, &facets.cells);
  boundary->stars = mp_shared_cells_stars(&boundary->shared, mp_listed_ids(boundary->cell_ids),
                                          mesh->verts.own.count);
  uint64_t *labels = mp_shared_cells_fetch(&boundary->shared, facets.labels, sizeof *labels);
  mp_free(facets.face_to_cell);
  mp_free(facets.labels);
  return labels;
}

mp_boundary mp_boundary_of_labels(const mp_mesh *mesh, const double *points,
                                  const uint64_t *cell_labels, double crease_cosine,
                                  double corner_cosine, bool lists_plain_edges) {
  const mp_overlap *overlap = mp_mesh_overlap(mesh);
  mp_boundary boundary = {.is_of_volume = mesh->types & MP_SOLID_TYPES, .shared = overlap->shared};
  MP_SCRATCH uint64_t *labels = NULL;
  if (boundary.is_of_volume) {
    labels = share_facets(mesh, cell_labels, &boundary);
  } else {
    labels = mp_shared_cells_fetch(&overlap->shared, cell_labels, sizeof *labels);
    boundary.stars = mp_overlap_stars(mesh);
  }
  boundary.features = mp_feature_edges_find(
      &(mp_feature_edges_source){boundary.shared.cells, boundary.stars, points, overlap->ids,
                                 labels, crease_cosine, corner_cosine, false, lists_plain_edges});
  return boundary;
}

mp_boundary mp_boundary_find(const mp_mesh *mesh, const double *points, const uint64_t *regions,
                             double crease_cosine, double corner_cosine) {
  MP_SCRATCH uint64_t *labels = mp_mesh_label_cells(mesh, regions);
  return mp_boundary_of_labels(mesh, points, labels, crease_cosine, corner_cosine,
                               mesh->types & MP_SOLID_TYPES);
}

void mp_boundary_free(mp_boundary *boundary) {
  if (boundary->is_of_volume) {
    mp_cells_free(&boundary->mesh_cells);
    MP_FREE(boundary->cell_ids);
    mp_shared_cells_free(&boundary->shared);
  }
  mp_stars_free(&boundary->stars);
  mp_feature_edges_free(&boundary->features);
}

static int32_t *flag_sliders(const mp_feature_edges *features, mp_vertex_class vertex_class,
                             const int32_t *is_asked) {
  int32_t *is_chosen = MP_NEW(int32_t, features->layout.rows);
  MP_LAUNCH(mp_flag_sliders, features->layout.rows, *features, vertex_class, is_asked, is_chosen);
  return is_chosen;
}

mp_boundary_projector mp_boundary_projector_create(const mp_mesh *mesh, const mp_boundary *boundary,
                                                   const double *points) {
  const mp_feature_edges *features = &boundary->features;
  MP_SCRATCH int32_t *is_on_a_ridge = flag_sliders(features, MP_RIDGE_VERTEX, NULL);
  mp_row_map sliders = mp_row_map_create(is_on_a_ridge, NULL, features->layout.rows);
  const mp_lid count = mp_narrow(2 * (int64_t)sliders.new_rows);
  mp_triangle *triangles = MP_NEW(mp_triangle, count);
  MP_LAUNCH(mp_make_feature_segments, count, .features = *features,
            .slider_to_vert = sliders.new_to_old, .ids = mp_mesh_overlap(mesh)->ids,
            .points = points, .triangles = triangles);
  mp_row_map_free(&sliders);
  mp_boundary_projector projector = {
      .boundary = boundary, .features = mp_closest_point_tree_create(triangles, count, mesh)};
  if (boundary->is_of_volume) {
    MP_SCRATCH double *mesh_points = mp_mesh_points_with_ghosts(mesh);
    projector.faces = mp_closest_point_tree_of_cells(&boundary->mesh_cells, mesh_points, 2, mesh);
  }
  return projector;
}

void mp_boundary_projector_free(mp_boundary_projector *projector) {
  mp_closest_point_tree_free(&projector->features);
  mp_closest_point_tree_free(&projector->faces);
  MP_FREE(projector->is_released);
}

void mp_boundary_projector_release_junctions(mp_boundary_projector *projector) {
  const mp_boundary *boundary = projector->boundary;
  projector->is_released = MP_NEW(int32_t, boundary->features.layout.rows);
  MP_LAUNCH(mp_flag_junctions, boundary->features.layout.rows, .features = boundary->features,
            .cells = boundary->shared.cells, .stars = boundary->stars,
            .flags = projector->is_released);
}

void mp_boundary_projector_apply(const mp_boundary_projector *projector, const int32_t *is_asked,
                                 double *points) {
  const mp_feature_edges *features = &projector->boundary->features;
  MP_SCRATCH int32_t *is_on_a_ridge = flag_sliders(features, MP_RIDGE_VERTEX, is_asked);
  if (projector->is_released)
    MP_LAUNCH(mp_lower_flags, features->layout.rows, projector->is_released, is_on_a_ridge);
  mp_closest_point_tree_project(&projector->features, is_on_a_ridge, features->layout.rows, points);
  if (!projector->boundary->is_of_volume)
    return;
  MP_SCRATCH int32_t *is_on_a_face = flag_sliders(features, MP_INTERIOR_VERTEX, is_asked);
  mp_closest_point_tree_project(&projector->faces, is_on_a_face, features->layout.rows, points);
}
