// XDMF's three ways of naming a part of a mesh: Sets, grids of tags, and the names of grids.
#include "io/formats/xdmf/grids.h"

#include "io/formats/xdmf/items.h"
#include "kernels/base/host.h"

#include <stdlib.h>

static void append_ids(mp_column *column, const mp_dataset *ids, int64_t limit, int64_t shift) {
  mp_column_append(column, (mp_segment){.read = mp_read_member_ids,
                                        .rows = mp_dataset_size(ids),
                                        .dataset = ids,
                                        .limit = limit,
                                        .shift = shift});
}

// A Set of faces lists cells, and then a face of each.
static void describe_set(mp_xdmf_document *document, const mp_xdmf_grid *grid, xmlNode *node,
                         int place) {
  enum { MOST_FACES = 6 };
  const char *type = mp_xdmf_attribute(node, "SetType", "Type", "Node");
  const char *name = mp_xdmf_attribute(node, "Name", NULL, "");
  const mp_set_kind kind = mp_xdmf_is(type, "Node")   ? MP_NODE_SET
                           : mp_xdmf_is(type, "Cell") ? MP_CELL_SET
                                                      : MP_FACET_SET;
  const mp_xdmf_nodes items = mp_xdmf_children(document, node, "DataItem");
  if ((kind == MP_FACET_SET && !mp_xdmf_is(type, "Face")) ||
      items.count != 1 + (kind == MP_FACET_SET)) {
    mp_xdmf_warn(NULL, node,
                 "the Set \"%s\" is left out: it must list nodes, or cells, or cells and then a "
                 "face of each",
                 name);
    return;
  }
  if (mp_xdmf_children(document, node, "Attribute").count > 0)
    mp_xdmf_warn(NULL, node, "the Attributes of the Set \"%s\" are left out", name);
  const mp_dataset *ids = mp_xdmf_item_values(document, items.nodes[0]);
  const mp_dataset *faces =
      kind == MP_FACET_SET ? mp_xdmf_item_values(document, items.nodes[1]) : ids;
  if (ids && faces &&
      (!ids->is_numeric || !faces->is_numeric || mp_dataset_size(ids) != mp_dataset_size(faces)))
    mp_xdmf_refuse(node, "it must hold a number for each member in each DataItem");
  MP_HOST_SCRATCH char *refusal = mp_take_refusal();
  if (refusal)
    mp_warn("the Set \"%s\" is left out: %s", name, refusal);
  if (refusal || !ids || !faces)
    return;
  const mp_set set = {(char *)name, kind, !name[0], .id = name[0] ? 0 : place};
  const mp_xdmf_rows *rows = &grid->rows[mp_set_association(&set)];
  mp_listed_members *listed =
      &mp_source_sets_open(&document->source->sets, (mp_source_set){.set = set})->listed;
  listed->has_vtk_order = true;
  append_ids(&listed->rows, ids, rows->count, rows->first);
  if (kind == MP_FACET_SET)
    append_ids(&listed->faces, faces, MOST_FACES, 0);
}

// Inline values are reals unless the file says otherwise, and many writers of tags do not.
static bool may_hold_tags(mp_xdmf_document *document, xmlNode *attribute, const char *name) {
  const mp_schema *schema = &document->source->schema;
  const int at = mp_schema_find(schema, MP_ON_CELLS, name);
  if (at < 0 || schema->fields[at].components != 1 ||
      !mp_xdmf_is(mp_xdmf_attribute(attribute, "Center", NULL, ""), "Cell"))
    return false;
  if (!mp_number_is_real(schema->fields[at].type))
    return true;
  const xmlNode *item = xmlFirstElementChild(attribute);
  return item && mp_xdmf_is(mp_xdmf_attribute(item, "Format", NULL, "XML"), "XML") &&
         !mp_xdmf_attribute(item, "NumberType", "DataType", NULL);
}

// Returns whether the grid is named after one of its Attributes, as DOLFINx's tags and results are.
static bool describe_tags(mp_xdmf_document *document, const mp_xdmf_grid *grid) {
  const mp_xdmf_nodes attributes = mp_xdmf_children(document, grid->node, "Attribute");
  bool is_named_after_one = false;
  for (int at = 0; at < attributes.count; at++) {
    const char *given = mp_xdmf_attribute(attributes.nodes[at], "Name", NULL, "");
    MP_HOST_SCRATCH char *name = mp_xdmf_storable_name(given);
    const bool names_grid = strcmp(given, grid->name) == 0;
    is_named_after_one |= names_grid;
    const bool holds_groups = strcmp(given, "gmsh:physical") == 0; // As meshio names them.
    if ((document->source->schema.has_tag_grids || holds_groups) &&
        may_hold_tags(document, attributes.nodes[at], name))
      mp_source_sets_add_tags(&document->source->sets, name, names_grid || holds_groups);
  }
  return is_named_after_one;
}

static bool differ_only_in_digits(const char *one, const char *other) {
  for (;; one++, other++) {
    one += strspn(one, "0123456789");
    other += strspn(other, "0123456789");
    if (*one != *other || !*one)
      return *one == *other;
  }
}

// The pieces that a parallel writer makes have their own points, and are numbered.
static bool is_a_piece(const mp_xdmf_grid *grids, int count, int at) {
  for (int other = MP_MAX(at - 1, 0); other <= at + 1 && other < count; other++)
    if (other != at && grids[at].partition >= 0 && grids[other].partition >= 0 &&
        grids[other].rows[MP_ON_POINTS].identity != grids[at].rows[MP_ON_POINTS].identity &&
        differ_only_in_digits(grids[at].name, grids[other].name))
      return true;
  return false;
}

// These are what writers call a grid when the user has not named it.
static bool has_own_name(const mp_xdmf_grid *grid) {
  static const char *const defaults[] = {"", "mesh", "grid", "facets", "lines", "vertices"};
  for (int at = 0; at < MP_COUNT_OF(defaults); at++)
    if (mp_xdmf_is(grid->name, defaults[at]))
      return false;
  return true;
}

void mp_xdmf_describe_sets(mp_xdmf_document *document, const mp_xdmf_grid *grids, int count) {
  mp_source *source = document->source;
  int64_t named_rows = 0; // A grid that shares an earlier one's cells only adds fields to them.
  for (int at = 0; at < count && !mp_failed(); at++) {
    const mp_xdmf_rows *cells = &grids[at].rows[MP_ON_CELLS];
    const mp_xdmf_nodes sets = mp_xdmf_children(document, grids[at].node, "Set");
    for (int place = 0; place < sets.count; place++)
      describe_set(document, &grids[at], sets.nodes[place], place + 1);
    if (source->sets.has_notes)
      continue;
    const bool is_part =
        cells->count < source->types.rows && cells->first + cells->count > named_rows;
    named_rows = MP_MAX(named_rows, cells->first + cells->count);
    if (describe_tags(document, &grids[at]) || !is_part || !has_own_name(&grids[at]) ||
        is_a_piece(grids, count, at))
      continue;
    const mp_source_set set = {
        {(char *)grids[at].name, .kind = MP_BLOCK}, .is_a_grid = true, .is_implied = true};
    mp_source_set_mark_all(mp_source_sets_open(&source->sets, set), cells->first, cells->count);
  }
}
