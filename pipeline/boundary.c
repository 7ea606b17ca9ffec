#include "pipeline/boundary.h"

#include "kernels/bodies/boundary.h"
#include "kernels/bodies/ids.h"
#include "pipeline/comm.h"
#include "pipeline/facets.h"
#include "pipeline/first_copies.h"
#include "pipeline/partition.h"

// A field in which most cells have a value of their own holds ids, and no tags.
static bool are_tags(const uint64_t *values, const mp_blocks *own) {
  return mp_count_distinct_values(values, own) <= MP_MAX(8, own->total / 2);
}

// Each cell's region, and for one of a lower dimension than the mesh, its integer fields too.
static uint64_t *label_cells(const mp_mesh *mesh, const uint64_t *regions, int dimension) {
  const mp_lid cells = mesh->own_cells.count;
  uint64_t *labels =
      regions ? mp_duplicate(regions, cells, sizeof *labels) : MP_NEW_ZEROED(uint64_t, cells);
  MP_SCRATCH int32_t *is_lower = MP_NEW(int32_t, cells);
  MP_LAUNCH(mp_flag_lower_cells, cells, mesh->cells.types, dimension, is_lower);
  mp_row_map lower = mp_row_map_create(is_lower, NULL, cells);
  mp_blocks own = mp_blocks_from_count(lower.new_rows);
  for (int at = 0; at < mesh->schema.field_count && own.total > 0; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    if (field->center != MP_ON_CELLS || mp_number_is_real(field->type) || field->holds_origins)
      continue;
    MP_SCRATCH uint64_t *all = mp_mesh_label_rows(mesh, at);
    MP_SCRATCH uint64_t *tags = mp_gather(all, sizeof *all, lower.new_to_old, own.count);
    if (are_tags(tags, &own))
      MP_LAUNCH(mp_mix_tags, own.count, tags, lower.new_to_old, labels);
  }
  mp_blocks_free(&own);
  mp_row_map_free(&lower);
  return labels;
}

// Replaces the cells' labels by the facets', which tell what lies on them and on both sides.
static mp_cells find_facets(const mp_mesh *mesh, uint64_t **labels) {
  MP_SCRATCH uint64_t *cell_labels = *labels;
  MP_SCRATCH int64_t *marks = mp_mesh_mark_boundary(mesh, cell_labels);
  mp_sides faces = mp_sides_create(mesh, (mp_side_choice){true, MP_LINEAR_TYPES, marks});
  const mp_lid count = faces.copies.rows;
  MP_SCRATCH int64_t *weights = MP_NEW(int64_t, count), *own_labels = MP_NEW(int64_t, count);
  MP_LAUNCH(mp_weigh_faces, count, faces.list, cell_labels, weights, own_labels);
  MP_SCRATCH int64_t *weight_sums = mp_groups_sum(&faces.copies, weights);
  MP_SCRATCH int64_t *label_sums = mp_groups_sum(&faces.copies, own_labels);
  MP_SCRATCH int32_t *is_chosen = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_choose_boundary_faces, count, faces.copies.row_to_label, own_labels, weight_sums,
            label_sums, is_chosen);
  const mp_facets facets = mp_facets_choose(&faces, is_chosen, label_sums, NULL);
  mp_free(facets.face_to_cell);
  mp_sides_free(&faces);
  *labels = facets.labels;
  return facets.cells;
}

mp_boundary mp_boundary_find(mp_mesh *mesh, const double *points, const uint64_t *regions,
                             double crease_cosine, double corner_cosine) {
  const mp_partition *partition = mp_partition_of(mesh);
  mp_boundary boundary = {.is_of_volume = mesh->types & MP_SOLID_TYPES, .cells = partition->cells};
  MP_SCRATCH uint64_t *mesh_labels = label_cells(mesh, regions, boundary.is_of_volume ? 3 : 2);
  MP_SCRATCH uint64_t *labels = NULL;
  if (boundary.is_of_volume) {
    boundary.mesh_cells = find_facets(mesh, &mesh_labels);
    boundary.cells = mp_partition_deal(mesh, &boundary.mesh_cells, mesh_labels, &labels);
  } else {
    labels = mp_partition_fetch_cells(partition, mesh_labels, sizeof *labels);
  }
  boundary.stars = mp_stars_create(&boundary.cells, partition->verts.own.count);
  boundary.lines = mp_lines_find(&(mp_lines_source){boundary.cells, boundary.stars, points,
                                                    partition->ids, labels, crease_cosine,
                                                    corner_cosine, false, boundary.is_of_volume});
  return boundary;
}

void mp_boundary_free(mp_boundary *boundary) {
  if (boundary->is_of_volume) {
    mp_cells_free(&boundary->mesh_cells);
    mp_cells_free(&boundary->cells);
  }
  mp_stars_free(&boundary->stars);
  mp_lines_free(&boundary->lines);
}

static int32_t *flag_sliders(const mp_lines *lines, mp_hold hold, const int32_t *is_asked) {
  int32_t *is_chosen = MP_NEW(int32_t, lines->layout.rows);
  MP_LAUNCH(mp_flag_sliders, lines->layout.rows, *lines, hold, is_asked, is_chosen);
  return is_chosen;
}

mp_tracks mp_tracks_create(const mp_mesh *mesh, const mp_boundary *boundary, const double *points) {
  const mp_lines *lines = &boundary->lines;
  MP_SCRATCH int32_t *is_on_a_line = flag_sliders(lines, MP_ON_A_LINE, NULL);
  mp_row_map sliders = mp_row_map_create(is_on_a_line, NULL, lines->layout.rows);
  const mp_lid count = mp_narrow(2 * (int64_t)sliders.new_rows);
  mp_shard *shards = MP_NEW(mp_shard, count);
  MP_LAUNCH(mp_make_line_shards, count, *lines, sliders.new_to_old, mesh->partition->ids, points,
            shards);
  mp_row_map_free(&sliders);
  mp_tracks tracks = {.boundary = boundary, .lines = mp_locator_create(shards, count)};
  if (boundary->is_of_volume) {
    MP_SCRATCH double *mesh_points = mp_mesh_points_with_ghosts(mesh);
    tracks.faces = mp_locator_of_cells(&boundary->mesh_cells, mesh_points, 2);
  }
  return tracks;
}

void mp_tracks_free(mp_tracks *tracks) {
  mp_locator_free(&tracks->lines);
  mp_locator_free(&tracks->faces);
}

void mp_tracks_return(const mp_tracks *tracks, const int32_t *is_asked, double *points) {
  const mp_lines *lines = &tracks->boundary->lines;
  MP_SCRATCH int32_t *is_on_a_line = flag_sliders(lines, MP_ON_A_LINE, is_asked);
  mp_locator_project(&tracks->lines, is_on_a_line, lines->layout.rows, points);
  if (!tracks->boundary->is_of_volume)
    return;
  MP_SCRATCH int32_t *is_on_a_face = flag_sliders(lines, MP_OFF_LINES, is_asked);
  mp_locator_project(&tracks->faces, is_on_a_face, lines->layout.rows, points);
}
