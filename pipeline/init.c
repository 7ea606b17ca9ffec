#include "pipeline/init.h"

#include "io/files.h"
#include "io/plain.h"
#include "kernels/host.h"
#include "pipeline/clean.h"
#include "pipeline/comm.h"
#include "pipeline/inspect.h"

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
  mp_say("%s = %s%s", key, value, remark);
}

static void print_stage(const char *why, const char *op, const char *keys) {
  mp_say("\n# %s\n[[stage]]\nop = \"%s\"%s", why, op, keys);
}

// An integer cell field may well name materials.
static void offer_regions(const mp_schema *schema) {
  for (const mp_field *field = schema->fields; field < schema->fields + schema->field_count;
       field++)
    if (field->center == MP_ON_CELLS && !mp_number_is_real(field->type) && field->components == 1)
      print_key("# regions", field->name, " # Keeps the borders where this changes.");
}

static void print_stages(const mp_mesh *mesh, bool is_soup) {
  if (mesh->types & ~MP_LINEAR_TYPES || !(mesh->types & ~MP_VERTEX_AND_LINE_TYPES)) {
    mp_say("\n# The mesh has higher-order cells, or no faces, so this job only converts it.");
    return;
  }
  if (is_soup)
    print_stage("Most points have copies, so the cells are not joined yet.", "weld",
                "\n# tolerance = 1e-6 # Merges near copies too.");
  if (mp_mesh_fills_space(mesh)) {
    print_stage("Turns cells that are listed mirrored.", "orient", "");
    print_stage("Untangles, and raises the worst cells. The shape stays.", "optimize",
                "\nboundary = \"slide\"");
    offer_regions(&mesh->schema);
    print_stage("Adds the cell field scaled_jacobian.", "quality",
                "\n# min = 0.2 # Exits with 3 if a cell is worse.");
    return;
  }
  mp_say("\n# Drops specks.\n# [[stage]]\n# op = \"islands\"\n# min_cells = 100");
  print_stage(
      "Removes noise without shrinking.", "smooth",
      "\niterations = 20\npass_band = 0.1 # Lower smooths more.\nguard = true # Turns no cell over."
      "\n# feature_angle = 30 # Keeps creases, as a CAD part needs.");
  offer_regions(&mesh->schema);
  mp_say("\n# Keeps a part of the triangles.\n# [[stage]]\n# op = \"decimate\"\n# keep = 0.25");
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
    mp_say(is_table ? "%s = { %s }" : "%s = [%s]", key, list ? list : "");
}

static void print_input(const mp_input_options *input) {
  MP_HOST_SCRATCH char *whole = realpath(input->path, NULL);
  mp_say("\n[input]");
  print_key("path", whole ? whole : input->path, "");
  if (input->step >= 0)
    mp_say("step = %" PRId64, input->step);
  if (input->grid)
    print_key("grid", input->grid, "");
  if (input->points) {
    print_key("points", input->points, "");
    print_key("cells", input->cells, "");
    print_key("cell_type", mp_plain_type_names[input->cell_type], "");
    mp_say("index_base = %" PRId64, MP_MAX(input->index_base, 0));
  }
  print_group("point_fields", input->point_fields, true);
  print_group("cell_fields", input->cell_fields, true);
  print_group("fields", input->fields, false);
}

void mp_print_first_job(const mp_input_options *input) {
  mp_source source;
  mp_mesh mesh;
  if (mp_load_for_a_look(input, &source, &mesh)) {
    const mp_gid points = mesh.verts.own.total;
    mp_say("# For a mesh of %" PRId64 " points and %" PRId64
           " cells. Save this as job.toml, and run:\n"
           "#   mpirun -np 4 meshpipe job.toml\n# `meshpipe help OP` lists a stage's keys.",
           points, mesh.own_cells.total);
    print_input(input);
    print_stages(&mesh, 2 * mp_mesh_merge_coincident_verts(&mesh) > points);
    const char *name = mp_path_base_name(input->path), *dot = strrchr(name, '.');
    const int stem = (int)(dot ? (size_t)(dot - name) : strlen(name));
    MP_HOST_SCRATCH char *path =
        mp_format("%.*s_out.%s", stem, name, mesh.schema.has_tag_grids ? "xdmf" : "hdf");
    MP_HOST_SCRATCH char *page = mp_format("%.*s_out.html", stem, name);
    mp_say("\n[output]");
    print_key("path", path, " # Beside the job file.");
    print_key("page", page, "");
  }
  mp_mesh_free(&mesh);
  mp_source_close(&source);
}
