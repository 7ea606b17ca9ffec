// An open mesh file, as columns from which each rank reads its own rows. The file's partitions,
// blocks and grids lie end to end in them; pipeline/files/assemble.h then makes one mesh of those.
#pragma once

#include "io/config/keys.h"
#include "io/source/column.h"
#include "io/source/sets.h"
#include "io/source/timeline.h"

// Partitioned output has these fields, which give each row's place in the whole mesh. An attribute
// of the file's root says so, and the reader then restores that order and drops them.
#define MP_POINT_IDS_FIELD "vtkGlobalPointIds"
#define MP_CELL_IDS_FIELD "vtkGlobalCellIds"
#define MP_ROW_IDS_MARK "meshpipe_row_ids"

// A job's [input] table.
typedef struct {
  const char *path;
  int64_t step; // -1 for the last, which MP_CHOSEN_WORD opens too
  double time;  // NaN unless it chooses the step
  const char *grid;
  mp_setting *fields;
  const char *points, *cells;
  int cell_type;
  int64_t index_base;
  mp_setting *point_fields, *cell_fields;
  mp_setting *field_rules, *periodic;
  bool sets;
  bool is_series;    // The job runs on every step, and `step` is the one under way.
  bool shares_rules; // They are for several files, so each need not have all their fields.
  const struct mp_mesh_arrays *arrays; // If a caller gives those in place of a file.
} mp_input_options;

// The ranks that open a file together.
typedef struct {
  int rank, ranks;
  // Every rank's items in rank order; or none, if any rank has failed.
  void *(*gather_all)(const void *items, int count, size_t item_bytes, int *total);
  // Fails on all ranks unless they see the same bytes in the files that they read.
  void (*compare_files)(mp_input_files *files);
} mp_io_comm;

typedef struct {
  int64_t first, count;
} mp_io_share;

// This rank's part of `total` items that the ranks divide evenly, in rank order.
static inline mp_io_share mp_io_share_of(const mp_io_comm *comm, int64_t total) {
  const int64_t first = total * comm->rank / comm->ranks;
  return (mp_io_share){first, total * (comm->rank + 1) / comm->ranks - first};
}

// Collective. Whether any rank's flag is set. False after a failure.
bool mp_io_any(const mp_io_comm *comm, bool flag);

// A point field that the file gives at each cell's corners.
typedef struct {
  int field;
  mp_column values; // A row for each of the source's corners; NaN where the field has none.
} mp_corner_field;

// A field that the file gives for listed rows. The others get the fill value.
typedef struct {
  int field;
  mp_column rows; // An int64 for each listed row.
  mp_column values;
} mp_listed_field;

// The fields that hold the file's own numbers for its points and cells, by association.
extern const char *const mp_number_fields[2];

// A field that could not be opened. That fails the job only if it wants the field.
typedef struct {
  mp_association association;
  char *name, *message;
} mp_refused_field;

typedef struct {
  const mp_input_options *options;
  mp_io_comm comm;
  bool wants_global_fields;
  const char *format;
  mp_timeline timeline;
  char **grids; // The names that input.grid could choose.
  int grid_count;

  mp_schema schema;
  mp_column points;         // three doubles a point
  mp_column types;          // a uint8 a cell
  mp_column lengths;        // an int32 a cell: its number of corners
  mp_column corners;        // an int64 a corner: its vertex's row
  mp_column *field_columns; // One for each of the schema's fields.
  int column_count;
  mp_corner_field *corner_fields;
  mp_refused_field *refused_fields;
  int corner_field_count, refused_field_count;
  mp_listed_field *listed_fields;
  int listed_field_count;

  mp_column numbers[2]; // See mp_source_add_numbers.
  // Corners, sets and listed fields name rows by those numbers, so every row must have one.
  bool names_rows_by_number;

  // Copies of a point in two partitions of one block are one point. These give an int32 for each
  // point: its block, and its partition, which is -1 if the block has no other.
  bool has_partitions;
  bool has_row_ids; // See MP_ROW_IDS_MARK.
  mp_column point_blocks, point_partitions;

  // With schema.has_tag_grids, copies of a cell in two grids are one cell. An int32 for each cell.
  mp_column cell_grids;

  // Rows that become one, after all else.
  mp_column joined_points; // Two int64 rows for each pair.
  bool joins_coincident_points;
  bool joins_repeated_cells; // They have the same type and vertices.

  bool has_fixed_mesh; // The format lets only the fields change between steps.
  mp_source_sets sets;
  mp_dataset_pool pool; // Everything that the columns refer to.
  void **allocations;
  int allocation_count;
} mp_source;

// An empty source, for a format's reader to describe a file in.
void mp_source_begin(mp_source *source, const mp_input_options *options, mp_io_comm comm,
                     bool wants_global_fields);
void mp_source_close(mp_source *source);

// The rest is for the format readers.

// Returns `allocation`, which is freed when the source closes.
void *mp_source_keep(mp_source *source, MP_TAKES void *allocation);

// Chooses the step to read. Call it once the timeline has all series.
bool mp_source_choose_step(mp_source *source);

// Notes a grid's name. Returns whether the job wants that grid.
bool mp_source_offer_grid(mp_source *source, const char *name);

// Appends points. `coordinates` is set up as mp_read_coordinates needs.
void mp_source_add_points(mp_source *source, mp_segment coordinates, int block, int partition);

// Appends cells of one type, with `width` ids each. `ids` is set up as mp_read_vertex_ids needs.
void mp_source_add_uniform_cells(mp_source *source, int type, int64_t width, mp_segment ids);

// The segment that reads all of a dataset's rows as they are. It is empty if the dataset is NULL.
static inline mp_segment mp_segment_of(const mp_dataset *dataset) {
  return (mp_segment){mp_read_values, dataset ? dataset->rows : 0, .dataset = dataset};
}

// Whether input.fields names it.
bool mp_source_is_field_named(const mp_source *source, const char *name);

// Call before opening a field. Returns whether the job may want it.
bool mp_source_begin_field(mp_source *source, const char *name);

// Call after opening a field. Defers its error, so that an unwanted field cannot stop the job.
void mp_source_end_field(mp_source *source, mp_association association, const char *name);

// Call before reading a global field. Returns whether this rank is to read it.
bool mp_source_begin_global_field(mp_source *source);

// Call after reading a global field. Turns its error into a warning.
void mp_source_end_global_field(mp_source *source);

// Gives a field its rows from `first_row` on; rows that it never gets are filled. Returns false,
// with a warning, if they cannot be carried.
bool mp_source_add_field(mp_source *source, mp_field field, int64_t first_row, mp_segment values);

// As mp_source_add_field, for a point field given at the corners from `first_corner` on.
void mp_source_add_corner_field(mp_source *source, mp_field field, int64_t first_corner,
                                mp_segment values);

// As mp_source_add_field, for the rows that `rows` lists. Call it once the source has all its rows.
// Calls for one field add up.
void mp_source_add_listed_field(mp_source *source, mp_field field, mp_segment rows,
                                mp_segment values);

// Gives the rows from `first_row` on the numbers that users know them by. They become a field of
// ids, unless they only count from 1.
void mp_source_add_numbers(mp_source *source, mp_association association, int64_t first_row,
                           mp_segment numbers);

// Pads every field to its full length with the fill value.
void mp_source_fill_fields(mp_source *source);

// The values at the corners, if that is how the file gives this field. Otherwise NULL.
mp_column *mp_source_corner_column(const mp_source *source, int field);

// Whether the field's own column has all its values.
bool mp_source_is_column_whole(const mp_source *source, int field);

// Adds the field to the schema; or drops it, with a warning, if its name is in use.
void mp_source_add_global_field(mp_source *source, MP_TAKES mp_global_field global_field,
                                const char *label);
