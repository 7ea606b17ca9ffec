// The cells of a VTK XML Piece.
#pragma once

#include "io/formats/vtk_xml/document.h"

// Collective. Appends them. The piece's points are the source's from `first_point` on.
void mp_vtk_describe_cells(const mp_vtk_document *document, const xmlNode *piece,
                           int64_t first_point);
