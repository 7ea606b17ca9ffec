#include "pipeline/load.h"

#include "io/source.h"
#include "kernels/bodies/rows.h"
#include "kernels/host.h"
#include "kernels/memory.h"
#include "pipeline/comm.h"

typedef struct {
  const mp_column *column;
  int64_t first;
} column_share;

static void read_window(void *context, int64_t first, int64_t rows, void *window) {
  const column_share *share = context;
  mp_column_read(share->column, share->first + first, rows, window);
}

// Agreeing after each column makes the error the same on any rank count: the lowest bad row of the
// first bad column.
static void *load_rows(const mp_column *column, int64_t first, int64_t rows) {
  void *values = mp_alloc(rows, mp_column_row_bytes(column));
  mp_stream_in(values, rows, mp_column_row_bytes(column), read_window,
               &(column_share){column, first});
  mp_agree();
  return values;
}

uint64_t mp_mesh_lay_out_cells(mp_mesh *mesh, const int32_t *lengths) {
  const mp_lid cells = mesh->own_cells.count;
  uint64_t extremes[2] = {MP_LAUNCH(mp_extreme_length, cells, lengths, false),
                          MP_LAUNCH(mp_extreme_length, cells, lengths, true)};
  mp_comm_reduce_each(MP_LEAST, extremes, 2);
  const bool is_uniform = extremes[0] == ~extremes[1] && extremes[0] > 0;
  mesh->cells.layout = is_uniform ? mp_ragged_uniform(cells, (int32_t)extremes[0])
                                  : mp_ragged_from_lengths(lengths, cells);
  return MP_LAUNCH(mp_settle_types, cells, mesh->cells.types, lengths);
}

void mp_mesh_connect_cells(mp_mesh *mesh, const mp_gid *corner_to_id) {
  mesh->cells.corner_to_vert =
      mp_verts_localize(&mesh->verts, corner_to_id, mesh->cells.layout.items);
  mp_mesh_topology_changed(mesh);
}

static void refuse_misfit(const mp_mesh *mesh, const mp_source *source, const int32_t *lengths,
                          mp_lid cell) {
  uint8_t type;
  int32_t corners;
  mp_download(&type, mesh->cells.types + cell, sizeof type);
  mp_download(&corners, lengths + cell, sizeof corners);
  MP_HOST_SCRATCH char *where = mp_column_locate(&source->types, mesh->own_cells.first + cell);
  const int wanted = mp_type_corners(type);
  mp_fail(MP_BAD_INPUT, "%s: a cell of type %d needs %s%d vertices, but its offsets give it %d",
          where, type, wanted == MP_ANY_CORNERS ? "at least " : "",
          wanted == MP_ANY_CORNERS ? 3 : wanted, corners);
}

static void load_cells(mp_mesh *mesh, const mp_source *source) {
  const mp_blocks *own = &mesh->own_cells;
  mesh->cells.types = load_rows(&source->types, own->first, own->count);
  MP_SCRATCH int32_t *lengths = load_rows(&source->lengths, own->first, own->count);
  const uint64_t misfit = mp_mesh_lay_out_cells(mesh, lengths);
  if (misfit != MP_NOTHING)
    refuse_misfit(mesh, source, lengths, (mp_lid)misfit);
  MP_FREE(lengths);

  const mp_off corners = mesh->cells.layout.items;
  MP_HOST_SCRATCH int64_t *corner_starts = mp_comm_starts(corners);
  MP_SCRATCH mp_gid *ids = load_rows(&source->corners, corner_starts[mp_rank()], corners);
  mp_mesh_connect_cells(mesh, ids);
}

static void load_fields(mp_mesh *mesh, mp_source *source) {
  mesh->schema = source->schema;
  source->schema = (mp_schema){0};
  mesh->field_values = MP_HOST_NEW(void *, mesh->schema.field_count);
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_blocks *own = mp_mesh_rows(mesh, mesh->schema.fields[at].center);
    mesh->field_values[at] = load_rows(&source->field_columns[at], own->first, own->count);
  }
}

bool mp_mesh_load(mp_mesh *mesh, const char *path) {
  *mesh = (mp_mesh){0};
  mp_source source;
  mp_source_open(&source, path, mp_rank() == 0);
  if (mp_agree()) {
    mesh->verts.own = mp_blocks_even(source.points.rows);
    mesh->own_cells = mp_blocks_even(source.types.rows);
    mesh->points = load_rows(&source.points, mesh->verts.own.first, mesh->verts.own.count);
    load_cells(mesh, &source);
    load_fields(mesh, &source);
  }
  mp_source_close(&source);
  return mp_agree();
}
