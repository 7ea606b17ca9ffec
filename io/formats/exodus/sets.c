#include "io/formats/exodus/piece.h"

#ifdef MP_WITH_NETCDF

#include "kernels/base/host.h"

#include <inttypes.h>

// What gives a side set's numbers their meaning.
typedef struct {
  mp_exodus_blocks blocks;
  mp_segment elements;
} side_key;

// more[0] is a side_key.
static void read_sides(const mp_column *column, const mp_segment *segment, int64_t first,
                       int64_t rows, void *out) {
  const side_key *key = segment->more[0];
  int64_t *sides = out;
  MP_HOST_SCRATCH int64_t *elements = MP_HOST_NEW(int64_t, rows);
  mp_read_member_ids(column, &key->elements, first, rows, elements);
  mp_read_values(column, segment, first, rows, sides);
  for (int64_t at = 0; at < rows && !mp_failed(); at++) {
    const int64_t place = elements[at] - key->elements.shift;
    const mp_exodus_element *element =
        &key->blocks.elements[mp_upper_bound(key->blocks.starts, key->blocks.count, place) - 1];
    if (sides[at] >= 1 && sides[at] <= element->side_count)
      sides[at] = (uint8_t)element->sides[sides[at] - 1];
    else
      mp_fail(MP_BAD_INPUT,
              "%s, row %" PRId64 ": element %" PRId64 " (%s) has no side %" PRId64
              "; mend it, or set input.sets = false",
              segment->dataset->label, first + at, place + 1, mp_type_name(element->type),
              sides[at]);
  }
}

static const mp_dataset *open_list(const mp_exodus_piece *piece, const char *stem, int place,
                                   int64_t rows) {
  return mp_exodus_require_shape(
      mp_netcdf_array(&piece->netcdf, MP_EXODUS_NAME("%s%d", stem, place)), rows, 1);
}

static void list_members(const mp_exodus_piece *piece, mp_source_set *set, int place,
                         int64_t rows) {
  const bool has_nodes = set->set.kind == MP_NODE_SET;
  const mp_segment members = {mp_read_member_ids,
                              rows,
                              open_list(piece, mp_exodus_sets[set->set.kind].members, place, rows),
                              .base = 1,
                              .limit = has_nodes ? piece->nodes : piece->elements,
                              .shift = has_nodes ? piece->first_point : piece->first_cell};
  mp_column_append(&set->listed.rows, members);
  if (set->set.kind != MP_FACET_SET)
    return;
  side_key *key = mp_source_keep(piece->source, MP_HOST_NEW(side_key, 1));
  *key = (side_key){piece->blocks, members};
  mp_column_append(
      &set->listed.faces,
      (mp_segment){read_sides, rows, open_list(piece, "side_ss", place, rows), .more = {key}});
}

static void mark_block(const mp_exodus_piece *piece, mp_source_set *set, int place, int64_t rows) {
  if (!set->set.type)
    set->set.type =
        mp_netcdf_attribute(&piece->netcdf, MP_EXODUS_NAME("connect%d", place), "elem_type");
  mp_source_set_mark_all(set, piece->first_cell + piece->blocks.starts[place - 1], rows);
}

static void add_sets_of_kind(const mp_exodus_piece *piece, mp_set_kind kind) {
  const mp_netcdf *netcdf = &piece->netcdf;
  const mp_exodus_set_names *names = &mp_exodus_sets[kind];
  const int count = mp_netcdf_count(netcdf, names->count);
  MP_HOST_SCRATCH int64_t *ids = count > 0 && mp_netcdf_has(netcdf, names->ids)
                                     ? mp_netcdf_read(netcdf, names->ids, count, MP_INT64)
                                     : NULL;
  mp_source_sets *sets = &piece->source->sets;
  for (int at = 0; at < count && sets->set_count <= MP_MAX_SETS && !mp_failed(); at++) {
    MP_HOST_SCRATCH char *name = mp_netcdf_text(netcdf, names->names, at);
    mp_source_set *set = mp_source_sets_open(
        sets, (mp_source_set){.set = {name, kind, true, .id = ids ? ids[at] : at + 1}});
    const int64_t rows = mp_netcdf_length(netcdf, MP_EXODUS_NAME("%s%d", names->size, at + 1));
    if (rows > 0)
      (kind == MP_BLOCK ? mark_block : list_members)(piece, set, at + 1, rows);
  }
}

void mp_exodus_add_sets(const mp_exodus_piece *piece) {
  for (mp_set_kind kind = MP_BLOCK; kind <= MP_NODE_SET; kind++)
    add_sets_of_kind(piece, kind);
}

static bool share_differs_from_one(const mp_dataset *factors, mp_io_comm comm) {
  enum { BATCH = 1 << 12 };
  double values[BATCH];
  for (int64_t first = (int64_t)BATCH * comm.rank; first < mp_dataset_size(factors);
       first += (int64_t)BATCH * comm.ranks) {
    const int64_t count = MP_MIN(BATCH, mp_dataset_size(factors) - first);
    if (!mp_dataset_read_values(factors, first, count, MP_FLOAT64, values))
      return false;
    for (int64_t at = 0; at < count; at++)
      if (values[at] != 1)
        return true;
  }
  return false;
}

bool mp_exodus_has_factors(const mp_exodus_piece *piece) {
  const mp_netcdf *netcdf = &piece->netcdf;
  bool has_any = false;
  for (mp_set_kind kind = MP_CELL_SET; kind <= MP_NODE_SET; kind++)
    for (int left = mp_netcdf_count(netcdf, mp_exodus_sets[kind].count); left > 0; left--) {
      const mp_exodus_name name = mp_exodus_format_name("%s%d", mp_exodus_sets[kind].factors, left);
      const mp_dataset *factors =
          mp_netcdf_has(netcdf, name.text) ? mp_netcdf_array(netcdf, name.text) : NULL;
      has_any = has_any || (factors && !factors->is_unwritten &&
                            share_differs_from_one(factors, piece->source->comm));
    }
  return has_any;
}

#endif
