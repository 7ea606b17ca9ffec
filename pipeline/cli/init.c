#include "pipeline/cli/init.h"

#include "io/file/paths.h"
#include "io/formats/plain_hdf5/plain.h"
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "pipeline/cli/inspect.h"
#include "pipeline/geometry/surface_kind.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/duplicates.h"

#include "pipeline/geometry/quality.h"
#include "pipeline/topology/weld.h"
#include <inttypes.h>
#include <stdlib.h>

// A TOML string, for free().
static char *quoted(const char *text) {
  char *result = MP_HOST_NEW(char, 6 * strlen(text) + 3), *end = result;
  *end++ = '"';
  for (const unsigned char *at = (const unsigned char *)text; *at; at++)
    end += sprintf(end,
                   *at < ' ' || *at == 0x7f    ? "\\u%04x"
                   : *at == '"' || *at == '\\' ? "\\%c"
                                               : "%c",
                   *at);
  *end = '"';
  return result;
}

static void print_key(const char *key, const char *text, const char *remark) {
  MP_HOST_SCRATCH char *value = quoted(text);
  mp_log("%s = %s%s", key, value, remark);
}

static void print_stage(const char *why, const char *op, const char *keys) {
  mp_log("\n# %s\n[[stage]]\nop = \"%s\"%s", why, op, keys);
}

static mp_gid count_values(const mp_mesh *mesh, int field) {
  MP_SCRATCH uint64_t *labels = mp_mesh_label_rows(mesh, field);
  return mp_count_distinct_values(labels, &mesh->own_cells);
}

// An integer cell field with few values may well name materials. The one with the fewest is used.
static void offer_regions(const mp_mesh *mesh) {
  MP_HOST_SCRATCH bool *is_offered = MP_HOST_NEW(bool, mesh->schema.field_count);
  int chosen = -1;
  mp_gid fewest = 1 + MP_MIN(mesh->own_cells.total / 20, 1000);
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    is_offered[at] = field->association == MP_ON_CELLS && !mp_number_is_real(field->type) &&
                     field->components == 1 && !mp_field_is_hidden(field) &&
                     mp_rule_of(field) != MP_RULE_ID;
    const mp_gid values = is_offered[at] ? count_values(mesh, at) : 0;
    if (values > 1 && values < fewest) {
      chosen = at;
      fewest = values;
    }
  }
  for (int at = 0; at < mesh->schema.field_count; at++)
    if (is_offered[at])
      print_key(at == chosen ? "regions" : "# regions", mesh->schema.fields[at].name,
                " # Keeps the borders where this changes.");
}

// Moving vertices cannot remove slivers.
static bool has_poor_tets(mp_mesh *mesh) {
  return (mesh->types & MP_SOLID_TYPES) == MP_TYPE_BIT(MP_TET) &&
         mp_mesh_measure_quality(mesh).least < 0.2;
}

static void print_cad_stages(const mp_mesh *mesh) {
  mp_log("\n# This looks like a CAD tessellation. Its vertices are exact, and smoothing would "
         "round it.");
  print_stage("Makes the faces point out of the material.", "orient", "");
  mp_log("\n# Makes even triangles, and keeps the creases.\n# [[stage]]\n# op = \"adapt\"\n# size "
         "= %.2g\n"
         "# avoid_intersections = true",
         sqrt(mp_mesh_measure(mesh) / 2e4));
}

static void print_scan_stages(const mp_mesh *mesh, mp_surface_kind kind) {
  mp_log("\n# This looks like %s.",
         kind == MP_VOXEL_SURFACE ? "the surface of a voxel mask" : "a scan");
  mp_log("\n# Drops specks.\n# [[stage]]\n# op = \"islands\"\n# min_cells = 100");
  mp_log("\n# Closes holes.\n# [[stage]]\n# op = \"fill_holes\"\n# max_edges = 200");
  if (kind == MP_VOXEL_SURFACE)
    print_stage("Removes the stair steps.", "smooth",
                "\niterations = 40\npass_band = 0.01 # Lower smooths more.");
  else
    print_stage("Removes noise.", "smooth",
                "\niterations = 20\npass_band = 0.1 # Lower smooths more.\n"
                "guard = true # Turns no face over.");
  mp_log("keep_volume = true\navoid_intersections = true\n%sfeature_angle = 30 # Keeps creases.",
         kind == MP_CREASED_SCAN ? "" : "# ");
  offer_regions(mesh);
  mp_log("\n# Keeps a part of the triangles.\n# [[stage]]\n# op = \"decimate\"\n# keep = 0.25\n"
         "# avoid_intersections = true");
}

static void print_stages(mp_mesh *mesh, bool is_soup) {
  if (mesh->types & ~MP_LINEAR_TYPES || !(mesh->types & ~MP_VERTEX_AND_LINE_TYPES)) {
    mp_log("\n# The mesh has higher-order cells, or no faces, so this job only converts it.");
    return;
  }
  if (is_soup)
    print_stage("Most points have copies, so the cells are not joined yet.", "weld",
                "\n# tolerance = 1e-6 # Merges near copies too.");
  if (mp_mesh_fills_space(mesh)) {
    print_stage("Turns cells that are listed mirrored.", "orient", "");
    print_stage("Untangles, and raises the worst cells. The shape stays.", "optimize",
                "\nboundary = \"slide\"");
    offer_regions(mesh);
    if (has_poor_tets(mesh)) {
      print_stage("Some tets are poor. This replaces them, and keeps the local sizes.", "adapt",
                  "\n# boundary = \"fixed\" # Keeps the walls' triangles too.");
      offer_regions(mesh);
    }
    print_stage("Adds the cell field scaled_jacobian.", "quality",
                "\n# min = 0.2 # Exits with 3 if a cell is worse.");
    return;
  }
  const mp_surface_kind kind = mp_mesh_guess_surface_kind(mesh);
  if (kind == MP_CAD_SURFACE)
    print_cad_stages(mesh);
  else
    print_scan_stages(mesh, kind);
  print_stage("Counts open edges and crossing faces, and marks them in the cell field defects.",
              "validate", "\n# closed = true # Exits with 3 if an edge is open.");
  print_stage("Adds the point field distance: how far the surface has moved.", "distance", "");
}

// A list of names, or a table of datasets.
static void print_group(const char *key, const mp_setting *group, bool is_table) {
  MP_HOST_SCRATCH char *list = NULL;
  for (int at = 0; group && at < group->child_count; at++) {
    MP_HOST_SCRATCH char *name = quoted(group->children[at].key),
                         *value = quoted(group->children[at].text);
    MP_HOST_SCRATCH char *pair = mp_format("%s = %s", name, value);
    mp_text_list_add(&list, is_table ? pair : value);
  }
  if (group)
    mp_log(is_table ? "%s = { %s }" : "%s = [%s]", key, list ? list : "");
}

static void print_input(const mp_input_options *input) {
  MP_HOST_SCRATCH char *whole = realpath(input->path, NULL);
  mp_log("\n[input]");
  print_key("path", whole ? whole : input->path, "");
  if (input->step == MP_CHOSEN_WORD)
    mp_log("step = \"all\"");
  if (input->step >= 0)
    mp_log("step = %" PRId64, input->step);
  if (!isnan(input->time))
    mp_log("time = %.17g", input->time);
  if (input->grid)
    print_key("grid", input->grid, "");
  if (input->points) {
    print_key("points", input->points, "");
    print_key("cells", input->cells, "");
    print_key("cell_type", mp_plain_type_names[input->cell_type], "");
    mp_log("index_base = %" PRId64, MP_MAX(input->index_base, 0));
  }
  print_group("point_fields", input->point_fields, true);
  print_group("cell_fields", input->cell_fields, true);
  print_group("fields", input->fields, false);
}

// A mesh goes back into a solver's format that it came from.
static const char *choose_suffix(const mp_source *source, const mp_mesh *mesh) {
  const mp_mesh_format *format = mp_output_format(source->options->path);
  if (format && !format->marks_sets && strcmp(format->name, source->format) == 0)
    return format->suffixes[0];
  return mesh->schema.has_tag_grids ? ".xdmf" : ".hdf";
}

void mp_print_first_job(const mp_input_options *input) {
  mp_source source;
  mp_mesh mesh;
  if (mp_load_for_inspection(input, &source, &mesh)) {
    const mp_gid points = mesh.verts.own.total;
    mp_log("# For a mesh of %" PRId64 " points and %" PRId64
           " cells. Save this as job.toml, and run:\n"
           "#   mpirun -np 4 meshpipe job.toml\n# `meshpipe help OP` lists a stage's keys.",
           points, mesh.own_cells.total);
    print_input(input);
    print_stages(&mesh, 2 * mp_mesh_merge_coincident_verts(&mesh) > points);
    const char *name = mp_path_base_name(input->path), *dot = strrchr(name, '.');
    const char *suffix = choose_suffix(&source, &mesh);
    const int stem = (int)(mp_path_has_suffix(name, suffix) ? strlen(name) - strlen(suffix)
                           : dot                            ? (size_t)(dot - name)
                                                            : strlen(name));
    MP_HOST_SCRATCH char *path = mp_format("%.*s_out%s", stem, name, suffix);
    MP_HOST_SCRATCH char *page = mp_format("%.*s_out.html", stem, name);
    mp_log("\n[output]");
    print_key("path", path, " # Beside the job file.");
    print_key("page", page, "");
  }
  mp_mesh_free(&mesh);
  mp_source_close(&source);
}
