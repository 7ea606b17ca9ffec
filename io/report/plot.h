// Small SVG plots, and the escaping of text for HTML.
#pragma once

#include "io/report/report.h"

#include <stdio.h>

// Writes the text with HTML's special characters escaped.
void mp_html_put_text(FILE *out, const char *text);

// A bar for each number of `values`, over an axis from `first_label` to `last_label`.
void mp_plot_columns(FILE *out, const char *title, const json_t *values, const char *first_label,
                     const char *last_label);

// A line through [x, y] pairs, on a logarithmic scale where they span decades.
void mp_plot_curve(FILE *out, const char *title, const json_t *pairs);

// A bar in a table's cell, between two fractions of its width.
void mp_plot_span(FILE *out, double from, double to);
