// An XDMF file's XML, with its includes and references resolved.
#pragma once

#include "io/formats/xdmf/xdmf.h"

#include <libxml/hash.h>
#include <libxml/parser.h>
#include <libxml/tree.h>
#include <libxml/xpath.h>

// The top file, or one that it includes.
typedef struct {
  const char *path;
  xmlDoc *xml;
  bool is_loading;
  xmlHashTable *selections; // The result of each XPath that has been evaluated in it.
  const char *gap;          // Why an include of it failed that may hold more than a field, or NULL.
} mp_xdmf_file;

// libxml2 keeps these for the whole process, so a document puts them back when it closes.
typedef struct {
  xmlExternalEntityLoader load_entity;
  xmlGenericErrorFunc report_error;
  void *error_context;
} mp_xml_hooks;

typedef struct {
  mp_source *source;
  mp_xdmf_file *top;
  xmlHashTable *files;    // By their real path.
  int64_t bytes_left;     // For all files and the copies that includes make.
  int links_left;         // Includes within a file can multiply without making a copy.
  xmlHashTable *datasets; // By the address of their DataItem.

  // For xdmf_heavy.c: how many of the document's file names end in each path.
  xmlHashTable *name_endings;

  // Thousands of grids may have one flaw, which is worth one warning.
  bool has_warned_of_move, has_warned_of_counts, has_warned_of_slab, has_warned_of_time;
  mp_xml_hooks programs_hooks;
} mp_xdmf_document;

// Loads no DTD and no external entity, and never uses the network.
bool mp_xdmf_open(mp_xdmf_document *document, mp_source *source);
void mp_xdmf_close(mp_xdmf_document *document);

// The file in which the element was written.
mp_xdmf_file *mp_xdmf_origin(const xmlNode *node);

// "file:line: Element", for free().
char *mp_xdmf_label(const xmlNode *node);

// Fails with the node's label before the message. Returns false.
bool mp_xdmf_refuse(const xmlNode *node, const char *format, ...) MP_PRINTF(2);

// Warns likewise, unless `*has_warned`, which it sets. That may be NULL.
void mp_xdmf_warn(bool *has_warned, const xmlNode *node, const char *format, ...) MP_PRINTF(3);

// Compares without regard to case. `word` may be NULL.
bool mp_xdmf_is(const char *text, const char *word);

// Whether it is a DataItem, under that name or an older one.
bool mp_xdmf_is_item(const xmlNode *node);

// The first of the two attributes that the node has, or `fallback`.
const char *mp_xdmf_attribute(const xmlNode *node, const char *name, const char *synonym,
                              const char *fallback);

// Reads an attribute that lists at most `most` integers, or fails. Returns how many it has.
int mp_xdmf_integers(const xmlNode *node, const char *name, int64_t *values, int most);

// The node's text without the white space round it, for free(). NULL on failure.
char *mp_xdmf_text(mp_xdmf_document *document, xmlNode *node);

typedef struct {
  xmlNode **nodes;
  int count;
} mp_xdmf_nodes;

// The child elements with this name, included ones too, each replaced by what it refers to. The
// source owns the list.
mp_xdmf_nodes mp_xdmf_children(mp_xdmf_document *document, xmlNode *parent, const char *name);

// The first of those. Fails and returns NULL if there is none.
xmlNode *mp_xdmf_required_child(mp_xdmf_document *document, xmlNode *parent, const char *name);

// The rest is for xdmf_files.c.

bool mp_xdmf_is_include(const xmlNode *node);

// The elements of `file` that an include selects. The file owns the set. NULL on failure.
const xmlNodeSet *mp_xdmf_select_included(mp_xdmf_file *file, const xmlNode *include);
