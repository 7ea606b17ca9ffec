// XDMF's DataItems as datasets. The source owns them. Each function returns NULL on failure.
#pragma once

#include "io/formats/xdmf/document.h"

const mp_dataset *mp_xdmf_item_values(mp_xdmf_document *document, xmlNode *item);

// The numbers in `text`, as `declared` if that holds them all, and otherwise in a type that does.
const mp_dataset *mp_xdmf_parse_values(mp_dataset_pool *pool, const xmlNode *item, const char *text,
                                       mp_number_type declared);

// What the item's Function makes of its arguments, which it calls $0, $1 and so on.
const mp_dataset *mp_xdmf_apply_function(mp_dataset_pool *pool, const xmlNode *item,
                                         const mp_dataset *const *arguments, int count);

// Whether the dataset's shape is one of `rows` rows, or it is a plain list that could be cut so.
bool mp_xdmf_has_rows(const mp_dataset *dataset, int64_t rows);

// The first rows of a dataset, each of `width` values.
const mp_dataset *mp_xdmf_first_rows(const mp_dataset *dataset, int64_t rows, int64_t width);
