// MED, of Salome and Code_Aster: choosing a mesh, and reading its nodes and cells.
#include "io/formats/med/reader.h"

#include "io/dataset/derived.h"
#include "io/dataset/stored.h"
#include "io/source/format.h"
#include "io/text/names.h"
#include "kernels/base/host.h"

#include <inttypes.h>

static bool is_med(const mp_input_options *options, hid_t file) {
  (void)options;
  return file >= 0 && (mp_h5_has(file, "ENS_MAA") || mp_h5_has(file, "INFOS_GENERALES"));
}

// The rows that an array declares, or else those that it has room for.
static int64_t count_rows(mp_source *source, hid_t group, const char *name, int64_t width) {
  const mp_dataset *stored = mp_h5_dataset_open(&source->pool, group, name);
  return stored ? mp_med_read_integer(mp_h5_dataset_handle(stored), "NBR",
                                      mp_dataset_size(stored) / width)
                : 0;
}

// Notes the rows that were just added, with their families and numbers.
static void add_entity(mp_med_reader *reader, hid_t group, mp_association association,
                       mp_med_entity entity) {
  mp_source *source = reader->source;
  if (source->options->sets && mp_h5_has(group, "FAM"))
    entity.families = mp_med_open_array(source, group, "FAM", entity.rows, 1, NULL);
  const mp_dataset *numbers = mp_h5_has(group, "NUM")
                                  ? mp_med_open_array(source, group, "NUM", entity.rows, 1, NULL)
                                  : NULL;
  if (numbers)
    mp_source_add_numbers(source, association, entity.first, mp_segment_of(numbers));
  if (mp_h5_has(group, "NOM"))
    mp_warn("%s: the names of single nodes and cells are not read", source->options->path);
  reader->entities[reader->entity_count++] = entity;
}

static void describe_nodes(mp_med_reader *reader, hid_t step, int64_t axes) {
  mp_source *source = reader->source;
  MP_H5_SCRATCH const hid_t nodes = mp_h5_require_group(&source->pool, step, "NOE");
  const int64_t rows = count_rows(source, nodes, "COO", axes);
  const mp_dataset *points = mp_med_open_array(source, nodes, "COO", rows, axes, NULL);
  if (points && axes == 1 && rows > 0) {
    const mp_dataset *zero =
        mp_dataset_of_memory(&source->pool, "y", MP_FLOAT64, MP_HOST_NEW(double, 1), 1);
    points = mp_dataset_interleave(NULL, (const mp_dataset *[]){points, zero}, 2);
  }
  if (!points)
    return;
  mp_source_add_points(
      source, (mp_segment){.rows = rows, .dataset = points, .limit = MP_MAX(axes, 2)}, 0, -1);
  add_entity(reader, nodes, MP_ON_POINTS, (mp_med_entity){"NOE", .rows = rows});
}

// Differences of offsets that rise from 1 to `limit` + 1.
static void read_polygon_lengths(const mp_column *column, const mp_segment *segment, int64_t first,
                                 int64_t rows, void *out) {
  (void)column;
  MP_HOST_SCRATCH int64_t *offsets = MP_HOST_NEW(int64_t, rows + 1);
  mp_dataset_read_values(segment->dataset, first, rows + 1, MP_INT64, offsets);
  for (int64_t at = 0; at < rows && !mp_failed(); at++) {
    const int64_t row = first + at, start = offsets[at], end = offsets[at + 1];
    if (start < 1 || end < start || end - start > MP_MIN(segment->limit, INT32_MAX) ||
        end - 1 > segment->limit || (row == 0 && start != 1) ||
        (row == segment->rows - 1 && end - 1 != segment->limit))
      mp_fail(MP_BAD_INPUT, "%s, row %" PRId64 ": offsets must rise from 1 to %" PRId64,
              segment->dataset->label, row, segment->limit + 1);
    else
      ((int32_t *)out)[at] = (int32_t)(end - start);
  }
}

static void add_polygons(mp_source *source, hid_t group, mp_segment ids) {
  const mp_dataset *offsets = mp_h5_dataset_open(&source->pool, group, "INN");
  ids.dataset = mp_h5_dataset_open(&source->pool, group, "NOD");
  if (!offsets || !ids.dataset || offsets->rows < 2)
    return;
  const int64_t rows = offsets->rows - 1;
  ids.read = mp_read_vertex_ids;
  ids.rows = ids.dataset->rows;
  mp_column_append(&source->types,
                   (mp_segment){mp_read_constant, rows, offsets, .shift = MP_POLYGON});
  mp_column_append(&source->lengths,
                   (mp_segment){read_polygon_lengths, rows, offsets, .limit = ids.rows});
  mp_column_append(&source->corners, ids);
}

static void describe_type(mp_med_reader *reader, hid_t parent, const char *folder,
                          const mp_med_type *type) {
  mp_source *source = reader->source;
  MP_H5_SCRATCH const hid_t group = mp_h5_require_group(&source->pool, parent, type->name);
  if (!mp_h5_has(group, "NOD") && mp_h5_has(group, "DES")) {
    MP_HOST_SCRATCH char *label = mp_h5_label(parent, type->name);
    mp_fail(MP_BAD_INPUT, "%s lists the sides of its cells; save it with nodal connectivity",
            label);
  }
  mp_med_entity entity = {.dimension = mp_type_dimension((int)type->type),
                          .first = source->types.rows};
  snprintf(entity.name, sizeof entity.name, "%s.%s", folder, type->name);
  mp_segment ids = {.base = 1, .limit = source->points.rows};
  if (type->nodes == 0)
    add_polygons(source, group, ids);
  else
    ids.dataset =
        mp_med_open_array(source, group, "NOD", count_rows(source, group, "NOD", type->nodes),
                          type->nodes, type->order);
  if (ids.dataset)
    mp_source_add_uniform_cells(source, (int)type->type, type->nodes, ids);
  entity.rows = source->types.rows - entity.first;
  if (entity.rows > 0)
    add_entity(reader, group, MP_ON_CELLS, entity);
}

// With a `dimension` of -1 a type of any will do.
static bool is_listed(const mp_med_type *type, int dimension) {
  return dimension < 0 || mp_type_dimension((int)type->type) == dimension;
}

static void check_type(hid_t parent, const char *name, int dimension) {
  enum { FIRST_STRUCTURAL_CODE = 600 };
  for (const mp_med_type *type = mp_med_types; type < mp_med_types + MP_MED_TYPES; type++)
    if (strcmp(type->name, name) == 0 && is_listed(type, dimension))
      return;
  MP_HOST_SCRATCH char *label = mp_h5_label(parent, name);
  MP_H5_SCRATCH const hid_t group = H5Gopen2(parent, name, H5P_DEFAULT);
  if (mp_med_read_integer(group, "GEO", 0) >= FIRST_STRUCTURAL_CODE)
    mp_warn("%s is left out: structural elements are not read", label);
  else
    mp_fail(MP_BAD_INPUT, "%s: %s are not read; split them into standard cells", label,
            strcmp(name, "POE") == 0 ? "polyhedra" : "cells of this type");
}

static void describe_cells(mp_med_reader *reader, hid_t step, const char *folder, int dimension) {
  if (mp_failed() || !mp_h5_has(step, folder))
    return;
  MP_H5_SCRATCH const hid_t parent = mp_h5_require_group(&reader->source->pool, step, folder);
  mp_h5_names names = mp_h5_list(parent);
  for (int at = 0; at < names.count; at++)
    check_type(parent, names.names[at], dimension);
  mp_h5_names_free(&names);
  for (const mp_med_type *type = mp_med_types; type < mp_med_types + MP_MED_TYPES; type++)
    if (!mp_failed() && mp_h5_has(parent, type->name))
      describe_type(reader, parent, folder, type);
}

// The first step has the whole mesh, and later ones only what changes. Version 2 has no steps.
static hid_t open_first_step(const mp_med_reader *reader, hid_t mesh) {
  mp_h5_names steps = reader->is_version_2 ? (mp_h5_names){0} : mp_h5_list(mesh);
  if (steps.count > 1)
    mp_warn("%s: the mesh \"%s\" changes with time, and only its first state is read",
            reader->source->options->path, reader->mesh);
  const hid_t step =
      mp_h5_require_group(&reader->source->pool, mesh, steps.count > 0 ? steps.names[0] : ".");
  mp_h5_names_free(&steps);
  return step;
}

// Returns how many coordinates a node has, or 0 if the mesh cannot be read.
static int64_t check_mesh(const mp_med_reader *reader, hid_t mesh) {
  const int64_t axes = mp_med_read_integer(mesh, "ESP", mp_med_read_integer(mesh, "DIM", 0));
  MP_H5_SCRATCH const hid_t frame =
      H5Oopen(mesh, reader->is_version_2 ? "NOE/COO" : ".", H5P_DEFAULT);
  const char *flaw =
      mp_med_read_integer(mesh, "TYP", 0) != 0    ? "is a structured grid; save it as unstructured"
      : mp_med_read_integer(frame, "REP", 0) != 0 ? "must have Cartesian coordinates"
      : axes < 1 || axes > 3 ? "must have 1, 2 or 3 coordinates, by its attribute ESP or DIM"
                             : NULL;
  if (flaw)
    mp_fail(MP_BAD_INPUT, "%s: the mesh \"%s\" %s", reader->source->options->path, reader->mesh,
            flaw);
  return mp_failed() ? 0 : axes;
}

static void describe_mesh(mp_source *source, hid_t file, hid_t meshes, const char *name) {
  MP_H5_SCRATCH const hid_t mesh = mp_h5_require_group(&source->pool, meshes, name);
  mp_med_reader reader = {source, name, .is_version_2 = mp_h5_has(mesh, "NOE")};
  const int64_t axes = check_mesh(&reader, mesh);
  if (axes == 0)
    return;
  source->schema.name = mp_name_trim(name, strlen(name));
  MP_H5_SCRATCH const hid_t step = open_first_step(&reader, mesh);
  describe_nodes(&reader, step, axes);
  describe_cells(&reader, step, "ARE", 1);
  describe_cells(&reader, step, "FAC", 2);
  describe_cells(&reader, step, "MAI", -1);
  MP_HOST_SCRATCH char *path =
      reader.is_version_2 ? mp_text_copy("FAS") : mp_format("/FAS/%s", name);
  MP_H5_SCRATCH const hid_t families = mp_h5_open_input_group(&source->pool, mesh, path);
  if (!mp_failed() && source->options->sets)
    mp_med_describe_groups(&reader, families);
  if (!mp_failed())
    mp_med_describe_fields(&reader, file);
  if (mp_h5_has(file, "EQS") || mp_h5_has(file, "JNT") || mp_h5_has(mesh, "EQS") ||
      mp_h5_has(mesh, "JNT") || mp_h5_has(file, "NUM_DATA"))
    mp_warn("%s: equivalences, joints and parameters are not read", source->options->path);
}

// The meshes of one file are often versions of one body, so they are not put together.
static void describe(mp_source *source, hid_t file) {
  const char *path = source->options->path;
  MP_H5_SCRATCH const hid_t meshes = mp_h5_open_input_group(&source->pool, file, "ENS_MAA");
  mp_h5_names names = meshes < 0 ? (mp_h5_names){0} : mp_h5_list(meshes);
  MP_HOST_SCRATCH char *others = NULL;
  const char *chosen = NULL;
  for (int at = 0; at < names.count; at++) {
    MP_HOST_SCRATCH char *name = mp_name_trim(names.names[at], strlen(names.names[at]));
    if (mp_source_offer_grid(source, name) && !chosen)
      chosen = names.names[at];
    else
      mp_text_list_add(&others, name);
  }
  if (names.count == 0)
    mp_fail(MP_BAD_INPUT, "%s is a MED file with no mesh in /ENS_MAA", path);
  if (chosen && others && !source->options->grid)
    mp_warn("%s has several meshes, and \"%s\" is read; input.grid can choose another: %s", path,
            chosen, others);
  if (chosen)
    describe_mesh(source, file, meshes, chosen);
  mp_h5_names_free(&names);
}

const mp_mesh_format mp_med_format = {.name = "MED",
                                      .is_hdf5 = true,
                                      .probe = is_med,
                                      .describe = describe,
                                      .suffixes = {".med", ".rmed"}};
