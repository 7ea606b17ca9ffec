#include "io/formats/vtk_xml/fields.h"

#include "io/formats/vtk_xml/arrays.h"
#include "kernels/base/host.h"

enum { MAX_GLOBAL_FIELD_VALUES = 1 << 27 };

// A failure that the ranks have agreed on may be another rank's, which has stopped reading.
static bool may_withdraw_failure(void) {
  return !mp_current->failure.is_agreed;
}

// Warnings name the input and not the piece, of which there may be thousands.
static void warn_of(const mp_vtk_document *document, const xmlNode *array, const char *loss) {
  mp_warn("%s: the array \"%s\" of %s is %s", document->source->options->path,
          mp_vtk_text(array, "Name"), (const char *)array->parent->name, loss);
}

static void warn_of_annotations(const mp_vtk_document *document, const xmlNode *array) {
  if (*mp_vtk_text(array, "ComponentName0"))
    warn_of(document, array, "carried without its components' names");
  for (const xmlNode *key = mp_vtk_child(array, "InformationKey"); key;
       key = mp_vtk_next(key, "InformationKey"))
    if (!strstr(mp_vtk_text(key, "name"), "RANGE")) // Those are only VTK's caches.
      warn_of(document, array, "carried without its InformationKeys");
}

static const char *find_role(const xmlNode *group, const char *name) {
  for (const char *const *role = mp_role_names; *role; role++)
    if (strcmp(mp_vtk_text(group, *role), name) == 0)
      return *role;
  return NULL;
}

// Older files give each row's layer of ghosts, where newer ones flag it as a duplicate.
static void read_ghost_levels(const mp_column *column, const mp_segment *segment, int64_t first,
                              int64_t rows, void *out) {
  mp_read_values(column, segment, first, rows, out);
  uint8_t *flags = out;
  for (int64_t at = 0; at < rows * column->components && !mp_failed(); at++)
    flags[at] = flags[at] > 0;
}

static void describe_field(const mp_vtk_document *document, const xmlNode *array,
                           const xmlNode *listing, mp_association association, int64_t first_row) {
  mp_source *source = document->source;
  const char *name = mp_vtk_text(array, "Name"), *role = find_role(array->parent, name);
  const bool has_levels = document->version < 2 && strcmp(name, "vtkGhostLevels") == 0;
  mp_field field = {.name = has_levels ? MP_GHOST_FIELD : (char *)name,
                    .role = (char *)(role ? role : find_role(listing, name)),
                    .association = association};
  const bool is_wanted = mp_source_begin_field(source, field.name);
  const bool can_carry = *name && mp_vtk_number_type(array, &field.type);
  const int64_t end = association == MP_ON_POINTS ? source->points.rows : source->types.rows;
  const mp_dataset *dataset = can_carry ? mp_vtk_open_rows(document, array, end - first_row) : NULL;
  if (!can_carry && is_wanted)
    warn_of(document, array, "left out: a field needs a name, and numbers of 8 to 64 bits");
  if (dataset) {
    field.components = (int)MP_MIN(dataset->components, INT32_MAX);
    const mp_segment values = {has_levels ? read_ghost_levels : mp_read_values, dataset->rows,
                               .dataset = dataset};
    if (mp_source_add_field(source, field, first_row, values) && is_wanted)
      warn_of_annotations(document, array);
  }
  if (may_withdraw_failure())
    mp_source_end_field(source, association, field.name);
}

void mp_vtk_describe_fields(const mp_vtk_document *document, const xmlNode *piece,
                            const xmlNode *summary, mp_association association, int64_t first_row) {
  const bool on_points = association == MP_ON_POINTS;
  const xmlNode *group = mp_vtk_child(piece, on_points ? "PointData" : "CellData");
  const xmlNode *listing = mp_vtk_child(summary, on_points ? "PPointData" : "PCellData");
  for (const xmlNode *array = mp_vtk_first_array(document, group); array;
       array = mp_vtk_next_array(document, array))
    describe_field(document, array, listing, association, first_row);
}

// Each string ends with a NUL. As text, a byte may be signed or not.
static void read_strings(const mp_dataset *bytes, mp_global_field *field) {
  MP_HOST_SCRATCH int16_t *codes = MP_HOST_NEW(int16_t, bytes->rows);
  MP_HOST_SCRATCH char *text = MP_HOST_NEW(char, bytes->rows + 1);
  if (!mp_dataset_read_values(bytes, 0, bytes->rows, MP_INT16, codes))
    return;
  for (int64_t at = 0; at < bytes->rows; at++)
    text[at] = (char)codes[at];
  int count = 0;
  for (const char *at = text; at < text + bytes->rows; at += strlen(at) + 1)
    *MP_APPEND(field->texts, count) = mp_text_copy(at);
  *field = (mp_global_field){
      .rows = count, .components = 1, .texts = count > 0 ? field->texts : MP_HOST_NEW(char *, 1)};
}

static void read_numbers(const mp_dataset *values, mp_global_field *field) {
  field->rows = values->rows / field->components;
  field->numbers = mp_host_alloc((size_t)values->rows, mp_number_bytes(field->type));
  if (values->rows % field->components != 0)
    mp_fail(MP_BAD_INPUT, "%s ends within a row", values->label);
  mp_dataset_read_values(values, 0, values->rows, field->type, field->numbers);
}

static void add_global_field(mp_source *source, const xmlNode *array, const mp_dataset *values,
                             int64_t components) {
  if (MP_MAX(values->rows, components) > MAX_GLOBAL_FIELD_VALUES) {
    mp_fail(MP_BAD_INPUT, "%s has over %d values", values->label, MAX_GLOBAL_FIELD_VALUES);
    return;
  }
  mp_global_field field = {.components = (int)MP_MAX(components, 1)};
  if (mp_vtk_number_type(array, &field.type))
    read_numbers(values, &field);
  else
    read_strings(values, &field);
  field.name = mp_text_copy(mp_vtk_text(array, "Name"));
  if (mp_failed())
    mp_global_field_free(&field);
  else
    mp_source_add_global_field(source, field, values->label);
}

void mp_vtk_read_field_data(const mp_vtk_document *document, const xmlNode *dataset,
                            xmlHashTable *seen) {
  for (const xmlNode *array = mp_vtk_first_array(document, mp_vtk_child(dataset, "FieldData"));
       array; array = mp_vtk_next_array(document, array)) {
    const char *name = mp_vtk_text(array, "Name");
    if (xmlHashAddEntry(seen, (const xmlChar *)name, seen) != 0)
      continue;
    if (!*name)
      MP_VTK_REFUSE(document, array, "it has no name");
    const int64_t components = mp_vtk_count(document, array, "NumberOfComponents", 1);
    const mp_dataset *values = mp_vtk_open_values(document, array);
    if (mp_source_begin_global_field(document->source) && values)
      add_global_field(document->source, array, values, components);
    if (may_withdraw_failure())
      mp_source_end_global_field(document->source);
  }
}

double *mp_vtk_read_times(const mp_vtk_document *document, const xmlNode *dataset, int *count) {
  double *times = mp_vtk_list(document, dataset, "TimeValues", count), time;
  const xmlNode *array =
      times ? NULL : mp_vtk_find_array(document, mp_vtk_child(dataset, "FieldData"), MP_TIME_FIELD);
  if (!array || mp_vtk_has_strings(array))
    return times;
  const mp_dataset *values = mp_vtk_open_values(document, array);
  if (values && mp_dataset_read_values(values, 0, 1, MP_FLOAT64, &time))
    *MP_APPEND(times, *count) = time;
  MP_HOST_SCRATCH char *refusal = may_withdraw_failure() ? mp_take_refusal() : NULL;
  if (refusal)
    mp_warn("the time is left out: %s", refusal);
  return times;
}
