#include "pipeline/files/global_history.h"

#include "kernels/base/host.h"
#include "kernels/base/status.h"

#include <stdlib.h>

static int find_or_add(mp_global_history *history, const mp_global_field *field) {
  for (int at = 0; at < history->count; at++)
    if (strcmp(history->fields[at].name, field->name) == 0)
      return at;
  int counts[2] = {history->count, history->count};
  *MP_APPEND(history->firsts, counts[0]) = MP_HOST_NEW(int64_t, history->steps);
  *MP_APPEND(history->rows, counts[1]) = MP_HOST_NEW(int64_t, history->steps);
  *MP_APPEND(history->fields, history->count) =
      (mp_global_field){mp_text_copy(field->name),
                        field->type,
                        0,
                        field->components,
                        field->texts ? NULL : mp_host_alloc(1, 1),
                        field->texts ? MP_HOST_NEW(char *, 1) : NULL};
  return history->count - 1;
}

static size_t row_bytes_of(const mp_global_field *field) {
  return field->texts ? sizeof(char *) : (size_t)field->components * mp_number_bytes(field->type);
}

static bool ends_with(const mp_global_field *all, const mp_global_field *field) {
  const int64_t first = all->rows - field->rows;
  for (int64_t row = 0; first >= 0 && field->texts && row < field->rows; row++)
    if (strcmp(all->texts[first + row], field->texts[row]) != 0)
      return false;
  return first >= 0 &&
         (field->texts || memcmp((char *)all->numbers + (size_t)first * row_bytes_of(all),
                                 field->numbers, (size_t)field->rows * row_bytes_of(all)) == 0);
}

static void append(mp_global_field *all, const mp_global_field *field) {
  const size_t row_bytes = row_bytes_of(all),
               bytes = (size_t)(all->rows + field->rows) * row_bytes + 1;
  if (all->texts) {
    all->texts = mp_require_memory(realloc((void *)all->texts, bytes));
    for (int64_t row = 0; row < field->rows; row++)
      all->texts[all->rows + row] = mp_text_copy(field->texts[row]);
  } else {
    all->numbers = mp_require_memory(realloc(all->numbers, bytes));
    memcpy((char *)all->numbers + (size_t)all->rows * row_bytes, field->numbers,
           (size_t)field->rows * row_bytes);
  }
  all->rows += field->rows;
}

void mp_global_history_add(mp_global_history *history, int64_t step, const mp_schema *schema) {
  for (const mp_global_field *field = schema->global_fields;
       field < schema->global_fields + schema->global_field_count; field++) {
    if (schema->has_time && strcmp(field->name, MP_TIME_FIELD) == 0)
      continue;
    const int at = find_or_add(history, field);
    mp_global_field *all = &history->fields[at];
    if (all->type != field->type || all->components != field->components ||
        !all->texts != !field->texts) {
      mp_warn("FieldData's %s changes its type or width, so the series has it only for the steps "
              "that are like the first",
              field->name);
      continue;
    }
    if (field->rows > 0 && !ends_with(all, field)) {
      history->varies |= step > 0;
      append(all, field);
    }
    history->firsts[at][step] = all->rows - field->rows;
    history->rows[at][step] = field->rows;
  }
}

void mp_global_history_free(mp_global_history *history) {
  for (int at = 0; at < history->count; at++) {
    mp_global_field_free(&history->fields[at]);
    free(history->firsts[at]);
    free(history->rows[at]);
  }
  free(history->fields);
  free((void *)history->firsts);
  free((void *)history->rows);
}
