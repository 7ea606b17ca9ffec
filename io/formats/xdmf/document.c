#include "io/formats/xdmf/document.h"

#include "io/formats/xdmf/files.h"
#include "kernels/base/host.h"

#include <ctype.h>
#include <errno.h>
#include <libxml/xpathInternals.h>
#include <stdarg.h>
#include <stdlib.h>
#include <strings.h>

enum { MAX_LINK_DEPTH = 16, MAX_XPATH_STEPS = 50000000 };

mp_xdmf_file *mp_xdmf_origin(const xmlNode *node) {
  return node->_private ? node->_private : node->doc->_private;
}

char *mp_xdmf_label(const xmlNode *node) {
  return mp_format("%s:%ld: %s", mp_xdmf_origin(node)->path, xmlGetLineNo(node),
                   (const char *)node->name);
}

static char *message_about(const xmlNode *node, const char *format, va_list arguments) {
  char text[MP_MESSAGE_BYTES];
  vsnprintf(text, sizeof text, format, arguments);
  MP_HOST_SCRATCH char *label = mp_xdmf_label(node);
  return mp_format("%s: %s", label, text);
}

bool mp_xdmf_refuse(const xmlNode *node, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  MP_HOST_SCRATCH char *message = message_about(node, format, arguments);
  va_end(arguments);
  return mp_fail(MP_BAD_INPUT, "%s", message);
}

void mp_xdmf_warn(bool *has_warned, const xmlNode *node, const char *format, ...) {
  if (has_warned && *has_warned)
    return;
  va_list arguments;
  va_start(arguments, format);
  MP_HOST_SCRATCH char *message = message_about(node, format, arguments);
  va_end(arguments);
  mp_warn("%s", message);
  if (has_warned)
    *has_warned = true;
}

bool mp_xdmf_is(const char *text, const char *word) {
  return word && strcasecmp(text, word) == 0;
}

// Writers disagree on the prefix and the namespace of an include, and some declare neither.
static bool is_named(const xmlNode *node, const char *name) {
  const char *whole = (const char *)node->name, *colon = strchr(whole, ':');
  return mp_xdmf_is(colon ? colon + 1 : whole, name);
}

bool mp_xdmf_is_include(const xmlNode *node) {
  return node->type == XML_ELEMENT_NODE && is_named(node, "include");
}

bool mp_xdmf_is_item(const xmlNode *node) {
  return is_named(node, "DataItem") || is_named(node, "DataStructure") ||
         is_named(node, "DataTransform");
}

// Entities are expanded while parsing, so a value is one piece of text.
const char *mp_xdmf_attribute(const xmlNode *node, const char *name, const char *synonym,
                              const char *fallback) {
  for (const xmlAttr *attribute = node->properties; attribute; attribute = attribute->next)
    if (mp_xdmf_is((const char *)attribute->name, name))
      return attribute->children && attribute->children->content
                 ? (const char *)attribute->children->content
                 : "";
  return synonym ? mp_xdmf_attribute(node, synonym, NULL, fallback) : fallback;
}

int mp_xdmf_integers(const xmlNode *node, const char *name, int64_t *values, int most) {
  const char *whole = mp_xdmf_attribute(node, name, NULL, "");
  int count = 0;
  for (const char *text = whole + strspn(whole, " \t\r\n"); *text; count++) {
    char *end;
    errno = 0;
    const int64_t value = strtoll(text, &end, 10);
    if (*end == '.') // As in "12.0", which scripts print.
      end += 1 + strspn(end + 1, "0");
    if (end == text || errno || count == most || (*end && !isspace((unsigned char)*end))) {
      mp_xdmf_refuse(node, "%s=\"%.100s\" must be %s", name, whole,
                     most == 1 ? "a whole number" : "a few whole numbers, with spaces between");
      return 0;
    }
    values[count] = value;
    text = end + strspn(end, " \t\r\n");
  }
  return count;
}

char *mp_xdmf_text(mp_xdmf_document *document, xmlNode *node) {
  char *text = NULL;
  size_t bytes = 0;
  FILE *out = open_memstream(&text, &bytes);
  for (const xmlNode *child = node->children; out && child && !mp_failed(); child = child->next) {
    MP_HOST_SCRATCH char *included =
        mp_xdmf_is_include(child) ? mp_xdmf_read_included_text(document, child) : NULL;
    if (included)
      fputs(included, out);
    else if (child->type == XML_TEXT_NODE || child->type == XML_CDATA_SECTION_NODE)
      fputs(child->content ? (const char *)child->content : "", out);
  }
  if (!out || fclose(out) != 0)
    mp_fail(MP_RUN_FAILED, "%s: out of host memory", document->top->path);
  if (mp_failed() || !text) {
    free(text);
    return NULL;
  }
  while (bytes > 0 && isspace((unsigned char)text[bytes - 1]))
    text[--bytes] = '\0';
  const size_t blanks = strspn(text, " \t\r\n");
  return memmove(text, text + blanks, bytes - blanks + 1);
}

static xmlXPathObject *evaluate(xmlDoc *xml, xmlNode *from, const char *path) {
  xmlXPathContext *context = xmlXPathNewContext(xml);
  xmlXPathObject *found = NULL;
  if (context) {
    context->node = from;
    context->opLimit = MAX_XPATH_STEPS;
    found = xmlXPathEvalExpression((const xmlChar *)path, context);
  }
  xmlXPathFreeContext(context);
  return found ? found : xmlXPathNewNodeSet(NULL);
}

static const xmlNodeSet *select_elements(mp_xdmf_file *file, const char *path);

// Notes the result of PREFIX[@Name="NAME"] for every name at once, where `quote` is that quote.
static void index_by_name(mp_xdmf_file *file, const char *prefix, char quote) {
  MP_HOST_SCRATCH char *marker = mp_format("%c%s", quote, prefix);
  if (xmlHashLookup(file->selections, (const xmlChar *)marker))
    return;
  xmlHashAddEntry(file->selections, (const xmlChar *)marker, xmlXPathNewNodeSet(NULL));
  const xmlNodeSet *all = select_elements(file, prefix);
  for (int at = 0; all && at < all->nodeNr; at++) {
    xmlChar *name = xmlGetNoNsProp(all->nodeTab[at], (const xmlChar *)"Name");
    if (!name)
      continue;
    MP_HOST_SCRATCH char *path = mp_format("%s[@Name=%c%s%c]", prefix, quote, (char *)name, quote);
    xmlFree(name);
    xmlXPathObject *known = xmlHashLookup(file->selections, (const xmlChar *)path);
    if (known)
      xmlXPathNodeSetAddUnique(known->nodesetval, all->nodeTab[at]);
    else
      xmlHashAddEntry(file->selections, (const xmlChar *)path,
                      xmlXPathNewNodeSet(all->nodeTab[at]));
  }
}

// Each of thousands of parts may refer to its own element by name. libxml2 would compare all names
// for each, so the first step of the form [@Name="NAME"] is looked up in an index.
static xmlXPathObject *evaluate_by_name(mp_xdmf_file *file, const char *path) {
  static const char test[] = "[@Name=";
  const char *start = strchr(path, '[');
  const bool tests_name = start && strncmp(start, test, strlen(test)) == 0 && !strpbrk(path, "|(");
  const char *quote = tests_name ? start + strlen(test) : "";
  const char *end = *quote == '"' || *quote == '\'' ? strchr(quote + 1, *quote) : NULL;
  if (!end || end[1] != ']' || (end[2] && end[2] != '/'))
    return evaluate(file->xml, NULL, path);
  MP_HOST_SCRATCH char *prefix = mp_format("%.*s", (int)(start - path), path);
  MP_HOST_SCRATCH char *head = mp_format("%.*s", (int)(end + 2 - path), path);
  MP_HOST_SCRATCH char *rest = mp_format(".%s", end + 2);
  index_by_name(file, prefix, *quote);
  const xmlXPathObject *named = xmlHashLookup(file->selections, (const xmlChar *)head);
  const bool is_one = named && xmlXPathNodeSetGetLength(named->nodesetval) == 1;
  return is_one ? evaluate(file->xml, named->nodesetval->nodeTab[0], rest)
                : evaluate(file->xml, NULL, path);
}

// NULL unless the XPath selects elements, and nothing else. Every step of a series may use the same
// one, which may search the whole file, so results are kept.
static const xmlNodeSet *select_elements(mp_xdmf_file *file, const char *path) {
  xmlXPathObject *found = xmlHashLookup(file->selections, (const xmlChar *)path);
  if (!found) {
    xmlXPathObject *fresh = evaluate_by_name(file, path);
    if (xmlHashAddEntry(file->selections, (const xmlChar *)path, fresh) != 0)
      xmlXPathFreeObject(fresh); // The index has just noted it.
    found = xmlHashLookup(file->selections, (const xmlChar *)path);
  }
  bool is_good =
      found && found->type == XPATH_NODESET && !xmlXPathNodeSetIsEmpty(found->nodesetval);
  for (int at = 0; is_good && at < found->nodesetval->nodeNr; at++)
    is_good = found->nodesetval->nodeTab[at]->type == XML_ELEMENT_NODE;
  return is_good ? found->nodesetval : NULL;
}

// "xpointer(PATH)" or "element(/1/2)" as an XPath, for free().
static char *pointer_to_path(const char *pointer) {
  const char *open = strchr(pointer, '('), *close = strrchr(pointer, ')');
  if (!open || !close || close < open)
    return mp_text_copy(pointer);
  char *inner = mp_format("%.*s", (int)(close - open - 1), open + 1);
  if (!strstr(pointer, "element(/") || inner[0] != '/')
    return inner;
  char *path = MP_HOST_NEW(char, 4 * strlen(inner) + 1), *end = path;
  for (char *rest = inner + 1; rest;)
    end = stpcpy(stpcpy(stpcpy(end, "/*["), strsep(&rest, "/")), "]");
  free(inner);
  return path;
}

const xmlNodeSet *mp_xdmf_select_included(mp_xdmf_file *file, const xmlNode *include) {
  MP_HOST_SCRATCH char *path = pointer_to_path(mp_xdmf_attribute(include, "xpointer", NULL, "/*"));
  const xmlNodeSet *found = select_elements(file, path);
  if (!found)
    mp_xdmf_refuse(include, "%s selects no element of %s", path, file->path);
  return found;
}

// As in ParaView, a reference is sought in the top file with all its includes. One that was written
// in an included file may also mean that file.
static xmlNode *dereference(mp_xdmf_document *document, xmlNode *node) {
  for (int depth = 0; depth < MAX_LINK_DEPTH; depth++) {
    const char *reference = mp_xdmf_attribute(node, "Reference", NULL, NULL);
    if (!reference)
      return node;
    MP_HOST_SCRATCH char *path =
        mp_xdmf_is(reference, "XML") ? mp_xdmf_text(document, node) : mp_text_copy(reference);
    if (!path)
      return NULL;
    const xmlNodeSet *found = select_elements(document->top, path);
    if (!found || found->nodeTab[0] == node)
      found = select_elements(mp_xdmf_origin(node), path);
    if (!found) {
      mp_xdmf_refuse(node, "%s selects no element of this file", path);
      return NULL;
    }
    node = found->nodeTab[0];
  }
  mp_xdmf_refuse(node, "references loop");
  return NULL;
}

static void collect_children(mp_xdmf_document *document, xmlNode *parent, const char *name,
                             int depth, mp_xdmf_nodes *list);

static void collect(mp_xdmf_document *document, xmlNode *node, const char *name, int depth,
                    mp_xdmf_nodes *list) {
  if (mp_xdmf_is(name, "DataItem") ? mp_xdmf_is_item(node) : is_named(node, name)) {
    *MP_APPEND(list->nodes, list->count) = dereference(document, node);
    return;
  }
  // An include of a whole file brings these two with it.
  const bool is_wrapper = is_named(node, "Xdmf") || is_named(node, "Domain");
  if (!is_wrapper && !mp_xdmf_is_include(node))
    return;
  if (depth == MAX_LINK_DEPTH || document->links_left-- <= 0)
    mp_xdmf_refuse(node, "includes loop, or there are too many");
  if (is_wrapper) {
    collect_children(document, node, name, depth + 1, list);
    return;
  }
  const xmlNodeSet *found =
      mp_xdmf_check_include(node) ? mp_xdmf_select_included(mp_xdmf_origin(node), node) : NULL;
  for (int at = 0; found && at < found->nodeNr && !mp_failed(); at++)
    collect(document, found->nodeTab[at], name, depth + 1, list);
}

static void collect_children(mp_xdmf_document *document, xmlNode *parent, const char *name,
                             int depth, mp_xdmf_nodes *list) {
  for (xmlNode *child = xmlFirstElementChild(parent); child && !mp_failed();
       child = xmlNextElementSibling(child))
    collect(document, child, name, depth, list);
}

mp_xdmf_nodes mp_xdmf_children(mp_xdmf_document *document, xmlNode *parent, const char *name) {
  mp_xdmf_nodes list = {0};
  collect_children(document, parent, name, 0, &list);
  if (list.nodes)
    mp_source_keep(document->source, list.nodes);
  document->links_left -= list.count;
  if (document->links_left < 0)
    mp_xdmf_refuse(parent, "elements include or refer to each other too often");
  return mp_failed() ? (mp_xdmf_nodes){0} : list;
}

xmlNode *mp_xdmf_required_child(mp_xdmf_document *document, xmlNode *parent, const char *name) {
  const mp_xdmf_nodes found = mp_xdmf_children(document, parent, name);
  if (found.count > 0)
    return found.nodes[0];
  const xmlNode *first = xmlFirstElementChild(parent);
  if (first && is_named(first, "Function"))
    mp_xdmf_refuse(first, "this element is not read; write a DataItem of ItemType Function");
  mp_xdmf_refuse(parent, "it needs a %s", name);
  return NULL;
}
