// The run's JSON report.
#pragma once

#include "io/file/atomic_file.h"

#include <jansson.h>

// A JSON string of any bytes. A path need not be UTF-8; then its other bytes become '?'.
json_t *mp_json_text(const char *text);

// 0 if it has no such key.
int64_t mp_json_count(const json_t *object, const char *key);

void mp_json_set_count(json_t *object, const char *key, int64_t count);
void mp_json_set_real(json_t *object, const char *key, double value);
void mp_json_set_text(json_t *object, const char *key, const char *text);

// "name value" for each number, word or list of numbers that a step measured. For free(), or NULL.
char *mp_report_describe(json_t *entry);

// The warnings of `earlier`, which may be NULL, and then this process's others.
json_t *mp_report_warnings(const json_t *earlier);

bool mp_report_write(const json_t *report, const char *path, mp_atomic_batch *batch);
