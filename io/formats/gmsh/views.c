#include "io/formats/gmsh/views.h"

#include "io/formats/gmsh/table.h"
#include "io/formats/gmsh/tags.h"
#include "io/text/names.h"
#include "kernels/base/host.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

// The first string is the view's name.
static char *read_name(mp_gmsh_scanner *scanner) {
  MP_HOST_SCRATCH char *given = NULL;
  for (int64_t left = mp_gmsh_read_count_line(scanner, "strings"); left > 0 && !mp_failed();
       left--) {
    const mp_cursor line = mp_gmsh_read_line(scanner);
    given = given ? given : mp_gmsh_unquote(&line);
  }
  if (!given || !given[0] || strcmp(given, ".") == 0)
    return mp_text_copy("view");
  char *name = mp_name_without_slashes(given);
  if (strcmp(name, given) != 0)
    mp_warn("the view \"%s\" becomes the field \"%s\"", given, name);
  return name;
}

static double read_time(mp_gmsh_scanner *scanner) {
  double time = NAN;
  const int64_t count = mp_gmsh_read_count_line(scanner, "reals");
  for (int64_t at = 0; at < count && !mp_failed(); at++) {
    mp_cursor line = mp_gmsh_read_line(scanner);
    mp_cursor_read_real(&line, at == 0 ? &time : &(double){0});
  }
  return time;
}

void mp_gmsh_read_data(mp_source *source, mp_gmsh_scanner *scanner, mp_association association,
                       mp_gmsh_views *views) {
  mp_gmsh_data data = {association, .name = mp_source_keep(source, read_name(scanner))};
  data.time = read_time(scanner);
  int64_t *const integers[] = {&data.step, &data.components, &data.rows, &(int64_t){0}};
  const int64_t count = mp_gmsh_read_count_line(scanner, "integers");
  for (int64_t at = 0; at < count && !mp_failed(); at++) {
    mp_cursor line = mp_gmsh_read_line(scanner);
    mp_cursor_read_integer(&line, integers[MP_MIN(at, 3)]);
  }
  if (count < 3 || data.components < 1 || data.components > MP_MAX_COMPONENTS) {
    mp_gmsh_refuse(scanner,
                   "the view \"%s\" must give its step, 1 to %d components and its number of rows",
                   data.name, MP_MAX_COMPONENTS);
    return;
  }
  data.stride = mp_gmsh_width(scanner->encoding, MP_GMSH_INT) +
                data.components * mp_gmsh_width(scanner->encoding, MP_GMSH_REAL);
  data.position = mp_gmsh_pass_rows(scanner, data.rows, data.stride, "rows of values");
  *MP_APPEND(views->sections, views->count) = data;
}

static int compare_fields(const mp_gmsh_data *a, const mp_gmsh_data *b) {
  const int order = a->association != b->association ? (int)a->association - (int)b->association
                                                     : strcmp(a->name, b->name);
  return order ? order : (int)(a->components - b->components);
}

static int compare_sections(const void *one, const void *other) {
  const mp_gmsh_data *a = one, *b = other;
  const int order = compare_fields(a, b);
  return order                ? order
         : a->step != b->step ? (a->step < b->step ? -1 : 1)
                              : (a->position > b->position) - (a->position < b->position);
}

// Some solvers give every step the number 0, so the time counts too.
static bool is_same_step(const mp_gmsh_data *a, const mp_gmsh_data *b) {
  return a->step == b->step && !(a->time < b->time || a->time > b->time);
}

// Sections that follow each other once they are sorted.
typedef struct {
  const mp_gmsh_data *first, *end;
} run;

static run take_field(run *rest) {
  const mp_gmsh_data *first = rest->first;
  while (rest->first < rest->end && compare_fields(first, rest->first) == 0)
    rest->first++;
  return (run){first, rest->first};
}

static run take_step(run *rest) {
  const mp_gmsh_data *first = rest->first;
  while (rest->first < rest->end && is_same_step(first, rest->first))
    rest->first++;
  return (run){first, rest->first};
}

static void add_series(mp_source *source, run field) {
  const char *name = field.first->name;
  double *times = NULL;
  int count = 0;
  while (field.first < field.end)
    *MP_APPEND(times, count) = take_step(&field).first->time;
  const int series = mp_timeline_add(&source->timeline, name, count, times);
  source->timeline.series[series].is_asked_for = mp_source_is_field_named(source, name);
}

typedef struct {
  mp_source *source;
  const mp_gmsh_encoding *encoding;
  mp_gmsh_ranges other_tags;
} field_reader;

static mp_gmsh_piece tags_of(const mp_gmsh_data *data, int64_t first, int64_t end) {
  return (mp_gmsh_piece){data->position + first * data->stride, end - first, data->stride,
                         .columns = 1};
}

static void add_rows(const mp_gmsh_data *data, int64_t first, int64_t end, mp_gmsh_table *tags,
                     mp_gmsh_table *values) {
  mp_gmsh_piece piece = tags_of(data, first, end);
  mp_gmsh_table_add(tags, piece);
  piece.position += mp_gmsh_width(tags->encoding, MP_GMSH_INT);
  piece.columns = data->components;
  mp_gmsh_table_add(values, piece);
}

// Whether the rows in `gaps` have values, judged by the first few. meshpipe's own files have NaN.
static bool has_values_in(const field_reader *r, const mp_gmsh_data *data, mp_gmsh_ranges gaps) {
  enum { SAMPLE = 256 };
  mp_gmsh_table *tags = mp_gmsh_table_new(r->encoding, data->name, MP_GMSH_INT),
                *values = mp_gmsh_table_new(r->encoding, data->name, MP_GMSH_REAL);
  for (int at = 0; at < gaps.count; at++)
    add_rows(data, gaps.ranges[at].first, gaps.ranges[at].last + 1, tags, values);
  double sample[SAMPLE];
  const int64_t count = MP_MIN(mp_dataset_size(&values->dataset), SAMPLE);
  bool has_any = false;
  if (mp_dataset_read_values(&values->dataset, 0, count, MP_FLOAT64, sample))
    for (int64_t at = 0; at < count; at++)
      has_any |= !isnan(sample[at]);
  return has_any;
}

// Leaves out the rows of elements that became no cells.
static void add_section(const field_reader *r, const mp_gmsh_data *data, mp_gmsh_table *tags,
                        mp_gmsh_table *values) {
  mp_gmsh_ranges gaps = {0};
  if (data->association == MP_ON_CELLS && r->other_tags.count > 0) {
    mp_gmsh_table *all = mp_gmsh_table_new(r->encoding, data->name, MP_GMSH_INT);
    mp_gmsh_table_add(all, tags_of(data, 0, data->rows));
    gaps = mp_gmsh_find_tags(r->source, &all->dataset, &r->other_tags);
  }
  int64_t next = 0;
  for (int at = 0; at < gaps.count; next = gaps.ranges[at++].last + 1)
    add_rows(data, next, gaps.ranges[at].first, tags, values);
  add_rows(data, next, data->rows, tags, values);
  if (gaps.count > 0 && has_values_in(r, data, gaps))
    mp_warn("the field %s loses its rows for points and other elements that become no cells",
            data->name);
}

static void add_step(const field_reader *r, mp_field field, run step) {
  MP_HOST_SCRATCH char *label = mp_format("the view \"%s\"", field.name);
  mp_gmsh_table *tags = mp_gmsh_table_new(r->encoding, label, MP_GMSH_INT),
                *values = mp_gmsh_table_new(r->encoding, label, MP_GMSH_REAL);
  for (; step.first < step.end && !mp_failed(); step.first++)
    add_section(r, step.first, tags, values);
  const mp_segment rows = {mp_read_values, tags->dataset.rows, .dataset = &values->dataset};
  if (mp_gmsh_tags_are_in_order(r->source, &tags->dataset, field.association))
    mp_source_add_field(r->source, field, 0, rows);
  else
    mp_source_add_listed_field(r->source, field, mp_segment_of(&tags->dataset), rows);
}

static void add_field(const field_reader *r, run sections, int series) {
  const mp_gmsh_data *first = sections.first;
  const mp_field field = {first->name, NULL, first->association, MP_FLOAT64,
                          .components = (int)first->components};
  if (mp_source_begin_field(r->source, field.name)) {
    int64_t entry = mp_timeline_find_entry(&r->source->timeline, series, true);
    for (; entry > 0; entry--)
      take_step(&sections);
    if (entry == 0)
      add_step(r, field, take_step(&sections));
  } else {
    mp_source_add_field(r->source, field, 0, (mp_segment){0}); // So that its name is known.
  }
  if (!mp_failed()) // The ranks have agreed on a failure, so it cannot be deferred.
    mp_source_end_field(r->source, field.association, field.name);
}

void mp_gmsh_describe_views(mp_source *source, const mp_gmsh_encoding *encoding,
                            const mp_gmsh_views *views, const mp_dataset *other_tags) {
  if (views->count == 0) {
    mp_source_choose_step(source);
    return;
  }
  qsort(views->sections, (size_t)views->count, sizeof *views->sections, compare_sections);
  const run all = {views->sections, views->sections + views->count};
  for (run rest = all; rest.first < rest.end;)
    add_series(source, take_field(&rest));
  mp_source_choose_step(source);
  field_reader reader = {source, .encoding = encoding};
  if (all.end[-1].association == MP_ON_CELLS)
    reader.other_tags = mp_gmsh_list_tags(source, other_tags);
  run rest = all;
  for (int series = 0; rest.first < rest.end && !mp_failed(); series++)
    add_field(&reader, take_field(&rest), series);
}
