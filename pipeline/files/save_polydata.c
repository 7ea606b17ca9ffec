#include "pipeline/files/save_polydata.h"

#include "io/formats/vtkhdf/vtkhdf.h"
#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/files/output_kernels.h"
#include "pipeline/files/array_file.h"
#include "pipeline/files/stored_rows.h"
#include "pipeline/mesh/subset.h"
#include "pipeline/parallel/comm.h"

static int declare(mp_array_file *file, const char *group, const char *name, mp_number_type type) {
  return mp_array_file_declare(
      file, (mp_array_spec){mp_format("/VTKHDF/%s/%s", group, name), NULL, type, .components = 1});
}

// The fields are the file's first arrays. The last topology, of strips, stays empty.
static void append_topology(mp_array_file *file, const mp_mesh *mesh, int dimension,
                            mp_number_type index_type, mp_vtkhdf_header *header) {
  MP_SCRATCH int32_t *is_chosen = MP_NEW(int32_t, mesh->own_cells.count);
  MP_LAUNCH(mp_choose_cells, mesh->own_cells.count, mesh->cells.types, dimension,
            .is_chosen = is_chosen);
  mp_subset subset = mp_subset_of_cells(mesh, is_chosen);
  const mp_ragged *layout = &subset.cells.layout;
  MP_HOST_SCRATCH int64_t *corner_starts = mp_comm_starts(layout->items);
  header->cells[dimension] = subset.own.total;
  header->corners[dimension] = corner_starts[mp_ranks()];

  const char *group = mp_vtkhdf_topologies[dimension];
  const int64_t offset_count = (int64_t)layout->rows + (mp_rank() == mp_ranks() - 1);
  const mp_stored_indices offsets = mp_indices_alloc(index_type, offset_count);
  MP_LAUNCH(mp_store_offsets, offset_count, *layout, 0, corner_starts[mp_rank()], offsets);
  mp_array_file_append_shares(file, declare(file, group, "Offsets", index_type), offset_count,
                              offsets.values, true);
  const int ids = declare(file, group, "Connectivity", index_type);
  mp_array_file_append_shares(
      file, ids, layout->items,
      mp_corners_as_stored(&file->arrays[ids], &subset.cells, mp_index_map_ids(&mesh->verts)),
      true);
  for (int at = 0; at < mesh->schema.field_count; at++)
    if (mesh->schema.fields[at].association == MP_ON_CELLS)
      mp_array_file_append_shares(file, at, layout->rows,
                                  mp_gather(mesh->field_values[at],
                                            mp_field_row_bytes(&mesh->schema.fields[at]),
                                            subset.map.new_to_old, layout->rows),
                                  true);
  mp_subset_free(&subset);
}

void mp_mesh_save_polydata(const mp_mesh *mesh, const mp_output_options *output,
                           mp_atomic_batch *pending_files) {
  if (mesh->types & ~(MP_VERTEX_AND_LINE_TYPES | MP_POLYGON_TYPES))
    mp_fail(
        MP_BAD_INPUT,
        "%s: output.polydata holds only linear surfaces and lines; remove it, or add a stage with "
        "op = \"surface\"",
        output->path);
  mp_array_file file = {0};
  for (int at = 0; at < mesh->schema.field_count; at++) {
    mp_array_file_declare(&file, mp_vtkhdf_field_array(&mesh->schema.fields[at]));
    if (mesh->schema.fields[at].association == MP_ON_POINTS)
      mp_array_file_append_shares(&file, at, mesh->verts.own.count, mesh->field_values[at], false);
  }
  const int array =
      mp_array_file_declare(&file, (mp_array_spec){mp_text_copy("/VTKHDF/Points"), NULL,
                                                   mesh->schema.point_type, .components = 3});
  const void *points =
      mp_points_as_stored(&file.arrays[array], mesh->points, mesh->verts.own.count);
  mp_array_file_append_shares(&file, array, mesh->verts.own.count, points, points != mesh->points);

  int64_t cells[MP_VTKHDF_TOPOLOGIES], corners[MP_VTKHDF_TOPOLOGIES];
  mp_vtkhdf_header header = {&mesh->schema, 1,       &mesh->verts.own.total,
                             cells,         corners, .is_polydata = true};
  const mp_number_type index_type =
      mp_index_type_for(MP_MAX(mesh->verts.own.total, mp_comm_sum(mesh->cells.layout.items)));
  for (int dimension = 0; dimension < MP_VTKHDF_TOPOLOGIES; dimension++)
    append_topology(&file, mesh, dimension, index_type, &header);
  mp_array_file_write(&file,
                      (mp_file_spec){.write_rest = mp_vtkhdf_write_header,
                                     .context = &header,
                                     .label = output->path},
                      (int)output->compression, pending_files);
  mp_array_file_free(&file);
}
