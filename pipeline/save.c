// Rank 0 lays out the file through HDF5 and reserves its space. Every rank then writes its rows at
// their addresses. Collective MPI-IO is no faster, and on a full disk it hangs or loses data
// without an error.
#include "pipeline/save.h"

#include "io/files.h"
#include "io/vtkhdf.h"
#include "kernels/bodies/rows.h"
#include "kernels/host.h"
#include "kernels/memory.h"
#include "pipeline/comm.h"

typedef struct {
  mp_writer writer;
  int64_t *addresses;
} open_output;

typedef struct {
  const mp_writer *writer;
  int64_t address;
  size_t row_bytes;
} array_share;

static void write_window(void *context, int64_t first, int64_t rows, void *window) {
  const array_share *share = context;
  mp_writer_put(share->writer, share->address + first * (int64_t)share->row_bytes, window,
                (size_t)rows * share->row_bytes);
}

static void write_rows(const open_output *output, int array, int64_t first, int64_t rows,
                       const void *values, size_t row_bytes) {
  array_share share = {&output->writer, output->addresses[array] + first * (int64_t)row_bytes,
                       row_bytes};
  mp_stream_out(values, rows, row_bytes, write_window, &share);
}

static void write_points(const open_output *output, const mp_mesh *mesh) {
  const mp_blocks *own = &mesh->verts.own;
  if (mesh->schema.point_type == MP_FLOAT64) {
    write_rows(output, MP_ARRAY_POINTS, own->first, own->count, mesh->points, 3 * sizeof(double));
    return;
  }
  MP_SCRATCH float *narrow = MP_NEW(float, 3 * (int64_t)own->count);
  MP_LAUNCH(mp_narrow_reals, 3 * (int64_t)own->count, mesh->points, narrow);
  write_rows(output, MP_ARRAY_POINTS, own->first, own->count, narrow, 3 * sizeof(float));
}

static void write_cells(const open_output *output, const mp_mesh *mesh, mp_off first_corner,
                        mp_number_type index_type) {
  const mp_blocks *own = &mesh->own_cells;
  const mp_cells *cells = &mesh->cells;
  const size_t index_bytes = mp_number_bytes(index_type);
  const int64_t offsets = own->count + (mp_rank() == mp_ranks() - 1); // The last closes the list.
  write_rows(output, MP_ARRAY_TYPES, own->first, own->count, cells->types, sizeof *cells->types);

  MP_SCRATCH void *values = mp_alloc(MP_MAX(offsets, cells->layout.items), index_bytes);
  const mp_stored_indices stored = {values, index_type == MP_INT64};
  MP_LAUNCH(mp_store_offsets, offsets, cells->layout, first_corner, stored);
  write_rows(output, MP_ARRAY_OFFSETS, own->first, offsets, values, index_bytes);
  MP_LAUNCH(mp_store_corners, cells->layout.items, cells->corner_to_vert,
            mp_verts_ids(&mesh->verts), stored);
  write_rows(output, MP_ARRAY_CONNECTIVITY, first_corner, cells->layout.items, values, index_bytes);
}

static void write_fields(const open_output *output, const mp_mesh *mesh) {
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    const mp_blocks *own = mp_mesh_rows(mesh, field->center);
    write_rows(output, MP_ARRAY_FIELDS + at, own->first, own->count, mesh->field_values[at],
               mp_field_row_bytes(field));
  }
}

bool mp_mesh_check_output(const char *path) {
  if (!mp_path_has_suffix(path, ".hdf") && !mp_path_has_suffix(path, ".vtkhdf"))
    return mp_fail(MP_BAD_INPUT, "%s: the output's name must end in .hdf or .vtkhdf", path);
  return mp_path_check_writable(path, "output");
}

bool mp_mesh_save(const mp_mesh *mesh, const char *path) {
  MP_HOST_SCRATCH int64_t *corner_starts = mp_comm_starts(mesh->cells.layout.items);
  const mp_vtkhdf_header header = {&mesh->schema, mesh->verts.own.total, mesh->own_cells.total,
                                   corner_starts[mp_ranks()]};
  const size_t arrays = MP_ARRAY_FIELDS + (size_t)mesh->schema.field_count;
  MP_HOST_SCRATCH int64_t *addresses = MP_HOST_NEW(int64_t, arrays);
  mp_draft draft = {0};
  if (mp_rank() == 0 && mp_draft_create(&draft, path) &&
      mp_vtkhdf_create(draft.path, path, &header, addresses))
    mp_draft_reserve(&draft);
  size_t path_bytes = draft.path ? strlen(draft.path) : 0;
  MP_HOST_SCRATCH char *draft_path = mp_comm_broadcast_text(draft.path, &path_bytes);
  mp_comm_broadcast(addresses, arrays * sizeof *addresses);

  open_output output = {mp_writer_open(draft_path, path), addresses};
  write_points(&output, mesh);
  write_cells(&output, mesh, corner_starts[mp_rank()], mp_vtkhdf_index_type(&header));
  write_fields(&output, mesh);
  mp_writer_close(&output.writer);
  mp_agree();
  mp_draft_finish(&draft);
  return mp_agree();
}
