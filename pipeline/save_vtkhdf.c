// VTKHDF output: the mesh whole, or as pieces that each have one layer of ghost cells.
#include "pipeline/save.h"

#include "io/vtkhdf.h"
#include "kernels/bodies/ids.h"
#include "kernels/bodies/output.h"
#include "kernels/host.h"
#include "pipeline/comm.h"
#include "pipeline/subset.h"

#include <stdlib.h>

enum { POINTS, TYPES, OFFSETS, CONNECTIVITY, FIRST_FIELD };
enum { PIECE_LEVELS = 7, PIECE_BINS = 1 << 3 * PIECE_LEVELS };

typedef struct {
  mp_array_file file;
  mp_schema schema; // Borrows its names and tables from the mesh's.
  const void **values;
  int64_t *points, *cells, *corners; // For each partition.
  int partitions;
} grid_writer;

static void declare_arrays(grid_writer *w, const mp_mesh *mesh) {
  const mp_number_type index_type =
      mp_index_type_for(MP_MAX(mesh->verts.own.total, mp_comm_sum(mesh->cells.layout.items)));
  mp_array_file_declare(&w->file, (mp_array_spec){mp_text_copy("/VTKHDF/Points"), NULL,
                                                  mesh->schema.point_type, 0, 3});
  mp_array_file_declare(&w->file,
                        (mp_array_spec){mp_text_copy("/VTKHDF/Types"), NULL, MP_UINT8, 0, 1});
  mp_array_file_declare(&w->file,
                        (mp_array_spec){mp_text_copy("/VTKHDF/Offsets"), NULL, index_type, 0, 1});
  mp_array_file_declare(
      &w->file, (mp_array_spec){mp_text_copy("/VTKHDF/Connectivity"), NULL, index_type, 0, 1});
  for (const mp_field *field = w->schema.fields; field < w->schema.fields + w->schema.field_count;
       field++)
    mp_array_file_declare(
        &w->file,
        (mp_array_spec){mp_format("/VTKHDF/%s/%s",
                                  field->center == MP_ON_POINTS ? "PointData" : "CellData",
                                  field->name),
                        field->role, field->type, 0, field->components});
}

// Appends a partition's cells and fields. The maps, by mp_center, are NULL for the whole mesh.
static void append_partition(grid_writer *w, const mp_blocks *const own[2],
                             const mp_lid *const new_to_old[2], const mp_cells *cells,
                             mp_vert_ids ids) {
  const mp_blocks *own_cells = own[MP_ON_CELLS];
  MP_HOST_SCRATCH int64_t *corner_starts = mp_comm_starts(cells->layout.items);
  const mp_number_type index_type = w->file.arrays[OFFSETS].type;
  const int64_t offsets =
      own_cells->count + (mp_rank() == mp_ranks() - 1); // The last closes the list.
  const mp_stored_indices stored = {mp_alloc(offsets, mp_number_bytes(index_type)),
                                    index_type == MP_INT64};
  MP_LAUNCH(mp_store_offsets, offsets, cells->layout, corner_starts[mp_rank()], stored);
  mp_array_file_append(&w->file, own_cells->total + 1,
                       (mp_array_run){OFFSETS, own_cells->first, offsets, stored.values, true});
  mp_append_corners(&w->file, CONNECTIVITY, cells, ids);
  for (int at = 0; at < w->schema.field_count; at++) {
    const mp_center center = w->schema.fields[at].center;
    mp_append_rows(&w->file, FIRST_FIELD + at, own[center], w->values[at], new_to_old[center]);
  }
  w->points[w->partitions] = own[MP_ON_POINTS]->total;
  w->cells[w->partitions] = own_cells->total;
  w->corners[w->partitions++] = corner_starts[mp_ranks()];
}

static void append_whole(grid_writer *w, const mp_mesh *mesh) {
  mp_append_points(&w->file, POINTS, &mesh->verts.own, mesh->points, true);
  mp_append_rows(&w->file, TYPES, &mesh->own_cells, mesh->cells.types, NULL);
  append_partition(w, (const mp_blocks *[]){&mesh->verts.own, &mesh->own_cells},
                   (const mp_lid *[]){NULL, NULL}, &mesh->cells, mp_verts_ids(&mesh->verts));
}

// Cuts a coarse Hilbert curve into at most `*pieces` stretches of about equally many cells. A
// histogram is the same on any rank count, which sampled splitters are not.
static int32_t *cut_into_pieces(const mp_mesh *mesh, int *pieces) {
  const mp_box box = mp_mesh_box(mesh);
  MP_SCRATCH uint64_t *own_bins =
      mp_curve_keys(mesh->points, mesh->verts.own.count, &box, PIECE_LEVELS);
  MP_SCRATCH uint64_t *vert_to_bin =
      mp_verts_with_ghosts(&mesh->verts, own_bins, sizeof *vert_to_bin);
  MP_SCRATCH mp_lid *cell_to_bin = MP_NEW(mp_lid, mesh->own_cells.count);
  MP_SCRATCH int32_t *table = MP_NEW_ZEROED(int32_t, PIECE_BINS);
  MP_LAUNCH(mp_bin_cells, mesh->own_cells.count, mesh->cells, vert_to_bin, cell_to_bin, table);

  MP_HOST_SCRATCH int32_t *size_then_piece = MP_HOST_NEW(int32_t, PIECE_BINS);
  MP_HOST_SCRATCH uint64_t *sizes = MP_HOST_NEW(uint64_t, PIECE_BINS);
  mp_download(size_then_piece, table, PIECE_BINS * sizeof *table);
  for (int bin = 0; bin < PIECE_BINS; bin++)
    sizes[bin] = (uint64_t)size_then_piece[bin];
  mp_comm_reduce_each(MP_SUM, sizes, PIECE_BINS);
  int piece = 0;
  uint64_t before = 0;
  for (int bin = 0; bin < PIECE_BINS; before += sizes[bin++]) {
    piece += sizes[bin] > 0 &&
             before * (uint64_t)*pieces >= (uint64_t)(piece + 1) * (uint64_t)mesh->own_cells.total;
    size_then_piece[bin] = piece;
  }
  *pieces = piece + 1;
  mp_upload(table, size_then_piece, PIECE_BINS * sizeof *table);
  return mp_gather(table, sizeof *table, cell_to_bin, mesh->own_cells.count);
}

// Flags the vertices, own and ghost, of the cells that have this label.
static int32_t *touch_verts(const mp_mesh *mesh, const int32_t *labels, int32_t label) {
  int32_t *is_touched = MP_NEW_ZEROED(int32_t, mp_verts_count(&mesh->verts));
  MP_LAUNCH(mp_touch_verts, mesh->own_cells.count, mesh->cells, labels, label, is_touched);
  mp_verts_collect_flags(&mesh->verts, is_touched);
  mp_verts_fill_ghosts(&mesh->verts, is_touched, sizeof *is_touched);
  return is_touched;
}

static void append_piece(grid_writer *w, const mp_mesh *mesh, const int32_t *holds_vert,
                         const int32_t *holds_cell) {
  mp_subset verts = mp_subset_of_verts(mesh, holds_vert),
            cells = mp_subset_of_cells(mesh, holds_cell);
  MP_SCRATCH mp_gid *ids = MP_NEW(mp_gid, mp_verts_count(&mesh->verts));
  MP_LAUNCH(mp_rows_to_ids, mesh->verts.own.count, verts.map.old_to_new, verts.own.first, ids);
  mp_verts_fill_ghosts(&mesh->verts, ids, sizeof *ids);
  MP_SCRATCH double *points =
      mp_gather(mesh->points, 3 * sizeof *points, verts.map.new_to_old, verts.own.count);
  mp_append_points(&w->file, POINTS, &verts.own, points, false);
  mp_append_rows(&w->file, TYPES, &cells.own, mesh->cells.types, cells.map.new_to_old);
  append_partition(w, (const mp_blocks *[]){&verts.own, &cells.own},
                   (const mp_lid *[]){verts.map.new_to_old, cells.map.new_to_old}, &cells.cells,
                   (mp_vert_ids){.ghost_ids = ids});
  mp_subset_free(&verts);
  mp_subset_free(&cells);
}

static void set_field(grid_writer *w, mp_field field, const void *values) {
  for (int at = 0; field.role && at < w->schema.field_count; at++)
    if (w->schema.fields[at].center == field.center && w->schema.fields[at].role &&
        strcmp(w->schema.fields[at].role, field.role) == 0)
      w->schema.fields[at].role = NULL;
  int at = mp_schema_find(&w->schema, field.center, field.name);
  if (at >= 0 && field.role)
    mp_warn("the field %s is replaced: partitioned output numbers its ids afresh", field.name);
  at = at < 0 ? w->schema.field_count++ : at;
  w->schema.fields[at] = field;
  w->values[at] = values;
}

static void keep_hidden_flags(const mp_mesh *mesh, mp_center center, uint8_t *flags) {
  const int at = mp_schema_find(&mesh->schema, center, MP_GHOST_FIELD);
  if (at >= 0 && mesh->schema.fields[at].components == 1)
    MP_LAUNCH(mp_keep_hidden_flags, mp_mesh_rows(mesh, center)->count, mesh->field_values[at],
              flags);
}

static void declare_and_append_pieces(grid_writer *w, const mp_mesh *mesh, int wanted) {
  const mp_lid verts = mesh->verts.own.count, cells = mesh->own_cells.count;
  MP_SCRATCH mp_gid *vert_ids = mp_sequence(mesh->verts.own.first, verts);
  MP_SCRATCH mp_gid *cell_ids = mp_sequence(mesh->own_cells.first, cells);
  MP_SCRATCH uint8_t *vert_flags = MP_NEW(uint8_t, verts);
  MP_SCRATCH uint8_t *cell_flags = MP_NEW(uint8_t, cells);
  set_field(w,
            (mp_field){.name = MP_POINT_IDS_FIELD,
                       .role = "GlobalIds",
                       .center = MP_ON_POINTS,
                       .type = MP_INT64,
                       .components = 1},
            vert_ids);
  set_field(w,
            (mp_field){.name = MP_CELL_IDS_FIELD,
                       .role = "GlobalIds",
                       .center = MP_ON_CELLS,
                       .type = MP_INT64,
                       .components = 1},
            cell_ids);
  set_field(w,
            (mp_field){.name = MP_GHOST_FIELD,
                       .role = NULL,
                       .center = MP_ON_POINTS,
                       .type = MP_UINT8,
                       .components = 1},
            vert_flags);
  set_field(w,
            (mp_field){.name = MP_GHOST_FIELD,
                       .role = NULL,
                       .center = MP_ON_CELLS,
                       .type = MP_UINT8,
                       .components = 1},
            cell_flags);
  declare_arrays(w, mesh);

  int pieces = wanted;
  MP_SCRATCH int32_t *cell_to_piece = cut_into_pieces(mesh, &pieces);
  if (pieces < wanted)
    mp_warn("the output has %d partitions, not %d: the mesh has too few cells that lie apart",
            pieces, wanted);
  MP_SCRATCH int32_t *is_used = touch_verts(mesh, NULL, -1);
  MP_SCRATCH int32_t *is_claimed = MP_NEW_ZEROED(int32_t, verts);
  MP_SCRATCH int32_t *holds_cell = MP_NEW(int32_t, cells);
  for (int piece = 0; piece < pieces && mp_agree(); piece++) {
    MP_SCRATCH int32_t *is_touched = touch_verts(mesh, cell_to_piece, piece);
    MP_LAUNCH(mp_hold_cells, cells, mesh->cells, is_touched, cell_to_piece, piece, holds_cell,
              cell_flags);
    MP_SCRATCH int32_t *holds_vert = touch_verts(mesh, holds_cell, true);
    MP_LAUNCH(mp_claim_verts, verts, is_touched, is_used, is_claimed, holds_vert, vert_flags);
    keep_hidden_flags(mesh, MP_ON_POINTS, vert_flags);
    keep_hidden_flags(mesh, MP_ON_CELLS, cell_flags);
    append_piece(w, mesh, holds_vert, holds_cell);
  }
}

void mp_mesh_save_vtkhdf(const mp_mesh *mesh, const mp_output_options *output) {
  const int most_fields = mesh->schema.field_count + 4,
            partitions = (int)MP_MAX(output->partitions, 1);
  MP_HOST_SCRATCH int64_t *counts = MP_HOST_NEW(int64_t, 3 * partitions);
  grid_writer w = {.schema = mesh->schema,
                   .values = MP_HOST_NEW(const void *, most_fields),
                   .points = counts,
                   .cells = counts + partitions,
                   .corners = counts + 2 * partitions};
  w.schema.fields = MP_HOST_NEW(mp_field, most_fields);
  for (int at = 0; at < mesh->schema.field_count; at++) {
    w.schema.fields[at] = mesh->schema.fields[at];
    w.values[at] = mesh->field_values[at];
  }
  if (partitions > 1) {
    declare_and_append_pieces(&w, mesh, partitions);
  } else {
    declare_arrays(&w, mesh);
    append_whole(&w, mesh);
  }
  const mp_vtkhdf_header header = {&w.schema, w.partitions, w.points,
                                   w.cells,   w.corners,    partitions > 1};
  mp_draft draft;
  mp_array_file_write(&w.file,
                      (mp_file_spec){.write_rest = mp_vtkhdf_write_header,
                                     .context = &header,
                                     .label = output->path},
                      (int)output->compression, &draft);
  mp_draft_finish(&draft);
  mp_array_file_free(&w.file);
  free(w.schema.fields);
  free(w.values);
}
