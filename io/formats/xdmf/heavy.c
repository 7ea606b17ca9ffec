#include "io/formats/xdmf/heavy.h"

#include "io/file/paths.h"
#include "kernels/base/host.h"

#include <stdlib.h>
#include <strings.h>

mp_xdmf_storage mp_xdmf_storage_of(const xmlNode *item) {
  const char *format = mp_xdmf_attribute(item, "Format", NULL, "XML");
  if (strncasecmp(format, "HDF", 3) == 0 || mp_xdmf_is(format, "H5"))
    return MP_XDMF_HDF;
  return mp_xdmf_is(format, "XML")      ? MP_XDMF_INLINE
         : mp_xdmf_is(format, "Binary") ? MP_XDMF_BINARY
                                        : MP_XDMF_OTHER_FORMAT;
}

// ParaView resolves a name in the top file's folder. A writer may have meant the folder of the
// included file, or of a symbolic link's target. NULL if the file is in none of them.
static char *find_file(const mp_xdmf_document *document, const xmlNode *item, const char *name) {
  MP_HOST_SCRATCH char *target = mp_path_follow_links(document->top->path);
  const char *const anchors[] = {document->top->path, mp_xdmf_origin(item)->path, target};
  for (int at = 0; at < MP_COUNT_OF(anchors); at++) {
    char *path = mp_path_beside(anchors[at], name);
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
      return path;
    free(path);
  }
  return NULL;
}

// Where a file's name most likely ends, judged by the text alone. NULL if there is no colon.
static char *likely_colon(char *text) {
  char *before_slash = NULL;
  for (char *at = strstr(text, ":/"); at; at = strstr(at + 1, ":/"))
    before_slash = at == text + 1 && strchr(at + 1, ':') ? NULL : at; // Not a Windows drive's.
  return before_slash ? before_slash : strrchr(text, ':');
}

// Splits the item's text into the location's parts. With `finds_file`, it also looks for the file.
static bool split(mp_xdmf_document *document, xmlNode *item, bool finds_file,
                  mp_xdmf_location *to) {
  *to = (mp_xdmf_location){.text = mp_xdmf_text(document, item)};
  to->name = to->text;
  if (!to->text)
    return false;
  if (mp_xdmf_storage_of(item) == MP_XDMF_BINARY) {
    to->path = finds_file ? find_file(document, item, to->name) : NULL;
    return true;
  }
  char *bar = strrchr(to->text, '|');
  if (bar && bar[1 + strspn(bar + 1, "0123456789: ")] == '\0') {
    *bar = '\0';
    to->slab = bar + 1;
  }
  static const char *const domains[] = {"FILE:", "SERIAL:"};
  for (int at = 0; at < MP_COUNT_OF(domains); at++)
    if (strncmp(to->text, domains[at], strlen(domains[at])) == 0 &&
        strchr(to->text + strlen(domains[at]), ':'))
      to->name += strlen(domains[at]);
  // Either name may hold a colon, so take the first split that names a file.
  char *colon = likely_colon(to->name);
  for (char *at = strchr(to->name, ':'); finds_file && at && !to->path; at = strchr(at + 1, ':')) {
    MP_HOST_SCRATCH char *name = mp_format("%.*s", (int)(at - to->name), to->name);
    to->path = find_file(document, item, name);
    colon = to->path ? at : colon;
  }
  if (!colon)
    return mp_xdmf_refuse(item, "write FILE:/DATASET, not \"%.100s\"", to->text);
  *colon = '\0';
  to->dataset = colon + 1;
  return true;
}

void mp_xdmf_location_free(mp_xdmf_location *location) {
  free(location->text);
  free(location->path);
}

static void use_slashes(char *name) {
  for (char *at = name; (at = strchr(at, '\\'));)
    *at = '/';
}

// What follows the next folder in a path, or NULL.
static char *without_first_folder(char *path) {
  char *slash = strchr(path, '/');
  return slash ? slash + 1 : NULL;
}

typedef void item_visitor(mp_xdmf_document *document, xmlNode *item);

// A flawed item is passed over, as the job may not need it.
static void visit_heavy_items(mp_xdmf_document *document, xmlNode *parent, item_visitor *visit) {
  for (xmlNode *node = xmlFirstElementChild(parent); node && !mp_failed();
       node = xmlNextElementSibling(node)) {
    const mp_xdmf_storage format = mp_xdmf_storage_of(node);
    if (mp_xdmf_is_item(node) && (format == MP_XDMF_HDF || format == MP_XDMF_BINARY) &&
        !xmlFirstElementChild(node) && !mp_xdmf_attribute(node, "Reference", NULL, NULL)) {
      visit(document, node);
      free(mp_take_refusal());
    }
    visit_heavy_items(document, node, visit);
  }
}

// Notes the name under each of its endings: "a/b.h5" under "a/b.h5" and "b.h5". An ending that two
// names share is noted under the empty name.
static void note_endings(mp_xdmf_document *document, xmlNode *item) {
  mp_xdmf_location location;
  if (split(document, item, false, &location)) {
    use_slashes(location.name);
    char *name = NULL;
    for (char *ending = location.name; ending; ending = without_first_folder(ending)) {
      const char *known = xmlHashLookup(document->name_endings, (const xmlChar *)ending);
      if (known && strcmp(known, location.name) == 0)
        continue;
      name = name ? name : mp_source_keep(document->source, mp_text_copy(location.name));
      xmlHashUpdateEntry(document->name_endings, (const xmlChar *)ending, known ? "" : name, NULL);
    }
  }
  mp_xdmf_location_free(&location);
}

// Tries ever shorter endings of the name, except those that another name shares: of "rank0/data.h5"
// and "rank1/data.h5", either could have become "data.h5".
static char *find_moved_file(mp_xdmf_document *document, const xmlNode *item, const char *name) {
  if (!document->name_endings) {
    document->name_endings = xmlHashCreate(1024);
    visit_heavy_items(document, xmlDocGetRootElement(document->top->xml), note_endings);
  }
  MP_HOST_SCRATCH char *whole = mp_text_copy(name);
  use_slashes(whole);
  char *path = NULL;
  for (char *ending = whole; ending && !path; ending = without_first_folder(ending)) {
    const char *owner = xmlHashLookup(document->name_endings, (const xmlChar *)ending);
    if (ending == whole || !owner || owner[0])
      path = find_file(document, item, ending);
  }
  return path;
}

bool mp_xdmf_locate(mp_xdmf_document *document, xmlNode *item, mp_xdmf_location *location) {
  if (!split(document, item, true, location) || location->path)
    return !mp_failed();
  location->path = find_moved_file(document, item, location->name);
  if (!location->path)
    location->path = mp_path_beside(document->top->path, location->name);
  else if (document->source->pool.files.purpose != MP_FOR_PROTECTION)
    mp_xdmf_warn(&document->has_warned_of_move, item, "%s is not there, so %s is read in its place",
                 location->name, location->path);
  return !mp_failed();
}

static void protect(mp_xdmf_document *document, xmlNode *item) {
  mp_xdmf_location location;
  if (mp_xdmf_locate(document, item, &location))
    mp_input_files_protect(&document->source->pool.files, location.path);
  mp_xdmf_location_free(&location);
}

void mp_xdmf_protect_heavy_files(mp_xdmf_document *document) {
  document->source->pool.files.purpose = MP_FOR_PROTECTION;
  visit_heavy_items(document, xmlDocGetRootElement(document->top->xml), protect);
  document->source->pool.files.purpose = MP_FOR_MESH;
}
