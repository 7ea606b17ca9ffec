#include "io/formats/xdmf/elements.h"

#include "kernels/base/host.h"

#include <ctype.h>
#include <errno.h>
#include <libxml/xpathInternals.h>
#include <stdarg.h>
#include <stdlib.h>
#include <strings.h>

enum { MAX_XPATH_STEPS = 50000000 };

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
bool mp_xdmf_is_named(const xmlNode *node, const char *name) {
  const char *whole = (const char *)node->name, *colon = strchr(whole, ':');
  return mp_xdmf_is(colon ? colon + 1 : whole, name);
}

bool mp_xdmf_is_include(const xmlNode *node) {
  return node->type == XML_ELEMENT_NODE && mp_xdmf_is_named(node, "include");
}

bool mp_xdmf_is_item(const xmlNode *node) {
  return mp_xdmf_is_named(node, "DataItem") || mp_xdmf_is_named(node, "DataStructure") ||
         mp_xdmf_is_named(node, "DataTransform");
}

// Entities are expanded while parsing, so a value is one piece of text.
const char *mp_xdmf_attribute(const xmlNode *node, const char *name, const char *synonym,
                              const char *default_value) {
  for (const xmlAttr *attribute = node->properties; attribute; attribute = attribute->next)
    if (mp_xdmf_is((const char *)attribute->name, name))
      return attribute->children && attribute->children->content
                 ? (const char *)attribute->children->content
                 : "";
  return synonym ? mp_xdmf_attribute(node, synonym, NULL, default_value) : default_value;
}

int mp_xdmf_integers(const xmlNode *node, const char *name, int64_t *values, int max) {
  const char *whole = mp_xdmf_attribute(node, name, NULL, "");
  int count = 0;
  for (const char *text = whole + strspn(whole, " \t\r\n"); *text; count++) {
    char *end;
    errno = 0;
    const int64_t value = strtoll(text, &end, 10);
    if (*end == '.') // As in "12.0", which scripts print.
      end += 1 + strspn(end + 1, "0");
    if (end == text || errno || count == max || (*end && !isspace((unsigned char)*end))) {
      mp_xdmf_refuse(node, "%s=\"%.100s\" must be %s", name, whole,
                     max == 1 ? "a whole number" : "a few whole numbers, with spaces between");
      return 0;
    }
    values[count] = value;
    text = end + strspn(end, " \t\r\n");
  }
  return count;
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

// Caches the result of PREFIX[@Name="NAME"] for all names in one pass. `quote` is " or '.
static void index_by_name(mp_xdmf_file *file, const char *prefix, char quote) {
  MP_HOST_SCRATCH char *marker = mp_format("%c%s", quote, prefix);
  if (xmlHashLookup(file->selections, (const xmlChar *)marker))
    return;
  xmlHashAddEntry(file->selections, (const xmlChar *)marker, xmlXPathNewNodeSet(NULL));
  const xmlNodeSet *all = mp_xdmf_select(file, prefix);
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

// Results are cached, as every step of a series may repeat an XPath that searches the whole file.
const xmlNodeSet *mp_xdmf_select(mp_xdmf_file *file, const char *path) {
  xmlXPathObject *found = xmlHashLookup(file->selections, (const xmlChar *)path);
  if (!found) {
    xmlXPathObject *fresh = evaluate_by_name(file, path);
    if (xmlHashAddEntry(file->selections, (const xmlChar *)path, fresh) != 0)
      xmlXPathFreeObject(fresh); // The index has just cached it.
    found = xmlHashLookup(file->selections, (const xmlChar *)path);
  }
  bool is_good =
      found && found->type == XPATH_NODESET && !xmlXPathNodeSetIsEmpty(found->nodesetval);
  for (int at = 0; is_good && at < found->nodesetval->nodeNr; at++)
    is_good = found->nodesetval->nodeTab[at]->type == XML_ELEMENT_NODE;
  return is_good ? found->nodesetval : NULL;
}

// "xpointer(PATH)" or "element(/1/2)" as an XPath.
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
  const xmlNodeSet *found = mp_xdmf_select(file, path);
  if (!found)
    mp_xdmf_refuse(include, "%s selects no element of %s", path, file->path);
  return found;
}
