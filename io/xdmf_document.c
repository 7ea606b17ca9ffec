#include "io/xdmf_document.h"

#include "io/files.h"
#include "kernels/host.h"

#include <ctype.h>
#include <libxml/parser.h>
#include <libxml/xpath.h>
#include <stdarg.h>
#include <stdlib.h>
#include <strings.h>

enum {
  MOST_XML_BYTES = 1 << 28,
  MOST_LINK_DEPTH = 16,
  MOST_INCLUDES = 1 << 20,
  MOST_XPATH_STEPS = 50000000
};

bool mp_xdmf_recognise(const char *path) {
  char head[MP_HEAD_BYTES];
  const size_t bytes = mp_file_read_head(path, head);
  size_t kept = 0;
  for (size_t at = 0; at < bytes; at++) // Dropping NULs makes UTF-16 readable.
    if (head[at])
      head[kept++] = head[at];
  head[kept] = '\0';
  const char *start = head + strspn(head, " \t\r\n\xef\xbb\xbf\xff\xfe");
  return *start == '<' && (strcasestr(start, "<Xdmf") || strcasestr(start, "<!DOCTYPE Xdmf"));
}

static xmlParserInput *load_nothing(const char *url, const char *id, xmlParserCtxt *context) {
  (void)url, (void)id, (void)context;
  return NULL;
}

static void say_nothing(void *context, const char *format, ...) {
  (void)context, (void)format;
}

static void refuse_external_entities(const mp_xdmf_document *document) {
  const xmlDtd *dtd = document->xml->intSubset;
  for (const xmlNode *node = dtd ? dtd->children : NULL; node; node = node->next)
    if (node->type == XML_ENTITY_DECL && ((const xmlEntity *)node)->SystemID)
      mp_fail(MP_BAD_INPUT,
              "%s: the entity %s is external, and those are not loaded; put its text in the file",
              document->source->options->path, (const char *)node->name);
}

bool mp_xdmf_open(mp_xdmf_document *document, mp_source *source) {
  *document = (mp_xdmf_document){
      .source = source, .scratch = H5I_INVALID_HID, .includes_left = MOST_INCLUDES};
  const char *path = source->options->path;
  size_t bytes;
  MP_HOST_SCRATCH char *text = mp_file_read_small(path, "XDMF file", MOST_XML_BYTES, &bytes);
  if (!text)
    return false;
  xmlSetExternalEntityLoader(load_nothing);
  xmlSetGenericErrorFunc(NULL, say_nothing);
  // Without XML_PARSE_HUGE, libxml2 bounds nesting and the growth of entities.
  document->xml = xmlReadMemory(text, (int)bytes, NULL, NULL,
                                XML_PARSE_NONET | XML_PARSE_NOENT | XML_PARSE_BIG_LINES |
                                    XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
  if (!document->xml) {
    const xmlError *error = xmlGetLastError();
    const char *reason = error && error->message ? error->message : "unknown fault";
    return mp_fail(MP_BAD_INPUT, "%s:%d: not valid XML: %.*s", path, error ? error->line : 0,
                   (int)strcspn(reason, "\n"), reason);
  }
  refuse_external_entities(document);
  return !mp_failed();
}

void mp_xdmf_close(mp_xdmf_document *document) {
  xmlFreeDoc(document->xml);
  mp_h5_close_variable(&document->scratch); // Its open datasets keep it alive.
  free(document->items);
}

bool mp_xdmf_refuse(const mp_xdmf_document *document, const xmlNode *node, const char *format,
                    ...) {
  char message[sizeof mp_first_failure.message];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  return mp_fail(MP_BAD_INPUT, "%s:%ld: %s: %s", document->source->options->path,
                 xmlGetLineNo(node), (const char *)node->name, message);
}

static char *adopt(const mp_xdmf_document *document, xmlChar *text) {
  char *copy = mp_source_keep(document->source, mp_text_copy(text ? (const char *)text : ""));
  xmlFree(text);
  return copy;
}

const char *mp_xdmf_attribute(const mp_xdmf_document *document, xmlNode *node, const char *name,
                              const char *synonym, const char *fallback) {
  for (const xmlAttr *attribute = node->properties; attribute; attribute = attribute->next)
    if (strcasecmp((const char *)attribute->name, name) == 0)
      return adopt(document, xmlGetProp(node, attribute->name));
  return synonym ? mp_xdmf_attribute(document, node, synonym, NULL, fallback) : fallback;
}

char *mp_xdmf_text(const mp_xdmf_document *document, xmlNode *node) {
  char *text = adopt(document, xmlNodeGetContent(node));
  text += strspn(text, " \t\r\n");
  for (size_t end = strlen(text); end > 0 && isspace((unsigned char)text[end - 1]); end--)
    text[end - 1] = '\0';
  return text;
}

// What an XPath selects; at least one element, or it fails. For xmlXPathFreeObject.
static xmlXPathObject *select_elements(const mp_xdmf_document *document, xmlNode *from,
                                       const char *path) {
  xmlXPathContext *context = xmlXPathNewContext(document->xml);
  xmlXPathObject *found = NULL;
  if (context) {
    context->opLimit = MOST_XPATH_STEPS;
    found = xmlXPathEvalExpression((const xmlChar *)path, context);
  }
  xmlXPathFreeContext(context);
  bool is_good =
      found && found->type == XPATH_NODESET && !xmlXPathNodeSetIsEmpty(found->nodesetval);
  for (int at = 0; is_good && at < found->nodesetval->nodeNr; at++)
    is_good = found->nodesetval->nodeTab[at]->type == XML_ELEMENT_NODE;
  if (is_good)
    return found;
  xmlXPathFreeObject(found);
  mp_xdmf_refuse(document, from, "%s selects no element of this file", path);
  return NULL;
}

// "xpointer(PATH)" or "element(/1/2)" as an XPath, for free().
static char *pointer_to_path(const char *pointer) {
  const char *open = strchr(pointer, '('), *close = strrchr(pointer, ')');
  if (!open || !close || close < open)
    return mp_text_copy(pointer);
  char *inner = mp_format("%.*s", (int)(close - open - 1), open + 1);
  if (!strstr(pointer, "element(/"))
    return inner;
  char *path = MP_HOST_NEW(char, 4 * strlen(inner) + 1), *end = path;
  for (char *rest = inner + 1; rest;)
    end = stpcpy(stpcpy(stpcpy(end, "/*["), strsep(&rest, "/")), "]");
  free(inner);
  return path;
}

static void collect(mp_xdmf_document *document, xmlNode *node, const char *name, int depth,
                    mp_xdmf_nodes *list) {
  // Writers disagree on the prefix and the namespace of an include.
  const char *colon = strchr((const char *)node->name, ':'),
             *local = colon ? colon + 1 : (const char *)node->name;
  if (strcasecmp(local, name) == 0)
    *MP_APPEND(list->nodes, list->count) = node;
  if (strcmp(local, "include") != 0)
    return;
  const char *file = mp_xdmf_attribute(document, node, "href", NULL, "");
  if (file[0])
    mp_xdmf_refuse(
        document, node,
        "includes of other files (%s) are not followed; flatten it with xmllint --xinclude", file);
  if (depth == MOST_LINK_DEPTH || document->includes_left-- <= 0)
    mp_xdmf_refuse(document, node, "includes loop, or there are too many");
  MP_HOST_SCRATCH char *path =
      pointer_to_path(mp_xdmf_attribute(document, node, "xpointer", NULL, ""));
  xmlXPathObject *found = mp_failed() ? NULL : select_elements(document, node, path);
  for (int at = 0; found && at < found->nodesetval->nodeNr && !mp_failed(); at++)
    collect(document, found->nodesetval->nodeTab[at], name, depth + 1, list);
  xmlXPathFreeObject(found);
}

mp_xdmf_nodes mp_xdmf_children(mp_xdmf_document *document, xmlNode *parent, const char *name) {
  mp_xdmf_nodes list = {0};
  for (xmlNode *child = xmlFirstElementChild(parent); child && !mp_failed();
       child = xmlNextElementSibling(child))
    collect(document, child, name, 0, &list);
  mp_source_keep(document->source, list.nodes);
  return mp_failed() ? (mp_xdmf_nodes){0} : list;
}

xmlNode *mp_xdmf_dereference(mp_xdmf_document *document, xmlNode *item) {
  for (int depth = 0; depth < MOST_LINK_DEPTH; depth++) {
    const char *reference = mp_xdmf_attribute(document, item, "Reference", NULL, NULL);
    if (!reference)
      return item;
    xmlXPathObject *found = select_elements(
        document, item,
        strcasecmp(reference, "XML") == 0 ? mp_xdmf_text(document, item) : reference);
    if (!found)
      return NULL;
    item = found->nodesetval->nodeTab[0];
    xmlXPathFreeObject(found);
  }
  mp_xdmf_refuse(document, item, "references loop");
  return NULL;
}
