#include "io/formats/vtk_xml/cells.h"

#include "io/dataset/derived.h"
#include "io/formats/vtk_xml/arrays.h"
#include "kernels/base/host.h"
#include "kernels/mesh/cell_types.h"

#include <inttypes.h>

enum { LAGRANGE_HEX = 72 };

typedef struct {
  const char *name, *count_name;
  int type; // Of all its cells, or 0 if it lists them.
} cell_group;

// `cells` is how many values it must have, unless that is negative.
static const mp_dataset *open_part(const mp_vtk_document *document, const xmlNode *piece,
                                   const cell_group *group, const char *name, int64_t cells) {
  const xmlNode *array = mp_vtk_find_array(document, mp_vtk_child(piece, group->name), name);
  if (!array || mp_vtk_has_strings(array)) {
    MP_VTK_REFUSE(document, piece, "this Piece's %s lack the numbers \"%s\"", group->name, name);
    return NULL;
  }
  const mp_dataset *values = mp_vtk_open_values(document, array);
  if (values && cells >= 0 && values->rows != cells)
    mp_fail(MP_BAD_INPUT, "%s has %" PRId64 " values, but %s is %" PRId64, values->label,
            values->rows, group->count_name, cells);
  return mp_failed() ? NULL : values;
}

static bool read_offsets(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  const int zeros = first < 0;
  memset(out, 0, (size_t)zeros * sizeof(int64_t));
  return mp_dataset_read_values(((const mp_derived_dataset *)dataset)->parts[0], first + zeros,
                                count - zeros, MP_INT64, (int64_t *)out + zeros);
}

// The file has only where each cell ends. The leading 0 becomes row -1, so that a message gives the
// file's own row.
static mp_segment lengths_of(const mp_dataset *ends, int64_t corners) {
  static const mp_dataset_kind kind = {.read_values = read_offsets, .release = mp_derived_release};
  mp_dataset *offsets = mp_derived_new(&kind, sizeof(mp_derived_dataset), NULL, 0, &ends, 1);
  if (!offsets)
    return (mp_segment){0};
  offsets->type = MP_INT64;
  mp_dataset_set_shape(offsets, 1, &ends->rows);
  return (mp_segment){mp_read_lengths, ends->rows, offsets, .dataset_row = -1, .limit = corners};
}

// Before version 2.1 of the format, two edges of a Lagrange hex were in each other's place.
static void read_old_types(const mp_column *column, const mp_segment *segment, int64_t first,
                           int64_t rows, void *out) {
  mp_read_cell_types(column, segment, first, rows, out);
  const uint8_t *found = mp_failed() ? NULL : memchr(out, LAGRANGE_HEX, (size_t)rows);
  if (found)
    mp_fail(MP_BAD_INPUT,
            "%s, row %" PRId64 ": Lagrange hexes in the node order of VTK 8 are not read; open the "
            "file in a later VTK or ParaView, and save it again",
            segment->dataset->label, first + (found - (const uint8_t *)out));
}

static void describe_group(const mp_vtk_document *document, const xmlNode *piece,
                           const cell_group *group, int64_t first_point) {
  const int64_t cells = mp_vtk_count(document, piece, group->count_name, group->type ? 0 : -1);
  if (cells == 0)
    return;
  const mp_dataset *ends = open_part(document, piece, group, "offsets", cells);
  const mp_dataset *ids = open_part(document, piece, group, "connectivity", -1);
  const mp_dataset *types = group->type ? ends : open_part(document, piece, group, "types", cells);
  if (!ends || !ids || !types)
    return;
  mp_source *source = document->source;
  mp_column_append(&source->types,
                   (mp_segment){.read = group->type               ? mp_read_constant
                                        : document->version < 2.1 ? read_old_types
                                                                  : mp_read_cell_types,
                                .rows = cells,
                                .dataset = types,
                                .shift = group->type,
                                .more = {source->options->path}});
  mp_column_append(&source->lengths, lengths_of(ends, ids->rows));
  mp_column_append(&source->corners, (mp_segment){.read = mp_read_vertex_ids,
                                                  .rows = ids->rows,
                                                  .dataset = ids,
                                                  .limit = source->points.rows - first_point,
                                                  .shift = first_point});
}

static void refuse_polyhedra(const mp_vtk_document *document, const xmlNode *cells) {
  const xmlNode *array = mp_vtk_find_array(document, cells, "faces");
  if (!array)
    array = mp_vtk_find_array(document, cells, "face_connectivity");
  const mp_dataset *faces = array ? mp_vtk_open_values(document, array) : NULL;
  if (faces && faces->rows > 0)
    mp_fail(MP_BAD_INPUT, "%s: polyhedra are not read; split them with ParaView's Tetrahedralize",
            faces->label);
}

void mp_vtk_describe_cells(const mp_vtk_document *document, const xmlNode *piece,
                           int64_t first_point) {
  static const cell_group of_grid = {"Cells", "NumberOfCells", 0};
  // In the order of CellData's rows. VTK writes the elements in another.
  static const cell_group of_polydata[] = {{"Verts", "NumberOfVerts", MP_VERTICES_OF_ANY_KIND},
                                           {"Lines", "NumberOfLines", MP_LINE_OF_ANY_KIND},
                                           {"Polys", "NumberOfPolys", MP_POLYGON_OF_ANY_KIND},
                                           {"Strips", "NumberOfStrips", MP_STRIP}};
  if (strcmp(document->type, "PolyData") != 0) {
    refuse_polyhedra(document, mp_vtk_child(piece, of_grid.name));
    describe_group(document, piece, &of_grid, first_point);
    return;
  }
  for (int at = 0; at < MP_COUNT_OF(of_polydata); at++)
    describe_group(document, piece, &of_polydata[at], first_point);
}
