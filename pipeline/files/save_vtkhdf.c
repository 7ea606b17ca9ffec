// VTKHDF output: the mesh whole, or as pieces that each have one layer of ghost cells.
#include "pipeline/files/output_options.h"

#include "io/formats/vtkhdf/vtkhdf.h"
#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/base/progress.h"
#include "pipeline/files/array_file.h"
#include "pipeline/files/output_partitions.h"
#include "pipeline/files/save_polydata.h"
#include "pipeline/files/series_vtkhdf.h"
#include "pipeline/files/stored_rows.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>

typedef struct {
  mp_array_file file;
  mp_schema schema;                  // Borrows its names and global fields from the mesh.
  const void **values;               // For each field; NULL for the pieces' ghost flags.
  int64_t *points, *cells, *corners; // For each partition.
  int partitions;
} grid_writer;

static void declare_arrays(grid_writer *w, const mp_mesh *mesh) {
  const mp_number_type index_type =
      mp_index_type_for(MP_MAX(mesh->verts.own.total, mp_comm_sum(mesh->cells.layout.items)));
  mp_array_file_declare(&w->file, (mp_array_spec){mp_text_copy("/VTKHDF/Points"), NULL,
                                                  mesh->schema.point_type, 0, .components = 3});
  mp_array_file_declare(
      &w->file, (mp_array_spec){mp_text_copy("/VTKHDF/Types"), NULL, MP_UINT8, 0, .components = 1});
  mp_array_file_declare(&w->file, (mp_array_spec){mp_text_copy("/VTKHDF/Offsets"), NULL, index_type,
                                                  0, .components = 1});
  mp_array_file_declare(&w->file, (mp_array_spec){mp_text_copy("/VTKHDF/Connectivity"), NULL,
                                                  index_type, 0, .components = 1});
  for (const mp_field *field = w->schema.fields; field < w->schema.fields + w->schema.field_count;
       field++)
    mp_array_file_declare(&w->file, mp_vtkhdf_field_array(field));
}

// Appends each piece's run of `values`. If `is_owned`, the file frees them.
static void append_runs(grid_writer *w, int array, const mp_output_partition_runs *runs, int pieces,
                        const void *values, bool is_owned) {
  const size_t row_bytes = mp_array_row_bytes(&w->file.arrays[array]);
  for (int piece = 0; piece < pieces && values; piece++)
    mp_array_file_append(
        &w->file, runs->totals[piece],
        (mp_array_run){array, runs->firsts[piece], runs->starts[piece + 1] - runs->starts[piece],
                       (const char *)values + (size_t)runs->starts[piece] * row_bytes,
                       .is_owned = is_owned && piece == 0});
}

static void append_field(grid_writer *w, const mp_output_partition_batch *batch, int at) {
  const mp_field *field = &w->schema.fields[at];
  const mp_output_partition_runs *runs = &batch->runs[field->association];
  const mp_lid *new_to_old = batch->new_to_old[field->association];
  const mp_lid rows = (mp_lid)runs->starts[batch->count];
  const void *values = w->values[at];
  if (new_to_old)
    values = values ? mp_gather(values, mp_field_row_bytes(field), new_to_old, rows)
                    : mp_duplicate(batch->ghost_flags[field->association], rows, 1);
  append_runs(w, MP_FIRST_GRID_FIELD + at, runs, batch->count, values, new_to_old != NULL);
}

static void append_points(grid_writer *w, const mp_output_partition_batch *batch,
                          const double *points) {
  const mp_output_partition_runs *runs = &batch->runs[MP_ON_POINTS];
  const mp_lid *new_to_old = batch->new_to_old[MP_ON_POINTS];
  const mp_lid rows = (mp_lid)runs->starts[batch->count];
  const double *chosen =
      new_to_old ? mp_gather(points, 3 * sizeof *points, new_to_old, rows) : points;
  const void *stored = mp_points_as_stored(&w->file.arrays[MP_GRID_POINTS], chosen, rows);
  if (chosen != points && chosen != stored)
    mp_free(chosen);
  append_runs(w, MP_GRID_POINTS, runs, batch->count, stored, stored != points);
}

// Each piece's offsets start at 0, and the last rank adds the final one.
static void append_offsets(grid_writer *w, const mp_output_partition_batch *batch, int piece) {
  const mp_output_partition_runs *cells = &batch->runs[MP_ON_CELLS], *corners = &batch->corner_runs;
  const int64_t first = cells->starts[piece],
                count = cells->starts[piece + 1] - first + (mp_rank() == mp_ranks() - 1);
  const mp_stored_indices stored = mp_indices_alloc(w->file.arrays[MP_GRID_OFFSETS].type, count);
  MP_LAUNCH(mp_store_offsets, count, batch->cells.layout, first,
            corners->firsts[piece] - corners->starts[piece], stored);
  mp_array_file_append(&w->file, cells->totals[piece] + 1,
                       (mp_array_run){MP_GRID_OFFSETS, cells->firsts[piece], count, stored.values,
                                      .is_owned = true});
}

static void append_batch(grid_writer *w, const mp_mesh *mesh,
                         const mp_output_partition_batch *batch) {
  const mp_cells *cells = &batch->cells;
  const bool is_whole = cells->types == mesh->cells.types;
  append_points(w, batch, mesh->points);
  append_runs(w, MP_GRID_TYPES, &batch->runs[MP_ON_CELLS], batch->count,
              is_whole ? cells->types : mp_duplicate(cells->types, cells->layout.rows, 1),
              !is_whole);
  append_runs(w, MP_GRID_CONNECTIVITY, &batch->corner_runs, batch->count,
              mp_corners_as_stored(&w->file.arrays[MP_GRID_CONNECTIVITY], cells, batch->ids), true);
  for (int at = 0; at < w->schema.field_count; at++)
    append_field(w, batch, at);
  for (int piece = 0; piece < batch->count; piece++) {
    append_offsets(w, batch, piece);
    w->points[w->partitions] = batch->runs[MP_ON_POINTS].totals[piece];
    w->cells[w->partitions] = batch->runs[MP_ON_CELLS].totals[piece];
    w->corners[w->partitions++] = batch->corner_runs.totals[piece];
  }
}

static void set_field(grid_writer *w, mp_field field, const void *values) {
  for (int at = 0; field.role && at < w->schema.field_count; at++)
    if (w->schema.fields[at].association == field.association && w->schema.fields[at].role &&
        strcmp(w->schema.fields[at].role, field.role) == 0)
      w->schema.fields[at].role = NULL;
  int at = mp_schema_find(&w->schema, field.association, field.name);
  if (at >= 0 && field.role)
    mp_warn("the field %s is replaced: partitioned output numbers its ids afresh", field.name);
  at = at < 0 ? w->schema.field_count++ : at;
  w->schema.fields[at] = field;
  w->values[at] = values;
}

static void declare_and_append_pieces(grid_writer *w, const mp_mesh *mesh, int wanted) {
  MP_SCRATCH mp_gid *vert_ids = mp_sequence(mesh->verts.own.first, mesh->verts.own.count);
  MP_SCRATCH mp_gid *cell_ids = mp_sequence(mesh->own_cells.first, mesh->own_cells.count);
  set_field(w, (mp_field){MP_POINT_IDS_FIELD, "GlobalIds", MP_ON_POINTS, MP_INT64, .components = 1},
            vert_ids);
  set_field(w, (mp_field){MP_CELL_IDS_FIELD, "GlobalIds", MP_ON_CELLS, MP_INT64, .components = 1},
            cell_ids);
  for (mp_association association = MP_ON_POINTS; association <= MP_ON_CELLS; association++)
    set_field(w, (mp_field){MP_GHOST_FIELD, NULL, association, MP_UINT8, .components = 1}, NULL);
  declare_arrays(w, mesh);

  mp_progress_part("pieces", NULL);
  mp_output_partitions pieces = mp_output_partitions_cut(mesh, wanted);
  if (pieces.count < wanted)
    mp_warn("the output has %d partitions, not %d: the mesh has too few cells that lie apart",
            pieces.count, wanted);
  while (w->partitions < pieces.count && mp_agree()) {
    mp_output_partition_batch batch =
        mp_output_partition_batch_create(mesh, &pieces, w->partitions);
    append_batch(w, mesh, &batch);
    mp_output_partition_batch_free(&batch);
  }
  mp_output_partitions_free(&pieces);
}

void mp_mesh_save_vtkhdf(const mp_mesh *mesh, const mp_output_options *output,
                         mp_atomic_batch *pending_files) {
  if (output->polydata) {
    mp_mesh_save_polydata(mesh, output, pending_files);
    return;
  }
  const int max_fields = mesh->schema.field_count + 4,
            partitions = (int)MP_MAX(output->partitions, 1);
  MP_HOST_SCRATCH int64_t *counts = MP_HOST_NEW(int64_t, 3 * partitions);
  grid_writer w = {.schema = mesh->schema,
                   .values = MP_HOST_NEW(const void *, max_fields),
                   .points = counts,
                   .cells = counts + partitions,
                   .corners = counts + 2 * partitions};
  w.schema.fields = MP_HOST_NEW(mp_field, max_fields);
  for (int at = 0; at < mesh->schema.field_count; at++) {
    w.schema.fields[at] = mesh->schema.fields[at];
    w.values[at] = mesh->field_values[at];
  }
  if (partitions > 1) {
    declare_and_append_pieces(&w, mesh, partitions);
  } else {
    declare_arrays(&w, mesh);
    const mp_output_partition_batch whole = mp_output_partition_batch_of_whole(mesh);
    append_batch(&w, mesh, &whole);
  }
  const mp_vtkhdf_header header = {&w.schema, w.partitions, w.points,
                                   w.cells,   w.corners,    .has_row_ids = partitions > 1};
  if (output->spool)
    mp_vtkhdf_add_step(&w.file, &header, output, pending_files);
  else
    mp_array_file_write(&w.file,
                        (mp_file_spec){.write_rest = mp_vtkhdf_write_header,
                                       .context = &header,
                                       .label = output->path},
                        (int)output->compression, pending_files);
  mp_array_file_free(&w.file);
  free(w.schema.fields);
  free(w.values);
}
