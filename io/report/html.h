// The HTML report: one file, which needs no other and runs no script.
#pragma once

#include "io/report/report.h"

// Renders whichever parts the JSON report has, and adds the file to the batch.
bool mp_html_report_write(json_t *report, const char *path, mp_atomic_batch *batch);
