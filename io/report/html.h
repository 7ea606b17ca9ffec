// The report as one HTML page, which needs no other file and runs no script.
#pragma once

#include "io/report/report.h"

// It shows the parts that the report has.
bool mp_html_report_write(json_t *report, const char *path, mp_atomic_batch *batch);
