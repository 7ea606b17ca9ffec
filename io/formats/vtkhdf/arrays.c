// A VTKHDF block's PointData, CellData and FieldData.
#include "io/formats/vtkhdf/block.h"

#include "io/source/field_data.h"
#include "kernels/base/host.h"

#include <stdlib.h>
#include <strings.h>

const char *const mp_vtkhdf_roles[] = {"Scalars", "Vectors",   "Normals",     "TCoords",
                                       "Tensors", "GlobalIds", "PedigreeIds", NULL};

// A role is named on the dataset, or by an attribute of its group that names the dataset.
static char *read_role(hid_t group, const char *name, const mp_dataset *dataset) {
  char *role = mp_h5_read_text(mp_h5_dataset_handle(dataset), "Attribute");
  for (const char *const *known = mp_vtkhdf_roles; *known; known++) {
    MP_HOST_SCRATCH char *holder = mp_h5_read_text(group, *known);
    if (role ? strcasecmp(role, *known) == 0 : holder && strcmp(holder, name) == 0) {
      free(role);
      return mp_text_copy(*known);
    }
  }
  return role;
}

static void warn_of_attributes(const mp_dataset *dataset) {
  MP_HOST_SCRATCH char *list = NULL;
  mp_h5_names attributes = mp_h5_list_attributes(mp_h5_dataset_handle(dataset));
  for (int at = 0; at < attributes.count; at++)
    if (strcmp(attributes.names[at], "Attribute") != 0 &&
        strcmp(attributes.names[at], MP_SET_NOTE) != 0)
      mp_text_list_add(&list, attributes.names[at]);
  mp_h5_names_free(&attributes);
  if (list)
    mp_warn("%s is carried without its HDF5 attributes: %s", dataset->label, list);
}

static int64_t step_offset(const mp_vtkhdf_block *block, const char *group, const char *name,
                           int column, int64_t default_value) {
  MP_HOST_SCRATCH char *path = mp_format("%s/%s", group, name);
  return block->steps >= 0 && mp_h5_has(block->steps, group)
             ? mp_vtkhdf_step_value(block, path, column, default_value)
             : default_value;
}

static void describe_field(const mp_vtkhdf_block *block, hid_t group, const char *name,
                           mp_association association, bool is_wanted) {
  const bool on_points = association == MP_ON_POINTS;
  const mp_dataset *dataset = mp_source_open_array(block->source, group, name);
  const int64_t first = step_offset(block, on_points ? "PointDataOffsets" : "CellDataOffsets", name,
                                    0, block->first_stored[association]);
  if (!dataset || !mp_vtkhdf_check_rows(block, dataset, first, block->rows[association],
                                        on_points ? "NumberOfPoints" : "NumberOfCells"))
    return;
  MP_HOST_SCRATCH char *role = read_role(group, name, dataset);
  const mp_field field = {.name = (char *)name,
                          .role = role,
                          .association = association,
                          .type = dataset->type,
                          .components = (int)MP_MIN(dataset->components, INT32_MAX)};
  const mp_segment values = {.read = mp_read_values,
                             .rows = block->rows[association],
                             .dataset = dataset,
                             .dataset_row = first};
  MP_HOST_SCRATCH char *note = block->source->options->sets
                                   ? mp_h5_read_text(mp_h5_dataset_handle(dataset), MP_SET_NOTE)
                                   : NULL;
  if (note && dataset->is_numeric && dataset->components == 1 &&
      mp_source_sets_add_noted(&block->source->sets, note, association,
                               block->first_in_source[association], values))
    return;
  if (mp_source_add_field(block->source, field, block->first_in_source[association], values) &&
      is_wanted)
    warn_of_attributes(dataset);
}

// How many rows a global field has at this step, from its row `first` on. VTK 9.7 can leave the
// sizes a row short. Then the rows reach to the next step's, or to the end.
static int64_t count_global_field_rows(const mp_vtkhdf_block *block, const char *name,
                                       const mp_dataset *global_field, int64_t first) {
  MP_HOST_SCRATCH char *sizes_path = mp_format("FieldDataSizes/%s", name);
  const mp_dataset *sizes =
      mp_h5_has(block->steps, "FieldDataSizes") && mp_h5_has(block->steps, sizes_path)
          ? mp_h5_dataset_open(&block->source->pool, block->steps, sizes_path)
          : NULL;
  if (!sizes || sizes->rows >= block->step_count)
    return step_offset(block, "FieldDataSizes", name, 1, 1);
  mp_vtkhdf_block later = *block;
  int64_t end = first;
  while (end <= first && ++later.step < block->step_count && !mp_failed())
    end = step_offset(&later, "FieldDataOffsets", name, 0, 0);
  return MP_MAX((end > first ? end : global_field->rows) - first, 0);
}

static void choose_rows_of_step(const void *block, const char *name, const mp_dataset *dataset,
                                int64_t *first, int64_t *rows) {
  const int64_t offset = step_offset(block, "FieldDataOffsets", name, 0, -1);
  if (offset < 0)
    return;
  *first = offset;
  *rows = count_global_field_rows(block, name, dataset, offset);
  mp_vtkhdf_check_rows(block, dataset, offset, *rows, "Steps/FieldDataOffsets");
}

void mp_vtkhdf_describe_arrays(const mp_vtkhdf_block *block) {
  static const char *const groups[] = {[MP_ON_POINTS] = "PointData", [MP_ON_CELLS] = "CellData"};
  for (int on = 0; on < MP_COUNT_OF(groups) && !mp_failed(); on++) {
    if (!mp_h5_has(block->root, groups[on]))
      continue;
    MP_H5_SCRATCH const hid_t group =
        mp_h5_require_group(&block->source->pool, block->root, groups[on]);
    mp_h5_names members = mp_h5_list(group);
    for (int at = 0; at < members.count && !mp_failed(); at++) {
      const char *name = members.names[at];
      describe_field(block, group, name, (mp_association)on,
                     mp_source_begin_field(block->source, name));
      mp_source_end_field(block->source, (mp_association)on, name);
    }
    mp_h5_names_free(&members);
  }
  mp_field_data_read(block->source, block->root, choose_rows_of_step, block);
}
