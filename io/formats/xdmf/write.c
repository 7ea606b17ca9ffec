#include "io/formats/xdmf/write.h"

#include "io/formats/xdmf/xdmf.h"
#include "io/source/sets.h"
#include "kernels/base/host.h"
#include "kernels/mesh/cell_types.h"

#include <float.h>
#include <inttypes.h>
#include <libxml/parser.h>
#include <libxml/tree.h>
#include <stdlib.h>

static const mp_xdmf_cell_kind *find_kind(int type, int corners) {
  if (type < MP_TRIANGLE)
    type = type <= MP_POLYVERTEX ? MP_VERTICES_OF_ANY_KIND : MP_LINE_OF_ANY_KIND;
  for (const mp_xdmf_cell_kind *kind = mp_xdmf_cell_kinds; kind->name; kind++)
    if (kind->type == type && (!corners || !kind->corners || kind->corners == corners))
      return kind;
  return NULL;
}

int mp_xdmf_mixed_id(int cell_type) {
  const mp_xdmf_cell_kind *kind = find_kind(cell_type, 0);
  return kind ? kind->mixed_id : 0;
}

bool mp_xdmf_has_cell_type(int cell_type, int corners) {
  return find_kind(cell_type, corners) != NULL;
}

// libxml2 escapes the values.
static void set(xmlNode *node, const char *name, const char *value) {
  bool is_text = xmlCheckUTF8((const xmlChar *)value);
  for (const char *at = value; *at; at++)
    is_text &= (unsigned char)*at >= ' ' || strchr("\t\r\n", *at);
  if (!is_text)
    mp_fail(MP_BAD_INPUT, "the name \"%s\" is not text that XML can hold; write .hdf instead",
            value);
  else
    xmlNewProp(node, (const xmlChar *)name, (const xmlChar *)value);
}

static void set_count(xmlNode *node, const char *name, int64_t count) {
  MP_HOST_SCRATCH char *text = mp_format("%" PRId64, count);
  set(node, name, text);
}

static xmlNode *add(xmlNode *parent, const char *name, const char *text) {
  return xmlNewTextChild(parent, NULL, (const xmlChar *)name, (const xmlChar *)text);
}

static void add_item(xmlNode *parent, const char *h5_name, const mp_array_spec *array) {
  MP_HOST_SCRATCH char *place = mp_format("%s:%s", h5_name, array->name);
  MP_HOST_SCRATCH char *shape = array->components == 1
                                    ? mp_format("%" PRId64, array->rows)
                                    : mp_format("%" PRId64 " %d", array->rows, array->components);
  const bool is_unsigned = !mp_number_is_signed(array->type);
  const size_t bytes = mp_number_bytes(array->type);
  xmlNode *item = add(parent, "DataItem", place);
  set(item, "Format", "HDF");
  set(item, "DataType", mp_number_is_real(array->type) ? "Float" : is_unsigned ? "UInt" : "Int");
  set_count(item, "Precision", (int64_t)bytes);
  set(item, "Dimensions", shape);
}

// With the fewest digits that give it back exactly.
static void add_time(xmlNode *grid, double time) {
  char text[32];
  for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
    snprintf(text, sizeof text, "%.*g", digits, time);
    if (strtod(text, NULL) == time)
      break;
  }
  set(add(grid, "Time", NULL), "Value", text);
}

static void add_attribute(xmlNode *grid, const mp_field *field, const char *h5_name,
                          const mp_array_spec *array) {
  xmlNode *attribute = add(grid, "Attribute", NULL);
  set(attribute, "Name", field->name);
  set(attribute, "AttributeType",
      field->is_symmetric_tensor ? "Tensor6"
      : array->components == 1   ? "Scalar"
      : array->components == 3   ? "Vector"
      : array->components == 9   ? "Tensor"
                                 : "Matrix");
  set(attribute, "Center", field->association == MP_ON_POINTS ? "Node" : "Cell");
  if (field->note)
    set(attribute, MP_SET_NOTE, field->note);
  add_item(attribute, h5_name, array);
}

static void add_grid(xmlNode *domain, const char *h5_name, const mp_array_spec *arrays,
                     const mp_xdmf_grid_spec *spec, const mp_schema *schema) {
  xmlNode *grid = add(domain, "Grid", NULL);
  set(grid, "Name", spec->name);
  set(grid, "GridType", "Uniform");
  if (schema->has_time)
    add_time(grid, schema->time);
  xmlNode *topology = add(grid, "Topology", NULL);
  const int corners = arrays[spec->topology].components;
  const mp_xdmf_cell_kind *kind = spec->cell_type ? find_kind(spec->cell_type, corners) : NULL;
  set(topology, "TopologyType", kind ? kind->name : "Mixed");
  set_count(topology, "NumberOfElements", spec->cells);
  if (kind)
    set_count(topology, "NodesPerElement", corners);
  add_item(topology, h5_name, &arrays[spec->topology]);
  xmlNode *geometry = add(grid, "Geometry", NULL);
  set(geometry, "GeometryType", arrays[0].components == 2 ? "XY" : "XYZ");
  add_item(geometry, h5_name, &arrays[0]);
  for (int at = 0; at < spec->attribute_count; at++)
    add_attribute(grid, spec->attributes[at].field, h5_name, &arrays[spec->attributes[at].array]);
}

// Returns the domain of a new document.
static xmlNode *begin_document(void) {
  xmlDoc *document = xmlNewDoc((const xmlChar *)"1.0");
  xmlNode *root = xmlNewNode(NULL, (const xmlChar *)"Xdmf");
  xmlDocSetRootElement(document, root);
  set(root, "Version", "3.0");
  return add(root, "Domain", NULL);
}

static char *end_document(MP_TAKES xmlDoc *document) {
  xmlChar *text = NULL;
  int bytes;
  xmlDocDumpFormatMemoryEnc(document, &text, &bytes, "UTF-8", true);
  if (!text)
    mp_fail(MP_RUN_FAILED, "cannot compose the output's XML");
  char *copy = mp_failed() ? NULL : mp_text_copy((const char *)text);
  xmlFree(text);
  xmlFreeDoc(document);
  return copy;
}

char *mp_xdmf_compose(const char *h5_name, const mp_array_spec *arrays,
                      const mp_xdmf_grid_spec *grids, int grid_count, const mp_schema *schema) {
  xmlNode *domain = begin_document();
  for (int at = 0; at < grid_count; at++)
    add_grid(domain, h5_name, arrays, &grids[at], schema);
  return end_document(domain->doc);
}

char *mp_xdmf_compose_series(const char *const *steps, int64_t count) {
  xmlNode *series = add(begin_document(), "Grid", NULL);
  set(series, "GridType", "Collection");
  set(series, "CollectionType", "Temporal");
  for (int64_t at = 0; at < count; at++) {
    xmlDoc *step =
        xmlReadDoc((const xmlChar *)steps[at], NULL, NULL, XML_PARSE_NOBLANKS | XML_PARSE_NONET);
    xmlNode *grid = xmlFirstElementChild(xmlFirstElementChild(xmlDocGetRootElement(step)));
    if (!xmlAddChild(series, xmlDocCopyNode(grid, series->doc, 1)))
      mp_fail(MP_RUN_FAILED, "cannot compose the output's XML");
    xmlChar *name = at == 0 ? xmlGetProp(grid, (const xmlChar *)"Name") : NULL;
    if (name)
      set(series, "Name", (const char *)name);
    xmlFree(name);
    xmlFreeDoc(step);
  }
  return end_document(series->doc);
}
