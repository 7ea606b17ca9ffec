// The elements of one XML file: their names and attributes, messages about them, and XPath.
#pragma once

#include "kernels/base/status.h"

#include <libxml/hash.h>
#include <libxml/tree.h>
#include <libxml/xpath.h>

// The top file, or one that it includes.
typedef struct {
  const char *path;
  xmlDoc *xml;
  bool is_loading;
  xmlHashTable *selections;  // The result of each XPath that has been evaluated in it.
  const char *include_error; // Of a failed include in it, outside any Attribute; or NULL.
} mp_xdmf_file;

// The file in which the element was written.
mp_xdmf_file *mp_xdmf_origin(const xmlNode *node);

// "file:line: Element".
char *mp_xdmf_label(const xmlNode *node);

// Fails with the node's label before the message. Returns false.
bool mp_xdmf_refuse(const xmlNode *node, const char *format, ...) MP_PRINTF(2);

// Warns with the node's label. If `has_warned` is not NULL, only the first such call warns.
void mp_xdmf_warn(bool *has_warned, const xmlNode *node, const char *format, ...) MP_PRINTF(3);

// Compares without regard to case. `word` may be NULL.
bool mp_xdmf_is(const char *text, const char *word);

// Compares without regard to case or namespace prefix.
bool mp_xdmf_is_named(const xmlNode *node, const char *name);

bool mp_xdmf_is_include(const xmlNode *node);

// Whether it is a DataItem, under that name or an older one.
bool mp_xdmf_is_item(const xmlNode *node);

// The value of the attribute `name`, or else of `synonym`, or else `default_value`.
const char *mp_xdmf_attribute(const xmlNode *node, const char *name, const char *synonym,
                              const char *default_value);

// Reads an attribute that lists at most `max` integers, or fails. Returns how many it has.
int mp_xdmf_integers(const xmlNode *node, const char *name, int64_t *values, int max);

// The result of an XPath, which the file owns. NULL unless it selects elements, and nothing else.
const xmlNodeSet *mp_xdmf_select(mp_xdmf_file *file, const char *path);

// The elements of `file` that an include selects. The file owns the set. NULL on failure.
const xmlNodeSet *mp_xdmf_select_included(mp_xdmf_file *file, const xmlNode *include);
