#include "pipeline/export/exodus_writer.h"

#include "kernels/base/host.h"
#include "pipeline/files/set_ids.h"

#include <inttypes.h>

mp_name_space mp_exodus_name_space(void) {
  return (mp_name_space){"Exodus", .longest = 255, .forbidden = ""};
}

void mp_exodus_put_names(mp_exodus_writer *writer, const char *variable, int rows,
                         const char *const *names) {
  mp_netcdf_plan *plan = &writer->plan;
  const int64_t count = plan->dimensions[rows].length;
  int64_t *width = &plan->dimensions[writer->name_bytes].length;
  char **texts = MP_HOST_NEW(char *, count);
  for (int64_t at = 0; at < count; at++) {
    texts[at] = mp_text_copy(names[at]);
    *width = MP_MAX(*width, (int64_t)strlen(names[at]) + 1);
  }
  mp_plan_add_variable(plan, variable, MP_INT8, rows, writer->name_bytes)->texts = texts;
}

void mp_exodus_put_array(mp_exodus_writer *writer, mp_planned_variable *variable, int64_t own_rows,
                         int width, mp_record_maker *make, mp_maker_context context) {
  variable->section = mp_record_file_add_records(
      &writer->file, own_rows, (size_t)width * mp_number_bytes(variable->type), make, context);
}

int mp_exodus_put_directory(mp_exodus_writer *writer, mp_set_kind kind, const mp_set *const *sets,
                            const int64_t *sizes, int count) {
  if (count == 0)
    return MP_NO_DIMENSION;
  mp_netcdf_plan *plan = &writer->plan;
  const mp_exodus_set_names *called = &mp_exodus_sets[kind];
  const int rows = mp_plan_add_dimension(plan, called->count, count);
  mp_name_space space = mp_exodus_name_space();
  space.ignores_case = true; // As IOSS does, which refuses a file with equal names.
  MP_HOST_SCRATCH const char **names = MP_HOST_NEW(const char *, count);
  MP_HOST_SCRATCH const mp_set **id_owners = MP_HOST_NEW(const mp_set *, count);
  int64_t *status = MP_HOST_NEW(int64_t, count);
  for (int at = 0; at < count; at++) {
    const mp_set *set = id_owners[at] = sets[at];
    for (int earlier = 0; earlier < at; earlier++) // A block of several types is split.
      id_owners[at] = sets[earlier] == set ? NULL : id_owners[at];
    names[at] = set && set->name[0]
                    ? mp_name_space_spell(&space, set->name, id_owners[at] ? "set" : NULL)
                    : "";
    status[at] = sizes[at] > 0;
  }
  mp_plan_add_variable(plan, called->status, MP_INT32, rows, MP_NO_DIMENSION)->numbers = status;
  int64_t *ids = mp_choose_ids(id_owners, count, 0, INT64_MAX, writer->model.format);
  mp_plan_add_variable(plan, called->ids, writer->id_type, rows, MP_NO_DIMENSION)->numbers = ids;
  mp_plan_add_attribute(
      plan, (mp_planned_attribute){plan->variable_count - 1, "name", .text = mp_text_copy("ID")});
  mp_exodus_put_names(writer, called->names, rows, names);
  for (int at = 0; at < count; at++)
    if (sets[at] && !id_owners[at]) {
      MP_HOST_SCRATCH char *label = mp_set_label(sets[at]);
      mp_warn("an Exodus block has one type of cell, so some of \"%s\" go into the new block "
              "%" PRId64 "%s%s",
              label, ids[at], names[at][0] ? ", " : "", names[at]);
    }
  mp_name_space_free(&space);
  return rows;
}
