// An XDMF file's XML, with its includes and references resolved. Each include of another file is
// replaced by a copy of what it selects. One that fails stays, and fails only a job that needs it.
#pragma once

#include "io/formats/xdmf/elements.h"
#include "io/formats/xdmf/xdmf.h"

#include <libxml/parser.h>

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
  int64_t bytes_left;     // A budget for all files and the copies that includes make.
  int links_left;         // A budget for references and includes, which can multiply.
  xmlHashTable *datasets; // By the address of their DataItem.

  // For heavy.c: maps each ending of a file name to the whole name, or to "" if several share it.
  xmlHashTable *name_endings;

  // Thousands of grids may have one flaw, which is worth one warning.
  bool has_warned_of_move, has_warned_of_counts, has_warned_of_slab, has_warned_of_time;
  mp_xml_hooks saved_hooks;
} mp_xdmf_document;

// Parses the source's file. Loads no DTD and no external entity, and never uses the network.
bool mp_xdmf_open(mp_xdmf_document *document, mp_source *source);
void mp_xdmf_close(mp_xdmf_document *document);

// The node's text without the white space round it. NULL on failure.
char *mp_xdmf_text(mp_xdmf_document *document, xmlNode *node);

typedef struct {
  xmlNode **nodes;
  int count;
} mp_xdmf_nodes;

// The child elements with this name, included ones too, each replaced by what it refers to. The
// source owns the list.
mp_xdmf_nodes mp_xdmf_children(mp_xdmf_document *document, xmlNode *parent, const char *name);

// The first of mp_xdmf_children. Fails and returns NULL if there is none.
xmlNode *mp_xdmf_required_child(mp_xdmf_document *document, xmlNode *parent, const char *name);
