// Loading XML files. Opening a document replaces each include of another file by a copy of what it
// selects. One that fails is left in place, and fails only the job that needs it.
#pragma once

#include "io/formats/xdmf/document.h"

// Fails if this include is one that was left in place.
bool mp_xdmf_check_include(const xmlNode *include);

// The file of an include with parse="text", for free(). NULL on failure.
char *mp_xdmf_read_included_text(mp_xdmf_document *document, const xmlNode *include);
