// gmsh's .msh, versions 2.2 and 4.1: a list of sections, in any order.
#include "io/source/format.h"

#include "io/file/paths.h"
#include "io/formats/gmsh/element_blocks.h"
#include "io/formats/gmsh/element_list.h"
#include "io/formats/gmsh/nodes.h"
#include "io/formats/gmsh/views.h"
#include "io/text/words.h"
#include "kernels/base/host.h"

#include <inttypes.h>
#include <stdlib.h>

static bool probe(const mp_input_options *options, hid_t file) {
  char head[MP_HEAD_BYTES];
  const size_t bytes = file < 0 ? mp_file_read_head(options->path, head) : 0;
  const size_t mark = bytes >= 3 && memcmp(head, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
  mp_cursor text = {.at = head + mark, .end = head + bytes}, line;
  if (mp_cursor_take(&text, "$Comments") || mp_cursor_take(&text, "$NOD"))
    return true;
  while (mp_cursor_next_line(&text, &line))
    if (mp_cursor_take(&line, "$MeshFormat"))
      return true;
  return false;
}

typedef struct {
  mp_source *source;
  mp_gmsh_encoding *encoding;
  mp_gmsh_scanner scanner;
  int version; // 2 or 4; 0 before $MeshFormat.
  bool has_elements;
  mp_gmsh_groups groups;
  mp_gmsh_nodes nodes;
  mp_gmsh_entities entities;
  mp_gmsh_blocks *blocks;
  const mp_gmsh_element_index *list;
  mp_gmsh_views views;
} reader;

static void refuse_version(const mp_cursor *line, double version) {
  MP_CURSOR_REFUSE(line,
                   "version %g of gmsh's format is not read; save it as 4.1 or 2.2, as gmsh does "
                   "with -save -format msh41",
                   version);
}

static void begin_binary(reader *r, const mp_cursor *line, int64_t size_bytes) {
  if (size_bytes != 8 && (size_bytes != 4 || r->version == 2))
    MP_CURSOR_REFUSE(line, "numbers of %" PRId64 " bytes are not read", size_bytes);
  r->encoding->size_bytes = size_bytes == 4 ? 4 : 8;
  const int64_t one = mp_gmsh_read_integer(&r->scanner, MP_GMSH_INT);
  r->encoding->is_swapped = one == 1 << 24;
  if (one != 1 && !r->encoding->is_swapped)
    mp_gmsh_refuse(&r->scanner, "a binary file must show its byte order by a 1 here");
}

static void begin_text(reader *r) {
  mp_text_file rest = r->encoding->file;
  rest.start = r->scanner.position;
  r->encoding->words = mp_words_index(r->source, rest, '$');
  r->scanner.position = r->scanner.window_end = 0;
}

static void read_format(reader *r) {
  mp_cursor line = mp_gmsh_read_line(&r->scanner);
  double version;
  int64_t is_binary, size_bytes;
  if (!mp_cursor_read_real(&line, &version) || !mp_cursor_read_integer(&line, &is_binary) ||
      !mp_cursor_read_integer(&line, &size_bytes))
    return;
  r->version = version >= 2 && version < 3 ? 2 : version == 4.1 ? 4 : 0;
  if (r->version == 0)
    refuse_version(&line, version);
  else if (is_binary)
    begin_binary(r, &line, size_bytes);
  else
    begin_text(r);
}

static void read_elements(reader *r) {
  if (r->version == 4)
    mp_gmsh_read_element_blocks(&r->scanner, r->blocks);
  else if (r->has_elements)
    mp_gmsh_refuse(&r->scanner, "a file of version 2 may have only one $Elements");
  else
    r->list = mp_gmsh_index_elements(r->source, &r->scanner);
  r->has_elements = true;
}

static bool is(const char *name, const char *other) {
  return strcmp(name, other) == 0;
}

// Returns false if the section is not one that is read.
static bool read_body(reader *r, const char *name) {
  mp_gmsh_scanner *scanner = &r->scanner;
  if (r->version == 0 && is(name, "MeshFormat"))
    read_format(r);
  else if (is(name, "PhysicalNames"))
    mp_gmsh_read_names(scanner, &r->groups);
  else if (r->version == 4 && is(name, "Entities"))
    mp_gmsh_read_entities(r->source, scanner, &r->entities);
  else if (r->version == 4 && is(name, "PartitionedEntities"))
    mp_gmsh_read_partitioned_entities(r->source, scanner, &r->entities);
  else if (r->version == 4 && is(name, "Nodes"))
    mp_gmsh_read_node_blocks(scanner, &r->nodes);
  else if (r->version == 2 && is(name, "Nodes"))
    mp_gmsh_read_node_list(scanner, &r->nodes);
  else if (r->version == 2 && is(name, "ParametricNodes"))
    mp_gmsh_read_parametric_nodes(scanner, &r->nodes);
  else if (r->version > 0 && is(name, "Elements"))
    read_elements(r);
  else if (r->version > 0 && (is(name, "NodeData") || is(name, "ElementData")))
    mp_gmsh_read_data(r->source, scanner, name[0] == 'N' ? MP_ON_POINTS : MP_ON_CELLS, &r->views);
  else
    return false;
  return true;
}

static void warn_of_section(const reader *r, const char *name) {
  const mp_input_options *options = r->source->options;
  if (is(name, "Periodic") && !options->periodic)
    mp_warn("%s: its periodic links are left out; set input.periodic to keep the sides matched",
            options->path);
  else if (!is(name, "Periodic") && !is(name, "Comments") && !is(name, "MeshFormat"))
    mp_warn("%s: the section $%s is left out", options->path, name);
}

static void read_section(reader *r, const char *name) {
  MP_HOST_SCRATCH char *end = mp_format("$End%s", name);
  if (!read_body(r, name) && mp_gmsh_skip_to(&r->scanner, end))
    warn_of_section(r, name);
  mp_cursor line = mp_gmsh_read_line(&r->scanner);
  if (!mp_cursor_take(&line, end))
    mp_gmsh_refuse(&r->scanner, "%.60s should be here; the section does not have what it declares",
                   end);
}

// As in gmsh, lines between sections mean nothing.
static void read_sections(reader *r) {
  while (!mp_failed()) {
    mp_cursor line = mp_gmsh_read_line(&r->scanner), word;
    if (!mp_cursor_next_word(&line, &word))
      return;
    MP_HOST_SCRATCH char *name = mp_cursor_rest(&word);
    if (r->version == 0 && is(name, "$NOD"))
      refuse_version(&word, 1);
    else if (strncmp(name, "$End", 4) == 0)
      mp_gmsh_refuse(&r->scanner, "%.60s ends a section that never began", name);
    else if (name[0] == '$')
      read_section(r, name + 1);
  }
}

static void describe_mesh(reader *r) {
  if (!r->nodes.tags || !r->has_elements) {
    mp_fail(MP_BAD_INPUT, "%s has no %s; it is incomplete, or holds only views",
            r->source->options->path,
            r->version == 0 ? "$MeshFormat"
            : r->nodes.tags ? "$Elements"
                            : "$Nodes");
    return;
  }
  mp_gmsh_describe_nodes(r->source, &r->nodes);
  const mp_dataset *other_tags =
      r->list
          ? mp_gmsh_describe_list(r->source, r->list, &r->groups)
          : mp_gmsh_describe_blocks(r->source, r->encoding, r->blocks, &r->entities, &r->groups);
  if (!mp_failed())
    mp_gmsh_describe_views(r->source, r->encoding, &r->views, other_tags);
}

static void describe(mp_source *source, hid_t file) {
  (void)file;
  mp_gmsh_encoding *encoding = mp_source_keep(source, MP_HOST_NEW(mp_gmsh_encoding, 1));
  encoding->file = mp_text_file_open(&source->pool, source->options->path);
  source->comm.compare_files(&source->pool.files);
  reader r = {source,
              encoding,
              {encoding, .position = encoding->file.start},
              .blocks = mp_source_keep(source, MP_HOST_NEW(mp_gmsh_blocks, 1))};
  read_sections(&r);
  if (!mp_failed())
    describe_mesh(&r);
  mp_source_keep(source, r.blocks->blocks);
  mp_gmsh_scanner_free(&r.scanner);
  mp_gmsh_groups_free(&r.groups);
  free(r.entities.entities);
  free(r.entities.ghosts);
  free(r.views.sections);
}

const mp_mesh_format mp_gmsh_format = {.name = "gmsh",
                                       .probe = probe,
                                       .describe = describe,
                                       .suffixes = {".msh"},
                                       .output_keys = MP_TAKES_ASCII | MP_TAKES_VERSION};
