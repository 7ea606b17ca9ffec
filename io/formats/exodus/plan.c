#include "io/formats/exodus/plan.h"

#include "io/file/writer.h"
#include "io/formats/exodus/classic.h"
#include "io/hdf5/h5.h"
#include "kernels/base/host.h"

#include <errno.h>
#include <stdlib.h>

int mp_plan_add_dimension(mp_netcdf_plan *plan, const char *name, int64_t length) {
  *MP_APPEND(plan->dimensions, plan->dimension_count) =
      (mp_planned_dimension){mp_text_copy(name), length};
  return plan->dimension_count - 1;
}

mp_planned_variable *mp_plan_add_variable(mp_netcdf_plan *plan, const char *name,
                                          mp_number_type type, int rows, int columns) {
  mp_planned_variable *added = MP_APPEND(plan->variables, plan->variable_count);
  *added =
      (mp_planned_variable){mp_text_copy(name), type, {rows, columns}, .section = MP_NO_SECTION};
  return added;
}

void mp_plan_add_attribute(mp_netcdf_plan *plan, mp_planned_attribute attribute) {
  *MP_APPEND(plan->attributes, plan->attribute_count) = attribute;
}

static size_t extent_of(const mp_netcdf_plan *plan, const mp_planned_variable *variable, int axis) {
  const int dimension = variable->dimensions[axis];
  return dimension == MP_NO_DIMENSION ? 1 : (size_t)MP_MAX(plan->dimensions[dimension].length, 1);
}

uint64_t mp_plan_hash(const mp_netcdf_plan *plan) {
  uint64_t hash = 0;
  for (const mp_planned_variable *variable = plan->variables;
       variable < plan->variables + plan->variable_count; variable++) {
    hash = mp_hash_text(
        mp_hash_pair(hash, extent_of(plan, variable, 0) * extent_of(plan, variable, 1)),
        variable->name);
    for (size_t row = 0; variable->texts && row < extent_of(plan, variable, 0); row++)
      hash = mp_hash_text(hash, variable->texts[row]);
  }
  return hash;
}

void mp_plan_free(mp_netcdf_plan *plan) {
  for (int at = 0; at < plan->variable_count; at++) {
    mp_planned_variable *variable = &plan->variables[at];
    for (size_t row = 0; variable->texts && row < extent_of(plan, variable, 0); row++)
      free(variable->texts[row]);
    free((void *)variable->texts);
    free(variable->numbers);
    free(variable->name);
  }
  for (int at = 0; at < plan->dimension_count; at++)
    free(plan->dimensions[at].name);
  for (int at = 0; at < plan->attribute_count; at++)
    free(plan->attributes[at].text);
  free(plan->dimensions);
  free(plan->variables);
  free(plan->attributes);
}

#ifdef MP_WITH_NETCDF

#include <netcdf.h>

static bool check(const mp_netcdf_plan *plan, int status) {
  return status == NC_NOERR || mp_fail_to_write(plan->label, nc_strerror(status));
}

static nc_type stored_type(mp_number_type type) {
  return type == MP_INT32     ? NC_INT
         : type == MP_INT64   ? NC_INT64
         : type == MP_FLOAT32 ? NC_FLOAT
                              : NC_DOUBLE;
}

static bool needs_cdf5(const mp_netcdf_plan *plan) {
  for (int at = 0; at < plan->variable_count; at++) {
    const mp_planned_variable *variable = &plan->variables[at];
    const size_t values = extent_of(plan, variable, 0) * extent_of(plan, variable, 1);
    if (variable->type == MP_INT64 || values * mp_number_bytes(variable->type) > UINT32_MAX - 3)
      return true;
  }
  return false;
}

// netCDF numbers dimensions and variables in order, as the plan does.
static void define(const mp_netcdf_plan *plan, int file) {
  int id;
  for (int at = 0; at < plan->dimension_count; at++)
    check(plan,
          nc_def_dim(file, plan->dimensions[at].name, (size_t)plan->dimensions[at].length, &id));
  for (int at = 0; at < plan->variable_count; at++) {
    const mp_planned_variable *variable = &plan->variables[at];
    check(plan, nc_def_var(
                    file, variable->name, variable->texts ? NC_CHAR : stored_type(variable->type),
                    variable->dimensions[1] == MP_NO_DIMENSION ? 1 : 2, variable->dimensions, &id));
  }
  for (int at = 0; at < plan->attribute_count; at++) {
    const mp_planned_attribute *given = &plan->attributes[at];
    const int owner = given->variable == MP_WHOLE_FILE ? NC_GLOBAL : given->variable;
    check(plan, given->text ? nc_put_att_text(file, owner, given->name, strlen(given->text) + 1,
                                              given->text)
                            : nc_put_att_double(file, owner, given->name, stored_type(given->type),
                                                1, &given->number));
  }
}

static void put_values(const mp_netcdf_plan *plan, int file, int id, int64_t record) {
  const mp_planned_variable *variable = &plan->variables[id];
  const size_t start[2] = {(size_t)record},
               count[] = {extent_of(plan, variable, 0), extent_of(plan, variable, 1)};
  if (variable->texts) {
    MP_HOST_SCRATCH char *table = mp_host_alloc(count[0], count[1]);
    for (size_t row = 0; row < count[0]; row++)
      strncpy(table + row * count[1], variable->texts[row], count[1] - 1);
    check(plan, nc_put_vara_text(file, id, start, count, table));
  } else if (variable->numbers) {
    check(plan, mp_number_is_real(variable->type)
                    ? nc_put_vara_double(file, id, start, count, variable->numbers)
                    : nc_put_vara_longlong(file, id, start, count, variable->numbers));
  }
}

static bool has_records(const mp_netcdf_plan *plan, int id) {
  return plan->dimensions[plan->variables[id].dimensions[0]].length == 0;
}

// The first record comes with the file.
static bool write_record(const mp_netcdf_plan *plan, const char *path, int64_t record) {
  // netCDF would take some relative paths for URLs.
  MP_HOST_SCRATCH char *absolute = realpath(path, NULL);
  const int mode = NC_CLOBBER | (needs_cdf5(plan) ? NC_64BIT_DATA : NC_64BIT_OFFSET);
  const mp_h5_error_handler handler = mp_h5_catch_errors(); // netCDF replaces it.
  int file = -1, old_mode;
  const int status = !absolute     ? errno
                     : record == 0 ? nc_create(absolute, mode, &file)
                                   : nc_open(absolute, NC_WRITE, &file);
  mp_h5_restore_errors(handler);
  if (!check(plan, status))
    return false;
  check(plan, nc_set_fill(file, NC_NOFILL, &old_mode));
  if (record == 0) {
    define(plan, file);
    check(plan, nc_enddef(file));
  }
  for (int id = 0; id < plan->variable_count && !mp_failed(); id++)
    if (record == 0 || has_records(plan, id))
      put_values(plan, file, id, record);
  return check(plan, nc_close(file)) && !mp_failed();
}

bool mp_plan_add_record(const char *path, const mp_netcdf_plan *plan, int64_t record,
                        int64_t *addresses, int count) {
  if (!write_record(plan, path, record))
    return false;
  for (int at = 0; at < count; at++)
    addresses[at] = -1;
  const mp_classic_layout layout = mp_classic_read_layout(path);
  for (int id = 0; id < MP_MIN(layout.count, plan->variable_count); id++)
    if (plan->variables[id].section != MP_NO_SECTION && (record == 0 || has_records(plan, id)))
      addresses[plan->variables[id].section] =
          layout.variables[id].address + record * layout.record_bytes;
  free(layout.variables);
  return !mp_failed();
}
#else
bool mp_plan_add_record(const char *path, const mp_netcdf_plan *plan, int64_t record,
                        int64_t *addresses, int count) {
  (void)path, (void)record, (void)addresses, (void)count;
  return mp_fail_to_write(plan->label, "this build has no netCDF");
}
#endif
