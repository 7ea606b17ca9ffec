#include "io/hdf5/h5.h"

#include "kernels/base/host.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
  char text[256];
} h5_error;

MP_DEFINE_PART(h5_error, last_error, MP_PART_HDF5, NULL)

static herr_t note_innermost_error(unsigned depth, const H5E_error2_t *error, void *unused) {
  (void)unused;
  if (depth == 0 && error->desc)
    snprintf(last_error()->text, sizeof last_error()->text, "%.*s", (int)strcspn(error->desc, "\n"),
             error->desc);
  return 0;
}

// The next HDF5 call clears the stack, so the reason is noted as the error happens.
static herr_t note_error(hid_t stack, void *unused) {
  return H5Ewalk2(stack, H5E_WALK_UPWARD, note_innermost_error, unused);
}

mp_h5_error_handler mp_h5_catch_errors(void) {
  mp_h5_error_handler earlier = {0};
  H5Eget_auto2(H5E_DEFAULT, &earlier.report, &earlier.data);
  H5Eset_auto2(H5E_DEFAULT, note_error, NULL);
  return earlier;
}

void mp_h5_restore_errors(mp_h5_error_handler handler) {
  H5Eset_auto2(H5E_DEFAULT, handler.report, handler.data);
}

void mp_h5_close_variable(const hid_t *handle) {
  if (*handle > 0)
    H5Idec_ref(*handle);
}

const char *mp_h5_reason(void) {
  return last_error()->text;
}

hid_t mp_h5_native_type(mp_number_type type) {
  const hid_t types[] = {H5T_NATIVE_INT8,  H5T_NATIVE_UINT8,  H5T_NATIVE_INT16, H5T_NATIVE_UINT16,
                         H5T_NATIVE_INT32, H5T_NATIVE_UINT32, H5T_NATIVE_INT64, H5T_NATIVE_UINT64,
                         H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
  return types[type];
}

hid_t mp_h5_open(const char *path) {
  const hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
  if (file >= 0)
    return file;
  MP_HOST_SCRATCH char *reason = mp_text_copy(mp_h5_reason());
  if (strstr(reason, "to lock") || strstr(reason, "locking"))
    mp_fail(MP_BAD_INPUT,
            "%s: the file is locked, or cannot be locked (%s); wait for its writer, or unset "
            "HDF5_USE_FILE_LOCKING",
            path, reason);
  else if (strstr(reason, "errno"))
    mp_fail(MP_BAD_INPUT, "%s: cannot read the mesh (%s)", path, reason);
  else if (strstr(reason, "already open for write"))
    mp_fail(MP_BAD_INPUT,
            "%s: a writer has the file open, or died with it open; wait for it, or run h5clear -s",
            path);
  else if (mp_h5_recognise(path))
    mp_fail(MP_BAD_INPUT, "%s: the HDF5 file is damaged or incomplete (%s); copy or write it again",
            path, reason);
  else
    mp_fail(MP_BAD_INPUT, "%s: not in any format that meshpipe reads; docs/formats.md lists them",
            path);
  return H5I_INVALID_HID;
}

bool mp_h5_recognise(const char *path) {
  return H5Fis_hdf5(path) > 0;
}

bool mp_h5_has(hid_t group, const char *name) {
  return H5Lexists(group, name, H5P_DEFAULT) > 0;
}

bool mp_h5_is_group(hid_t group, const char *name) {
  MP_H5_SCRATCH const hid_t member = H5Gopen2(group, name, H5P_DEFAULT);
  return member >= 0;
}

typedef struct {
  char *name;
  int64_t place; // In the order of creation; 0 if that is not wanted, or not recorded.
} member;

typedef struct {
  member *members;
  int count;
  bool is_as_created;
} member_list;

static herr_t add_member(hid_t group, const char *name, const H5L_info_t *info, void *context) {
  (void)group;
  member_list *list = context;
  *MP_APPEND(list->members, list->count) =
      (member){mp_text_copy(name), list->is_as_created && info->corder_valid ? info->corder : 0};
  return 0;
}

static int compare_members(const void *one, const void *other) {
  const member *a = one, *b = other;
  return a->place != b->place ? (a->place < b->place ? -1 : 1) : strcmp(a->name, b->name);
}

// HDF5 1.10 crashes if it finds a group damaged while it sorts its members, so they are sorted
// here.
static mp_h5_names list_members(hid_t group, bool is_as_created) {
  member_list list = {.is_as_created = is_as_created};
  if (H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, add_member, &list) < 0) {
    char file[1024] = "", path[1024] = "";
    MP_HOST_SCRATCH char *reason = mp_text_copy(mp_h5_reason());
    H5Fget_name(group, file, sizeof file);
    H5Iget_name(group, path, sizeof path);
    mp_fail(MP_BAD_INPUT, "%s: cannot list %s (%s); the file is damaged", file, path, reason);
  }
  if (list.count > 0)
    qsort(list.members, (size_t)list.count, sizeof *list.members, compare_members);
  mp_h5_names names = {0};
  for (int at = 0; at < list.count; at++)
    *MP_APPEND(names.names, names.count) = list.members[at].name;
  free(list.members);
  return names;
}

mp_h5_names mp_h5_list(hid_t group) {
  return list_members(group, false);
}

mp_h5_names mp_h5_list_as_created(hid_t group) {
  return list_members(group, true);
}

static herr_t add_attribute_name(hid_t object, const char *name, const H5A_info_t *info,
                                 void *list) {
  (void)object, (void)info;
  mp_h5_names *names = list;
  *MP_APPEND(names->names, names->count) = mp_text_copy(name);
  return 0;
}

mp_h5_names mp_h5_list_attributes(hid_t object) {
  mp_h5_names names = {0};
  H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, add_attribute_name, &names);
  return names;
}

void mp_h5_names_free(mp_h5_names *names) {
  for (int at = 0; at < names->count; at++)
    free(names->names[at]);
  free(names->names);
  *names = (mp_h5_names){0};
}

char **mp_h5_read_texts(hid_t dataset_or_attribute, int64_t count) {
  const hid_t holder = dataset_or_attribute;
  const bool is_attribute = H5Iget_type(holder) == H5I_ATTR;
  MP_H5_SCRATCH const hid_t type = is_attribute ? H5Aget_type(holder) : H5Dget_type(holder);
  MP_H5_SCRATCH const hid_t space = is_attribute ? H5Aget_space(holder) : H5Dget_space(holder);
  if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(space) != count)
    return NULL;
  const bool is_variable = H5Tis_variable_str(type) > 0;
  const size_t stride = is_variable ? sizeof(char *) : H5Tget_size(type);
  MP_HOST_SCRATCH char *stored = mp_host_alloc((size_t)count, stride);
  if ((is_attribute ? H5Aread(holder, type, stored)
                    : H5Dread(holder, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, stored)) < 0)
    return NULL;
  char **texts = MP_HOST_NEW(char *, count);
  for (size_t at = 0; at < (size_t)count; at++) {
    if (is_variable) {
      char *text;
      memcpy(&text, stored + at * stride, sizeof text);
      texts[at] = mp_text_copy(text ? text : "");
      H5free_memory(text);
      continue;
    }
    const char *text = stored + at * stride;
    size_t length = strnlen(text, stride);
    while (H5Tget_strpad(type) == H5T_STR_SPACEPAD && length > 0 && text[length - 1] == ' ')
      length--;
    texts[at] = mp_format("%.*s", (int)length, text);
  }
  return texts;
}

char *mp_h5_read_text(hid_t object, const char *attribute) {
  if (H5Aexists(object, attribute) <= 0)
    return NULL;
  MP_H5_SCRATCH const hid_t handle = H5Aopen(object, attribute, H5P_DEFAULT);
  MP_HOST_SCRATCH char **texts = mp_h5_read_texts(handle, 1);
  return texts ? texts[0] : NULL;
}

bool mp_h5_write_text(hid_t object, const char *attribute, const char *text) {
  MP_H5_SCRATCH const hid_t type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, strlen(text));
  H5Tset_strpad(type, H5T_STR_NULLPAD);
  MP_H5_SCRATCH const hid_t space = H5Screate(H5S_SCALAR);
  MP_H5_SCRATCH const hid_t handle =
      H5Acreate2(object, attribute, type, space, H5P_DEFAULT, H5P_DEFAULT);
  return H5Awrite(handle, type, text) >= 0;
}
