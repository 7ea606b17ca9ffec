#include "pipeline/stages/reference.h"

#include "kernels/array/primitives.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/files/load.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/parallel/comm.h"

const char *const mp_reference_words[] = {"input", NULL};

static bool is_input(const char *name) {
  return strcmp(name, mp_reference_words[0]) == 0;
}

void mp_reference_list_file(const mp_stage *stage, const char *name, mp_job_files *files) {
  if (!is_input(name))
    mp_job_files_add_reference(files, name, stage->setting);
}

bool mp_reference_load(const mp_stage *stage, const char *name, mp_mesh *reference) {
  const mp_input_options options =
      mp_input_without_fields(is_input(name) ? *stage->input : mp_input_defaults(name));
  mp_source source;
  *reference = (mp_mesh){0};
  mp_progress_part("read", NULL);
  if (mp_input_open(&source, &options, false))
    mp_mesh_load(reference, &source, false);
  mp_source_close(&source);
  if (reference->verts.own.total == 0)
    mp_setting_refuse(stage->setting, "%s has no points to compare with", options.path);
  mp_stage_require_linear(stage, reference);
  return mp_agree();
}

static mp_cells vertex_cells(mp_lid count) {
  const mp_cells cells = {mp_ragged_uniform(count, 1), MP_NEW(uint8_t, count),
                          mp_row_numbers(count)};
  mp_fill(cells.types, MP_VERTEX, (size_t)count);
  return cells;
}

mp_surface mp_surface_of(const mp_mesh *mesh, bool wants_tree) {
  mp_facets made = {0};
  if (mesh->types & MP_SOLID_TYPES)
    made = mp_mesh_outer_faces(mesh);
  else if (mesh->own_cells.total == 0)
    made.cells = vertex_cells(mesh->verts.own.count);
  const bool is_made = mesh->types & MP_SOLID_TYPES || mesh->own_cells.total == 0;
  const mp_cells *cells = is_made ? &made.cells : &mesh->cells;
  const mp_type_set by_dimension[] = {
      MP_VERTEX_AND_LINE_TYPES, MP_TYPE_BIT(MP_LINE) | MP_TYPE_BIT(MP_POLYLINE), MP_POLYGON_TYPES};
  const int dimension =
      mesh->types & ~MP_VERTEX_AND_LINE_TYPES ? 2 : (mesh->types & by_dimension[1]) != 0;

  mp_surface surface = {.has_vert = MP_NEW_ZEROED(int32_t, mp_index_map_count(&mesh->verts))};
  MP_LAUNCH(mp_flag_verts_of_types, cells->layout.rows, *cells, by_dimension[dimension],
            mp_index_map_count(&mesh->verts), surface.has_vert);
  mp_index_map_reduce_flags(&mesh->verts, surface.has_vert);
  if (wants_tree) {
    MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
    surface.tree = mp_closest_point_tree_of_cells(cells, points, dimension);
  }
  mp_facets_free(&made);
  return surface;
}

void mp_surface_free(mp_surface *surface) {
  mp_closest_point_tree_free(&surface->tree);
  MP_FREE(surface->has_vert);
}
