#include "io/formats/cgns/polyhedra.h"

typedef struct {
  const mp_cgns_span *faces;
  int count;
  const int64_t *values;
} polyhedron;

static int64_t vertex_of(const polyhedron *cell, int face, int64_t at) {
  return cell->values[cell->faces[face].start + at % cell->faces[face].length];
}

// `vertex`'s place in a list, or -1.
static int find(const int64_t *vertices, int64_t count, int64_t vertex) {
  for (int at = 0; at < count; at++)
    if (vertices[at] == vertex)
      return at;
  return -1;
}

static int guess_type(const polyhedron *cell) {
  int triangles = 0, quads = 0;
  for (int face = 0; face < cell->count; face++) {
    triangles += cell->faces[face].length == 3;
    quads += cell->faces[face].length == 4;
  }
  return triangles + quads != cell->count ? 0
         : triangles == 4 && quads == 0   ? MP_TET
         : triangles == 4 && quads == 1   ? MP_PYRAMID
         : triangles == 2 && quads == 3   ? MP_WEDGE
         : triangles == 0 && quads == 6   ? MP_HEX
                                          : 0;
}

// Each edge that leaves the base leads to the corner above, or to the apex.
static void find_top(const polyhedron *cell, int base, int top, int64_t *corners) {
  for (int face = 0; face < cell->count; face++)
    for (int at = 0; at < cell->faces[face].length; at++) {
      const int64_t one = vertex_of(cell, face, at), other = vertex_of(cell, face, at + 1);
      const int below = find(corners, base, one), other_below = find(corners, base, other);
      if ((below < 0) != (other_below < 0))
        corners[base + MP_MAX(below, other_below) % top] = below < 0 ? one : other;
    }
}

static bool has_face(const polyhedron *cell, const int8_t *ring, int size, const int64_t *corners) {
  for (int face = 0; face < cell->count; face++) {
    int found = 0;
    while (found < size && find(cell->values + cell->faces[face].start, cell->faces[face].length,
                                corners[ring[found]]) >= 0)
      found++;
    if (found == size && cell->faces[face].length == size)
      return true;
  }
  return false;
}

static bool is_solid(const polyhedron *cell, const mp_solid *solid, const int64_t *corners) {
  for (int corner = 1; corner < solid->corners; corner++)
    if (find(corners, corner, corners[corner]) >= 0)
      return false;
  for (int face = 0; face < solid->faces; face++)
    if (!has_face(cell, solid->face_to_corners[face], mp_solid_face_size(solid, face), corners))
      return false;
  return true;
}

int mp_cgns_recognise_solid(const mp_cgns_span *faces, const int64_t *numbers, int64_t face_count,
                            const int64_t *values, int64_t corners[8]) {
  const polyhedron cell = {faces, (int)face_count, values};
  const int type = guess_type(&cell);
  if (!type)
    return 0;
  const mp_solid *solid = mp_solid_of(type);
  const int base = mp_solid_face_size(solid, 0);
  int face = 0;
  while (faces[face].length != base)
    face++;
  for (int at = 0; at < solid->corners; at++) // The base's corners go round facing inwards.
    corners[at] = vertex_of(&cell, face, numbers[face] < 0 ? at : 2 * base - at);
  find_top(&cell, base, solid->corners - base, corners);
  return is_solid(&cell, solid, corners) ? type : 0;
}
