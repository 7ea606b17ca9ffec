// Points and cells that a zone names by their indices along its axes.
#pragma once

#include "io/formats/cgns/zone.h"

// A range of points, from 0, with both its ends. It may descend along any axis.
typedef struct {
  int64_t begin[3], end[3];
} mp_cgns_box;

// Fails unless the range lies within the zone's points.
bool mp_cgns_read_box(const mp_cgns_zone *zone, mp_cgns_node *range, mp_cgns_box *box);
mp_cgns_box mp_cgns_whole_box(const mp_cgns_zone *zone);
mp_cgns_box mp_cgns_ascending_box(mp_cgns_box box);

// The number of axes along which it has more than one point.
int mp_cgns_box_dimension(const mp_cgns_box *box);

// The source's rows of the box's points. `axes` lists the fastest first; NULL means i, j, k.
const mp_dataset *mp_cgns_points_of_box(const mp_cgns_zone *zone, const mp_cgns_node *range,
                                        const mp_cgns_box *box, const int *axes);

// The source's rows of the points in a range or a list.
const mp_dataset *mp_cgns_points_of(const mp_cgns_zone *zone, mp_cgns_node *range_or_list);

// The source's rows of a structured zone's cells, in a box of the cells' indices.
const mp_dataset *mp_cgns_cells_of_box(const mp_cgns_zone *zone, const mp_cgns_node *range,
                                       const mp_cgns_box *box);

// Appends the hexes, quads or lines that fill an ascending box. Those on the zone's boundary face
// outwards.
void mp_cgns_add_box_cells(const mp_cgns_zone *zone, const mp_cgns_box *box);

static inline bool mp_cgns_is_range(const mp_cgns_node *node) {
  return strcmp(node->label, "IndexRange_t") == 0 || strstr(node->name, "Range");
}
