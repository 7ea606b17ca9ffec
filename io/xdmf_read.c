// XDMF's grids. Those that name the same geometry share its points, and those that also name the
// same topology share its cells.
#include "io/xdmf_document.h"

#include "io/foreign.h"
#include "kernels/cell_types.h"
#include "kernels/host.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

enum { MOST_GRID_DEPTH = 16 };

const mp_xdmf_cell_kind mp_xdmf_cell_kinds[] = {
    {"Triangle", NULL, 4, MP_TRIANGLE, 3},
    {"Tetrahedron", NULL, 6, MP_TET, 4},
    {"Quadrilateral", NULL, 5, MP_QUAD, 4},
    {"Hexahedron", NULL, 9, MP_HEX, 8},
    {"Wedge", NULL, 8, MP_WEDGE, 6},
    {"Pyramid", NULL, 7, MP_PYRAMID, 5},
    {"Polyvertex", NULL, 1, MP_VERTICES_OF_ANY_KIND, 0},
    {"Polyline", NULL, 2, MP_LINE_OF_ANY_KIND, 0},
    {"Polygon", NULL, 3, MP_POLYGON, 0},
    {"Edge_3", NULL, 34, 21, 3},
    {"Quadrilateral_9", "Quad_9", 35, 28, 9},
    {"Triangle_6", "Tri_6", 36, 22, 6},
    {"Quadrilateral_8", "Quad_8", 37, 23, 8},
    {"Tetrahedron_10", "Tet_10", 38, 24, 10},
    {"Pyramid_13", NULL, 39, 27, 13},
    {"Wedge_15", NULL, 40, 26, 15},
    {"Wedge_18", NULL, 41, 32, 18},
    {"Hexahedron_20", "Hex_20", 48, 25, 20},
    {"Hexahedron_24", "Hex_24", 49, 33, 24},
    {"Hexahedron_27", "Hex_27", 50, 29, 27},
    {"Triangle_10", NULL, 0, 69, 10}, // DOLFINx's own, in the order of VTK's Lagrange cells.
    {"Quadrilateral_16", NULL, 0, 70, 16},
    {"Tetrahedron_20", NULL, 0, 71, 20},
    {0},
};

// A run of the source's points or cells, and the stored values that it came from.
typedef struct {
  const mp_dataset *dataset;
  int64_t first_point; // Tells one topology over two geometries apart.
  int64_t first, rows;
} run;

typedef struct {
  xmlNode *node;
  const char *name;
  int partition;
  run runs[2]; // By mp_center.
} grid;

typedef struct {
  mp_xdmf_document document;
  grid *grids;
  run *known[2];
  int grid_count, known_count[2];
} reader;

static bool is(const char *text, const char *word) {
  return word && strcasecmp(text, word) == 0;
}

static bool check_collection(mp_xdmf_document *document, const xmlNode *node, const char *kind,
                             int depth) {
  if (is(kind, "Subset"))
    return mp_xdmf_refuse(document, node,
                          "Subset grids are not read; choose another with input.grid");
  return (depth < MOST_GRID_DEPTH && document->includes_left-- > 0) ||
         mp_xdmf_refuse(document, node, "grids include each other, or nest too deep");
}

// Lists the uniform grids under `node` that the job wants. `partition` is -1 outside a Spatial
// collection.
static void collect_grids(reader *r, xmlNode *node, bool is_wanted, int partition, int depth) {
  mp_xdmf_document *document = &r->document;
  mp_source *source = document->source;
  const char *name = mp_xdmf_attribute(document, node, "Name", NULL, NULL);
  is_wanted |= name && mp_source_offer_grid(source, name);
  const mp_xdmf_nodes children = mp_xdmf_children(document, node, "Grid");
  const char *kind = mp_xdmf_attribute(document, node, "GridType", NULL,
                                       children.count > 0 ? "Collection" : "Uniform");
  if (is(kind, "Uniform") || (is(kind, "Subset") && !is_wanted)) {
    if (is_wanted)
      *MP_APPEND(r->grids, r->grid_count) =
          (grid){.node = node, .name = name ? name : "", .partition = partition};
    return;
  }
  if (!check_collection(document, node, kind, depth))
    return;
  const char *collection = mp_xdmf_attribute(document, node, "CollectionType", NULL, "");
  if (is(collection, "Temporal") && children.count > 0) {
    // A series of one step, such as a static mesh, goes with every step of the others.
    const bool has_choice = children.count > 1 && is_wanted;
    if (!has_choice || mp_source_choose_step(source, children.count))
      collect_grids(r, children.nodes[has_choice ? source->step : children.count - 1], is_wanted,
                    partition, depth + 1);
    return;
  }
  for (int at = 0; at < children.count && !mp_failed(); at++)
    collect_grids(r, children.nodes[at], is_wanted,
                  is(collection, "Spatial") && children.count > 1 ? r->grid_count : partition,
                  depth + 1);
}

static xmlNode *only_child(reader *r, xmlNode *parent, const char *name) {
  const mp_xdmf_nodes found = mp_xdmf_children(&r->document, parent, name);
  if (found.count > 0)
    return mp_xdmf_dereference(&r->document, found.nodes[0]);
  mp_xdmf_refuse(&r->document, parent, "it needs a %s", name);
  return NULL;
}

static bool find_run(const reader *r, mp_center center, run *wanted) {
  for (const run *known = r->known[center]; known < r->known[center] + r->known_count[center];
       known++)
    if (known->dataset == wanted->dataset && known->first_point == wanted->first_point) {
      *wanted = *known;
      return true;
    }
  return false;
}

static void describe_geometry(reader *r, grid *g) {
  mp_xdmf_document *document = &r->document;
  xmlNode *node = only_child(r, g->node, "Geometry");
  if (!node)
    return;
  const char *kind = mp_xdmf_attribute(document, node, "GeometryType", "Type", "XYZ");
  const int width = is(kind, "XYZ") ? 3 : is(kind, "XY") ? 2 : 1;
  const int wanted_items = width > 1 ? 1 : is(kind, "X_Y_Z") ? 3 : is(kind, "X_Y") ? 2 : 0;
  const mp_xdmf_nodes items = mp_xdmf_children(document, node, "DataItem");
  if (wanted_items == 0 || items.count != wanted_items) {
    mp_xdmf_refuse(document, node,
                   wanted_items
                       ? "type %s has the wrong number of DataItems"
                       : "type %s is a structured grid; convert it with ParaView's Clean to Grid",
                   kind);
    return;
  }
  const mp_dataset *axes[3] = {0};
  for (int at = 0; at < items.count; at++) {
    axes[at] = mp_xdmf_item_values(document, items.nodes[at]);
    if (!axes[at])
      return;
  }
  for (int at = 0; at < items.count; at++)
    if (mp_dataset_size(axes[at]) != mp_dataset_size(axes[0]) ||
        mp_dataset_size(axes[at]) % width != 0 ||
        (width > 1 && axes[at]->components != 1 && axes[at]->components != width))
      mp_xdmf_refuse(document, node, "the shape of %s does not suit type %s", axes[at]->label,
                     kind);
  run *points = &g->runs[MP_ON_POINTS];
  *points = (run){axes[0], 0, document->source->points.rows, mp_dataset_size(axes[0]) / width};
  if (find_run(r, MP_ON_POINTS, points))
    return;
  *MP_APPEND(r->known[MP_ON_POINTS], r->known_count[MP_ON_POINTS]) = *points;
  mp_source_add_points(
      document->source,
      (mp_segment){
          .rows = points->rows, .dataset = axes[0], .limit = width, .more = {axes[1], axes[2]}},
      0, g->partition);
}

static void add_cells(mp_xdmf_document *document, xmlNode *node, const char *name, mp_segment ids) {
  if (is(name, "Mixed")) {
    mp_xdmf_add_mixed_cells(document->source, ids);
    return;
  }
  const mp_xdmf_cell_kind *kind = mp_xdmf_cell_kinds;
  while (kind->name && !is(name, kind->name) && !is(name, kind->alias))
    kind++;
  if (is(name, "Polyhedron"))
    mp_refuse_polyhedra(document->source->options->path, ids.dataset->label, true);
  if (!kind->name) {
    mp_xdmf_refuse(document, node, "cells of type \"%s\" are not read", name);
    return;
  }
  int64_t width =
      kind->corners
          ? kind->corners
          : strtoll(mp_xdmf_attribute(document, node, "NodesPerElement", NULL, "0"), NULL, 10);
  if (width == 0)
    width = ids.dataset->components == 1 && kind->type == MP_LINE_OF_ANY_KIND
                ? 2
                : ids.dataset->components;
  if (ids.dataset->components != 1 && ids.dataset->components != width && ids.dataset->rows != 1)
    mp_xdmf_refuse(document, node, "%s has %" PRId64 " columns, and a %s needs %" PRId64,
                   ids.dataset->label, ids.dataset->components, name, width);
  mp_source_add_uniform_cells(document->source, kind->type, width, ids);
}

static void describe_topology(reader *r, grid *g) {
  mp_xdmf_document *document = &r->document;
  mp_source *source = document->source;
  xmlNode *node = only_child(r, g->node, "Topology");
  xmlNode *item = node ? only_child(r, node, "DataItem") : NULL;
  const mp_dataset *ids = item ? mp_xdmf_item_values(document, item) : NULL;
  const run points = g->runs[MP_ON_POINTS];
  run *cells = &g->runs[MP_ON_CELLS];
  *cells = (run){ids, points.first, source->types.rows, 0};
  if (!ids || find_run(r, MP_ON_CELLS, cells))
    return;
  const int64_t base =
      strtoll(mp_xdmf_attribute(document, node, "BaseOffset", NULL, "0"), NULL, 10);
  add_cells(
      document, node, mp_xdmf_attribute(document, node, "TopologyType", "Type", ""),
      (mp_segment){.dataset = ids, .base = base, .limit = points.rows, .shift = points.first});
  cells->rows = source->types.rows - cells->first;
  for (int at = 0; at < r->known_count[MP_ON_CELLS]; at++)
    source->schema.has_tag_grids |= r->known[MP_ON_CELLS][at].first_point == points.first;
  mp_column_append(&source->cell_grids, (mp_segment){.read = mp_read_constant,
                                                     .rows = cells->rows,
                                                     .shift = r->known_count[MP_ON_CELLS]});
  *MP_APPEND(r->known[MP_ON_CELLS], r->known_count[MP_ON_CELLS]) = *cells;
}

static void add_table(mp_source *source, const char *name, const mp_dataset *values) {
  if (!source->wants_tables)
    return;
  if (!values->is_numeric || mp_dataset_size(values) > MP_MOST_COMPONENTS) {
    mp_warn("%s is left out: \"%s\" is not a short list of numbers", values->label, name);
    return;
  }
  const mp_table table = {
      mp_text_copy(name),
      values->type,
      values->rows,
      (int)values->components,
      mp_host_alloc((size_t)mp_dataset_size(values), mp_number_bytes(values->type)),
      NULL};
  mp_dataset_read(values, 0, values->rows, values->type, table.numbers);
  mp_source_add_table(source, table, values->label);
}

static bool is_attached(const mp_source *source, mp_center center, const char *name,
                        const mp_dataset *values, int64_t first) {
  const int field = mp_schema_find(&source->schema, center, name);
  for (int at = 0; field >= 0 && at < source->field_columns[field].segment_count; at++) {
    const mp_segment *segment = &source->field_columns[field].segments[at];
    if (segment->dataset == values && segment->column_row == first)
      return true;
  }
  return false;
}

static void describe_attribute(reader *r, const grid *g, xmlNode *node) {
  mp_xdmf_document *document = &r->document;
  const char *given = mp_xdmf_attribute(document, node, "Name", NULL, "");
  const char *place = mp_xdmf_attribute(document, node, "Center", NULL, "Node");
  if ((!is(place, "Node") && !is(place, "Cell") && !is(place, "Grid")) ||
      is(mp_xdmf_attribute(document, node, "ItemType", NULL, ""), "FiniteElementFunction")) {
    mp_warn("%s:%ld: attribute \"%s\" is left out: it does not have a value for each point or cell",
            document->source->options->path, xmlGetLineNo(node), given);
    return;
  }
  MP_HOST_SCRATCH char *name =
      mp_text_copy(given[0] && strcmp(given, ".") != 0 ? given : "unnamed");
  for (char *slash; (slash = strchr(name, '/'));)
    *slash = '_';
  if (strcmp(name, given) != 0)
    mp_warn("attribute \"%s\" becomes \"%s\", since HDF5 cannot store that name", given, name);
  xmlNode *item = only_child(r, node, "DataItem");
  const mp_dataset *values = item ? mp_xdmf_item_values(document, item) : NULL;
  const mp_center center = is(place, "Cell") ? MP_ON_CELLS : MP_ON_POINTS;
  const run rows = g->runs[center];
  if (values && is(place, "Grid"))
    add_table(document->source, name, values);
  if (!values || is(place, "Grid") || rows.rows == 0 ||
      is_attached(document->source, center, name, values, rows.first))
    return;
  const int64_t size = mp_dataset_size(values);
  if (size % rows.rows != 0 ||
      (values->components > 1 && values->rows != rows.rows && values->rows != 1))
    mp_xdmf_refuse(document, node, "%s has %" PRId64 " rows, but the grid has %" PRId64 " %s",
                   values->label, values->rows, rows.rows,
                   center == MP_ON_CELLS ? "cells" : "points");
  const bool holds_ids =
      is(mp_xdmf_attribute(document, node, "AttributeType", "Type", ""), "GlobalId");
  const mp_field field = {.name = name,
                          .role = holds_ids ? "GlobalIds" : NULL,
                          .center = center,
                          .type = values->type,
                          .components = (int)MP_MIN(size / rows.rows, INT32_MAX)};
  mp_source_add_field(document->source, field, rows.first,
                      (mp_segment){.read = mp_read_values, .rows = rows.rows, .dataset = values});
}

static void describe_grid(reader *r, grid *g) {
  if (!r->document.source->schema.name && g->name[0])
    r->document.source->schema.name = mp_text_copy(g->name);
  describe_geometry(r, g);
  describe_topology(r, g);
  const mp_xdmf_nodes attributes = mp_xdmf_children(&r->document, g->node, "Attribute");
  for (int at = 0; at < attributes.count && !mp_failed(); at++)
    describe_attribute(r, g, attributes.nodes[at]);
  if (mp_xdmf_children(&r->document, g->node, "Set").count > 0)
    mp_warn("%s: the Sets of grid \"%s\" are left out", r->document.source->options->path, g->name);
}

void mp_xdmf_describe(mp_source *source) {
  source->format = "XDMF";
  reader r = {0};
  if (mp_xdmf_open(&r.document, source)) {
    xmlNode *root = xmlDocGetRootElement(r.document.xml);
    const mp_xdmf_nodes domains = mp_xdmf_children(&r.document, root, "Domain");
    for (int domain = 0; domain < domains.count; domain++) {
      const mp_xdmf_nodes grids = mp_xdmf_children(&r.document, domains.nodes[domain], "Grid");
      for (int at = 0; at < grids.count; at++)
        collect_grids(&r, grids.nodes[at], !source->options->grid, -1, 0);
    }
    if (r.grid_count == 0 && !source->options->grid)
      mp_xdmf_refuse(&r.document, root, "it holds no grid");
    for (int at = 0; at < r.grid_count && !mp_failed(); at++)
      describe_grid(&r, &r.grids[at]);
  }
  mp_xdmf_close(&r.document);
  free(r.grids);
  free(r.known[MP_ON_POINTS]);
  free(r.known[MP_ON_CELLS]);
}
