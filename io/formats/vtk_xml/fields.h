// A VTK XML file's PointData, CellData and FieldData. All of these are collective.
#pragma once

#include "io/formats/vtk_xml/document.h"

#include <libxml/hash.h>

// Adds a piece's arrays to the source's rows from `first_row` on. `summary` is the dataset of the
// parallel file that lists the piece, or NULL.
void mp_vtk_describe_fields(const mp_vtk_document *document, const xmlNode *piece,
                            const xmlNode *summary, mp_association association, int64_t first_row);

// Adds the arrays of a dataset's FieldData, but for those in `seen`: each piece repeats them.
void mp_vtk_read_field_data(const mp_vtk_document *document, const xmlNode *dataset,
                            xmlHashTable *seen);

// The times of a dataset's steps, or the one in its FieldData; or NULL.
double *mp_vtk_read_times(const mp_vtk_document *document, const xmlNode *dataset, int *count);
