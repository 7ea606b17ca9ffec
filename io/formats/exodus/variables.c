#include "io/formats/exodus/piece.h"

#ifdef MP_WITH_NETCDF

#include "io/dataset/derived.h"
#include "io/text/names.h"
#include "kernels/base/host.h"

#include <stdlib.h>

// Each is looked for in every block, and among the earlier fields.
static int count_variables(const mp_exodus_piece *piece, const char *dimension) {
  enum { MOST_VARIABLES = 1 << 14 };
  const int count = mp_netcdf_count(&piece->netcdf, dimension);
  if (count > MOST_VARIABLES)
    mp_fail(MP_BAD_INPUT, "%s: %s is %d, and at most %d are read", piece->path, dimension, count,
            MOST_VARIABLES);
  return mp_failed() ? 0 : count;
}

// The name in a table's row, as a field can have it. `stem` is for one that has none.
static char *name_field(const mp_exodus_piece *piece, const char *table, int row,
                        const char *stem) {
  MP_HOST_SCRATCH char *given = mp_netcdf_text(&piece->netcdf, table, row);
  if (!given[0] || strcmp(given, ".") == 0)
    return mp_format("%s%d", stem, row + 1);
  char *name = mp_name_without_slashes(given);
  if (strcmp(name, given) != 0)
    mp_warn("the variable \"%s\" becomes the field \"%s\"", given, name);
  return name;
}

static void add_field(const mp_exodus_piece *piece, const char *name, mp_association association,
                      int64_t first_row, int64_t rows, const mp_dataset *values) {
  if (values && mp_exodus_require_shape(values, rows, values->components))
    mp_source_add_field(piece->source,
                        (mp_field){(char *)name, NULL, association, values->type,
                                   .components = (int)MP_MIN(values->components, INT32_MAX)},
                        first_row, mp_segment_of(values));
}

static int64_t size_of_block(const mp_exodus_piece *piece, int block) {
  return piece->blocks.starts[block + 1] - piece->blocks.starts[block];
}

static void add_block_field(const mp_exodus_piece *piece, const char *name, int block,
                            const mp_dataset *values) {
  add_field(piece, name, MP_ON_CELLS, piece->first_cell + piece->blocks.starts[block],
            size_of_block(piece, block), values);
}

static void add_attributes(const mp_exodus_piece *piece, int block) {
  const mp_netcdf *netcdf = &piece->netcdf;
  const int64_t rows = size_of_block(piece, block);
  const int count = count_variables(piece, MP_EXODUS_NAME("num_att_in_blk%d", block + 1));
  if (rows == 0 || count == 0)
    return;
  const mp_dataset *table = mp_exodus_require_shape(
      mp_netcdf_array(netcdf, MP_EXODUS_NAME("attrib%d", block + 1)), rows, count);
  table = mp_dataset_reshape(table, 0, 2, (int64_t[]){rows, count});
  for (int at = 0; table && !table->is_unwritten && at < count && !mp_failed(); at++) {
    MP_HOST_SCRATCH char *name = name_field(piece, MP_EXODUS_NAME("attrib_name%d", block + 1), at,
                                            MP_EXODUS_ATTRIBUTE_FIELD);
    mp_source_begin_field(piece->source, name);
    add_block_field(piece, name, block,
                    mp_dataset_slab(table, (mp_axis_range[]){{0, 1, rows}, {at, 1, 1}}));
    mp_source_end_field(piece->source, MP_ON_CELLS, name);
  }
}

// Old files have all nodal variables in one array.
static const mp_dataset *open_nodal_values(const mp_exodus_piece *piece, int variable, int count) {
  const mp_netcdf *netcdf = &piece->netcdf;
  const int64_t step = piece->source->timeline.step;
  if (!mp_netcdf_has(netcdf, "vals_nod_var"))
    return mp_netcdf_entry(netcdf, MP_EXODUS_NAME("vals_nod_var%d", variable + 1), step);
  const mp_dataset *all =
      mp_exodus_require_shape(mp_netcdf_entry(netcdf, "vals_nod_var", step), count, piece->nodes);
  return all ? mp_dataset_reshape(all, variable * piece->nodes, 1, &piece->nodes) : NULL;
}

static void add_nodal_variables(const mp_exodus_piece *piece) {
  const int count = piece->nodes > 0 ? count_variables(piece, "num_nod_var") : 0;
  for (int at = 0; at < count && !mp_failed(); at++) {
    MP_HOST_SCRATCH char *name = name_field(piece, "name_nod_var", at, "nodal_variable_");
    mp_source_begin_field(piece->source, name);
    add_field(piece, name, MP_ON_POINTS, piece->first_point, piece->nodes,
              open_nodal_values(piece, at, count));
    mp_source_end_field(piece->source, MP_ON_POINTS, name);
  }
}

static void add_element_variables(const mp_exodus_piece *piece) {
  const mp_netcdf *netcdf = &piece->netcdf;
  const int count = count_variables(piece, "num_elem_var");
  for (int at = 0; at < count && !mp_failed(); at++) {
    MP_HOST_SCRATCH char *name = name_field(piece, "name_elem_var", at, "element_variable_");
    mp_source_begin_field(piece->source, name);
    for (int block = 0; block < piece->blocks.count; block++) {
      if (size_of_block(piece, block) == 0)
        continue;
      const mp_exodus_name values = mp_exodus_format_name("vals_elem_var%deb%d", at + 1, block + 1);
      if (mp_netcdf_has(netcdf, values.text))
        add_block_field(piece, name, block,
                        mp_netcdf_entry(netcdf, values.text, piece->source->timeline.step));
    }
    if (mp_schema_find(&piece->source->schema, MP_ON_CELLS, name) < 0) // No block has values.
      mp_source_add_field(piece->source,
                          (mp_field){name, NULL, MP_ON_CELLS, MP_FLOAT32, .components = 1}, 0,
                          (mp_segment){0});
    mp_source_end_field(piece->source, MP_ON_CELLS, name);
  }
}

void mp_exodus_add_fields(const mp_exodus_piece *piece) {
  for (int block = 0; block < piece->blocks.count && !mp_failed(); block++)
    add_attributes(piece, block);
  if (piece->source->timeline.steps == 0)
    return;
  add_nodal_variables(piece);
  add_element_variables(piece);
}

static void read_global_variables(const mp_exodus_piece *piece) {
  const int count = count_variables(piece, "num_glo_var");
  if (count == 0)
    return;
  const mp_dataset *stored = mp_exodus_require_shape(
      mp_netcdf_entry(&piece->netcdf, "vals_glo_var", piece->source->timeline.step), count, 1);
  MP_HOST_SCRATCH double *values = MP_HOST_NEW(double, count);
  if (!stored || !mp_dataset_read(stored, 0, count, MP_FLOAT64, values))
    return;
  for (int at = 0; at < count; at++)
    mp_source_add_global_field(
        piece->source,
        (mp_global_field){name_field(piece, "name_glo_var", at, "global_variable_"), MP_FLOAT64, 1,
                          1,
                          .numbers = memcpy(MP_HOST_NEW(double, 1), &values[at], sizeof *values)},
        stored->label);
}

void mp_exodus_add_global_variables(const mp_exodus_piece *piece) {
  if (mp_failed() || piece->source->timeline.steps == 0)
    return;
  if (mp_source_begin_global_field(piece->source))
    read_global_variables(piece);
  mp_source_end_global_field(piece->source);
}

#endif
