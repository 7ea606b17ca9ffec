#include "io/formats/gmsh/nodes.h"

#include <inttypes.h>

static void open_tables(const mp_gmsh_scanner *scanner, mp_gmsh_nodes *nodes, mp_gmsh_number tag) {
  if (nodes->tags)
    return;
  nodes->tags = mp_gmsh_table_new(scanner->encoding, "the tags of $Nodes", tag);
  nodes->coordinates = mp_gmsh_table_new(scanner->encoding, "$Nodes", MP_GMSH_REAL);
}

static int64_t read_dimension(mp_gmsh_scanner *scanner) {
  const int64_t dimension = mp_gmsh_read_integer(scanner, MP_GMSH_INT);
  if (dimension >= 0 && dimension <= 3)
    return dimension;
  mp_gmsh_refuse(scanner, "an entity's dimension must be from 0 to 3, not %" PRId64, dimension);
  return 0;
}

// All its tags come first, and then the coordinates. Returns its number of nodes.
static int64_t read_block(mp_gmsh_scanner *scanner, void *context) {
  const mp_gmsh_nodes *nodes = context;
  const int64_t dimension = read_dimension(scanner);
  mp_gmsh_read_integer(scanner, MP_GMSH_INT); // The entity.
  const bool is_parametric = mp_gmsh_read_integer(scanner, MP_GMSH_INT);
  const int64_t size = mp_gmsh_width(scanner->encoding, MP_GMSH_SIZE);
  const int64_t stride =
      (3 + (is_parametric ? dimension : 0)) * mp_gmsh_width(scanner->encoding, MP_GMSH_REAL);
  const int64_t rows = mp_gmsh_read_count(scanner, size + stride, "nodes");
  const int64_t first = mp_gmsh_pass_rows(scanner, rows, size + stride, "nodes");
  mp_gmsh_table_add(nodes->tags, (mp_gmsh_piece){first, rows, size, .columns = 1});
  mp_gmsh_table_add(nodes->coordinates,
                    (mp_gmsh_piece){first + rows * size, rows, stride, .columns = 3});
  return rows;
}

void mp_gmsh_read_node_blocks(mp_gmsh_scanner *scanner, mp_gmsh_nodes *nodes) {
  static const mp_gmsh_block_section section = {"$Nodes", "nodes", 4, read_block};
  open_tables(scanner, nodes, MP_GMSH_SIZE);
  mp_gmsh_read_blocks(scanner, &section, nodes);
}

// Rows that start with a tag and three coordinates.
static void add_rows(const mp_gmsh_nodes *nodes, int64_t first, int64_t rows, int64_t stride) {
  const int64_t tag = mp_gmsh_width(nodes->tags->encoding, MP_GMSH_INT);
  mp_gmsh_table_add(nodes->tags, (mp_gmsh_piece){first, rows, stride, .columns = 1});
  mp_gmsh_table_add(nodes->coordinates, (mp_gmsh_piece){first + tag, rows, stride, .columns = 3});
}

static int64_t plain_stride(const mp_gmsh_encoding *encoding) {
  return mp_gmsh_width(encoding, MP_GMSH_INT) + 3 * mp_gmsh_width(encoding, MP_GMSH_REAL);
}

void mp_gmsh_read_node_list(mp_gmsh_scanner *scanner, mp_gmsh_nodes *nodes) {
  open_tables(scanner, nodes, MP_GMSH_INT);
  const int64_t rows = mp_gmsh_read_count_line(scanner, "nodes");
  const int64_t stride = plain_stride(scanner->encoding);
  add_rows(nodes, mp_gmsh_pass_rows(scanner, rows, stride, "nodes"), rows, stride);
}

// Only a node itself tells how long its row is: it has a parameter on a curve, and two on a
// surface.
void mp_gmsh_read_parametric_nodes(mp_gmsh_scanner *scanner, mp_gmsh_nodes *nodes) {
  open_tables(scanner, nodes, MP_GMSH_INT);
  for (int64_t left = mp_gmsh_read_count_line(scanner, "nodes"); left > 0 && !mp_failed(); left--) {
    const int64_t first = mp_gmsh_pass_rows(scanner, 1, plain_stride(scanner->encoding), "nodes");
    const int64_t dimension = read_dimension(scanner);
    mp_gmsh_read_integer(scanner, MP_GMSH_INT); // The entity.
    mp_gmsh_pass_rows(scanner, dimension % 3, mp_gmsh_width(scanner->encoding, MP_GMSH_REAL),
                      "parameters");
    add_rows(nodes, first, 1, scanner->position - first);
  }
}

void mp_gmsh_describe_nodes(mp_source *source, const mp_gmsh_nodes *nodes) {
  const mp_dataset *tags = &nodes->tags->dataset;
  mp_source_add_points(
      source, (mp_segment){.rows = tags->rows, .dataset = &nodes->coordinates->dataset, .limit = 3},
      0, -1);
  mp_source_add_numbers(source, MP_ON_POINTS, 0, mp_segment_of(tags));
  source->names_rows_by_number = true;
}
