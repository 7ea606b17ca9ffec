#include "io/hdf5/virtual.h"

#include "io/file/paths.h"
#include "io/hdf5/storage.h"
#include "kernels/base/host.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_DEPTH = 8, MAX_DATASETS = 1 << 22, BOUNDED_AXES = 3 };

// One source, and which of its values go where.
typedef struct {
  const mp_dataset *source; // NULL if it cannot be used.
  char *why_not;
  hid_t in_virtual, in_source;
  hsize_t low[BOUNDED_AXES], high[BOUNDED_AXES]; // Of `in_virtual`, to skip it quickly.
} mapping;

struct mp_h5_virtual {
  mp_dataset *dataset;
  mapping *mappings;
  int count;
  bool has_fill_value; // Values that no mapping covers then take it.
  long double fill_value;
};

// A regular hyperslab, which may be unlimited along one axis.
typedef struct {
  hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
  int unlimited_axis; // Or -1.
} pattern;

static pattern pattern_of(hid_t selection) {
  pattern p = {.unlimited_axis = -1};
  if (H5Sget_select_type(selection) != H5S_SEL_HYPERSLABS ||
      H5Sis_regular_hyperslab(selection) <= 0 ||
      H5Sget_regular_hyperslab(selection, p.start, p.stride, p.count, p.block) < 0)
    return p;
  for (int axis = 0; axis < H5Sget_simple_extent_ndims(selection); axis++)
    if (p.count[axis] == H5S_UNLIMITED || p.block[axis] == H5S_UNLIMITED)
      p.unlimited_axis = axis;
  return p;
}

// How many indices of its unlimited axis a pattern selects within a dataset.
static hsize_t count_slices(const pattern *p, const mp_dataset *dataset) {
  const int axis = p->unlimited_axis;
  const hsize_t extent = (hsize_t)dataset->extents[axis];
  const hsize_t span = extent - MP_MIN(p->start[axis], extent);
  if (p->block[axis] == H5S_UNLIMITED)
    return span;
  return span / p->stride[axis] * p->block[axis] + MP_MIN(span % p->stride[axis], p->block[axis]);
}

// Selects the first `slices` of those indices.
static hid_t select_slices(pattern p, const mp_dataset *dataset, hsize_t slices) {
  const int axis = p.unlimited_axis;
  const hid_t space = mp_h5_dataset_space(dataset);
  H5Sselect_none(space);
  p.count[axis] = slices / p.block[axis];
  if (p.count[axis] > 0)
    H5Sselect_hyperslab(space, H5S_SELECT_SET, p.start, p.stride, p.count, p.block);
  p.start[axis] += p.count[axis] * p.stride[axis];
  p.block[axis] = slices % p.block[axis];
  p.count[axis] = 1;
  if (p.block[axis] > 0)
    H5Sselect_hyperslab(space, H5S_SELECT_OR, p.start, p.stride, p.count, p.block);
  return space;
}

// The selection in a space of the dataset's present shape. "All" becomes a hyperslab, as only those
// can be subtracted from each other.
static hid_t select_in(const mp_dataset *dataset, hid_t selection) {
  static const hsize_t origin[H5S_MAX_RANK];
  const hid_t space = mp_h5_dataset_space(dataset);
  if (H5Sget_select_type(selection) == H5S_SEL_ALL)
    H5Sselect_hyperslab(space, H5S_SELECT_SET, origin, NULL, (const hsize_t *)dataset->extents,
                        NULL);
  else if (H5Sget_simple_extent_ndims(selection) != dataset->rank ||
           H5Sselect_copy(space, selection) < 0)
    H5Sselect_none(space);
  return space;
}

static char *existing(char *path) {
  if (access(path, F_OK) == 0)
    return path;
  free(path);
  return NULL;
}

// Looks where HDF5 does, in its order. NULL if the file is nowhere.
static char *find_source_file(const char *holder, const char *name) {
  if (strcmp(name, ".") == 0)
    return mp_text_copy(holder);
  char *found = name[0] == '/' ? existing(mp_text_copy(name)) : NULL;
  const char *relative = name[0] == '/' ? mp_path_base_name(name) : name;
  MP_HOST_SCRATCH char *prefixes = mp_text_copy(getenv("HDF5_VDS_PREFIX"));
  for (char *rest = prefixes; rest && !found;) {
    MP_HOST_SCRATCH char *folder = mp_h5_expand_prefix(strsep(&rest, ":"), holder);
    found = folder[0] ? existing(mp_format("%s/%s", folder, relative)) : NULL;
  }
  MP_HOST_SCRATCH char *target = mp_path_follow_links(holder);
  const char *const anchors[] = {holder, "", target};
  for (int at = 0; at < MP_COUNT_OF(anchors) && !found; at++)
    found = existing(mp_path_beside(anchors[at], relative));
  return found;
}

// Replaces "%b" by the block's number, and "%%" by "%".
static char *name_for_block(const char *name, hsize_t block) {
  const char *mark = strchr(name, '%');
  if (!mark || !mark[1])
    return mp_text_copy(name);
  MP_HOST_SCRATCH char *rest = name_for_block(mark + 2, block);
  return mark[1] == 'b'
             ? mp_format("%.*s%" PRIu64 "%s", (int)(mark - name), name, (uint64_t)block, rest)
             : mp_format("%.*s%%%s", (int)(mark - name), name, rest);
}

// Where a mapping's source is, as the file states it.
typedef struct {
  const char *holder;
  char file[PATH_MAX], dataset[PATH_MAX];
  int depth;
} source_name;

static mapping *add_mapping(mp_h5_virtual *v, const source_name *name, hsize_t block) {
  mp_dataset_pool *pool = v->dataset->pool;
  MP_HOST_SCRATCH char *file_name = name_for_block(name->file, block);
  MP_HOST_SCRATCH char *dataset_name = name_for_block(name->dataset, block);
  MP_HOST_SCRATCH char *path = find_source_file(name->holder, file_name);
  MP_H5_SCRATCH const hid_t file = path ? mp_h5_open_input(pool, path) : H5I_INVALID_HID;
  mapping *m = MP_APPEND(v->mappings, v->count);
  m->source = path ? mp_h5_dataset_open_source(pool, file, dataset_name, name->depth + 1) : NULL;
  // In a nested virtual dataset any error fails the whole source, which also ends a cycle.
  MP_HOST_SCRATCH char *reason = name->depth == 0 ? mp_take_refusal() : NULL;
  if (!m->source)
    m->why_not =
        reason ? mp_format("cannot be read: %s", reason)
               : mp_format("%s in %s is missing; copy that file too", dataset_name, file_name);
  else if (m->source->type == MP_FLOAT64 && v->dataset->type == MP_FLOAT32)
    v->dataset->type = MP_FLOAT64;
  return m;
}

// The mapping then owns both selections.
static void set_selections(mapping *m, hid_t in_virtual, hid_t in_source) {
  hsize_t low[H5S_MAX_RANK] = {0}, high[H5S_MAX_RANK] = {0};
  H5Sget_select_bounds(in_virtual, low, high);
  memcpy(m->low, low, sizeof m->low);
  memcpy(m->high, high, sizeof m->high);
  m->in_virtual = in_virtual;
  m->in_source = in_source;
  if (m->source && H5Sget_select_npoints(in_virtual) != H5Sget_select_npoints(in_source)) {
    m->why_not = mp_format("%s does not have the shape that it needs", m->source->label);
    m->source = NULL;
  }
}

static bool check_size(const mp_h5_virtual *v) {
  return !mp_failed() &&
         (v->dataset->pool->count + v->count < MAX_DATASETS ||
          mp_fail(MP_BAD_INPUT, "%s: the file's virtual datasets have more than %d parts",
                  v->dataset->label, MAX_DATASETS));
}

// Each block of an unlimited pattern has a source of its own, whose name holds the block's number.
static void add_numbered_mappings(mp_h5_virtual *v, const source_name *name, pattern p,
                                  hid_t in_source) {
  const int axis = p.unlimited_axis;
  p.count[axis] = 1;
  for (hsize_t block = 0; p.start[axis] < (hsize_t)v->dataset->extents[axis] && check_size(v);
       block++, p.start[axis] += p.stride[axis]) {
    mapping *m = add_mapping(v, name, block);
    const hid_t in_virtual = mp_h5_dataset_space(v->dataset);
    H5Sselect_hyperslab(in_virtual, H5S_SELECT_SET, p.start, p.stride, p.count, p.block);
    set_selections(m, in_virtual, m->source ? select_in(m->source, in_source) : H5I_INVALID_HID);
  }
}

static void add_mappings(mp_h5_virtual *v, const source_name *name, hid_t in_virtual,
                         hid_t in_source) {
  const pattern to = pattern_of(in_virtual), from = pattern_of(in_source);
  if (to.unlimited_axis >= 0 && from.unlimited_axis < 0) {
    add_numbered_mappings(v, name, to, in_source);
    return;
  }
  mapping *m = add_mapping(v, name, 0);
  if (to.unlimited_axis < 0) {
    set_selections(m, select_in(v->dataset, in_virtual),
                   m->source ? select_in(m->source, in_source) : H5I_INVALID_HID);
    return;
  }
  hsize_t slices = count_slices(&to, v->dataset);
  if (m->source)
    slices = MP_MIN(slices, count_slices(&from, m->source));
  set_selections(m, select_slices(to, v->dataset, slices),
                 m->source ? select_slices(from, m->source, slices) : H5I_INVALID_HID);
}

mp_h5_virtual *mp_h5_virtual_open(mp_dataset *dataset, const char *holder, hid_t creation,
                                  int depth) {
  mp_h5_virtual *v = MP_HOST_NEW(mp_h5_virtual, 1);
  v->dataset = dataset;
  size_t count = 0;
  H5Pget_virtual_count(creation, &count);
  if (depth == MAX_DEPTH)
    mp_fail(MP_BAD_INPUT, "%s: virtual datasets refer to each other in a loop", dataset->label);
  MP_HOST_SCRATCH source_name *name = MP_HOST_NEW(source_name, 1);
  name->holder = holder;
  name->depth = depth;
  for (size_t at = 0; at < count && check_size(v); at++) {
    H5Pget_virtual_filename(creation, at, name->file, sizeof name->file - 1);
    H5Pget_virtual_dsetname(creation, at, name->dataset, sizeof name->dataset - 1);
    MP_H5_SCRATCH const hid_t in_virtual = H5Pget_virtual_vspace(creation, at);
    MP_H5_SCRATCH const hid_t in_source = H5Pget_virtual_srcspace(creation, at);
    add_mappings(v, name, in_virtual, in_source);
  }
  double covered = 0;
  for (int at = 0; at < v->count; at++)
    covered += (double)H5Sget_select_npoints(v->mappings[at].in_virtual);
  v->has_fill_value = covered < (double)mp_dataset_size(dataset) &&
                      mp_h5_accept_fill_value(dataset, creation) &&
                      H5Pget_fill_value(creation, H5T_NATIVE_LDOUBLE, &v->fill_value) >= 0;
  return v;
}

void mp_h5_virtual_free(mp_h5_virtual *sources) {
  if (!sources)
    return;
  for (int at = 0; at < sources->count; at++) {
    mp_h5_close_variable(&sources->mappings[at].in_virtual);
    mp_h5_close_variable(&sources->mappings[at].in_source);
    free(sources->mappings[at].why_not);
  }
  free(sources->mappings);
  free(sources);
}

static bool may_overlap(const mapping *m, const hsize_t *low, const hsize_t *high) {
  bool overlaps = true;
  for (int axis = 0; axis < BOUNDED_AXES; axis++)
    overlaps &= m->low[axis] <= high[axis] && low[axis] <= m->high[axis];
  return overlaps;
}

// Reads what one mapping has of the selection `in_file`. Returns whether it has any.
static bool read_mapping(const mp_h5_virtual *v, const mapping *m, hid_t in_file, hid_t in_memory,
                         mp_number_type as, void *out) {
  MP_H5_SCRATCH const hid_t to = H5Sselect_project_intersection(in_file, in_memory, m->in_virtual);
  if (H5Sget_select_npoints(to) <= 0)
    return false;
  if (!m->source)
    return mp_fail(MP_BAD_INPUT, "%s is virtual, and its part %s", v->dataset->label, m->why_not);
  MP_H5_SCRATCH const hid_t from =
      H5Sselect_project_intersection(m->in_virtual, m->in_source, in_file);
  if (H5Sselect_valid(from) <= 0)
    return mp_fail(MP_BAD_INPUT,
                   "%s is virtual, and its part %s is incomplete; copy or write that file again",
                   v->dataset->label, m->source->label);
  return mp_h5_dataset_read_selection(m->source, from, to, as, out);
}

bool mp_h5_virtual_read(const mp_h5_virtual *sources, hid_t in_file, hid_t in_memory,
                        mp_number_type as, void *out) {
  hsize_t low[H5S_MAX_RANK] = {0}, high[H5S_MAX_RANK] = {0};
  H5Sget_select_bounds(in_file, low, high);
  if (sources->has_fill_value)
    H5Dfill(&sources->fill_value, H5T_NATIVE_LDOUBLE, out, mp_h5_native_type(as), in_memory);
  MP_H5_SCRATCH const hid_t uncovered = select_in(sources->dataset, in_file);
  for (const mapping *m = sources->mappings; m < sources->mappings + sources->count && !mp_failed();
       m++)
    if (may_overlap(m, low, high) && read_mapping(sources, m, in_file, in_memory, as, out) &&
        H5Sget_select_npoints(uncovered) > 0) {
      if (H5Sget_simple_extent_ndims(uncovered) == 0)
        H5Sselect_none(uncovered);
      else
        H5Smodify_select(uncovered, H5S_SELECT_NOTB, m->in_virtual);
    }
  if (!sources->has_fill_value && H5Sget_select_npoints(uncovered) != 0)
    mp_h5_refuse_unwritten(sources->dataset, uncovered);
  return !mp_failed();
}
