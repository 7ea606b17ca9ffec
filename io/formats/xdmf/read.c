// The points and cells of XDMF's grids. Grids that name the same geometry share its points, and
// those that also name the same topology share its cells.
#include "io/formats/xdmf/grids.h"

#include "io/dataset/derived.h"
#include "io/dataset/stored.h"
#include "io/file/paths.h"
#include "io/formats/xdmf/heavy.h"
#include "io/formats/xdmf/items.h"
#include "io/hdf5/dataset.h"
#include "io/source/field_data.h"
#include "io/source/format.h"
#include "io/source/unsupported.h"
#include "kernels/base/host.h"
#include "kernels/mesh/cell_types.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
  mp_xdmf_document document;
  mp_xdmf_grid *grids;
  int grid_count, topology_count;
} reader;

// The first earlier grid whose points, or cells, have this identity; or NULL.
static const mp_xdmf_grid *find_sharer(const reader *r, const mp_xdmf_grid *grid,
                                       mp_association association, uint64_t identity) {
  for (const mp_xdmf_grid *earlier = r->grids; earlier < grid; earlier++)
    if (earlier->rows[association].identity == identity)
      return earlier;
  return NULL;
}

static bool refuse_structured(const xmlNode *node, const char *type) {
  return mp_xdmf_refuse(
      node, "type %s is a structured grid, which is not read; apply ParaView's Clean to Grid",
      type);
}

// The coordinates, with `*width` of them a point.
static const mp_dataset *open_coordinates(mp_xdmf_document *document, xmlNode *node, int *width) {
  const char *type = mp_xdmf_attribute(node, "GeometryType", "Type", "XYZ");
  const bool is_split = mp_xdmf_is(type, "X_Y_Z") || mp_xdmf_is(type, "X_Y");
  *width = mp_xdmf_is(type, "XY") || mp_xdmf_is(type, "X_Y") ? 2 : 3;
  if (strcasestr(type, "VXVY") || strcasestr(type, "ORIGIN_"))
    refuse_structured(node, type);
  if (!is_split && *width == 3 && !mp_xdmf_is(type, "XYZ"))
    mp_xdmf_refuse(node, "type %s is not read; use XYZ, XY, X_Y_Z or X_Y", type);
  mp_xdmf_required_child(document, node, "DataItem");
  const mp_xdmf_nodes items = mp_xdmf_children(document, node, "DataItem");
  if (items.count != (is_split ? *width : 1)) {
    mp_xdmf_refuse(node, "type %s has the wrong number of DataItems", type);
    return NULL;
  }
  const mp_dataset *axes[3] = {0};
  for (int at = 0; at < items.count; at++) {
    axes[at] = mp_xdmf_item_values(document, items.nodes[at]);
    if (!axes[at])
      return NULL;
    const int64_t size = mp_dataset_size(axes[at]);
    if (is_split ? size != mp_dataset_size(axes[0])
                 : size % *width != 0 || !mp_xdmf_has_rows(axes[at], size / *width))
      mp_xdmf_refuse(node, "the shape of %s does not suit type %s", axes[at]->label, type);
  }
  return is_split ? mp_dataset_interleave(NULL, axes, *width) : axes[0];
}

// meshpipe's own output keeps FieldData beside the points, where the XML does not name it.
static void describe_own_global_fields(mp_source *source, const mp_dataset *coordinates) {
  const char *path = source->pool.files.read[source->pool.files.read_count - 1]->path;
  MP_HOST_SCRATCH char *own_label = mp_format("%s: /points0", path);
  if (!source->wants_global_fields || strcmp(coordinates->label, own_label) != 0)
    return;
  MP_H5_SCRATCH const hid_t file = mp_h5_open_input(&source->pool, path);
  mp_field_data_read(source, file, NULL, NULL);
}

static void describe_geometry(reader *r, mp_xdmf_grid *grid) {
  mp_source *source = r->document.source;
  xmlNode *node = mp_xdmf_required_child(&r->document, grid->node, "Geometry");
  int width = 3;
  const mp_dataset *coordinates = node ? open_coordinates(&r->document, node, &width) : NULL;
  if (!coordinates || mp_failed())
    return;
  const int64_t count = mp_dataset_size(coordinates) / width;
  const uint64_t identity = mp_hash_pair(coordinates->identity, (uint64_t)width);
  const mp_xdmf_grid *sharer = find_sharer(r, grid, MP_ON_POINTS, identity);
  grid->rows[MP_ON_POINTS] = sharer ? sharer->rows[MP_ON_POINTS]
                                    : (mp_xdmf_rows){identity, source->points.rows, count, count};
  if (sharer)
    return;
  const char *origin = mp_xdmf_attribute(node, "Origin", NULL, "");
  if (origin[strspn(origin, " 0.")])
    mp_xdmf_warn(NULL, node, "its Origin is left out, as in ParaView");
  mp_source_add_points(source, (mp_segment){.rows = count, .dataset = coordinates, .limit = width},
                       0, grid->partition);
  if (grid == r->grids)
    describe_own_global_fields(source, coordinates);
}

// What a Topology element says.
typedef struct {
  xmlNode *node;
  const char *type;
  const mp_dataset *ids; // NULL if the cells take the points in order.
  int64_t cells;         // -1 if it does not say.
  int64_t width;         // 0 likewise.
  int64_t base;
} topology;

// Writers give the number of cells, or of the ids, or the shape of the ids.
static int64_t declared_cells(const topology *t) {
  int64_t counts[MP_MAX_AXES] = {-1};
  int rank = mp_xdmf_integers(t->node, "NumberOfElements", counts, MP_MAX_AXES);
  if (rank == 0)
    rank = mp_xdmf_integers(t->node, "Dimensions", counts, MP_MAX_AXES);
  double product = 1;
  for (int axis = 0; axis < rank; axis++)
    product *= (double)counts[axis];
  if (rank == 0 || (t->ids && product == (double)mp_dataset_size(t->ids)))
    return -1;
  if (counts[0] < 0 || counts[0] >= MP_ABSURD_COUNT)
    mp_xdmf_refuse(t->node, "%" PRId64 " is not a possible number of cells", counts[0]);
  return counts[0];
}

static topology read_topology(mp_xdmf_document *document, xmlNode *node) {
  topology t = {.node = node, .type = mp_xdmf_attribute(node, "TopologyType", "Type", "")};
  if (xmlFirstElementChild(node) && (mp_xdmf_children(document, node, "DataItem").count > 0 ||
                                     mp_xdmf_children(document, node, "Function").count > 0))
    t.ids = mp_xdmf_item_values(document, mp_xdmf_required_child(document, node, "DataItem"));
  t.cells = declared_cells(&t);
  mp_xdmf_integers(node, "NodesPerElement", &t.width, 1);
  if (t.ids)
    mp_xdmf_integers(node, "BaseOffset", &t.base, 1);
  return t;
}

static const mp_xdmf_cell_kind *find_cell_kind(const mp_xdmf_document *document,
                                               const topology *t) {
  for (const mp_xdmf_cell_kind *kind = mp_xdmf_cell_kinds; kind->name; kind++)
    if (mp_xdmf_is(t->type, kind->name) || mp_xdmf_is(t->type, kind->alias))
      return kind;
  MP_HOST_SCRATCH char *label = mp_xdmf_label(t->node);
  if (mp_xdmf_is(t->type, "Polyhedron"))
    mp_refuse_polyhedra(document->top->path, t->ids ? t->ids->label : label, true);
  mp_xdmf_refuse(t->node, "cells of type \"%s\" are not read", t->type);
  return NULL;
}

static int64_t corners_a_cell(const topology *t, const mp_xdmf_cell_kind *kind) {
  const int64_t columns = t->ids ? t->ids->extents[t->ids->rank - 1] : 0;
  const bool is_list = !t->ids || t->ids->rank == 1 || columns == 1;
  if (kind->corners && t->width && t->width != kind->corners && columns != kind->corners)
    mp_xdmf_refuse(t->node, "NodesPerElement is %" PRId64 ", and a %s has %d", t->width, t->type,
                   kind->corners);
  if (kind->corners || t->width)
    return kind->corners ? kind->corners : t->width;
  if (!is_list)
    return columns;
  if (t->ids && t->cells > 0 && kind->type != MP_VERTICES_OF_ANY_KIND &&
      mp_dataset_size(t->ids) % t->cells == 0)
    return mp_dataset_size(t->ids) / t->cells;
  return kind->type == MP_LINE_OF_ANY_KIND ? 2 : 1;
}

// Corner k of each cell is its stored corner Order[k].
static const mp_dataset *apply_order(const topology *t, const mp_dataset *ids, int64_t width) {
  enum { MAX_CORNERS = 64 };
  int64_t listed[MAX_CORNERS];
  int order[MAX_CORNERS];
  const int count = mp_xdmf_integers(t->node, "Order", listed, MAX_CORNERS);
  uint64_t seen = 0;
  for (int at = 0; at < count; at++) {
    order[at] = listed[at] >= 0 && listed[at] < count ? (int)listed[at] : 0;
    seen |= (uint64_t)(order[at] == listed[at]) << order[at];
  }
  if (count > 0 && (count != width || __builtin_popcountll(seen) != count))
    mp_xdmf_refuse(t->node, "Order must list each corner of its cells once, counting from 0");
  return count > 0 ? mp_dataset_permute(ids, count, order) : ids;
}

// Returns how many cells are stored.
static int64_t add_uniform_cells(mp_xdmf_document *document, const topology *t, mp_xdmf_grid *grid,
                                 mp_segment ids) {
  const mp_xdmf_cell_kind *kind = find_cell_kind(document, t);
  const int64_t width = kind ? corners_a_cell(t, kind) : 0;
  if (!kind || width < 1 || width > INT32_MAX) {
    mp_xdmf_refuse(t->node, "a cell cannot have %" PRId64 " corners", width);
    return 0;
  }
  MP_HOST_SCRATCH char *label = mp_xdmf_label(t->node);
  const mp_dataset *stored =
      t->ids ? t->ids : mp_dataset_of_sequence(&document->source->pool, label, ids.limit);
  const int64_t size = mp_dataset_size(stored), cells = t->cells < 0 ? size / width : t->cells;
  if (size % width == 0 && !mp_xdmf_has_rows(stored, size / width))
    mp_xdmf_refuse(t->node, "%s has %" PRId64 " columns, and a %s needs %" PRId64, stored->label,
                   stored->components, t->type, width);
  if (size % width != 0 && (t->cells < 0 || (t->ids && stored->components > 1)))
    mp_xdmf_refuse(
        t->node, "%s has %" PRId64 " rows and %" PRId64 " columns, and a %s needs %" PRId64 " ids",
        t->ids ? stored->label : "the Geometry", stored->rows, stored->components, t->type, width);
  if (cells > size / width)
    return size / width;
  ids.dataset = apply_order(t, mp_dataset_reshape(stored, 0, 2, (int64_t[]){cells, width}), width);
  grid->cell_type = kind->type;
  grid->corners_a_cell = width;
  grid->first_corner = document->source->corners.rows;
  if (ids.dataset && !mp_failed())
    mp_source_add_uniform_cells(document->source, kind->type, width, ids);
  return t->ids ? size / width : cells;
}

// Returns how many cells are stored.
static int64_t add_cells(mp_xdmf_document *document, const topology *t, mp_xdmf_grid *grid) {
  const mp_xdmf_rows *points = &grid->rows[MP_ON_POINTS];
  const mp_segment ids = {
      .dataset = t->ids, .base = t->base, .limit = points->count, .shift = points->first};
  if (!mp_xdmf_is(t->type, "Mixed"))
    return add_uniform_cells(document, t, grid, ids);
  if (!t->ids || mp_xdmf_attribute(t->node, "Order", NULL, "")[0]) {
    mp_xdmf_refuse(t->node, "a Mixed topology needs a DataItem, and can have no Order");
    return 0;
  }
  return mp_xdmf_add_mixed_cells(document->source, ids, t->cells);
}

static uint64_t identity_of(const topology *t, const mp_xdmf_rows *points) {
  uint64_t hash = mp_hash_pair(points->identity, t->ids ? t->ids->identity : 0);
  for (const char *letter = t->type; *letter; letter++)
    hash = mp_hash_pair(hash, (uint64_t)(*letter | ' ')); // In lower case.
  hash = mp_hash_pair(hash, (uint64_t)t->base);
  return mp_hash_text(hash, mp_xdmf_attribute(t->node, "Order", NULL, ""));
}

static void describe_topology(reader *r, mp_xdmf_grid *grid, xmlNode *node) {
  mp_source *source = r->document.source;
  const topology t = read_topology(&r->document, node);
  if (mp_failed())
    return;
  const uint64_t identity = identity_of(&t, &grid->rows[MP_ON_POINTS]);
  const mp_xdmf_grid *sharer = find_sharer(r, grid, MP_ON_CELLS, identity);
  if (sharer && sharer->rows[MP_ON_CELLS].count ==
                    (t.cells < 0 ? sharer->rows[MP_ON_CELLS].stored : t.cells)) {
    *grid =
        (mp_xdmf_grid){grid->node,          grid->name,
                       grid->partition,     {grid->rows[MP_ON_POINTS], sharer->rows[MP_ON_CELLS]},
                       sharer->cell_type,   sharer->corners_a_cell,
                       sharer->first_corner};
    return;
  }
  const int64_t first = source->types.rows, stored = add_cells(&r->document, &t, grid);
  const int64_t count = source->types.rows - first;
  if (t.cells > stored)
    mp_xdmf_refuse(node, "it declares %" PRId64 " cells, but %s has only %" PRId64, t.cells,
                   t.ids ? t.ids->label : "the Geometry", stored);
  if (count < stored && t.ids)
    mp_xdmf_warn(&r->document.has_warned_of_counts, node,
                 "as it says, only %" PRId64 " of the %" PRId64 " cells of %s are read", count,
                 stored, t.ids->label);
  grid->rows[MP_ON_CELLS] = (mp_xdmf_rows){identity, first, count, stored};
  source->schema.has_tag_grids |=
      find_sharer(r, grid, MP_ON_POINTS, grid->rows[MP_ON_POINTS].identity) != NULL;
  mp_column_append(
      &source->cell_grids,
      (mp_segment){.read = mp_read_constant, .rows = count, .shift = r->topology_count++});
}

static void describe_grid(reader *r, mp_xdmf_grid *grid) {
  mp_schema *schema = &r->document.source->schema;
  if (!schema->name && grid->name[0])
    schema->name = mp_text_copy(grid->name);
  xmlNode *node = mp_xdmf_required_child(&r->document, grid->node, "Topology");
  if (!node)
    return;
  const char *type = mp_xdmf_attribute(node, "TopologyType", "Type", "");
  if (strcasestr(type, "SMesh") || strcasestr(type, "RectMesh"))
    refuse_structured(node, type);
  describe_geometry(r, grid);
  describe_topology(r, grid, node);
  mp_xdmf_describe_attributes(&r->document, grid);
}

static void describe(mp_source *source, hid_t file) {
  (void)file;
  reader r = {0};
  if (mp_xdmf_open(&r.document, source)) {
    r.grids = mp_xdmf_choose_grids(&r.document, &r.grid_count);
    for (int at = 0; at < r.grid_count && !mp_failed(); at++)
      describe_grid(&r, &r.grids[at]);
    if (source->options->sets && !mp_failed())
      mp_xdmf_describe_sets(&r.document, r.grids, r.grid_count);
    if (source->comm.rank == 0)
      mp_xdmf_protect_heavy_files(&r.document);
  }
  mp_xdmf_close(&r.document);
  free(r.grids);
}

static bool probe(const mp_input_options *options, hid_t file) {
  (void)file;
  char head[MP_HEAD_BYTES];
  const size_t bytes = mp_file_read_head(options->path, head);
  size_t kept = 0;
  for (size_t at = 0; at < bytes; at++) // Dropping NULs makes UTF-16 readable.
    if (head[at])
      head[kept++] = head[at];
  head[kept] = '\0';
  const char *start = head + strspn(head, " \t\r\n\xef\xbb\xbf\xff\xfe");
  return *start == '<' && (strcasestr(start, "<Xdmf") || strcasestr(start, "<!DOCTYPE Xdmf"));
}

static char *companion_of(const char *path) {
  char *companion = mp_format("%.*s.h5", (int)(strrchr(path, '.') - path), path);
  // XDMF's readers split "file:/dataset|slab" at these.
  for (char *at = companion + (mp_path_base_name(path) - path); (at = strpbrk(at, ":|"));)
    *at = '_';
  return companion;
}

const mp_mesh_format mp_xdmf_format = {.name = "XDMF",
                                       .probe = probe,
                                       .describe = describe,
                                       .holds_series = true,
                                       .suffixes = {".xdmf", ".xmf"},
                                       .output_keys = MP_TAKES_COMPRESSION | MP_TAKES_LAYOUT,
                                       .marks_sets = true,
                                       .companion = companion_of};
