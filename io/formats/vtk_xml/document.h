// One VTK XML file: its elements, and how its binary arrays are stored.
#pragma once

#include "io/formats/vtk_xml/binary.h"
#include "io/formats/vtk_xml/skeleton.h"

#include <libxml/tree.h>

typedef struct {
  mp_source *source;
  mp_text_file file;
  mp_vtk_skeleton skeleton;
  xmlDoc *xml;
  const xmlNode *root;
  const char *type; // Such as "PolyData".
  double version;
  mp_vtk_layout layout;
  bool appends_base64;
  int piece; // The one that is being described, from 1, if the file has several. For messages.
} mp_vtk_document;

// Collective. The document must be closed even if this fails.
bool mp_vtk_open(mp_vtk_document *document, mp_source *source, const char *path);
void mp_vtk_close(mp_vtk_document *document);

static inline const mp_vtk_tag *mp_vtk_tag_of(const xmlNode *element) {
  return element->_private;
}

#define MP_VTK_REFUSE(document, element, ...)                                                      \
  mp_text_file_refuse(&(document)->file, mp_vtk_tag_of(element)->address, __VA_ARGS__)

// The first child of this name, or NULL. The parent may be NULL.
const xmlNode *mp_vtk_child(const xmlNode *parent, const char *name);

// The next sibling of this name, or NULL.
const xmlNode *mp_vtk_next(const xmlNode *sibling, const char *name);

// An attribute's value; "" if there is none, or no element.
const char *mp_vtk_text(const xmlNode *element, const char *name);

// An attribute that counts something. A negative `fallback` makes it required. 0 after a failure.
int64_t mp_vtk_count(const mp_vtk_document *document, const xmlNode *element, const char *name,
                     int64_t fallback);

// Counts the numbers that an attribute lists, and returns them.
double *mp_vtk_list(const mp_vtk_document *document, const xmlNode *element, const char *name,
                    int *count);
