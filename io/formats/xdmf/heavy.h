// Finding the HDF5 and raw files that DataItems name.
#pragma once

#include "io/formats/xdmf/document.h"

typedef enum { MP_XDMF_INLINE, MP_XDMF_HDF, MP_XDMF_BINARY, MP_XDMF_OTHER_FORMAT } mp_xdmf_storage;

mp_xdmf_storage mp_xdmf_storage_of(const xmlNode *item);

// The parts of "FILE:/DATASET|SLAB", or of a raw file's name. Those that it lacks are NULL.
typedef struct {
  char *text; // Holds the other three.
  char *name, *dataset, *slab;
  char *path; // Where the file is now.
} mp_xdmf_location;

// Parses the item's text and finds its file. If that is not where the XML says, as after a move,
// this looks beside the XML, and warns. Free the location whether or not this succeeds.
bool mp_xdmf_locate(mp_xdmf_document *document, xmlNode *item, mp_xdmf_location *location);
void mp_xdmf_location_free(mp_xdmf_location *location);

// Lists every file that the document names, of any step or grid, so that no output replaces one.
void mp_xdmf_protect_heavy_files(mp_xdmf_document *document);
