#include "pipeline/files/output_options.h"

#include "io/file/paths.h"
#include "kernels/base/host.h"

static const char *const layouts[] = {"input", "dolfinx", NULL};
static const char *const versions[] = {"4.1", "2.2", NULL};

const mp_key mp_output_keys[] = {
    {MP_KEY(mp_output_options, path, MP_KEY_PATH), .is_required = true,
     .help = "the mesh to write; its suffix picks the format. In a series, {step} makes a file for "
             "each"},
    {MP_KEY(mp_output_options, partitions, MP_KEY_INTEGER), .default_value = "1", .min = 1,
     .max = 4096, .help = "VTKHDF: so many pieces with a ghost layer, for a parallel ParaView"},
    {MP_KEY(mp_output_options, compression, MP_KEY_INTEGER), .default_value = "0", .max = 9,
     .help = "VTKHDF and XDMF: the deflate level"},
    {MP_KEY(mp_output_options, polydata, MP_KEY_FLAG), .default_value = "false",
     .help = "VTKHDF: a surface as PolyData, for ParaView 5.12 and later"},
    {MP_KEY(mp_output_options, layout, MP_KEY_CHOICE), .choices = layouts, .default_value = "input",
     .help =
         "XDMF: grids as the input had them, or the mesh, cell_tags and facet_tags for DOLFINx"},
    {MP_KEY(mp_output_options, ascii, MP_KEY_FLAG), .default_value = "false",
     .help = "STL, PLY and gmsh: text, not binary"},
    {MP_KEY(mp_output_options, version, MP_KEY_CHOICE), .choices = versions, .default_value = "4.1",
     .help = "gmsh: the format's version"},
    {MP_KEY(mp_output_options, original_ids, MP_KEY_FLAG), .default_value = "false",
     .help = "adds original_point_id and original_cell_id: the input row of each"},
    {MP_KEY(mp_output_options, report, MP_KEY_PATH), .only_reports = true,
     .help = "a JSON report; for [output] the run's, by default at path + .json"},
    {MP_KEY(mp_output_options, page, MP_KEY_PATH), .only_reports = true,
     .help = "the same report as an HTML page, with plots"},
    {0},
};

#define LIST(name) &mp_##name##_format,
static const mp_mesh_format *const written_formats[] = {MP_FORMATS(MP_NO_WRITER, LIST) NULL};

const mp_mesh_format *mp_output_format(const char *path) {
  for (const mp_mesh_format *const *format = written_formats; *format; format++)
    for (int at = 0; at < MP_COUNT_OF((*format)->suffixes) && (*format)->suffixes[at]; at++)
      if (mp_path_has_suffix(path, (*format)->suffixes[at]))
        return *format;
  return NULL;
}

char *mp_output_companion(const char *path) {
  const mp_mesh_format *format = mp_output_format(path);
  return format && format->companion ? format->companion(path) : NULL;
}

static bool refuse_suffix(const char *path) {
  MP_HOST_SCRATCH char *list = NULL;
  for (const mp_mesh_format *const *format = written_formats; *format; format++)
    for (int at = 0; at < MP_COUNT_OF((*format)->suffixes) && (*format)->suffixes[at]; at++)
      mp_text_list_add(&list, (*format)->suffixes[at]);
  return mp_fail(MP_BAD_INPUT, "%s: the output's name must end in one of %s", path, list);
}

static bool check_keys(const mp_output_options *output, const mp_mesh_format *format) {
  const struct {
    unsigned key;
    bool is_used;
    const char *name;
  } keys[] = {{MP_TAKES_PARTITIONS, output->partitions > 1, "partitions"},
              {MP_TAKES_COMPRESSION, output->compression > 0, "compression"},
              {MP_TAKES_POLYDATA, output->polydata, "polydata"},
              {MP_TAKES_LAYOUT, output->layout != MP_LAYOUT_OF_INPUT, "layout"},
              {MP_TAKES_ASCII, output->ascii, "ascii"},
              {MP_TAKES_VERSION, output->version != MP_GMSH_4_1, "version"}};
  for (int at = 0; at < MP_COUNT_OF(keys); at++) {
    if (!keys[at].is_used || format->output_keys & keys[at].key)
      continue;
    MP_HOST_SCRATCH char *names = NULL, *suffixes = NULL;
    for (const mp_mesh_format *const *other = written_formats; *other; other++)
      if ((*other)->output_keys & keys[at].key) {
        mp_text_list_add(&names, (*other)->name);
        mp_text_list_add(&suffixes, (*other)->suffixes[0]);
      }
    return mp_fail(MP_BAD_INPUT, "%s: output.%s is for %s; name the output %s", output->path,
                   keys[at].name, names, suffixes);
  }
  return true;
}

bool mp_output_check(const mp_output_options *output) {
  const char *path = output->path;
  const mp_mesh_format *format = mp_output_format(path);
  if (!format)
    return refuse_suffix(path);
  if (!mp_format_is_built(format, path) || !check_keys(output, format))
    return false;
  if (output->polydata && output->partitions > 1)
    return mp_fail(MP_BAD_INPUT, "%s: output.polydata has one partition; remove output.partitions",
                   path);
  MP_HOST_SCRATCH char *companion = mp_output_companion(path);
  return mp_path_check_writable(path, "output") &&
         (!companion || mp_path_check_writable(companion, "output's data"));
}

void mp_output_check_series(const mp_output_options *output) {
  const mp_mesh_format *format = mp_output_format(output->path);
  const char *obstacle = format && !format->holds_series        ? format->name
                         : output->polydata                     ? "output.polydata"
                         : output->layout != MP_LAYOUT_OF_INPUT ? "output.layout"
                                                                : NULL;
  if (obstacle)
    mp_fail(MP_BAD_INPUT,
            "%s: a series in one file is not written with %s; put {step} in the name, or write a "
            "plain .hdf, .xdmf or .exo",
            output->path, obstacle);
}
