// XDMF output. A mesh is normally one grid, as meshio needs. If its tags were read from separate
// grids, they are written so again, as DOLFINx needs: a grid for each tag field and cell dimension.
#include "pipeline/files/output_options.h"

#include "io/file/paths.h"
#include "io/formats/xdmf/write.h"
#include "io/source/field_data.h"
#include "kernels/base/host.h"
#include "kernels/files/output_kernels.h"
#include "kernels/mesh/edit_kernels.h"
#include "pipeline/files/array_file.h"
#include "pipeline/files/series_xdmf.h"
#include "pipeline/files/stored_rows.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/mesh/subset.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>

enum { ANY_DIMENSION = -1, NO_FIELD = -1 };

typedef struct {
  const mp_mesh *mesh;
  mp_array_file file;
  mp_number_type index_type;
  mp_xdmf_grid_spec *grids;
  int grid_count;
} xdmf_writer;

// Arrays get plain names, since readers split "file:/dataset" in different ways.
static int declare(xdmf_writer *w, const char *kind, mp_number_type type, int components) {
  return mp_array_file_declare(&w->file,
                               (mp_array_spec){mp_format("/%s%d", kind, w->file.array_count), NULL,
                                               type, 0, .components = components});
}

static void append_mixed(xdmf_writer *w, int array, const mp_cells *cells, mp_type_set types) {
  uint8_t host_ids[MP_LAST_LAGRANGE + 1] = {0};
  for (int type = 0; type <= MP_LAST_LAGRANGE; type++) {
    if (!mp_type_set_holds(types, type))
      continue;
    host_ids[type] = (uint8_t)mp_xdmf_mixed_id(type);
    if (!host_ids[type])
      mp_fail(MP_BAD_INPUT, "XDMF cannot hold these %s cells; name the output .hdf",
              mp_type_name(type));
  }
  MP_SCRATCH uint8_t *type_to_id = mp_alloc_from_host(host_ids, sizeof host_ids, 1);
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, cells->layout.rows);
  MP_LAUNCH(mp_store_mixed, cells->layout.rows, *cells, type_to_id, .lengths = lengths);
  mp_off count;
  MP_SCRATCH mp_off *places = mp_scan_offsets(lengths, cells->layout.rows, &count);
  const mp_stored_indices stream = mp_indices_alloc(w->index_type, count);
  MP_LAUNCH(mp_store_mixed, cells->layout.rows, .cells = *cells, .type_to_id = type_to_id,
            .starts = places, .ids = mp_index_map_ids(&w->mesh->verts), .stream = stream);
  mp_array_file_append_shares(&w->file, array, count, stream.values, true);
}

static mp_xdmf_grid_spec *add_grid(xdmf_writer *w, const char *name, const mp_subset *subset) {
  const mp_cells *cells = &subset->cells;
  const mp_type_set types =
      mp_comm_reduce(MP_OP_OR, MP_LAUNCH(mp_collect_types, cells->layout.rows, cells->types));
  MP_SCRATCH int32_t *lengths = mp_ragged_lengths(&cells->layout);
  const int32_t width = mp_common_length(lengths, cells->layout.rows);
  mp_xdmf_grid_spec *grid = MP_APPEND(w->grids, w->grid_count);
  *grid = (mp_xdmf_grid_spec){.name = name, .cells = subset->own.total};
  for (int type = 0; width > 0 && width <= MP_MAX_COMPONENTS && type <= MP_LAST_LAGRANGE; type++)
    if (mp_type_name(type) && types == MP_TYPE_BIT(type) && mp_xdmf_has_cell_type(type, width))
      grid->cell_type = type;
  grid->topology = declare(w, "cells", w->index_type, grid->cell_type ? width : 1);
  if (grid->cell_type)
    mp_array_file_append_shares(&w->file, grid->topology, cells->layout.rows,
                                mp_corners_as_stored(&w->file.arrays[grid->topology], cells,
                                                     mp_index_map_ids(&w->mesh->verts)),
                                true);
  else
    append_mixed(w, grid->topology, cells, types);
  return grid;
}

static void add_attribute(xdmf_writer *w, mp_xdmf_grid_spec *grid, int at, const mp_subset *cells) {
  const mp_field *field = &w->mesh->schema.fields[at];
  const bool on_cells = field->association == MP_ON_CELLS;
  const int array = declare(w, "field", field->type, field->components);
  const void *values = w->mesh->field_values[at];
  if (on_cells)
    values = mp_gather(values, mp_field_row_bytes(field), cells->map.new_to_old, cells->own.count);
  const mp_lid rows = on_cells ? cells->own.count : w->mesh->verts.own.count;
  if (field->is_symmetric_tensor) {
    void *reordered = mp_alloc(rows, mp_field_row_bytes(field));
    MP_LAUNCH(mp_store_tensor6, 6 * (int64_t)rows, values, (int)mp_number_bytes(field->type),
              reordered);
    if (on_cells)
      mp_free(values);
    values = reordered;
  }
  mp_array_file_append_shares(&w->file, array, rows, values,
                              on_cells || field->is_symmetric_tensor);
  *MP_APPEND(grid->attributes, grid->attribute_count) = (mp_xdmf_attribute_spec){field, array};
}

// The marks of the cells that have a value in this field, though it looks like none.
static const uint8_t *find_marks(const mp_mesh *mesh, const mp_field *field) {
  const mp_set *set = field->marks ? field->marks : mp_schema_find_fill_tag(&mesh->schema, field);
  for (int at = 0; set && at < mesh->schema.field_count; at++)
    if (mesh->schema.fields[at].marks == set)
      return mesh->field_values[at];
  return NULL;
}

// Flags the cells of a dimension that have a value in a field, or that it marks. Counts them.
static int64_t choose_cells(const mp_mesh *mesh, int dimension, int at, int32_t *is_chosen) {
  mp_choose_cells_args args = {mesh->cells.types, dimension, .is_chosen = is_chosen};
  if (at != NO_FIELD) {
    const mp_field *field = &mesh->schema.fields[at];
    args.values = field->marks ? NULL : mesh->field_values[at];
    args.row_bytes = mp_field_row_bytes(field);
    args.marks = find_marks(mesh, field);
  }
  return mp_comm_sum((int64_t)mp_choose_cells(mesh->own_cells.count, args));
}

static bool is_tag(const mp_mesh *mesh, const mp_field *field) {
  return mesh->schema.has_tag_grids && field->association == MP_ON_CELLS &&
         field->components == 1 && !mp_number_is_real(field->type) && !field->marks;
}

// DOLFINx finds a set of facets by the name of its grid, and one that is a tag has such a grid.
static bool has_own_grid(const mp_field *field) {
  return field->marks && field->marks->kind == MP_FACET_SET && !field->marks->tag_field;
}

// The grid of all cells of one dimension. Below the top dimension, it is left out if it has no
// fields and a tag grid lists the same cells. Returns whether it was.
static bool add_whole_grid(xdmf_writer *w, int dimension, bool is_main) {
  static const char *const names[] = {"vertices", "lines", "facets"};
  const mp_mesh *mesh = w->mesh;
  const int fields = mesh->schema.field_count;
  MP_SCRATCH int32_t *is_chosen = MP_NEW(int32_t, mesh->own_cells.count);
  MP_HOST_SCRATCH bool *is_attached = MP_HOST_NEW(bool, fields);
  const int64_t cells = choose_cells(mesh, dimension, NO_FIELD, is_chosen);
  bool is_needed = is_main, is_covered = cells == 0;
  for (int at = 0; at < fields; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    const int64_t with_value = field->association == MP_ON_CELLS && dimension != ANY_DIMENSION
                                   ? choose_cells(mesh, dimension, at, is_chosen)
                                   : 0;
    is_covered |= is_tag(mesh, field) && with_value == cells;
    is_attached[at] = !is_tag(mesh, field) && (is_main || (with_value > 0 && !has_own_grid(field)));
    is_needed |= is_attached[at] && !field->marks;
  }
  if (!is_needed && is_covered)
    return true;
  choose_cells(mesh, dimension, NO_FIELD, is_chosen);
  mp_subset subset = mp_subset_of_cells(mesh, is_chosen);
  const char *main_name = mesh->schema.name ? mesh->schema.name : "mesh";
  mp_xdmf_grid_spec *grid = add_grid(w, is_main ? main_name : names[dimension], &subset);
  for (int at = 0; at < fields; at++)
    if (is_attached[at])
      add_attribute(w, grid, at, &subset);
  mp_subset_free(&subset);
  return false;
}

// With `takes_sets`, the first grid that lists all the cells of the dimension marks their sets.
static void add_tag_grids(xdmf_writer *w, int dimension, bool takes_sets) {
  const mp_mesh *mesh = w->mesh;
  const mp_field *fields = mesh->schema.fields;
  MP_SCRATCH int32_t *is_chosen = MP_NEW(int32_t, mesh->own_cells.count);
  const int64_t cells = choose_cells(mesh, dimension, NO_FIELD, is_chosen);
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const bool is_set = has_own_grid(&fields[at]) && dimension < mp_mesh_dimension(mesh);
    if (!(is_tag(mesh, &fields[at]) || is_set) || choose_cells(mesh, dimension, at, is_chosen) == 0)
      continue;
    mp_subset subset = mp_subset_of_cells(mesh, is_chosen);
    mp_xdmf_grid_spec *grid = add_grid(w, fields[at].name, &subset);
    add_attribute(w, grid, at, &subset);
    for (int set = 0; takes_sets && subset.own.total == cells && set < mesh->schema.field_count;
         set++)
      if (fields[set].marks && !has_own_grid(&fields[set]) &&
          fields[set].association == MP_ON_CELLS &&
          choose_cells(mesh, dimension, set, is_chosen) > 0)
        add_attribute(w, grid, set, &subset);
    takes_sets &= subset.own.total < cells;
    mp_subset_free(&subset);
  }
}

static void add_grids(xdmf_writer *w) {
  if (!w->mesh->schema.has_tag_grids) {
    add_whole_grid(w, ANY_DIMENSION, true);
    return;
  }
  const int top = MP_MAX(mp_mesh_dimension(w->mesh), 0);
  for (int dimension = top; dimension >= 0; dimension--)
    add_tag_grids(w, dimension, add_whole_grid(w, dimension, dimension == top));
}

static void write_files(const xdmf_writer *w, const mp_output_options *output, const char *h5_path,
                        mp_atomic_batch *pending_files) {
  const mp_schema *schema = &w->mesh->schema;
  MP_HOST_SCRATCH char *xml = mp_failed()
                                  ? NULL
                                  : mp_xdmf_compose(mp_path_base_name(h5_path), w->file.arrays,
                                                    w->grids, w->grid_count, schema);
  mp_array_file_write(
      &w->file,
      (mp_file_spec){.write_rest = mp_field_data_write, .context = schema, .label = h5_path},
      (int)output->compression, pending_files);
  if (mp_rank() == 0 && xml)
    mp_atomic_batch_add_text(pending_files, output->path, xml);
}

void mp_mesh_save_xdmf(const mp_mesh *mesh, const mp_output_options *output,
                       mp_atomic_batch *pending_files) {
  xdmf_writer w = {mesh, .index_type = mp_index_type_for(mesh->verts.own.total)};
  const mp_box box = mp_mesh_box(mesh);
  const bool is_flat = mesh->schema.has_two_coordinates && box.low.z == 0 && box.high.z == 0;
  const int array = declare(&w, "points", mesh->schema.point_type, is_flat ? 2 : 3);
  const void *points =
      mp_points_as_stored(&w.file.arrays[array], mesh->points, mesh->verts.own.count);
  mp_array_file_append_shares(&w.file, array, mesh->verts.own.count, points,
                              points != mesh->points);
  add_grids(&w);
  MP_HOST_SCRATCH char *h5_path = mp_output_companion(output->path);
  if (output->spool)
    mp_xdmf_add_step(&w.file, w.grids, &mesh->schema, output, pending_files);
  else
    write_files(&w, output, h5_path, pending_files);
  for (int at = 0; at < mesh->schema.field_count; at++)
    if (mesh->schema.fields[at].type == MP_UINT64)
      mp_warn("the field %s is uint64, which ParaView's XDMF readers clamp to 32 bits; .hdf has no "
              "such limit",
              mesh->schema.fields[at].name);
  if (mesh->schema.global_field_count >
      (mesh->schema.has_time && mp_schema_find_global_field(&mesh->schema, MP_TIME_FIELD) >= 0))
    mp_warn("XDMF has no place for FieldData, so it is only in %s, under /FieldData", h5_path);

  mp_array_file_free(&w.file);
  for (int at = 0; at < w.grid_count; at++)
    free(w.grids[at].attributes);
  free(w.grids);
}
