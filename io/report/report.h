// The run's JSON report.
#pragma once

#include "io/file/atomic_file.h"

#include <jansson.h>

// A JSON string. If the text is not valid UTF-8, as a path may be, its non-ASCII bytes become '?'.
json_t *mp_json_text(const char *text);

// A text as an array of its bytes, for a name that must survive even if it is not UTF-8. NULL gives
// JSON's null.
json_t *mp_bytes_of_text(const char *text);

// The inverse of mp_bytes_of_text.
char *mp_text_of_bytes(const json_t *bytes);

// An object's integer, or 0 if it has no such key.
int64_t mp_json_count(const json_t *object, const char *key);

void mp_json_set_count(json_t *object, const char *key, int64_t count);
void mp_json_set_real(json_t *object, const char *key, double value); // null unless finite
void mp_json_set_text(json_t *object, const char *key, const char *text);

// Lists "name value" for each metric in a section's entry. NULL if it has none.
char *mp_report_describe(json_t *entry);

// A new array: the warnings in `earlier`, which may be NULL, then this process's other warnings.
json_t *mp_report_warnings(const json_t *earlier);

// Writes the report as a pending file of the batch.
bool mp_report_write(const json_t *report, const char *path, mp_atomic_batch *batch);
