#include "io/formats/xdmf/document.h"

#include "io/file/paths.h"
#include "kernels/base/host.h"

#include <ctype.h>
#include <libxml/SAX2.h>
#include <libxml/uri.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
  MAX_XML_BYTES = 1 << 28,
  MAX_INCLUDE_DEPTH = 16,
  MAX_LINK_DEPTH = 16,
  MAX_ELEMENT_DEPTH = 256,
  // The budget of includes and references: a fixed number, and one more for each few bytes.
  FREE_LINKS = 1 << 20,
  BYTES_PER_LINK = 8,
};

static xmlParserInput *load_nothing(const char *url, const char *id, xmlParserCtxt *context) {
  (void)url, (void)id, (void)context;
  return NULL;
}

static void ignore_error(void *context, const char *format, ...) {
  (void)context, (void)format;
}

// libxml2 refuses text of over 10 MB that reaches it in pieces, as text with CRLF does. Its option
// for huge files lifts that limit, but also those on nesting and entities, so it is on only here.
static void add_text(void *context, const xmlChar *text, int bytes) {
  xmlParserCtxt *parser = context;
  const int options = parser->options;
  parser->options |= XML_PARSE_HUGE;
  xmlSAX2Characters(parser, text, bytes);
  parser->options = options;
}

static int read_stream(void *stream, char *buffer, int bytes) {
  return (int)fread(buffer, 1, (size_t)bytes, stream);
}

// From a stream, since libxml2 refuses to convert over 10 MB of UTF-16 at once.
static xmlDoc *parse(const char *path, char *text, size_t bytes) {
  FILE *stream = fmemopen(text, bytes, "r");
  xmlParserCtxt *parser = stream ? xmlNewParserCtxt() : NULL;
  if (!parser) {
    if (stream)
      fclose(stream);
    mp_fail(MP_RUN_FAILED, "%s: out of host memory", path);
    return NULL;
  }
  parser->sax->characters = parser->sax->ignorableWhitespace = add_text;
  xmlDoc *xml = xmlCtxtReadIO(parser, read_stream, NULL, stream, NULL, NULL,
                              XML_PARSE_NONET | XML_PARSE_NOENT | XML_PARSE_BIG_LINES |
                                  XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
  if (!xml || !xmlDocGetRootElement(xml)) {
    const xmlError *error = xmlCtxtGetLastError(parser);
    const char *reason = error && error->message ? error->message : "it is empty";
    mp_fail(MP_BAD_INPUT, "%s:%d: not valid XML: %.*s", path, error ? error->line : 0,
            (int)strcspn(reason, "\n"), reason);
  }
  xmlFreeParserCtxt(parser);
  fclose(stream);
  const xmlDtd *dtd = xml ? xml->intSubset : NULL;
  for (const xmlNode *node = dtd ? dtd->children : NULL; node; node = node->next)
    if (node->type == XML_ENTITY_DECL && ((const xmlEntity *)node)->SystemID)
      mp_fail(MP_BAD_INPUT,
              "%s: the entity %s is external, and those are not loaded; put its text in the file",
              path, (const char *)node->name);
  return xml;
}

static bool spend(mp_xdmf_document *document, size_t bytes) {
  document->bytes_left -= (int64_t)bytes;
  return document->bytes_left >= 0 ||
         mp_fail(MP_BAD_INPUT, "%s: with what it includes, the XML has more than %d MiB",
                 document->top->path, MAX_XML_BYTES >> 20);
}

static char *read_file(mp_xdmf_document *document, const char *path, size_t *bytes) {
  if (!mp_input_files_add(&document->source->pool.files, path) || !spend(document, 0))
    return NULL;
  char *text = mp_file_read_small(path, "XDMF file", MAX_XML_BYTES, bytes);
  if (text && spend(document, *bytes)) {
    document->links_left += (int)(*bytes / BYTES_PER_LINK);
    return text;
  }
  free(text);
  return NULL;
}

// The local file that an include names. NULL after a refusal.
static char *included_path(const xmlNode *include) {
  const char *href = mp_xdmf_attribute(include, "href", NULL, "");
  if (strstr(href, "://")) {
    mp_xdmf_refuse(include, "%s is a URL, and those are never followed; name a local file", href);
    return NULL;
  }
  const char *anchor = mp_xdmf_origin(include)->path;
  char *path = mp_path_beside(anchor, href);
  char *unescaped = xmlURIUnescapeString(href, 0, NULL);
  if (unescaped && access(path, F_OK) != 0) {
    free(path);
    path = mp_path_beside(anchor, unescaped);
  }
  xmlFree(unescaped);
  return path;
}

static bool is_text_include(const xmlNode *include) {
  return mp_xdmf_is(mp_xdmf_attribute(include, "parse", NULL, ""), "text");
}

// Refuses an include that failed, or is of text. A failed one has its message in `psvi`, which
// only a validating parser uses.
static bool check_include(const xmlNode *include) {
  if (include->psvi)
    return mp_fail(MP_BAD_INPUT, "%s", (const char *)include->psvi);
  return !is_text_include(include) ||
         mp_xdmf_refuse(include, "text can be included only as the values of a DataItem");
}

static char *read_included_text(mp_xdmf_document *document, const xmlNode *include) {
  if (!is_text_include(include)) {
    if (check_include(include))
      mp_xdmf_refuse(include, "to include a DataItem's values, add parse=\"text\"");
    return NULL;
  }
  size_t bytes = 0;
  MP_HOST_SCRATCH char *path = included_path(include);
  char *text = path ? read_file(document, path, &bytes) : NULL;
  if (text && strlen(text) != bytes)
    mp_xdmf_refuse(include, "%s is not plain text; save it as UTF-8", path);
  return text;
}

// Takes a copy of the node from the byte budget. Returns false if the document would be too large.
static bool spend_on_copy(mp_xdmf_document *document, const xmlNode *node, int depth) {
  enum { BYTES_OF_A_NODE = 32 };
  size_t bytes = BYTES_OF_A_NODE;
  if (node->type != XML_ELEMENT_NODE)
    return spend(document, bytes + (size_t)xmlStrlen(node->content));
  for (const xmlAttr *attribute = node->properties; attribute; attribute = attribute->next)
    bytes += BYTES_OF_A_NODE +
             (attribute->children ? (size_t)xmlStrlen(attribute->children->content) : 0);
  bool fits = spend(document, bytes) &&
              (depth < MAX_ELEMENT_DEPTH ||
               mp_xdmf_refuse(node, "elements nest more than %d deep", MAX_ELEMENT_DEPTH));
  for (const xmlNode *child = node->children; fits && child; child = child->next)
    fits = spend_on_copy(document, child, depth + 1);
  return fits;
}

static void note_origins(xmlNode *copy, xmlNode *original) {
  copy->_private = mp_xdmf_origin(original);
  copy->psvi = original->psvi;
  for (copy = xmlFirstElementChild(copy), original = xmlFirstElementChild(original);
       copy && original;
       copy = xmlNextElementSibling(copy), original = xmlNextElementSibling(original))
    note_origins(copy, original);
}

static void copy_before(mp_xdmf_document *document, xmlNode *include, xmlNode *original) {
  int depth = 0;
  for (const xmlNode *above = include; above->parent; above = above->parent)
    depth++;
  xmlNode *copy =
      spend_on_copy(document, original, depth) ? xmlDocCopyNode(original, include->doc, 1) : NULL;
  if (!copy) {
    mp_fail(MP_RUN_FAILED, "%s: out of host memory", document->top->path);
    return;
  }
  note_origins(copy, original);
  xmlAddPrevSibling(include, copy);
}

static void expand_includes(mp_xdmf_document *document, xmlNode *parent, int depth);

// Loads a file once, with its includes. NULL on failure.
static mp_xdmf_file *load(mp_xdmf_document *document, const char *path, int depth) {
  MP_HOST_SCRATCH char *real_path = realpath(path, NULL);
  const xmlChar *key = (const xmlChar *)(real_path ? real_path : path);
  mp_xdmf_file *file = xmlHashLookup(document->files, key);
  if (file)
    return file;
  file = mp_source_keep(document->source, MP_HOST_NEW(mp_xdmf_file, 1));
  file->path = mp_source_keep(document->source, mp_text_copy(path));
  document->top = document->top ? document->top : file;
  size_t bytes = 0;
  MP_HOST_SCRATCH char *text = read_file(document, path, &bytes);
  xmlDoc *xml = text ? parse(path, text, bytes) : NULL;
  if (!xml || mp_failed()) {
    xmlFreeDoc(xml);
    return NULL;
  }
  *file = (mp_xdmf_file){file->path, xml, true, xmlHashCreate(1), NULL};
  xml->_private = file;
  xmlHashAddEntry(document->files, key, file);
  expand_includes(document, xmlDocGetRootElement(xml), depth);
  file->is_loading = false;
  return mp_failed() ? NULL : file;
}

// Inserts copies of the elements that the include selects before it.
static void expand(mp_xdmf_document *document, xmlNode *include, int depth) {
  MP_HOST_SCRATCH char *path = included_path(include);
  if (!path)
    return;
  xmlNode *fallback = xmlFirstElementChild(include);
  if (fallback && access(path, F_OK) != 0) {
    mp_xdmf_warn(NULL, include, "%s is missing, so its fallback is read", path);
    expand_includes(document, fallback, depth);
    for (xmlNode *child = xmlFirstElementChild(fallback); child && !mp_failed();
         child = xmlNextElementSibling(child))
      copy_before(document, include, child);
    return;
  }
  mp_xdmf_file *file = depth < MAX_INCLUDE_DEPTH ? load(document, path, depth + 1) : NULL;
  if (!file || file->is_loading) {
    mp_xdmf_refuse(include, "includes loop, or nest more than %d deep", MAX_INCLUDE_DEPTH);
    return;
  }
  if (file->include_error) { // The include might have selected what is missing.
    mp_fail(MP_BAD_INPUT, "%s", file->include_error);
    return;
  }
  const xmlNodeSet *selected = mp_xdmf_select_included(file, include);
  for (int at = 0; selected && at < selected->nodeNr && !mp_failed(); at++)
    copy_before(document, include, selected->nodeTab[at]);
}

// A failed include stops only a job that needs it.
static void keep_failed(mp_xdmf_document *document, xmlNode *include, char *refusal) {
  include->psvi = mp_source_keep(document->source, refusal);
  for (const xmlNode *above = include->parent; above->parent; above = above->parent)
    if (mp_xdmf_is((const char *)above->name, "Attribute"))
      return;
  mp_xdmf_origin(include)->include_error = refusal;
}

// An include of the file that holds it needs no copy.
static bool names_another_file(xmlNode *include) {
  const char *href = mp_xdmf_attribute(include, "href", NULL, "");
  const char *holder = mp_xdmf_origin(include)->path;
  MP_HOST_SCRATCH char *path = mp_path_beside(holder, href);
  return href[0] && !mp_paths_coincide(path, holder);
}

static void expand_includes(mp_xdmf_document *document, xmlNode *parent, int depth) {
  for (xmlNode *node = xmlFirstElementChild(parent), *next; node && !mp_failed(); node = next) {
    next = xmlNextElementSibling(node);
    if (!mp_xdmf_is_include(node)) {
      expand_includes(document, node, depth);
    } else if (is_text_include(node)) {
      MP_HOST_SCRATCH char *path =
          mp_path_beside(mp_xdmf_origin(node)->path, mp_xdmf_attribute(node, "href", NULL, ""));
      mp_input_files_protect(&document->source->pool.files, path);
    } else if (names_another_file(node)) {
      expand(document, node, depth);
      char *refusal = mp_take_refusal();
      if (refusal) {
        keep_failed(document, node, refusal);
      } else {
        xmlUnlinkNode(node);
        xmlFreeNode(node);
      }
    }
  }
}

bool mp_xdmf_open(mp_xdmf_document *document, mp_source *source) {
  enum { BUCKETS = 1024 };
  *document = (mp_xdmf_document){.source = source,
                                 .files = xmlHashCreate(BUCKETS),
                                 .bytes_left = MAX_XML_BYTES,
                                 .links_left = FREE_LINKS,
                                 .datasets = xmlHashCreate(BUCKETS)};
  document->saved_hooks =
      (mp_xml_hooks){xmlGetExternalEntityLoader(), xmlGenericError, xmlGenericErrorContext};
  xmlSetExternalEntityLoader(load_nothing);
  xmlSetGenericErrorFunc(NULL, ignore_error);
  return load(document, source->options->path, 0) != NULL;
}

static void free_selection(void *selection, const xmlChar *path) {
  (void)path;
  xmlXPathFreeObject(selection);
}

static void free_file(void *payload, const xmlChar *path) {
  (void)path;
  const mp_xdmf_file *file = payload;
  xmlHashFree(file->selections, free_selection);
  xmlFreeDoc(file->xml);
}

void mp_xdmf_close(mp_xdmf_document *document) {
  xmlHashFree(document->files, free_file);
  xmlHashFree(document->datasets, NULL);
  xmlHashFree(document->name_endings, NULL);
  const mp_xml_hooks *hooks = &document->saved_hooks;
  xmlSetExternalEntityLoader(hooks->load_entity);
  xmlSetGenericErrorFunc(hooks->error_context, hooks->report_error);
}

char *mp_xdmf_text(mp_xdmf_document *document, xmlNode *node) {
  char *text = NULL;
  size_t bytes = 0;
  FILE *out = open_memstream(&text, &bytes);
  for (const xmlNode *child = node->children; out && child && !mp_failed(); child = child->next) {
    MP_HOST_SCRATCH char *included =
        mp_xdmf_is_include(child) ? read_included_text(document, child) : NULL;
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
    const xmlNodeSet *found = mp_xdmf_select(document->top, path);
    if (!found || found->nodeTab[0] == node)
      found = mp_xdmf_select(mp_xdmf_origin(node), path);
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
  if (mp_xdmf_is(name, "DataItem") ? mp_xdmf_is_item(node) : mp_xdmf_is_named(node, name)) {
    *MP_APPEND(list->nodes, list->count) = dereference(document, node);
    return;
  }
  // An include of a whole file brings these two with it.
  const bool is_wrapper = mp_xdmf_is_named(node, "Xdmf") || mp_xdmf_is_named(node, "Domain");
  if (!is_wrapper && !mp_xdmf_is_include(node))
    return;
  if (depth == MAX_LINK_DEPTH || document->links_left-- <= 0)
    mp_xdmf_refuse(node, "includes loop, or there are too many");
  if (is_wrapper) {
    collect_children(document, node, name, depth + 1, list);
    return;
  }
  const xmlNodeSet *found =
      check_include(node) ? mp_xdmf_select_included(mp_xdmf_origin(node), node) : NULL;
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
  if (first && mp_xdmf_is_named(first, "Function"))
    mp_xdmf_refuse(first, "this element is not read; write a DataItem of ItemType Function");
  mp_xdmf_refuse(parent, "it needs a %s", name);
  return NULL;
}
