// A VTKHDF block's PointData, CellData and FieldData.
#include "io/formats/vtkhdf/block.h"

#include "kernels/base/host.h"

#include <stdlib.h>
#include <strings.h>

enum { MAX_GLOBAL_FIELD_BYTES = 1 << 30 };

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
    if (strcmp(attributes.names[at], "Attribute") != 0)
      mp_text_list_add(&list, attributes.names[at]);
  mp_h5_names_free(&attributes);
  if (list)
    mp_warn("%s is carried without its HDF5 attributes: %s", dataset->label, list);
}

// NULL for a subgroup, which is what a name with a slash in it leaves.
static const mp_dataset *open_member(mp_source *source, hid_t group, const char *name) {
  if (!mp_h5_is_group(group, name))
    return mp_h5_dataset_open(&source->pool, group, name);
  MP_HOST_SCRATCH char *label = mp_h5_label(group, name);
  mp_warn("%s is left out: it is a group; an array's name may not have a slash", label);
  return NULL;
}

static int64_t step_offset(const mp_vtkhdf_block *block, const char *group, const char *name,
                           int column, int64_t fallback) {
  MP_HOST_SCRATCH char *path = mp_format("%s/%s", group, name);
  return block->steps >= 0 && mp_h5_has(block->steps, group)
             ? mp_vtkhdf_step_value(block, path, column, fallback)
             : fallback;
}

static void describe_field(const mp_vtkhdf_block *block, hid_t group, const char *name,
                           mp_association association, bool is_wanted) {
  const bool on_points = association == MP_ON_POINTS;
  const mp_dataset *dataset = open_member(block->source, group, name);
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
  if (mp_source_add_field(block->source, field, block->first_in_source[association], values) &&
      is_wanted)
    warn_of_attributes(dataset);
}

// Keeps the texts of this step.
static char **read_texts(const mp_dataset *dataset, int64_t first, int64_t count) {
  const int64_t size = mp_dataset_size(dataset);
  char **texts = mp_h5_read_texts(mp_h5_dataset_handle(dataset), size);
  for (int64_t at = 0; texts && at < size; at++)
    if (at < first || at >= first + count)
      free(texts[at]);
  return texts ? memmove(texts, texts + first, (size_t)count * sizeof *texts) : NULL;
}

// How many rows a table has at this step, from its row `first` on. VTK 9.7 can leave the sizes a
// row short. Then the rows reach to the next step's, or to the end.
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

static void read_global_field(const mp_vtkhdf_block *block, hid_t group, const char *name) {
  const mp_dataset *dataset = open_member(block->source, group, name);
  if (!dataset)
    return;
  const int64_t first = step_offset(block, "FieldDataOffsets", name, 0, -1);
  const int64_t rows =
      first < 0 ? dataset->rows : count_global_field_rows(block, name, dataset, first);
  if (first >= 0 && !mp_vtkhdf_check_rows(block, dataset, first, rows, "Steps/FieldDataOffsets"))
    return;
  MP_H5_SCRATCH const hid_t stored = H5Dget_type(mp_h5_dataset_handle(dataset));
  const double held_rows = (double)(dataset->is_numeric ? rows : dataset->rows);
  if (held_rows * (double)dataset->components * (double)H5Tget_size(stored) >
          (double)MAX_GLOBAL_FIELD_BYTES ||
      dataset->components > INT32_MAX) {
    mp_warn("%s is left out: FieldData arrays above 1 GiB are not carried", dataset->label);
    return;
  }
  mp_global_field global_field = {
      .type = dataset->type, .rows = rows, .components = (int)dataset->components};
  if (dataset->is_numeric) {
    global_field.numbers =
        mp_host_alloc((size_t)(rows * global_field.components), mp_number_bytes(global_field.type));
    if (!mp_dataset_read(dataset, MP_MAX(first, 0), rows, global_field.type,
                         global_field.numbers)) {
      mp_global_field_free(&global_field);
      return;
    }
  } else {
    global_field.rows *= global_field.components;
    global_field.texts =
        read_texts(dataset, MP_MAX(first, 0) * global_field.components, global_field.rows);
    global_field.components = 1;
    if (!global_field.texts) {
      mp_warn("%s is left out: it holds neither numbers nor text", dataset->label);
      return;
    }
  }
  global_field.name = mp_text_copy(name);
  mp_source_add_global_field(block->source, global_field, dataset->label);
}

static void describe_global_fields(const mp_vtkhdf_block *block) {
  if (!block->source->wants_global_fields || mp_failed() || !mp_h5_has(block->root, "FieldData"))
    return;
  MP_H5_SCRATCH const hid_t group = mp_vtkhdf_open_group(block->source, block->root, "FieldData");
  mp_h5_names members = mp_h5_list(group);
  for (int at = 0; at < members.count && !mp_failed(); at++) {
    mp_source_begin_global_field(block->source);
    read_global_field(block, group, members.names[at]);
    mp_source_end_global_field(block->source);
  }
  mp_h5_names_free(&members);
}

void mp_vtkhdf_describe_global_fields(mp_source *source, hid_t parent) {
  describe_global_fields(&(mp_vtkhdf_block){.source = source, .root = parent, .steps = -1});
}

void mp_vtkhdf_describe_arrays(const mp_vtkhdf_block *block) {
  static const char *const groups[] = {[MP_ON_POINTS] = "PointData", [MP_ON_CELLS] = "CellData"};
  for (int on = 0; on < MP_COUNT_OF(groups) && !mp_failed(); on++) {
    if (!mp_h5_has(block->root, groups[on]))
      continue;
    MP_H5_SCRATCH const hid_t group = mp_vtkhdf_open_group(block->source, block->root, groups[on]);
    mp_h5_names members = mp_h5_list(group);
    for (int at = 0; at < members.count && !mp_failed(); at++) {
      const char *name = members.names[at];
      describe_field(block, group, name, (mp_association)on,
                     mp_source_begin_field(block->source, name));
      mp_source_end_field(block->source, (mp_association)on, name);
    }
    mp_h5_names_free(&members);
  }
  describe_global_fields(block);
}
