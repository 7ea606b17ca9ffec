#include "io/formats/cgns/indices.h"

#include "io/dataset/derived.h"
#include "kernels/base/host.h"

#include <inttypes.h>
#include <stdlib.h>

static bool check_index(const mp_cgns_zone *zone, const char *where, int axis, int64_t index) {
  return (index >= 1 && index <= zone->sizes[axis]) ||
         mp_fail(MP_BAD_INPUT,
                 "%s: the index %" PRId64 " is out of range; those of the zone %s run from 1 to "
                 "%" PRId64,
                 where, index, zone->node->name, zone->sizes[axis]);
}

bool mp_cgns_read_box(const mp_cgns_zone *zone, mp_cgns_node *range, mp_cgns_box *box) {
  int64_t ends[6];
  *box = (mp_cgns_box){0};
  if (!mp_cgns_read_integers(range, 2 * zone->axes, ends))
    return false;
  for (int at = 0;
       at < 2 * zone->axes && check_index(zone, range->place, at % zone->axes, ends[at]); at++)
    (at < zone->axes ? box->begin : box->end)[at % zone->axes] = ends[at] - 1;
  return !mp_failed();
}

mp_cgns_box mp_cgns_whole_box(const mp_cgns_zone *zone) {
  return (mp_cgns_box){.end = {zone->sizes[0] - 1, zone->sizes[1] - 1, zone->sizes[2] - 1}};
}

mp_cgns_box mp_cgns_ascending_box(mp_cgns_box box) {
  for (int axis = 0; axis < 3; axis++)
    if (box.begin[axis] > box.end[axis])
      MP_SWAP(box.begin[axis], box.end[axis]);
  return box;
}

int mp_cgns_box_dimension(const mp_cgns_box *box) {
  int dimension = 0;
  for (int axis = 0; axis < 3; axis++)
    dimension += box->begin[axis] != box->end[axis];
  return dimension;
}

// Rows that step evenly along three axes. Each has `width` values, at `corners` from it.
typedef struct {
  int64_t origin, counts[3], pitches[3];
  int width;
  int64_t corners[8];
} lattice;

typedef struct {
  mp_dataset dataset;
  lattice rows;
} lattice_dataset;

static bool read_lattice(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  const lattice l = ((const lattice_dataset *)dataset)->rows;
  int64_t *value = out, *const end = value + count;
  int64_t corner = first % l.width, i = first / l.width % l.counts[0];
  for (int64_t line = first / l.width / l.counts[0]; value < end; line++, i = 0) {
    const int64_t start =
        l.origin + line % l.counts[1] * l.pitches[1] + line / l.counts[1] * l.pitches[2];
    for (; i < l.counts[0] && value < end; i++, corner = 0)
      for (; corner < l.width && value < end; corner++)
        *value++ = start + i * l.pitches[0] + l.corners[corner];
  }
  return true;
}

static const mp_dataset *dataset_of(const mp_cgns_node *node, const lattice *rows) {
  static const mp_dataset_kind kind = {.read_values = read_lattice};
  lattice_dataset *self =
      mp_dataset_new(&node->tree->source->pool, &kind, sizeof *self, node->place);
  self->rows = *rows;
  self->dataset.type = MP_INT64;
  self->dataset.is_parallel = true;
  mp_dataset_set_shape(
      &self->dataset, 2,
      (int64_t[]){rows->counts[0] * rows->counts[1] * rows->counts[2], rows->width});
  return &self->dataset;
}

// The box within an array of these sizes.
static lattice lattice_of(const mp_cgns_box *box, const int64_t *sizes, int64_t first_row,
                          const int *axes) {
  const int64_t pitches[] = {1, sizes[0], sizes[0] * sizes[1]};
  lattice rows = {first_row, .width = 1};
  for (int at = 0; at < 3; at++) {
    const int axis = axes ? axes[at] : at;
    rows.origin += box->begin[axis] * pitches[axis];
    rows.counts[at] = llabs(box->end[axis] - box->begin[axis]) + 1;
    rows.pitches[at] = box->end[axis] < box->begin[axis] ? -pitches[axis] : pitches[axis];
  }
  return rows;
}

const mp_dataset *mp_cgns_points_of_box(const mp_cgns_zone *zone, const mp_cgns_node *range,
                                        const mp_cgns_box *box, const int *axes) {
  const lattice rows = lattice_of(box, zone->sizes, zone->first_point, axes);
  return dataset_of(range, &rows);
}

const mp_dataset *mp_cgns_cells_of_box(const mp_cgns_zone *zone, const mp_cgns_node *range,
                                       const mp_cgns_box *box) {
  int64_t sizes[3];
  mp_cgns_box within = *box;
  for (int axis = 0; axis < 3; axis++) { // Some files end such a range at the last point.
    sizes[axis] = MP_MAX(zone->sizes[axis] - 1, 1);
    within.begin[axis] = MP_MIN(box->begin[axis], sizes[axis] - 1);
    within.end[axis] = MP_MIN(box->end[axis], sizes[axis] - 1);
  }
  const lattice rows = lattice_of(&within, sizes, zone->first_row, NULL);
  return dataset_of(range, &rows);
}

// Whether a side's corners, taken along its rising axes, would face into the zone.
static bool faces_inwards(const mp_cgns_zone *zone, const mp_cgns_box *box) {
  bool is_odd = false;
  for (int axis = 0; axis < 3; axis++) {
    if (zone->sizes[axis] == 1)
      continue;
    if (box->begin[axis] == box->end[axis])
      return is_odd != (box->begin[axis] == 0);
    is_odd = !is_odd;
  }
  return false;
}

void mp_cgns_add_box_cells(const mp_cgns_zone *zone, const mp_cgns_box *box) {
  static const int types[] = {MP_VERTEX, MP_LINE, MP_QUAD, MP_HEX};
  lattice cells = lattice_of(box, zone->sizes, 0, NULL);
  int dimension = 0;
  for (int axis = 0; axis < 3; axis++) {
    if (cells.counts[axis] == 1)
      continue;
    cells.counts[axis]--;
    for (int at = 0; at < cells.width; at++) // A quad's corners go round.
      cells.corners[cells.width + at] =
          cells.corners[dimension == 1 ? 1 - at : at] + cells.pitches[axis];
    cells.width *= 2;
    dimension++;
  }
  if (faces_inwards(zone, box))
    MP_SWAP(cells.corners[1], cells.corners[dimension == 1 ? 0 : 3]);
  mp_source_add_uniform_cells(zone->source, types[dimension], cells.width,
                              (mp_segment){.dataset = dataset_of(zone->node, &cells),
                                           .limit = zone->points,
                                           .shift = zone->first_point});
}

typedef struct {
  mp_derived_dataset derived;
  const mp_cgns_zone *zone;
} list_dataset;

static bool read_list(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  const list_dataset *self = (const list_dataset *)dataset;
  const mp_cgns_zone *zone = self->zone;
  MP_HOST_SCRATCH int64_t *indices = MP_HOST_NEW(int64_t, count * zone->axes);
  if (!mp_dataset_read_values(self->derived.parts[0], first * zone->axes, count * zone->axes,
                              MP_INT64, indices))
    return false;
  for (int64_t at = 0; at < count; at++) {
    int64_t point = 0;
    for (int axis = zone->axes - 1; axis >= 0; axis--) {
      if (!check_index(zone, dataset->label, axis, indices[at * zone->axes + axis]))
        return false;
      point = point * zone->sizes[axis] + indices[at * zone->axes + axis] - 1;
    }
    ((int64_t *)out)[at] = zone->first_point + point;
  }
  return true;
}

static const mp_dataset *points_of_list(const mp_cgns_zone *zone, mp_cgns_node *list) {
  static const mp_dataset_kind kind = {
      .read_values = read_list, .release = mp_derived_release, .needs_buffers = true};
  const mp_dataset *indices = mp_cgns_array(list);
  if (indices && mp_dataset_size(indices) % zone->axes != 0)
    mp_cgns_refuse(list, "it must have %d indices for each point", zone->axes);
  list_dataset *self =
      mp_derived_new(&kind, sizeof *self, NULL, mp_hash_text(0, "points"), &indices, 1);
  if (!self || !indices)
    return NULL;
  self->zone = zone;
  self->derived.dataset.type = MP_INT64;
  mp_dataset_set_shape(&self->derived.dataset, 1,
                       (int64_t[]){mp_dataset_size(indices) / zone->axes});
  return &self->derived.dataset;
}

const mp_dataset *mp_cgns_points_of(const mp_cgns_zone *zone, mp_cgns_node *range_or_list) {
  if (!mp_cgns_is_range(range_or_list))
    return points_of_list(zone, range_or_list);
  mp_cgns_box box;
  return mp_cgns_read_box(zone, range_or_list, &box)
             ? mp_cgns_points_of_box(zone, range_or_list, &box, NULL)
             : NULL;
}
