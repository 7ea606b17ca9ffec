#include "io/formats/vtk_xml/document.h"

#include "kernels/base/host.h"

#include <libxml/parser.h>
#include <strings.h>

static const xmlNode *find_from(const xmlNode *node, const char *name) {
  while (node && (node->type != XML_ELEMENT_NODE || strcmp((const char *)node->name, name) != 0))
    node = node->next;
  return node;
}

const xmlNode *mp_vtk_child(const xmlNode *parent, const char *name) {
  return parent ? find_from(parent->children, name) : NULL;
}

const xmlNode *mp_vtk_next(const xmlNode *sibling, const char *name) {
  return find_from(sibling->next, name);
}

const char *mp_vtk_text(const xmlNode *element, const char *name) {
  for (const xmlAttr *at = element ? element->properties : NULL; at; at = at->next)
    if (strcmp((const char *)at->name, name) == 0 && at->children && at->children->content)
      return (const char *)at->children->content;
  return "";
}

int64_t mp_vtk_count(const mp_vtk_document *document, const xmlNode *element, const char *name,
                     int64_t fallback) {
  const char *text = mp_vtk_text(element, name);
  mp_cursor words = mp_cursor_of_text(text);
  int64_t count = fallback;
  if (mp_cursor_has_word(&words))
    words.at = mp_parse_integer(words.at, words.end, &count);
  if (words.at && !mp_cursor_has_word(&words) && count >= 0 && count < MP_ABSURD_COUNT)
    return count;
  MP_VTK_REFUSE(document, element, "%s needs a count as its %s, and has \"%.40s\"",
                (const char *)element->name, name, text);
  return 0;
}

double *mp_vtk_list(const mp_vtk_document *document, const xmlNode *element, const char *name,
                    int *count) {
  double *numbers = NULL;
  *count = 0;
  mp_cursor words = mp_cursor_of_text(mp_vtk_text(element, name));
  for (mp_cursor word; !mp_failed() && mp_cursor_next_word(&words, &word);)
    if (mp_parse_real(word.at, word.end, MP_APPEND(numbers, *count)) != word.end)
      MP_VTK_REFUSE(document, element, "%s must list numbers", name);
  return numbers;
}

// Elements and their tags are in the same order. Returns the first tag that is left.
static mp_vtk_tag *attach_tags(xmlNode *element, mp_vtk_tag *tag) {
  for (; element; element = xmlNextElementSibling(element)) {
    while (!tag->starts_element)
      tag++;
    element->_private = tag;
    tag = attach_tags(xmlFirstElementChild(element), tag + 1);
  }
  return tag;
}

#if LIBXML_VERSION >= 21200
typedef const xmlError xml_error;
#else
typedef xmlError xml_error;
#endif

// libxml2 goes on after an error, and would keep only the last.
static void refuse_xml(void *parser, xml_error *error) {
  const mp_vtk_document *document = ((const xmlParserCtxt *)parser)->_private;
  const int tag = MP_MIN(error->line, document->skeleton.tag_count) - 1;
  if (error->level != XML_ERR_FATAL || !error->message || tag < 0)
    return;
  const char *reason = error->code == XML_ERR_TAG_NAME_MISMATCH // That has the skeleton's lines.
                           ? "this end tag does not match the element's start"
                           : error->message;
  mp_text_file_refuse(&document->file, document->skeleton.tags[tag].address, "not valid XML: %.*s",
                      (int)strcspn(reason, "\n"), reason);
}

static bool parse(mp_vtk_document *document) {
  const char *xml = document->skeleton.xml;
  xmlParserCtxt *parser = mp_require_memory(xmlNewParserCtxt());
  parser->_private = document;
  parser->sax->serror = refuse_xml;
  document->xml = xmlCtxtReadMemory(parser, xml, (int)strlen(xml), NULL,
                                    xmlCheckUTF8((const xmlChar *)xml) ? NULL : "ISO-8859-1",
                                    XML_PARSE_NONET | XML_PARSE_HUGE);
  xmlFreeParserCtxt(parser);
  xmlNode *root = xmlDocGetRootElement(document->xml);
  attach_tags(root, document->skeleton.tags);
  document->root = root;
  return root || mp_fail(MP_BAD_INPUT, "%s: not valid XML", document->file.file->path);
}

// The place of an attribute's value among the choices, which NULL ends. It is 0 without a value.
static int choose(const mp_vtk_document *document, const xmlNode *element, const char *name,
                  const char *const *choices) {
  const char *text = mp_vtk_text(element, name);
  for (int at = 0; choices[at]; at++)
    if (!*text || strcasecmp(text, choices[at]) == 0)
      return at;
  MP_VTK_REFUSE(document, element, "the %s \"%.40s\" is not one that meshpipe reads", name, text);
  return 0;
}

static void read_layout(mp_vtk_document *document) {
  static const char *const orders[] = {"LittleEndian", "BigEndian", NULL};
  static const char *const headers[] = {"UInt32", "UInt64", NULL};
  static const char *const encodings[] = {"base64", "raw", NULL};
  static const char *const compressors[] = {[MP_VTK_UNCOMPRESSED] = "none",
                                            [MP_VTK_ZLIB] = "vtkZLibDataCompressor",
                                            [MP_VTK_LZ4] = "vtkLZ4DataCompressor",
                                            [MP_VTK_LZMA] = "vtkLZMADataCompressor",
                                            NULL};
  const xmlNode *root = document->root;
  document->layout = (mp_vtk_layout){
      .is_big_endian = choose(document, root, "byte_order", orders) == 1,
      .count_bytes = 4 << choose(document, root, "header_type", headers),
      .compressor = (mp_vtk_compressor)choose(document, root, "compressor", compressors)};
  document->appends_base64 =
      choose(document, mp_vtk_child(root, "AppendedData"), "encoding", encodings) == 0;
}

bool mp_vtk_open(mp_vtk_document *document, mp_source *source, const char *path) {
  *document = (mp_vtk_document){source, .file = mp_text_file_open(&source->pool, path)};
  document->skeleton = mp_vtk_skeleton_read(&source->comm, &document->file);
  if (mp_failed() || !parse(document))
    return false;
  if (!find_from(document->root, "VTKFile"))
    return MP_VTK_REFUSE(document, document->root, "this is no VTKFile");
  document->type = mp_vtk_text(document->root, "type");
  const mp_cursor version = mp_cursor_of_text(mp_vtk_text(document->root, "version"));
  mp_parse_real(version.at, version.end, &document->version);
  read_layout(document);
  return !mp_failed();
}

void mp_vtk_close(mp_vtk_document *document) {
  xmlFreeDoc(document->xml);
  mp_vtk_skeleton_free(&document->skeleton);
}
