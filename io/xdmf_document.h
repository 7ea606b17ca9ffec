// An XDMF file's XML, with includes and references resolved, and its DataItems as datasets.
#pragma once

#include "io/xdmf.h"

#include <libxml/tree.h>

typedef struct {
  xmlNode *node;
  mp_dataset *dataset;
} mp_xdmf_item;

typedef struct {
  mp_source *source;
  xmlDoc *xml;
  hid_t scratch; // An HDF5 file in memory, through which inline and binary data become datasets.
  mp_xdmf_item *items;
  int item_count;
  int includes_left;
} mp_xdmf_document;

// Loads no DTD and no external entity, and never uses the network.
bool mp_xdmf_open(mp_xdmf_document *document, mp_source *source);
void mp_xdmf_close(mp_xdmf_document *document);

// Fails with the file and the node's line before the message. Returns false.
bool mp_xdmf_refuse(const mp_xdmf_document *document, const xmlNode *node, const char *format, ...)
    MP_PRINTF(3);

// The first of the two attributes that the node has, or `fallback`. The source owns the text.
const char *mp_xdmf_attribute(const mp_xdmf_document *document, xmlNode *node, const char *name,
                              const char *synonym, const char *fallback);

// The node's text without the white space round it. The source owns it.
char *mp_xdmf_text(const mp_xdmf_document *document, xmlNode *node);

typedef struct {
  xmlNode **nodes;
  int count;
} mp_xdmf_nodes;

// The child elements with this name, included ones too. The source owns the list.
mp_xdmf_nodes mp_xdmf_children(mp_xdmf_document *document, xmlNode *parent, const char *name);

// Follows a DataItem's Reference, if it has one. NULL on failure.
xmlNode *mp_xdmf_dereference(mp_xdmf_document *document, xmlNode *item);

// The values of a DataItem. Items that name the same values give the same dataset. NULL on failure.
const mp_dataset *mp_xdmf_item_values(mp_xdmf_document *document, xmlNode *item);

// Adds the cells of a Mixed stream. `ids` is set up as mp_read_vertex_ids needs.
void mp_xdmf_add_mixed_cells(mp_source *source, mp_segment ids);
