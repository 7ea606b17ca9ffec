#include "io/formats/exodus/piece.h"

#ifdef MP_WITH_NETCDF

#include "io/dataset/derived.h"
#include "io/dataset/stored.h"
#include "kernels/base/host.h"

#include <inttypes.h>
#include <strings.h>

const mp_dataset *mp_exodus_require_shape(const mp_dataset *dataset, int64_t rows, int64_t width) {
  if (dataset && (dataset->rows != rows || dataset->components != width))
    mp_fail(MP_BAD_INPUT,
            "%s has %" PRId64 " rows of %" PRId64 " values, and must have %" PRId64 " of %" PRId64,
            dataset->label, dataset->rows, dataset->components, rows, width);
  return mp_failed() ? NULL : dataset;
}

static void add_points(const mp_exodus_piece *piece, int partition) {
  const mp_netcdf *netcdf = &piece->netcdf;
  const mp_dataset *axes[3];
  for (int axis = 0; axis < piece->axes; axis++)
    axes[axis] = mp_exodus_require_shape(
        mp_netcdf_has(netcdf, "coord")
            ? mp_netcdf_entry(netcdf, "coord", axis)
            : mp_netcdf_array(netcdf, MP_EXODUS_NAME("coord%c", 'x' + axis)),
        piece->nodes, 1);
  MP_HOST_SCRATCH char *label = mp_format("%s: the coordinates", piece->path);
  if (piece->axes == 1)
    axes[1] = mp_dataset_of_memory(netcdf->pool, label, MP_FLOAT32, MP_HOST_NEW(float, 1), 1);
  const int width = MP_MAX(piece->axes, 2);
  const mp_dataset *points = mp_dataset_interleave(label, axes, width);
  if (points)
    mp_source_add_points(piece->source,
                         (mp_segment){.rows = piece->nodes, .dataset = points, .limit = width}, 0,
                         partition);
}

static mp_exodus_element identify(const mp_exodus_piece *piece, const char *variable,
                                  int64_t width) {
  MP_HOST_SCRATCH char *spelling = mp_netcdf_attribute(&piece->netcdf, variable, "elem_type");
  const mp_exodus_element element = mp_exodus_identify(spelling, width, piece->axes);
  if (strcasecmp(spelling, "NFACED") == 0 || strcasecmp(spelling, "NSIDED") == 0)
    mp_fail(MP_BAD_INPUT, "%s: %s: polygons and polyhedra (%s) are not read; triangulate the mesh",
            piece->path, variable, spelling);
  else if (!element.type)
    mp_fail(MP_BAD_INPUT, "%s: %s: elements of the type \"%s\" with %" PRId64 " nodes are not read",
            piece->path, variable, spelling, width);
  else if (element.length < width)
    mp_warn("%s elements are read as %s; their other nodes stay as points of no cell", spelling,
            mp_type_name(element.type));
  return element;
}

static mp_exodus_element add_cells(const mp_exodus_piece *piece, int place, int64_t rows) {
  const mp_netcdf *netcdf = &piece->netcdf;
  const mp_exodus_name name = mp_exodus_format_name("connect%d", place);
  const mp_exodus_name of_faces = mp_exodus_format_name("facconn%d", place);
  if (!mp_netcdf_has(netcdf, name.text) && mp_netcdf_has(netcdf, of_faces.text))
    return identify(piece, of_faces.text, 0);
  const mp_dataset *ids = mp_netcdf_array(netcdf, name.text);
  if (!ids)
    return (mp_exodus_element){0};
  const mp_exodus_element element = identify(piece, name.text, ids->components);
  ids = mp_exodus_require_shape(ids, rows, ids->components);
  if (ids && element.length < ids->components)
    ids = mp_dataset_slab(mp_dataset_reshape(ids, 0, 2, (int64_t[]){rows, ids->components}),
                          (mp_axis_range[]){{0, 1, rows}, {0, 1, element.length}});
  if (ids && element.order)
    ids = mp_dataset_permute(ids, element.length, element.order);
  if (ids)
    mp_source_add_uniform_cells(
        piece->source, element.type, element.length,
        (mp_segment){
            .dataset = ids, .base = 1, .limit = piece->nodes, .shift = piece->first_point});
  return element;
}

static void add_blocks(mp_exodus_piece *piece) {
  mp_exodus_blocks *blocks = &piece->blocks;
  blocks->count = mp_netcdf_count(&piece->netcdf, mp_exodus_sets[MP_BLOCK].count);
  blocks->starts = mp_source_keep(piece->source, MP_HOST_NEW(int64_t, blocks->count + 1));
  blocks->elements = mp_source_keep(piece->source, MP_HOST_NEW(mp_exodus_element, blocks->count));
  for (int at = 0; at < blocks->count && !mp_failed(); at++) {
    const int64_t rows = mp_netcdf_length(
        &piece->netcdf, MP_EXODUS_NAME("%s%d", mp_exodus_sets[MP_BLOCK].size, at + 1));
    if (rows > 0)
      blocks->elements[at] = add_cells(piece, at + 1, rows);
    blocks->starts[at + 1] = blocks->starts[at] + rows;
  }
  if (blocks->starts[blocks->count] != piece->elements)
    mp_fail(MP_BAD_INPUT, "%s: num_elem is %" PRId64 ", but the blocks have %" PRId64 " elements",
            piece->path, piece->elements, blocks->starts[blocks->count]);
}

static void add_numbers(const mp_exodus_piece *piece, mp_association association,
                        const char *variable, int64_t first_row, int64_t rows) {
  if (rows == 0 || !mp_netcdf_has(&piece->netcdf, variable))
    return;
  const mp_dataset *numbers =
      mp_exodus_require_shape(mp_netcdf_array(&piece->netcdf, variable), rows, 1);
  if (numbers && !numbers->is_unwritten) // Some writers define a map, and never fill it.
    mp_source_add_numbers(piece->source, association, first_row, mp_segment_of(numbers));
}

void mp_exodus_add_mesh(mp_exodus_piece *piece, int partition) {
  if (piece->nodes > 0)
    add_points(piece, partition);
  add_blocks(piece);
  add_numbers(piece, MP_ON_POINTS, "node_num_map", piece->first_point, piece->nodes);
  add_numbers(piece, MP_ON_CELLS, "elem_num_map", piece->first_cell, piece->elements);
}

#endif
