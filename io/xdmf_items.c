// XDMF's DataItems. HDF5 data keeps the type and shape that HDF5 gives it, since writers' XML is
// often wrong about both.
#include "io/xdmf_document.h"

#include "io/files.h"
#include "kernels/host.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

enum { MOST_SLAB_DEPTH = 8 };

static mp_dataset *open_item(mp_xdmf_document *document, xmlNode *item, int depth);

// Returns how many integers it found.
static int parse_integers(const char *text, int64_t *values, int most) {
  int count = 0;
  for (char *end; count < most; text = end + strspn(end, ":")) {
    values[count] = strtoll(text, &end, 10);
    if (end == text)
      break;
    count++;
  }
  return count;
}

static mp_dataset *open_hdf(mp_xdmf_document *document, xmlNode *item) {
  char *text = mp_xdmf_text(document, item), *slab_text = strrchr(text, '|');
  if (slab_text && slab_text[1 + strspn(slab_text + 1, "0123456789: ")] == '\0')
    *slab_text++ = '\0';
  else
    slab_text = NULL;
  // Either name may hold a colon, so take the first split that names a file.
  char *colon = NULL;
  for (char *at = strchr(text, ':'); at; at = strchr(at + 1, ':')) {
    MP_HOST_SCRATCH char *name = mp_format("%.*s", (int)(at - text), text);
    MP_HOST_SCRATCH char *path = mp_path_beside(document->source->options->path, name);
    struct stat status;
    colon = at;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
      break;
  }
  if (!colon) {
    mp_xdmf_refuse(document, item, "write FILE:/DATASET, not \"%.100s\"", text);
    return NULL;
  }
  *colon = '\0';
  MP_HOST_SCRATCH char *path = mp_path_beside(document->source->options->path, text);
  MP_H5_SCRATCH const hid_t file = mp_h5_open(path);
  mp_dataset *dataset = mp_source_open_dataset(document->source, file, colon + 1);
  int64_t slab[4 * H5S_MAX_RANK];
  if (dataset && slab_text &&
      (parse_integers(slab_text, slab, MP_COUNT_OF(slab)) < 3 * dataset->rank ||
       !mp_dataset_narrow(dataset, slab)))
    mp_xdmf_refuse(document, item, "the slab needs starts, strides and counts for %d axes",
                   dataset->rank);
  return dataset;
}

static mp_number_type declared_type(const mp_xdmf_document *document, xmlNode *item,
                                    const char *default_precision) {
  const char *name = mp_xdmf_attribute(document, item, "NumberType", "DataType", "Float");
  const long bytes =
      strtol(mp_xdmf_attribute(document, item, "Precision", NULL, default_precision), NULL, 10);
  if (strcasecmp(name, "Float") == 0)
    return bytes == 4 ? MP_FLOAT32 : MP_FLOAT64;
  const mp_number_type with_sign = strcasestr(name, "Char") || bytes == 1    ? MP_INT8
                                   : strcasestr(name, "Short") || bytes == 2 ? MP_INT16
                                   : bytes == 4                              ? MP_INT32
                                                                             : MP_INT64;
  return strchr("Uu", name[0]) ? with_sign + 1 : with_sign;
}

// A dataset in the scratch file, with the item's Dimensions if they hold `count` values. With a
// negative count they are taken on trust.
static mp_dataset *create_stand_in(mp_xdmf_document *document, xmlNode *item, hid_t type,
                                   int64_t count, hid_t creation) {
  if (document->scratch < 0) {
    static int opened;
    MP_HOST_SCRATCH char *name = mp_format("/dev/null/scratch %d", opened++); // Never a real file.
    MP_H5_SCRATCH const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_core(access, 1 << 20, false);
    document->scratch = H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, access);
  }
  int64_t declared[H5S_MAX_RANK] = {count};
  const int rank = MP_MAX(parse_integers(mp_xdmf_attribute(document, item, "Dimensions", NULL, ""),
                                         declared, H5S_MAX_RANK),
                          1);
  hsize_t extents[H5S_MAX_RANK];
  double size = 1;
  if (rank == 1 && count >= 0 && declared[0] == 0)
    declared[0] = count;
  for (int axis = 0; axis < rank; axis++)
    size *= (double)(extents[axis] = (hsize_t)declared[axis]);
  if (count >= 0 && size != (double)count) {
    mp_xdmf_refuse(document, item, "Dimensions call for %.0f values, and there are %" PRId64, size,
                   count);
    return NULL;
  }
  MP_HOST_SCRATCH char *name = mp_format("%d", document->source->dataset_count);
  MP_H5_SCRATCH const hid_t space = H5Screate_simple(rank, extents, NULL);
  MP_H5_SCRATCH const hid_t created =
      H5Dcreate2(document->scratch, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
  if (created < 0)
    mp_xdmf_refuse(document, item, "Dimensions call for %.0f values, more than its data holds",
                   size);
  mp_dataset *dataset = mp_source_open_dataset(document->source, document->scratch, name);
  if (dataset) {
    free(dataset->label);
    dataset->label =
        mp_format("%s:%ld: DataItem", document->source->options->path, xmlGetLineNo(item));
  }
  return dataset;
}

// With no Precision, text keeps all its digits.
static mp_dataset *open_inline(mp_xdmf_document *document, xmlNode *item) {
  const mp_number_type type = declared_type(document, item, "8");
  const mp_number_type parsed = mp_number_is_real(type) ? MP_FLOAT64
                                : type == MP_UINT64     ? MP_UINT64
                                                        : MP_INT64;
  MP_HOST_SCRATCH uint64_t *values = NULL;
  int count = 0;
  for (char *text = mp_xdmf_text(document, item), *end; *text;
       text = end + strspn(end, " \t\r\n")) {
    *MP_APPEND(values, count) = parsed == MP_FLOAT64  ? mp_bits_of(strtod(text, &end))
                                : parsed == MP_UINT64 ? strtoull(text, &end, 10)
                                                      : (uint64_t)strtoll(text, &end, 10);
    if (end == text || !strchr(" \t\r\n", *end)) {
      mp_xdmf_refuse(document, item, "\"%.*s\" is not a number of type %s",
                     (int)MP_MIN(strcspn(text, " \t\r\n"), 40), text, mp_number_name(type));
      return NULL;
    }
  }
  mp_dataset *dataset =
      create_stand_in(document, item, mp_h5_native_type(type), count, H5P_DEFAULT);
  if (dataset && count > 0 &&
      H5Dwrite(dataset->handle, mp_h5_native_type(parsed), H5S_ALL, H5S_ALL, H5P_DEFAULT, values) <
          0)
    mp_fail(MP_RUN_FAILED, "%s: out of host memory", dataset->label);
  return dataset;
}

static mp_dataset *open_binary(mp_xdmf_document *document, xmlNode *item) {
  MP_HOST_SCRATCH char *path =
      mp_path_beside(document->source->options->path, mp_xdmf_text(document, item));
  const int64_t seek = strtoll(mp_xdmf_attribute(document, item, "Seek", NULL, "0"), NULL, 10);
  struct stat status = {0};
  if (stat(path, &status) != 0 || seek < 0 || seek >= status.st_size) {
    mp_xdmf_refuse(document, item, "%s is missing, or ends before its Seek", path);
    return NULL;
  }
  MP_H5_SCRATCH const hid_t type = H5Tcopy(mp_h5_native_type(declared_type(document, item, "4")));
  const char *endian = mp_xdmf_attribute(document, item, "Endian", NULL, "Native");
  if (strcasecmp(endian, "Native") != 0)
    H5Tset_order(type, strcasecmp(endian, "Big") == 0 ? H5T_ORDER_BE : H5T_ORDER_LE);
  MP_H5_SCRATCH const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_external(creation, path, seek, (hsize_t)(status.st_size - seek));
  return create_stand_in(document, item, type, -1, creation);
}

static mp_dataset *open_slab(mp_xdmf_document *document, xmlNode *item, int depth) {
  const mp_xdmf_nodes parts = mp_xdmf_children(document, item, "DataItem");
  const bool is_whole = parts.count == 2 && depth < MOST_SLAB_DEPTH;
  const mp_dataset *table = is_whole ? open_item(document, parts.nodes[0], depth + 1) : NULL;
  mp_dataset *dataset = is_whole ? open_item(document, parts.nodes[1], depth + 1) : NULL;
  int64_t slab[3 * H5S_MAX_RANK] = {0};
  if (!table || !dataset || mp_dataset_size(table) != 3 * dataset->rank) {
    mp_xdmf_refuse(
        document, item,
        "a HyperSlab needs two DataItems: a start, stride and count for each axis, then the data");
    return NULL;
  }
  mp_dataset_read_values(table, 0, 3 * dataset->rank, MP_INT64, slab);
  return mp_dataset_narrow(dataset, slab) ? dataset : NULL;
}

static mp_dataset *open_item(mp_xdmf_document *document, xmlNode *item, int depth) {
  item = mp_failed() ? NULL : mp_xdmf_dereference(document, item);
  if (!item)
    return NULL;
  const char *kind = mp_xdmf_attribute(document, item, "ItemType", "Type", "Uniform");
  const char *format = mp_xdmf_attribute(document, item, "Format", NULL, "XML");
  mp_dataset *dataset = NULL;
  if (strcasecmp(kind, "HyperSlab") == 0)
    dataset = open_slab(document, item, depth);
  else if (strcasecmp(kind, "Uniform") != 0)
    mp_xdmf_refuse(document, item, "ItemType %s is not read; save the mesh again from ParaView",
                   kind);
  else if (strncasecmp(format, "HDF", 3) == 0)
    dataset = open_hdf(document, item);
  else if (strcasecmp(format, "XML") == 0)
    dataset = open_inline(document, item);
  else if (strcasecmp(format, "Binary") == 0)
    dataset = open_binary(document, item);
  else
    mp_xdmf_refuse(document, item, "Format %s is not read; use HDF, XML or Binary", format);
  return mp_failed() ? NULL : dataset;
}

static bool view_the_same_values(const mp_dataset *a, const mp_dataset *b) {
  char a_name[32] = "", b_name[32] = ""; // Tells apart inline items that share a line.
  H5Iget_name(a->handle, a_name, sizeof a_name);
  H5Iget_name(b->handle, b_name, sizeof b_name);
  return strcmp(a_name, b_name) == 0 && memcmp(a->starts, b->starts, sizeof a->starts) == 0 &&
         memcmp(a->strides, b->strides, sizeof a->strides) == 0 &&
         memcmp(a->extents, b->extents, sizeof a->extents) == 0;
}

const mp_dataset *mp_xdmf_item_values(mp_xdmf_document *document, xmlNode *item) {
  item = mp_failed() ? NULL : mp_xdmf_dereference(document, item);
  for (int at = 0; at < document->item_count; at++)
    if (document->items[at].node == item)
      return document->items[at].dataset;
  mp_dataset *dataset = item ? open_item(document, item, 0) : NULL;
  for (int at = 0; dataset && at < document->item_count; at++)
    if (strcmp(document->items[at].dataset->label, dataset->label) == 0 &&
        view_the_same_values(document->items[at].dataset, dataset))
      return document->items[at].dataset;
  if (dataset)
    *MP_APPEND(document->items, document->item_count) = (mp_xdmf_item){item, dataset};
  return dataset;
}
