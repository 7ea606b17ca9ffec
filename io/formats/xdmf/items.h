// XDMF's DataItems as datasets. The source owns them. Each function returns NULL on failure.
#pragma once

#include "io/formats/xdmf/document.h"

// The item's values, cut to its Dimensions. `item` may be NULL.
const mp_dataset *mp_xdmf_item_values(mp_xdmf_document *document, xmlNode *item);

// The numbers in `text`, as `declared` if that holds them all, and otherwise in a type that does.
const mp_dataset *mp_xdmf_parse_values(mp_dataset_pool *pool, const xmlNode *item, const char *text,
                                       mp_number_type declared);

// Evaluates the item's Function, which calls its arguments $0, $1 and so on.
const mp_dataset *mp_xdmf_apply_function(mp_dataset_pool *pool, const xmlNode *item,
                                         const mp_dataset *const *arguments, int count);

// Whether the dataset's leading axes make `rows` rows, or it is a flat list that divides into them.
bool mp_xdmf_has_rows(const mp_dataset *dataset, int64_t rows);
