// Reads the zones of one base of a CGNS file.
#include "io/source/format.h"

#include "io/dataset/derived.h"
#include "io/dataset/stored.h"
#include "io/file/paths.h"
#include "io/formats/cgns/indices.h"
#include "kernels/base/host.h"

#include <inttypes.h>

static bool probe(const mp_input_options *options, hid_t file) {
  static const char mark[] = "ADF Database";
  if (file >= 0)
    return mp_h5_has(file, "CGNSLibraryVersion") || mp_h5_has(file, " hdf5version");
  char head[MP_HEAD_BYTES];
  return mp_file_read_head(options->path, head) > 4 + strlen(mark) &&
         memcmp(head + 4, mark, strlen(mark)) == 0;
}

static int cell_dimension_of(mp_cgns_node *base) {
  int64_t dimensions[2] = {0}; // Of its cells, and of space.
  if (mp_cgns_read_integers(base, 2, dimensions) && (dimensions[0] < 0 || dimensions[0] > 3))
    mp_cgns_refuse(base, "cells cannot have %" PRId64 " dimensions", dimensions[0]);
  return mp_failed() ? 0 : (int)dimensions[0];
}

// The first of the highest dimension, among those that input.grid allows.
static mp_cgns_node *choose_base(mp_source *source, mp_cgns_node *root) {
  mp_cgns_node *chosen = NULL;
  MP_CGNS_EACH(base, root, "CGNSBase_t") {
    bool is_wanted = false;
    MP_CGNS_EACH(zone, base, "Zone_t") {
      is_wanted |= mp_source_offer_grid(source, base->name);
      is_wanted |= mp_source_offer_grid(source, zone->name);
    }
    if (is_wanted && (!chosen || cell_dimension_of(base) > cell_dimension_of(chosen)))
      chosen = base;
  }
  if (!chosen && !source->options->grid)
    mp_fail(MP_BAD_INPUT, "%s: the CGNS file has no zone, and so no mesh", source->options->path);
  return chosen;
}

// A zone's array counts its points along each axis, and then its cells. Returns whether it has
// points: the zones of a partitioned mesh may be empty.
static bool read_sizes(mp_cgns_zone *zone) {
  const char *type = mp_cgns_text_of(zone->node, "ZoneType_t");
  const mp_dataset *array = mp_cgns_array(zone->node);
  const bool has_sections = mp_cgns_first(zone->node, "Elements_t");
  zone->is_structured = type[0] ? strcmp(type, "Unstructured") != 0 : !has_sections;
  if (zone->is_structured && type[0] && strcmp(type, "Structured") != 0)
    return mp_cgns_refuse(zone->node, "zones of the type \"%s\" are not read", type);
  const int64_t axes = array && zone->is_structured ? mp_dataset_size(array) / 3 : 1;
  zone->axes = (int)MP_MAX(MP_MIN(axes, 3), 1);
  int64_t sizes[9];
  if (!mp_cgns_read_integers(zone->node, 3 * zone->axes, sizes) || sizes[0] == 0)
    return false;
  if (!zone->is_structured && sizes[1] > 0 && !has_sections)
    return mp_cgns_refuse(zone->node, "it counts %" PRId64 " cells, and has no section", sizes[1]);
  zone->points = 1;
  for (int axis = 0; axis < 3; axis++) {
    zone->sizes[axis] = axis < zone->axes ? sizes[axis] : 1;
    if (zone->sizes[axis] < 1 || zone->sizes[axis] >= MP_ABSURD_COUNT / zone->points)
      return mp_cgns_refuse(zone->node, "it cannot have %" PRId64 " points along an axis",
                            zone->sizes[axis]);
    zone->points *= zone->sizes[axis];
  }
  return true;
}

static void add_points(const mp_cgns_zone *zone) {
  static const char *const names[] = {"CoordinateX", "CoordinateY", "CoordinateZ"};
  mp_cgns_node *grid = mp_cgns_find_grid(zone);
  if (mp_cgns_child(grid, "CoordinateR"))
    mp_cgns_refuse(grid, "only Cartesian coordinates are read");
  int64_t dimensions[2] = {0};
  mp_cgns_read_integers(zone->base, 2, dimensions);
  const int width = dimensions[1] > 2 || mp_cgns_child(grid, names[2]) ? 3 : 2;
  const mp_dataset *parts[3];
  for (int axis = 0; axis < width; axis++)
    parts[axis] = axis < dimensions[1] || mp_cgns_child(grid, names[axis])
                      ? mp_cgns_open_values(zone, grid, mp_cgns_require_child(grid, names[axis]),
                                            MP_ON_POINTS)
                      : mp_dataset_of_memory(&zone->source->pool, zone->node->place, MP_FLOAT32,
                                             MP_HOST_NEW(float, 1), 1);
  const mp_dataset *points = grid ? mp_dataset_interleave(grid->place, parts, width) : NULL;
  if (points)
    mp_source_add_points(
        zone->source, (mp_segment){.rows = zone->points, .dataset = points, .limit = width}, 0, -1);
}

static void add_zone(mp_cgns_zone *zone, bool is_only_zone) {
  mp_source *source = zone->source;
  zone->first_point = source->points.rows;
  zone->first_row = source->types.rows;
  if (!read_sizes(zone))
    return;
  add_points(zone);
  if (mp_failed())
    return;
  if (zone->is_structured) {
    const mp_cgns_box whole = mp_cgns_whole_box(zone);
    zone->dimension = mp_cgns_box_dimension(&whole);
    mp_cgns_add_box_cells(zone, &whole);
  } else {
    mp_cgns_add_sections(zone, cell_dimension_of(zone->base));
  }
  zone->rows = source->types.rows - zone->first_row;
  if (source->options->sets && !mp_failed())
    mp_cgns_add_sets(zone, is_only_zone);
  if (!mp_failed())
    mp_cgns_add_fields(zone);
}

static bool has_patch_values(const mp_cgns_zone *zone) {
  MP_CGNS_EACH(patch, mp_cgns_first(zone->node, "ZoneBC_t"), "BC_t") {
    if (mp_cgns_first(patch, "BCDataSet_t"))
      return true;
  }
  MP_CGNS_EACH(patch, zone->node, "ZoneSubRegion_t") {
    if (mp_cgns_first(patch, "DataArray_t"))
      return true;
  }
  return false;
}

static void warn_of_the_rest(mp_cgns_node *root, const mp_cgns_zone *zones, int count) {
  const char *path = zones->source->options->path;
  MP_CGNS_EACH(base, root, "CGNSBase_t") {
    if (base != zones->base && !zones->source->options->grid && mp_cgns_first(base, "Zone_t"))
      mp_warn("%s is left out; input.grid chooses one base", base->place);
  }
  if (mp_cgns_first(zones->base, "ParticleZone_t"))
    mp_warn("%s: its particles are left out", path);
  for (int at = 0; at < count; at++) {
    if (has_patch_values(&zones[at]))
      mp_warn("%s: the values on its boundary conditions and subregions are left out", path);
    if (mp_cgns_first(zones[at].node, "DiscreteData_t"))
      mp_warn("%s: its DiscreteData is left out", path);
    if (mp_cgns_first(zones[at].node, "RigidGridMotion_t"))
      mp_warn("%s: the rigid motion of its zones is left out", path);
  }
}

static void describe(mp_source *source, hid_t file) {
  mp_cgns_node *root = file >= 0 ? mp_cgns_open_hdf5(source, file) : mp_cgns_open_adf(source);
  mp_cgns_node *base = choose_base(source, root);
  if (!base)
    return;
  mp_cgns_add_times(source, base);
  mp_cgns_zone *zones = NULL;
  int count = 0;
  MP_CGNS_EACH(node, base, "Zone_t") {
    if (mp_source_offer_grid(source, base->name) || mp_source_offer_grid(source, node->name))
      *MP_APPEND(zones, count) = (mp_cgns_zone){source, base, .node = node};
  }
  mp_source_keep(source, zones);
  for (int at = 0; at < count && !mp_failed(); at++)
    add_zone(&zones[at], count == 1);
  if (!zones || mp_failed())
    return;
  mp_cgns_join_zones(zones, count);
  warn_of_the_rest(root, zones, count);
}

const mp_mesh_format mp_cgns_format = {
    .name = "CGNS", .probe = probe, .describe = describe, .suffixes = {".cgns"}};
