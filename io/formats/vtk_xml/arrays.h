// A VTK XML file's DataArray elements, as datasets.
#pragma once

#include "io/formats/vtk_xml/document.h"

// A group's first array that belongs to the chosen time step, or NULL. The group may be NULL.
const xmlNode *mp_vtk_first_array(const mp_vtk_document *document, const xmlNode *group);

// The next such array, or NULL.
const xmlNode *mp_vtk_next_array(const mp_vtk_document *document, const xmlNode *array);

// The one with this name, or NULL.
const xmlNode *mp_vtk_find_array(const mp_vtk_document *document, const xmlNode *group,
                                 const char *name);

// Returns false for an array of strings, bits or the like.
bool mp_vtk_number_type(const xmlNode *array, mp_number_type *type);
bool mp_vtk_has_strings(const xmlNode *array);

// Collective. All of an array's values, or its strings' bytes, as one column. NULL on failure.
const mp_dataset *mp_vtk_open_values(const mp_vtk_document *document, const xmlNode *array);

// Collective. The array in `rows` rows of its NumberOfComponents. NULL on failure.
const mp_dataset *mp_vtk_open_rows(const mp_vtk_document *document, const xmlNode *array,
                                   int64_t rows);
