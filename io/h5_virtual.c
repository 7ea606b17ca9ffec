#include "io/h5_virtual.h"

#include "io/files.h"
#include "kernels/host.h"

#include <limits.h>

// HDF5 refuses to open a file again with other locking, and may have it open already as a source.
static hid_t open_with_any_locking(const char *path) {
  MP_H5_SCRATCH const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  hid_t file = H5I_INVALID_HID;
  for (int choice = 0; choice < 4 && file < 0; choice++) {
    H5Pset_file_locking(access, choice >= 2, choice % 2 == 0);
    file = H5Fopen(path, H5F_ACC_RDONLY, access);
  }
  return file;
}

// Where HDF5 looks for a virtual dataset's source: as named, then beside the file that names it.
static hid_t open_virtual_source(const char *holder, const char *name) {
  if (strcmp(name, ".") == 0)
    return open_with_any_locking(holder);
  const char *relative = name[0] == '/' ? strrchr(name, '/') + 1 : name;
  MP_HOST_SCRATCH char *beside = mp_path_beside(holder, relative);
  const char *const places[] = {name[0] == '/' ? name : beside, beside, relative};
  hid_t file = H5I_INVALID_HID;
  for (int at = 0; at < MP_COUNT_OF(places) && file < 0; at++)
    file = open_with_any_locking(places[at]);
  return file;
}

static void check_sources(const char *label, hid_t dataset, int depth) {
  enum { MOST_DEPTH = 8 };
  MP_H5_SCRATCH const hid_t creation = H5Dget_create_plist(dataset);
  size_t count = 0;
  if (H5Pget_layout(creation) != H5D_VIRTUAL || H5Pget_virtual_count(creation, &count) < 0)
    return;
  if (depth == MOST_DEPTH)
    mp_fail(MP_BAD_INPUT, "%s: virtual datasets refer to each other in a loop", label);
  char holder[PATH_MAX] = "", file_name[PATH_MAX] = "", name[PATH_MAX] = "";
  H5Fget_name(dataset, holder, sizeof holder);
  for (size_t at = 0; at < count && !mp_failed(); at++) {
    H5Pget_virtual_filename(creation, at, file_name, sizeof file_name);
    H5Pget_virtual_dsetname(creation, at, name, sizeof name);
    MP_H5_SCRATCH const hid_t file = open_virtual_source(holder, file_name);
    MP_H5_SCRATCH const hid_t part = H5Dopen2(file, name, H5P_DEFAULT);
    if (part < 0)
      mp_fail(MP_BAD_INPUT, "%s is virtual, and its part %s in %s is missing; copy that file too",
              label, name, file_name);
    else
      check_sources(label, part, depth + 1);
  }
}

void mp_h5_check_virtual_sources(const char *label, hid_t dataset) {
  check_sources(label, dataset, 0);
}
