// Preparing a skin's faces for the test for crossings.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/geometry/face_pairs.h"
#include "kernels/mesh/cell_types.h"

typedef struct {
  const uint8_t *types;
  int32_t *flags;
} mp_flag_triangles_args;

MP_KERNEL(mp_flag_triangles, cell) {
  a->flags[cell] = a->types[cell] == MP_TRIANGLE;
}

typedef struct {
  const int64_t *marks;
  mp_gid *names;
} mp_name_rim_verts_args;

// Where two rims have a point in common, they are a seam.
MP_KERNEL(mp_name_rim_verts, vert) {
  if (a->marks[vert] != 0)
    a->names[vert] = MP_SEAM_NAME;
}
