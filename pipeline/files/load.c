#include "pipeline/files/load.h"

#include "io/source/source.h"
#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/base/progress.h"
#include "pipeline/files/assemble.h"
#include "pipeline/files/copies.h"
#include "pipeline/files/load_sets.h"
#include "pipeline/files/row_numbers.h"
#include "pipeline/files/shared_files.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/duplicates.h"

#include <inttypes.h>

bool mp_input_open(mp_source *source, const mp_input_options *options, bool wants_global_fields) {
  const mp_io_comm comm = {mp_rank(), mp_ranks(), mp_comm_gather_all, mp_compare_input_files};
  const bool was_well = mp_agree();
  mp_source_open(source, options, comm, wants_global_fields && mp_rank() == 0);
  // The lowest rank's failure is the one that is shown, so this is seen only if rank 0 had none.
  MP_HOST_SCRATCH char *refusal =
      was_well && mp_rank() > 0 && !mp_current->failure.is_agreed ? mp_take_refusal() : NULL;
  if (refusal)
    mp_fail(MP_BAD_INPUT, "rank %d does not see the files that rank 0 does: %s", mp_rank(),
            refusal);
  mp_compare_input_files(&source->pool.files);
  return mp_agree();
}

uint64_t mp_input_stamp(const mp_source *source) {
  uint64_t stamp = 0;
  for (int at = 0; at < source->pool.files.read_count; at++)
    stamp = mp_hash_pair(stamp, mp_file_stamp(&source->pool.files.read[at]->status));
  mp_comm_broadcast(&stamp, sizeof stamp);
  return stamp;
}

typedef struct {
  const mp_column *column;
  int64_t first;
} column_share;

static void read_window(void *context, int64_t first, int64_t rows, void *window) {
  const column_share *share = context;
  mp_column_read(share->column, share->first + first, rows, window);
  mp_progress_add(rows * (int64_t)mp_column_row_bytes(share->column));
}

// Agreeing after each column makes the error the same on any rank count: the lowest bad row of the
// first bad column.
void *mp_column_load(const mp_column *column, int64_t first, int64_t rows) {
  void *values = mp_alloc(rows, mp_column_row_bytes(column));
  mp_stream_in(values, rows, mp_column_row_bytes(column), read_window,
               &(column_share){column, first});
  mp_agree();
  return values;
}

void mp_mesh_refuse_misfit(const mp_mesh *mesh, const int32_t *lengths, mp_lid cell,
                           const char *where) {
  uint8_t type;
  int32_t corners;
  mp_download(&type, mesh->cells.types + cell, sizeof type);
  mp_download(&corners, lengths + cell, sizeof corners);
  const mp_type_shape shape = mp_shape_of(type);
  mp_fail(MP_BAD_INPUT, "%s: a cell of type %d needs %s%d vertices, but has %d", where, type,
          shape.or_more ? "at least " : "", shape.corners, corners);
}

static void load_cells(mp_mesh *mesh, const mp_source *source) {
  const mp_distribution *own = &mesh->own_cells;
  mesh->cells.types = mp_column_load(&source->types, own->first, own->count);
  MP_SCRATCH int32_t *lengths = mp_column_load(&source->lengths, own->first, own->count);
  const uint64_t misfit = mp_mesh_lay_out_cells(mesh, lengths);
  if (misfit != MP_NOTHING) {
    MP_HOST_SCRATCH char *where = mp_column_locate(&source->types, own->first + (mp_lid)misfit);
    mp_mesh_refuse_misfit(mesh, lengths, (mp_lid)misfit, where);
  }
  MP_FREE(lengths);

  const mp_off corners = mesh->cells.layout.items;
  MP_HOST_SCRATCH int64_t *corner_starts = mp_comm_starts(corners);
  MP_SCRATCH mp_gid *ids = mp_column_load(&source->corners, corner_starts[mp_rank()], corners);
  mp_source_find_rows(source, MP_ON_POINTS, ids, corners);
  mp_mesh_connect_cells(mesh, ids);
}

static void take_from_corners(const mp_mesh *mesh, const mp_source *source, int at, void *values) {
  const mp_column *column = mp_source_corner_column(source, at);
  const mp_off corners = mesh->cells.layout.items;
  MP_HOST_SCRATCH int64_t *starts = mp_comm_starts(corners);
  MP_SCRATCH void *at_corners = mp_column_load(column, starts[mp_rank()], corners);
  MP_SCRATCH mp_gid *ids =
      mp_index_map_to_global(&mesh->verts, mesh->cells.corner_to_vert, corners);
  const mp_stored_field field = {at_corners, (int)mp_number_bytes(column->type), column->components,
                                 true, true};
  if (!mp_take_from_corners(&mesh->verts.own, ids, corners, field, values))
    mp_fail(MP_BAD_INPUT,
            "%s: the field %s is called continuous, but its cells disagree at a point; leave it "
            "out of input.fields",
            source->options->path, source->schema.fields[at].name);
}

static void place_listed_values(const mp_source *source, const mp_listed_field *listed,
                                const mp_distribution *own, void *values) {
  mp_distribution share = mp_distribution_even(listed->rows.rows);
  MP_SCRATCH mp_gid *rows = mp_column_load(&listed->rows, share.first, share.count);
  const mp_field *field = &source->schema.fields[listed->field];
  mp_source_find_rows(source, field->association, rows, share.count);
  if (mp_count_distinct_values((const uint64_t *)rows, &share) < share.total)
    mp_fail(MP_BAD_INPUT,
            "%s: the field %s has two values for one row; leave it out of input.fields",
            source->options->path, field->name);
  MP_SCRATCH void *given = mp_column_load(&listed->values, share.first, share.count);
  mp_scatter scatter = mp_scatter_create(own, rows, share.count);
  mp_scatter_rows(&scatter, given, mp_column_row_bytes(&listed->values), values);
  mp_scatter_free(&scatter);
  mp_distribution_free(&share);
}

// Flags the own rows that the file has no array for. NULL if it has one for all, or if the field is
// real, as NaN then tells.
static uint8_t *flag_uncovered(const mp_column *column, const mp_distribution *own) {
  mp_column flags = {.type = MP_UINT8, .components = 1};
  bool has_gap = false;
  for (int at = 0; at < column->segment_count; at++) {
    const bool is_gap = column->segments[at].read == mp_read_fill;
    has_gap |= is_gap;
    mp_column_append(&flags,
                     (mp_segment){mp_read_constant, column->segments[at].rows, .shift = is_gap});
  }
  uint8_t *is_uncovered = has_gap && !mp_number_is_real(column->type)
                              ? mp_column_load(&flags, own->first, own->count)
                              : NULL;
  mp_column_free(&flags);
  return is_uncovered;
}

// `is_uncovered` gets an entry for each of the mesh's fields, as copies.h needs.
static void load_fields(mp_mesh *mesh, const mp_source *source, uint8_t **is_uncovered) {
  const int id_field = mp_schema_find_global_ids(&source->schema);
  for (int at = 0; at < source->schema.field_count; at++) {
    const mp_field *field = &source->schema.fields[at];
    const bool joins = source->has_partitions &&
                       (at == id_field || strcmp(field->name, MP_GHOST_FIELD) == 0 ||
                        (source->has_row_ids && strcmp(field->name, MP_CELL_IDS_FIELD) == 0));
    if (field->is_temporary && !joins)
      continue;
    const mp_column *column = &source->field_columns[at];
    const mp_distribution *own = mp_mesh_rows(mesh, field->association);
    if (field->association == MP_ON_POINTS ? source->has_partitions : source->schema.has_tag_grids)
      is_uncovered[mesh->schema.field_count] = flag_uncovered(column, own);
    void *values = mp_column_load(column, own->first, own->count);
    if (mp_source_corner_column(source, at))
      take_from_corners(mesh, source, at, values);
    for (int listed = 0; listed < source->listed_field_count; listed++)
      if (source->listed_fields[listed].field == at)
        place_listed_values(source, &source->listed_fields[listed], own, values);
    mp_field as_copies = *field; // Copies of a row are not parts of it, so no rule applies to them.
    as_copies.rule = MP_RULE_BY_DEFAULT;
    mp_mesh_add_field(mesh, as_copies, values);
  }
}

static void adopt_rules(mp_mesh *mesh, const mp_schema *given) {
  for (const mp_field *field = given->fields; field < given->fields + given->field_count; field++) {
    const int at = field->rule == MP_RULE_BY_DEFAULT
                       ? -1
                       : mp_schema_find(&mesh->schema, field->association, field->name);
    if (at >= 0)
      mesh->schema.fields[at].rule = field->rule;
  }
}

void mp_mesh_finish_loading(mp_mesh *mesh, const mp_schema *given) {
  adopt_rules(mesh, given);
  mp_mesh_regularize_cells(mesh);
  for (int at = mesh->schema.field_count - 1; at >= 0; at--)
    if (mesh->schema.fields[at].is_temporary)
      mp_mesh_remove_field(mesh, at);
}

static void assemble(mp_mesh *mesh, const mp_source *source, uint8_t *const *is_uncovered) {
  if (source->schema.has_tag_grids) {
    MP_SCRATCH int32_t *grids =
        mp_column_load(&source->cell_grids, mesh->own_cells.first, mesh->own_cells.count);
    mp_mesh_join_grids(mesh, grids, is_uncovered);
  }
  if (source->has_partitions) {
    const mp_distribution *own = &mesh->verts.own;
    MP_SCRATCH int32_t *blocks = mp_column_load(&source->point_blocks, own->first, own->count);
    MP_SCRATCH int32_t *partitions =
        mp_column_load(&source->point_partitions, own->first, own->count);
    mp_mesh_join_partitions(mesh, blocks, partitions, is_uncovered);
  }
  if (source->has_row_ids)
    mp_mesh_restore_order(mesh);
  if (source->joined_points.rows > 0) {
    mp_distribution share = mp_distribution_even(source->joined_points.rows);
    MP_SCRATCH mp_gid *pairs = mp_column_load(&source->joined_points, share.first, share.count);
    mp_mesh_join_pairs(mesh, pairs, share.count);
    mp_distribution_free(&share);
  }
  if (source->joins_coincident_points)
    mp_mesh_join_coincident_points(mesh);
  if (source->joins_repeated_cells)
    mp_mesh_join_repeated_cells(mesh);
  mp_mesh_drop_plain_numbers(mesh, source);
  mp_mesh_finish_loading(mesh, &source->schema);
  mp_mesh_finish_sets(mesh);
}

static double column_bytes(const mp_column *column) {
  return (double)column->rows * (double)mp_column_row_bytes(column);
}

static double source_bytes(const mp_source *source) {
  double bytes = column_bytes(&source->points) + column_bytes(&source->types) +
                 column_bytes(&source->lengths) + column_bytes(&source->corners);
  for (int at = 0; at < source->schema.field_count; at++)
    bytes += source->schema.fields[at].is_temporary ? 0 : column_bytes(&source->field_columns[at]);
  return bytes;
}

// A tiny file can declare a huge dataset that was never written. That is bad input, and must not be
// reported as a lack of memory.
static void refuse_if_unwritten(const mp_column *column) {
  enum { FEW_ROWS = 1 << 20 };
  for (int at = 0; at < column->segment_count; at++) {
    const mp_dataset *dataset = column->segments[at].dataset;
    if (dataset && column->segments[at].rows > FEW_ROWS && dataset->is_unwritten)
      mp_fail(MP_BAD_INPUT,
              "%s declares %" PRId64 " rows, but none was written; write the file again",
              dataset->label, dataset->rows);
  }
}

bool mp_mesh_load(mp_mesh *mesh, mp_source *source, bool adds_original_ids) {
  refuse_if_unwritten(&source->points);
  refuse_if_unwritten(&source->corners);
  refuse_if_unwritten(&source->types);
  const double bytes = source_bytes(source);
  if (bytes / mp_ranks() > mp_current->budget.bytes_for_a_rank)
    mp_fail_for_memory(bytes / mp_ranks());
  mp_progress_expect_bytes(bytes, mp_ranks());
  *mesh = (mp_mesh){.verts.own = mp_distribution_even(source->points.rows),
                    .own_cells = mp_distribution_even(source->types.rows),
                    .schema = {.point_type = source->schema.point_type,
                               .name = mp_text_copy(source->schema.name),
                               .has_two_coordinates = source->schema.has_two_coordinates,
                               .has_tag_grids = source->schema.has_tag_grids,
                               .has_time = source->schema.has_time,
                               .time = source->schema.time,
                               .periodicity = source->schema.periodicity,
                               .global_fields = source->schema.global_fields,
                               .global_field_count = source->schema.global_field_count}};
  source->schema.global_fields = NULL;
  source->schema.global_field_count = 0;
  mesh->points = mp_column_load(&source->points, mesh->verts.own.first, mesh->verts.own.count);
  load_cells(mesh, source);
  // Beyond the file's: original ids and memberships for points and cells, and sets of faces.
  const int max_fields = source->schema.field_count + 4 + source->sets.set_count;
  MP_HOST_SCRATCH uint8_t **is_uncovered = MP_HOST_NEW(uint8_t *, max_fields);
  load_fields(mesh, source, is_uncovered);
  if (adds_original_ids) {
    mp_mesh_add_original_ids(mesh, MP_ON_POINTS);
    mp_mesh_add_original_ids(mesh, MP_ON_CELLS);
  }
  if (mp_agree())
    mp_mesh_load_sets(mesh, source, is_uncovered);
  if (mp_agree())
    assemble(mesh, source, is_uncovered);
  for (int at = 0; at < max_fields; at++)
    mp_free(is_uncovered[at]);
  const mp_input_file *changed =
      mp_rank() == 0 ? mp_input_files_find_changed(&source->pool.files) : NULL;
  if (changed)
    mp_warn("%s changed while it was read; if that was more than new steps, run the job again",
            changed->path);
  return mp_agree();
}
