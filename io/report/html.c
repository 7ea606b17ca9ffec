#include "io/report/html.h"

#include "io/report/plot.h"
#include "kernels/base/host.h"

#include <math.h>

enum { MAX_ROWS = 400, MAX_PLOTS = 12 }; // Keeps the report of a long repeat readable.

static const char head[] =
    "<!DOCTYPE html>\n<html lang='en'><meta charset='utf-8'><title>meshpipe run</title>\n"
    "<meta name='viewport' content='width=device-width'><style>\n"
    ":root{color-scheme:light dark;--ink:#3b78b8;--line:#8886}\n"
    "body{font:15px/1.45 system-ui,sans-serif;max-width:76em;margin:2em auto;padding:0 1em}\n"
    "h2{margin-top:1.6em;border-bottom:1px solid var(--line)}table{border-collapse:collapse}\n"
    "td,th{padding:.2em .7em;text-align:left;vertical-align:top}td,p{overflow-wrap:break-word}\n"
    "tr+tr{border-top:1px solid "
    "var(--line)}.n{text-align:right;font-variant-numeric:tabular-nums}\n"
    "small{opacity:.75;overflow-wrap:anywhere}pre{background:#8881;padding:1em;overflow:auto}\n"
    "figure{display:inline-block;vertical-align:top;width:360px;margin:.5em 1.5em .5em 0}\n"
    "rect{fill:var(--ink)}text{fill:currentColor;font-size:11px}.axis{fill:none;stroke:var(--line)}"
    "\n"
    "polyline{fill:none;stroke:var(--ink);stroke-width:2}.span{width:9em;height:.9em}\n"
    "</style><h1>meshpipe run</h1>\n";

static const char *text_in(const json_t *object, const char *key) {
  const char *text = json_string_value(json_object_get(object, key));
  return text ? text : "";
}

static double number_in(const json_t *object, const char *key) {
  return json_number_value(json_object_get(object, key));
}

static void put_between(FILE *out, const char *before, const char *text, const char *after) {
  fputs(before, out);
  mp_html_put_text(out, text);
  fputs(after, out);
}

// Adds [label, entry] for each stage, and replaces a repeat by its stages. `outer` holds the round
// numbers of the enclosing repeats, as in "2.".
static void list_stages(json_t *sections, json_t *entries, const char *outer) {
  for (size_t at = 0; at < json_array_size(entries); at++) {
    json_t *entry = json_array_get(entries, at), *inner = json_object_get(entry, "stages");
    const int round = (int)mp_json_count(entry, "round");
    MP_HOST_SCRATCH char *rounds = mp_format("%s%d.", outer, round);
    const char *op = text_in(entry, "op");
    if (inner)
      list_stages(sections, inner, round ? rounds : "");
    else
      json_array_append_new(
          sections,
          json_pack("[oO]",
                    round ? json_sprintf("%s, round %s%d", op, outer, round) : json_string(op),
                    entry));
  }
}

static json_t *list_sections(json_t *report) {
  json_t *sections = json_array();
  if (json_object_get(report, "input"))
    json_array_append_new(sections, json_pack("[sO]", "read", json_object_get(report, "input")));
  list_stages(sections, json_object_get(report, "stages"), "");
  json_array_append_new(sections, json_pack("[sO]", "write", json_object_get(report, "output")));
  return sections;
}

static const char *label_at(const json_t *sections, size_t at) {
  return json_string_value(json_array_get(json_array_get(sections, at), 0));
}

static json_t *entry_at(const json_t *sections, size_t at) {
  return json_array_get(json_array_get(sections, at), 1);
}

static void put_summary(FILE *out, const json_t *report) {
  put_between(out, "<p>Version ", text_in(report, "version"), "");
  if (json_object_get(report, "ranks")) {
    put_between(out, " on ", text_in(report, "device"), "");
    fprintf(out,
            ". Ranks: %.0f. Threads on each: %.0f. Time: %.3g s. The largest rank held %.0f MiB "
            "on the host and %.0f MiB on a GPU",
            number_in(report, "ranks"), number_in(report, "threads"), number_in(report, "seconds"),
            number_in(report, "peak_host_bytes") / 0x1p20,
            number_in(report, "peak_device_bytes") / 0x1p20);
  }
  fputs(".</p>\n", out);
  const json_t *resumed = json_object_get(report, "resumed_from");
  if (json_is_object(resumed))
    put_between(out, "<p>This run resumed ", text_in(resumed, "name"),
                " from a checkpoint. The steps before that are timed as they ran then.</p>\n");
  if (json_object_get(report, "missed"))
    put_between(out, "<p><strong>A limit was missed.</strong> ", text_in(report, "missed"),
                "</p>\n");
  const json_t *warnings = json_object_get(report, "warnings");
  for (size_t at = 0; at < json_array_size(warnings); at++)
    put_between(out, "<p><strong>Warning:</strong> ",
                json_string_value(json_array_get(warnings, at)), "</p>\n");
}

static void put_timeline(FILE *out, const json_t *sections) {
  double total = 1e-9, max_cells = 1, elapsed = 0;
  for (size_t at = 0; at < json_array_size(sections); at++) {
    total += number_in(entry_at(sections, at), "seconds");
    max_cells = fmax(max_cells, number_in(entry_at(sections, at), "cells"));
  }
  fputs(
      "<h2>Timeline and counts</h2><table><tr><th>step<th class='n'>seconds<th><th class='n'>points"
      "<th class='n'>cells<th><th class='n'>MB exchanged<th class='n'>seconds in exchanges"
      "<th>measured\n",
      out);
  for (size_t at = 0; at < json_array_size(sections); at++) {
    json_t *entry = entry_at(sections, at);
    const double seconds = number_in(entry, "seconds");
    elapsed += seconds;
    if (at == MAX_ROWS)
      fputs("<tr><td colspan='9'>The JSON report has the steps in between.\n", out);
    if (at >= MAX_ROWS && at + 1 < json_array_size(sections))
      continue;
    put_between(out, "<tr><td>", label_at(sections, at), "");
    fprintf(out, "<td class='n'>%.3f<td>", seconds);
    mp_plot_span(out, (elapsed - seconds) / total, elapsed / total);
    fprintf(out, "<td class='n'>%.0f<td class='n'>%.0f<td>", number_in(entry, "points"),
            number_in(entry, "cells"));
    mp_plot_span(out, 0, number_in(entry, "cells") / max_cells);
    fprintf(out, "<td class='n'>%.3f<td class='n'>%.3f", 1e-6 * number_in(entry, "exchange_bytes"),
            number_in(entry, "exchange_seconds"));
    MP_HOST_SCRATCH char *details = mp_report_describe(entry);
    put_between(out, "<td><small>", details, "</small>\n");
  }
  fputs("</table>\n", out);
}

static bool lists_field(const json_t *fields, const json_t *field) {
  for (size_t at = 0; at < json_array_size(fields); at++)
    if (json_equal(json_array_get(fields, at), field))
      return true;
  return false;
}

static void put_fields(FILE *out, const json_t *report) {
  const json_t *before = json_object_get(json_object_get(report, "input"), "fields");
  const json_t *after = json_object_get(json_object_get(report, "output"), "fields");
  fputs("<h2>Fields</h2>", out);
  fputs(json_array_size(after) ? "<table><tr><th>name<th>on<th>type<th class='n'>components<th>\n"
                               : "<p>None.</p>\n",
        out);
  for (size_t at = 0; at < json_array_size(after); at++) {
    const json_t *field = json_array_get(after, at);
    put_between(out, "<tr><td>", text_in(field, "name"), "");
    fprintf(out, "<td>%s<td>%s<td class='n'>%.0f<td>%s\n", text_in(field, "on"),
            text_in(field, "type"), number_in(field, "components"),
            !before                      ? ""
            : lists_field(before, field) ? "carried"
                                         : "added");
  }
  fputs(json_array_size(after) ? "</table>\n" : "", out);
}

static void plot_quality(FILE *out, const char *label, const json_t *entry) {
  const json_t *quality = json_object_get(entry, "quality");
  MP_HOST_SCRATCH char *title = mp_format(
      "%s: least %.3g, mean %.3g, %.0f inverted, %.0f mirrored",
      strcmp(label, "read") ? "after" : "before", number_in(quality, "least"),
      number_in(quality, "mean"), number_in(quality, "inverted"), number_in(quality, "mirrored"));
  mp_plot_columns(out, title, json_object_get(quality, "histogram"), "0", "scaled Jacobian 1");
}

static void plot_convergence(FILE *out, const char *label, const json_t *entry) {
  const json_t *trace = json_object_get(entry, "convergence");
  MP_HOST_SCRATCH char *title = mp_format("%s: %s", label, text_in(trace, "of"));
  mp_plot_curve(out, title, json_object_get(trace, "values"));
}

static void plot_balance(FILE *out, const char *label, const json_t *entry) {
  const json_t *counts = json_object_get(entry, "cells_by_rank");
  MP_HOST_SCRATCH char *title = mp_format("cells on each rank, at the %s", label);
  MP_HOST_SCRATCH char *last = mp_format("rank %zu", json_array_size(counts) - 1);
  mp_plot_columns(out, title, counts, "0", last);
}

// Plots each section that has the key.
static void put_plots(FILE *out, const char *heading, const json_t *sections, const char *key,
                      void (*plot)(FILE *, const char *, const json_t *)) {
  int plots = 0;
  for (size_t at = 0; at < json_array_size(sections) && plots < MAX_PLOTS; at++) {
    if (!json_object_get(entry_at(sections, at), key))
      continue;
    if (plots++ == 0)
      put_between(out, "<h2>", heading, "</h2>\n");
    plot(out, label_at(sections, at), entry_at(sections, at));
  }
}

bool mp_html_report_write(json_t *report, const char *path, mp_atomic_batch *batch) {
  MP_HOST_SCRATCH char *text = NULL;
  size_t bytes;
  FILE *out = open_memstream(&text, &bytes);
  if (!out)
    return mp_fail(MP_RUN_FAILED, "%s: out of host memory for the page", path);
  json_auto_t *sections = list_sections(report);
  fputs(head, out);
  put_summary(out, report);
  put_timeline(out, sections);
  put_plots(out, "Quality", sections, "quality", plot_quality);
  put_plots(out, "Convergence", sections, "convergence", plot_convergence);
  put_plots(out, "Balance", sections, "cells_by_rank", plot_balance);
  put_fields(out, report);
  if (json_object_get(report, "job"))
    put_between(out, "<h2>Job</h2><pre>", text_in(report, "job"), "</pre>\n");
  fputs("</html>\n", out);
  if (fclose(out) != 0)
    return mp_fail(MP_RUN_FAILED, "%s: out of host memory for the page", path);
  return mp_atomic_batch_add_text(batch, path, text);
}
