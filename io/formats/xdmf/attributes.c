// XDMF's Attributes, which become fields.
#include "io/formats/xdmf/grids.h"

#include "io/dataset/derived.h"
#include "io/formats/xdmf/items.h"
#include "io/text/names.h"
#include "kernels/base/host.h"
#include "kernels/mesh/cell_types.h"

#include <inttypes.h>
#include <stdlib.h>

static void add_global_field(mp_source *source, const char *name, const mp_dataset *values) {
  if (!values->is_numeric || mp_dataset_size(values) > MP_MAX_COMPONENTS ||
      values->components > MP_MAX_COMPONENTS) {
    mp_warn("%s is left out: \"%s\" is not a short list of numbers", values->label, name);
    return;
  }
  mp_global_field field = {
      mp_text_copy(name),
      values->type,
      values->rows,
      (int)values->components,
      mp_host_alloc((size_t)mp_dataset_size(values), mp_number_bytes(values->type)),
      NULL};
  if (mp_dataset_read(values, 0, values->rows, values->type, field.numbers))
    mp_source_add_global_field(source, field, values->label);
  else
    mp_global_field_free(&field);
}

static const mp_dataset *values_of(mp_xdmf_document *document, xmlNode *attribute) {
  if (mp_xdmf_children(document, attribute, "DataItem").count > 1)
    mp_xdmf_warn(NULL, attribute, "as in ParaView, only the first of its DataItems is read");
  return mp_xdmf_item_values(document, mp_xdmf_required_child(document, attribute, "DataItem"));
}

// Whether the column has these values at row `first` already, from a grid that shares the rows.
static bool is_attached(const mp_column *column, const mp_dataset *values, int64_t first) {
  for (int at = column->segment_count - 1; at >= 0 && column->segments[at].column_row >= first;
       at--)
    if (column->segments[at].column_row == first && column->segments[at].dataset &&
        column->segments[at].dataset->identity == values->identity)
      return true;
  return false;
}

static void add_field(mp_source *source, const mp_xdmf_grid *grid, mp_field field,
                      const mp_dataset *values) {
  const mp_xdmf_rows *rows = &grid->rows[field.association];
  const int known = mp_schema_find(&source->schema, field.association, field.name);
  if (!values || (known >= 0 && is_attached(&source->field_columns[known], values, rows->first)))
    return;
  field.type = values->type;
  mp_source_add_field(source, field, rows->first,
                      (mp_segment){.read = mp_read_values, .rows = rows->count, .dataset = values});
}

static void describe_field(mp_xdmf_document *document, const mp_xdmf_grid *grid, xmlNode *node,
                           mp_field field) {
  const mp_xdmf_rows *rows = &grid->rows[field.association];
  const mp_dataset *values = rows->count > 0 ? values_of(document, node) : NULL;
  if (!values)
    return;
  const bool is_padded = rows->stored > rows->count && mp_xdmf_has_rows(values, rows->stored) &&
                         (values->rows == rows->stored || !mp_xdmf_has_rows(values, rows->count));
  if (!is_padded && !mp_xdmf_has_rows(values, rows->count)) {
    mp_xdmf_refuse(node, "%s has %" PRId64 " rows, but the grid has %" PRId64 " %s", values->label,
                   values->rows, rows->count,
                   field.association == MP_ON_CELLS ? "cells" : "points");
    return;
  }
  const int64_t width = mp_dataset_size(values) / (is_padded ? rows->stored : rows->count);
  const char *type = mp_xdmf_attribute(node, "AttributeType", "Type", "");
  field.components = (int)MP_MIN(width, INT32_MAX);
  field.role = mp_xdmf_is(type, "GlobalId") ? "GlobalIds" : NULL;
  field.is_symmetric_tensor = mp_xdmf_is(type, "Tensor6") && width == 6;
  if (field.is_symmetric_tensor)
    values = mp_dataset_permute(values, 6, (const int[]){0, 3, 5, 1, 4, 2});
  add_field(document->source, grid, field, values);
}

// A FiniteElementFunction has a table of each cell's unknowns, and a vector of their values.
typedef enum { CONSTANT_IN_CELLS, LINEAR_IN_CELLS, CONTINUOUS_LINEAR, OTHER_ELEMENT } element_kind;

static element_kind element_of(const mp_xdmf_grid *grid, const xmlNode *node) {
  const char *family = mp_xdmf_attribute(node, "ElementFamily", NULL, "");
  const long degree = strtol(mp_xdmf_attribute(node, "ElementDegree", NULL, "-1"), NULL, 10);
  const bool is_continuous = mp_xdmf_is(family, "CG") || mp_xdmf_is(family, "Q") ||
                             mp_xdmf_is(family, "P") || mp_xdmf_is(family, "Lagrange");
  const bool is_discontinuous = mp_xdmf_is(family, "DG") || mp_xdmf_is(family, "DQ");
  const int type = grid->cell_type;
  const bool has_linear_cells = type == MP_TRIANGLE || type == MP_TET || type == MP_QUAD ||
                                type == MP_HEX ||
                                (type == MP_LINE_OF_ANY_KIND && grid->corners_a_cell == 2);
  if (is_discontinuous && degree == 0 && type)
    return CONSTANT_IN_CELLS;
  if (degree != 1 || !has_linear_cells)
    return OTHER_ELEMENT;
  return is_continuous ? CONTINUOUS_LINEAR : is_discontinuous ? LINEAR_IN_CELLS : OTHER_ELEMENT;
}

// FEniCS lists a cell's unknowns component by component, and the corners of quads and hexes in
// tensor-product order. This lists them corner by corner, in VTK's order.
static const mp_dataset *order_by_corner(const mp_dataset *values, int corners, int components,
                                         bool is_tensor_product) {
  MP_HOST_SCRATCH int *order = MP_HOST_NEW(int, corners *components);
  for (int corner = 0; corner < corners; corner++)
    for (int component = 0; component < components; component++)
      order[corner * components + component] =
          component * corners + (is_tensor_product && corner % 4 >= 2 ? corner ^ 1 : corner);
  return mp_dataset_permute(values, corners * components, order);
}

static void describe_function(mp_xdmf_document *document, const mp_xdmf_grid *grid, xmlNode *node,
                              mp_field field, element_kind element) {
  const int64_t cells = grid->rows[MP_ON_CELLS].count;
  const int corners = element == CONSTANT_IN_CELLS ? 1 : (int)grid->corners_a_cell;
  const mp_xdmf_nodes items = mp_xdmf_children(document, node, "DataItem");
  const mp_dataset *unknowns =
      items.count > 1 ? mp_xdmf_item_values(document, items.nodes[0]) : NULL;
  const mp_dataset *vector = items.count > 1 ? mp_xdmf_item_values(document, items.nodes[1]) : NULL;
  if (cells == 0)
    return;
  const int64_t components = unknowns ? mp_dataset_size(unknowns) / (cells * corners) : 0;
  if (!vector || components < 1 || components > MP_MAX_COMPONENTS / corners ||
      mp_dataset_size(unknowns) != cells * corners * components) {
    mp_xdmf_refuse(node,
                   "it needs two DataItems: the unknowns of each of %" PRId64 " cells, then "
                   "their values",
                   cells);
    return;
  }
  // The table is put in order, not the values, so that the gather sees long runs.
  const bool is_tensor_product =
      corners > 1 && (grid->cell_type == MP_QUAD || grid->cell_type == MP_HEX);
  const mp_dataset *values = mp_dataset_gather(
      vector, order_by_corner(unknowns, corners, (int)components, is_tensor_product));
  field.components = (int)components * (element == LINEAR_IN_CELLS ? corners : 1);
  if (element == LINEAR_IN_CELLS && document->source->pool.files.purpose != MP_FOR_PROTECTION)
    mp_xdmf_warn(NULL, node,
                 "\"%s\" is discontinuous, so it becomes a cell field, with the values at each "
                 "cell's %d corners in turn",
                 field.name, corners);
  if (element != CONTINUOUS_LINEAR)
    add_field(document->source, grid, field, values);
  else if (values)
    mp_source_add_corner_field(
        document->source, field, grid->first_corner,
        (mp_segment){.read = mp_read_values, .rows = cells * corners, .dataset = values});
}

char *mp_xdmf_storable_name(const char *given) {
  return mp_name_without_slashes(given[0] && strcmp(given, ".") != 0 ? given : "unnamed");
}

// Returns false unless the Attribute marks a set, as those of meshpipe's output do.
static bool describe_marks(mp_xdmf_document *document, const mp_xdmf_grid *grid, xmlNode *node,
                           mp_association association) {
  const char *note = mp_xdmf_attribute(node, MP_SET_NOTE, NULL, NULL);
  const mp_xdmf_rows *rows = &grid->rows[association];
  if (!note || !document->source->options->sets)
    return false;
  const mp_dataset *values = rows->count > 0 ? values_of(document, node) : NULL;
  if (rows->count > 0 && (!values || !values->is_numeric || mp_dataset_size(values) != rows->count))
    return false;
  return mp_source_sets_add_noted(
      &document->source->sets, note, association, rows->first,
      (mp_segment){.read = mp_read_values, .rows = rows->count, .dataset = values});
}

static void describe_attribute(mp_xdmf_document *document, const mp_xdmf_grid *grid,
                               xmlNode *node) {
  mp_source *source = document->source;
  const char *given = mp_xdmf_attribute(node, "Name", NULL, "");
  const char *place = mp_xdmf_attribute(node, "Center", NULL, "Node");
  const bool is_function =
      mp_xdmf_is(mp_xdmf_attribute(node, "ItemType", NULL, ""), "FiniteElementFunction");
  const element_kind element = is_function ? element_of(grid, node) : OTHER_ELEMENT;
  MP_HOST_SCRATCH char *name = mp_xdmf_storable_name(given);
  if (!is_function && mp_xdmf_is(place, "Grid")) {
    const mp_dataset *values =
        mp_source_begin_global_field(source) ? values_of(document, node) : NULL;
    if (values)
      add_global_field(source, name, values);
    mp_source_end_global_field(source);
    return;
  }
  const bool on_cells = is_function ? element != CONTINUOUS_LINEAR : mp_xdmf_is(place, "Cell");
  const mp_field field = {.name = name, .association = on_cells ? MP_ON_CELLS : MP_ON_POINTS};
  if (describe_marks(document, grid, node, field.association))
    return;
  const bool is_wanted = mp_source_begin_field(source, name);
  if (is_wanted && strcmp(name, given) != 0 &&
      mp_schema_find(&source->schema, field.association, name) < 0)
    mp_warn("attribute \"%s\" becomes \"%s\", since HDF5 cannot store that name", given, name);
  if (element != OTHER_ELEMENT)
    describe_function(document, grid, node, field, element);
  else if (!is_function && (on_cells || mp_xdmf_is(place, "Node")))
    describe_field(document, grid, node, field);
  else if (is_wanted && is_function)
    mp_xdmf_warn(
        NULL, node,
        "\"%s\" is left out: it has %s elements of degree %s, and only constant and linear "
        "Lagrange elements on linear cells are read",
        given, mp_xdmf_attribute(node, "ElementFamily", NULL, ""),
        mp_xdmf_attribute(node, "ElementDegree", NULL, ""));
  else if (is_wanted)
    mp_xdmf_warn(NULL, node, "\"%s\" is left out: its Center is %s, not Node or Cell", given,
                 place);
  mp_source_end_field(source, field.association, name);
}

void mp_xdmf_describe_attributes(mp_xdmf_document *document, const mp_xdmf_grid *grid) {
  const mp_xdmf_nodes attributes = mp_xdmf_children(document, grid->node, "Attribute");
  for (int at = 0; at < attributes.count && !mp_failed(); at++)
    describe_attribute(document, grid, attributes.nodes[at]);
}
