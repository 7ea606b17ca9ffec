#include "io/report/plot.h"

#include <math.h>

static const double left = 64, right = 350, top = 10, bottom = 130;

void mp_html_put_text(FILE *out, const char *text) {
  for (; text && *text; text++)
    if (strchr("<>&\"'", *text))
      fprintf(out, "&#%d;", *text);
    else
      fputc(*text, out);
}

static void begin_plot(FILE *out, const char *title, double low, double high) {
  const int digits = high >= 1000 && high < 1e9 && low == floor(low) && high == floor(high) ? 9 : 3;
  fputs("<figure><figcaption>", out);
  mp_html_put_text(out, title);
  fprintf(out,
          "</figcaption><svg viewBox='0 0 360 150' role='img'><path class='axis' d='M%g %gV%gH%g'/>"
          "<text x='%g' y='%g' text-anchor='end'>%.*g</text>"
          "<text x='%g' y='%g' text-anchor='end'>%.*g</text>",
          left, top, bottom, right, left - 4, top + 8, digits, high, left - 4, bottom, digits, low);
}

static void end_plot(FILE *out, const char *first_label, const char *last_label) {
  fprintf(out,
          "<text x='%g' y='145'>%s</text><text x='%g' y='145' "
          "text-anchor='end'>%s</text></svg></figure>\n",
          left, first_label, right, last_label);
}

void mp_plot_columns(FILE *out, const char *title, const json_t *values, const char *first_label,
                     const char *last_label) {
  const size_t count = json_array_size(values);
  double max = 1;
  for (size_t at = 0; at < count; at++)
    max = fmax(max, json_number_value(json_array_get(values, at)));
  begin_plot(out, title, 0, max);
  for (size_t at = 0; at < count; at++) {
    const double value = json_number_value(json_array_get(values, at));
    const double width = (right - left) / (double)count;
    // At least a pixel high, so that one bad cell shows.
    const double height = value > 0 ? fmax(1, (bottom - top) * value / max) : 0;
    fprintf(out, "<rect x='%.2f' y='%.1f' width='%.2f' height='%.1f'><title>%.0f</title></rect>",
            left + width * ((double)at + 0.05), bottom - height, 0.9 * width, height, value);
  }
  end_plot(out, first_label, last_label);
}

static double coordinate(const json_t *pairs, size_t at, size_t axis) {
  return json_number_value(json_array_get(json_array_get(pairs, at), axis));
}

void mp_plot_curve(FILE *out, const char *title, const json_t *pairs) {
  const size_t count = json_array_size(pairs);
  double low = INFINITY, high = -INFINITY;
  for (size_t at = 0; at < count; at++) {
    low = fmin(low, coordinate(pairs, at, 1));
    high = fmax(high, coordinate(pairs, at, 1));
  }
  const bool is_logarithmic = low > 0 && high > 30 * low;
  const double first = coordinate(pairs, 0, 0), last = coordinate(pairs, count - 1, 0);
  char text[2][200];
  snprintf(text[0], sizeof text[0], "%s%s", title, is_logarithmic ? " (log scale)" : "");
  begin_plot(out, text[0], low, high);
  fputs("<polyline points='", out);
  for (size_t at = 0; at < count; at++) {
    const double y = coordinate(pairs, at, 1);
    const double part = is_logarithmic ? log(y / low) / log(high / low)
                        : high > low   ? (y - low) / (high - low)
                                       : 0.5;
    fprintf(out, "%.1f,%.1f ",
            left + (right - left) * (coordinate(pairs, at, 0) - first) / fmax(last - first, 1),
            bottom - (bottom - top) * part);
  }
  fputs("'/>", out);
  snprintf(text[0], sizeof text[0], "%.0f", first);
  snprintf(text[1], sizeof text[1], "iteration %.0f", last);
  end_plot(out, text[0], text[1]);
}

void mp_plot_span(FILE *out, double from, double to) {
  fprintf(out,
          "<svg class='span' viewBox='0 0 100 1' preserveAspectRatio='none'>"
          "<rect x='%.2f' width='%.2f' height='1'/></svg>",
          100 * from, fmax(0.4, 100 * (to - from)));
}
