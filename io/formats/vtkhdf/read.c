// A VTKHDF block's time steps, partitions and cells.
#include "io/formats/vtkhdf/block.h"

#include "kernels/base/host.h"
#include "kernels/mesh/cell_types.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_PARTITIONS = 1 << 24, MAX_STEPS = 1 << 24 };

// An UnstructuredGrid's cells, or one of a PolyData's four groups.
typedef struct {
  const mp_dataset *offsets, *ids, *types;
  int type;                             // Of all cells, if `types` is NULL.
  const int64_t *cells, *corners;       // For each partition of the step.
  int64_t cell_row, offset_row, id_row; // Where the next partition starts.
} cell_group;

typedef struct {
  int64_t first, count; // The step's partitions, among the rows of the NumberOf datasets.
} partitions;

static const mp_dataset *open_integers(mp_source *source, hid_t group, const char *name) {
  const mp_dataset *dataset = mp_h5_dataset_open(&source->pool, group, name);
  if (dataset &&
      (!dataset->is_numeric || mp_number_is_real(dataset->type) || dataset->components != 1))
    mp_fail(MP_BAD_INPUT, "%s must be one column of integers", dataset->label);
  return mp_failed() ? NULL : dataset;
}

// Returns the counts of the step's partitions. Those of earlier steps lie before that pointer.
static const int64_t *read_counts(const mp_vtkhdf_block *block, hid_t group, const char *name,
                                  partitions parts, int64_t *step_total) {
  const int64_t rows = parts.first + parts.count;
  int64_t *counts = mp_source_keep(block->source, MP_HOST_NEW(int64_t, rows)), sum = 0;
  const mp_dataset *dataset = open_integers(block->source, group, name);
  *step_total = 0;
  if (dataset && mp_vtkhdf_check_rows(block, dataset, 0, rows, "the number of partitions"))
    mp_dataset_read(dataset, 0, rows, MP_INT64, counts);
  for (int64_t row = 0; dataset && row < rows && !mp_failed() &&
                        mp_vtkhdf_check_count(dataset, row, counts[row], sum);
       row++) {
    sum += counts[row];
    *step_total += row >= parts.first ? counts[row] : 0;
  }
  return counts + parts.first;
}

// Offsets has one extra entry for each stored partition. A step may reuse an earlier step's cells,
// so the partitions stored before its own are counted by their cells.
static int64_t partitions_stored_before(const int64_t *step_cells, partitions parts,
                                        int64_t first_cell) {
  const int64_t *cells = step_cells - parts.first;
  int64_t leading_empty = 0;
  while (leading_empty < parts.count && step_cells[leading_empty] == 0)
    leading_empty++;
  int64_t row = 0, sum = 0;
  for (; row < parts.first + leading_empty && sum + cells[row] <= first_cell; row++)
    sum += cells[row];
  return sum == first_cell ? MP_MAX(row - leading_empty, 0) : parts.first;
}

static cell_group open_cell_group(mp_vtkhdf_block *block, hid_t group, partitions parts, int column,
                                  int type) {
  int64_t cells, corners;
  cell_group opened = {.type = type};
  opened.cells = read_counts(block, group, "NumberOfCells", parts, &cells);
  opened.corners = read_counts(block, group, "NumberOfConnectivityIds", parts, &corners);
  opened.offsets = open_integers(block->source, group, "Offsets");
  opened.ids = open_integers(block->source, group, "Connectivity");
  opened.types = type ? NULL : open_integers(block->source, group, "Types");
  opened.cell_row = mp_vtkhdf_step_value(block, "CellOffsets", column, 0);
  opened.id_row = mp_vtkhdf_step_value(block, "ConnectivityIdOffsets", column, 0);
  if (!opened.offsets || !opened.ids || mp_failed())
    return opened;
  opened.offset_row =
      opened.cell_row + partitions_stored_before(opened.cells, parts, opened.cell_row);
  mp_vtkhdf_check_rows(block, opened.ids, opened.id_row, corners, "NumberOfConnectivityIds");
  if (opened.types)
    mp_vtkhdf_check_rows(block, opened.types, opened.cell_row, cells, "NumberOfCells");
  if (cells > 0)
    mp_vtkhdf_check_rows(block, opened.offsets, opened.offset_row, cells + parts.count,
                         "NumberOfCells");
  block->rows[MP_ON_CELLS] += cells;
  block->first_stored[MP_ON_CELLS] += opened.cell_row;
  return opened;
}

static void add_partition_cells(mp_source *source, cell_group *group, int64_t part,
                                int64_t first_point, int64_t points) {
  const int64_t cells = group->cells[part], corners = group->corners[part];
  if (cells == 0 && corners > 0)
    mp_fail(MP_BAD_INPUT,
            "%s has ids for partition %" PRId64 ", which NumberOfCells gives no cells",
            group->ids->label, part);
  mp_column_append(&source->types,
                   (mp_segment){.read = group->types ? mp_read_cell_types : mp_read_constant,
                                .rows = cells,
                                .dataset = group->types ? group->types : group->offsets,
                                .dataset_row = group->types ? group->cell_row : group->offset_row,
                                .shift = group->type,
                                .more = {source->options->path}});
  mp_column_append(&source->lengths, (mp_segment){.read = mp_read_lengths,
                                                  .rows = cells,
                                                  .dataset = group->offsets,
                                                  .dataset_row = group->offset_row,
                                                  .limit = corners});
  mp_column_append(&source->corners, (mp_segment){.read = mp_read_vertex_ids,
                                                  .rows = corners,
                                                  .dataset = group->ids,
                                                  .dataset_row = group->id_row,
                                                  .limit = points,
                                                  .shift = first_point});
  group->cell_row += cells;
  group->offset_row += cells + 1;
  group->id_row += corners;
}

static partitions choose_partitions(mp_vtkhdf_block *block) {
  const mp_dataset *counts = open_integers(block->source, block->root, "NumberOfPoints");
  if (!counts)
    return (partitions){0};
  partitions parts = {0, counts->rows};
  if (block->steps >= 0) {
    parts.count = mp_vtkhdf_step_value(block, "NumberOfParts", 0,
                                       MP_MAX(counts->rows / block->step_count, 1));
    parts.first = mp_vtkhdf_step_value(block, "PartOffsets", 0, 0);
  }
  if (parts.first + parts.count > MAX_PARTITIONS)
    mp_fail(MP_BAD_INPUT, "%s lists more than %d partitions", counts->label, MAX_PARTITIONS);
  return mp_failed() ? (partitions){0} : parts;
}

static int open_cell_groups(mp_vtkhdf_block *block, bool is_polydata, partitions parts,
                            cell_group groups[4]) {
  static const int types[MP_VTKHDF_TOPOLOGIES] = {MP_VERTICES_OF_ANY_KIND, MP_LINE_OF_ANY_KIND,
                                                  MP_POLYGON_OF_ANY_KIND, MP_STRIP};
  int count = 0;
  if (!is_polydata)
    groups[count++] = open_cell_group(block, block->root, parts, 0, 0);
  for (int kind = 0; is_polydata && kind < MP_VTKHDF_TOPOLOGIES; kind++)
    if (mp_h5_has(block->root, mp_vtkhdf_topologies[kind])) {
      MP_H5_SCRATCH const hid_t group =
          mp_h5_require_group(&block->source->pool, block->root, mp_vtkhdf_topologies[kind]);
      groups[count++] = open_cell_group(block, group, parts, kind, types[kind]);
    }
  return count;
}

// The values of a dataset of times; NULL unless it has one for each step.
static double *read_times(mp_source *source, hid_t root, const char *group, const char *name,
                          int64_t count) {
  MP_HOST_SCRATCH char *path = mp_format("%s/%s", group, name);
  if (mp_failed() || !mp_h5_has(root, group) || !mp_h5_has(root, path))
    return NULL;
  const mp_dataset *values = mp_h5_dataset_open(&source->pool, root, path);
  double *times = values && values->is_numeric && mp_dataset_size(values) >= count
                      ? MP_HOST_NEW(double, count)
                      : NULL;
  if (times && !mp_dataset_read_values(values, 0, count, MP_FLOAT64, times))
    times[0] = NAN;
  MP_HOST_SCRATCH char *refusal = mp_take_refusal();
  if (refusal)
    mp_warn("the times are left out: %s", refusal);
  return times;
}

int mp_vtkhdf_add_series(mp_source *source, hid_t root) {
  MP_HOST_SCRATCH char *label = mp_h5_label(root, "Steps");
  if (!mp_h5_has(root, "Steps")) {
    double *time = read_times(source, root, "FieldData", MP_TIME_FIELD, 1);
    return mp_timeline_add(&source->timeline, label, time != NULL, time);
  }
  int64_t count = 0;
  MP_H5_SCRATCH const hid_t steps = mp_h5_require_group(&source->pool, root, "Steps");
  MP_H5_SCRATCH const hid_t attribute = H5Aopen(steps, "NSteps", H5P_DEFAULT);
  MP_H5_SCRATCH const hid_t space = H5Aget_space(attribute);
  if (H5Sget_simple_extent_npoints(space) != 1 ||
      H5Aread(attribute, H5T_NATIVE_INT64, &count) < 0 || count < 1 || count > MAX_STEPS)
    mp_fail(MP_BAD_INPUT, "%s needs an attribute NSteps from 1 to %d", label, MAX_STEPS);
  return mp_timeline_add(&source->timeline, label, mp_failed() ? 0 : count,
                         read_times(source, root, "Steps", "Values", count));
}

void mp_vtkhdf_describe_block(mp_source *source, hid_t root, int series, int number) {
  MP_HOST_SCRATCH char *type = mp_h5_read_text(root, "Type");
  if (!type && H5Aexists(root, "WholeExtent") > 0) // The first files had no Type.
    type = mp_text_copy("ImageData");
  const int64_t step_count = source->timeline.series[series].count;
  const int64_t step = step_count > 0 ? mp_timeline_find_entry(&source->timeline, series, true) : 0;
  if (step < 0)
    return;
  const bool is_polydata = type && strcmp(type, "PolyData") == 0;
  if (type && !is_polydata && strcmp(type, "UnstructuredGrid") != 0) {
    mp_fail(MP_BAD_INPUT,
            "%s: VTKHDF of Type %s%s is not read; save it as an UnstructuredGrid or PolyData",
            source->options->path, type,
            strcmp(type, "ImageData") == 0 || strstr(type, "Rectilinear") ||
                    strcmp(type, "StructuredGrid") == 0
                ? ", a structured grid,"
                : "");
    return;
  }
  MP_H5_SCRATCH const hid_t steps = mp_h5_has(root, "Steps")
                                        ? mp_h5_require_group(&source->pool, root, "Steps")
                                        : H5I_INVALID_HID;
  mp_vtkhdf_block block = {
      source, root,       steps,
      step,   step_count, .first_in_source = {source->points.rows, source->types.rows}};
  const partitions parts = choose_partitions(&block);
  const int64_t *point_counts =
      read_counts(&block, root, "NumberOfPoints", parts, &block.rows[MP_ON_POINTS]);
  int64_t point_row = block.first_stored[MP_ON_POINTS] =
      mp_vtkhdf_step_value(&block, "PointOffsets", 0, 0);
  const mp_dataset *points = mp_h5_dataset_open(&source->pool, root, "Points");
  if (!points ||
      !mp_vtkhdf_check_rows(&block, points, point_row, block.rows[MP_ON_POINTS], "NumberOfPoints"))
    return;
  if (points->rows > 0 && points->components != 3)
    mp_fail(MP_BAD_INPUT, "%s must have three columns", points->label);

  cell_group groups[4];
  const int group_count = open_cell_groups(&block, is_polydata, parts, groups);
  for (int part = 0; part < parts.count && !mp_failed(); point_row += point_counts[part++]) {
    for (int at = 0; at < group_count; at++)
      add_partition_cells(source, &groups[at], part, source->points.rows, point_counts[part]);
    mp_source_add_points(
        source,
        (mp_segment){
            .rows = point_counts[part], .dataset = points, .dataset_row = point_row, .limit = 3},
        number, parts.count > 1 ? part : -1);
  }
  mp_vtkhdf_describe_arrays(&block);
}

static void describe(mp_source *source, hid_t file) {
  source->has_partitions = source->has_row_ids = H5Aexists(file, MP_ROW_IDS_MARK) > 0;
  MP_H5_SCRATCH const hid_t root = mp_h5_require_group(&source->pool, file, "VTKHDF");
  if (root < 0)
    return;
  MP_HOST_SCRATCH char *type = mp_h5_read_text(root, "Type");
  if (type && (strcmp(type, "MultiBlockDataSet") == 0 ||
               strcmp(type, "PartitionedDataSetCollection") == 0)) {
    mp_vtkhdf_describe_composite(source, root);
    return;
  }
  const int series = mp_vtkhdf_add_series(source, root);
  if (mp_source_choose_step(source))
    mp_vtkhdf_describe_block(source, root, series, 0);
}

static bool probe(const mp_input_options *options, hid_t file) {
  (void)options;
  return file >= 0 && mp_h5_has(file, "VTKHDF");
}

const mp_mesh_format mp_vtkhdf_format = {.name = "VTKHDF",
                                         .is_hdf5 = true,
                                         .probe = probe,
                                         .describe = describe,
                                         .holds_series = true,
                                         .suffixes = {".hdf", ".vtkhdf"},
                                         .output_keys = MP_TAKES_PARTITIONS | MP_TAKES_COMPRESSION |
                                                        MP_TAKES_POLYDATA,
                                         .marks_sets = true};
