// From moved vertices to the faces that must be tested, and from crossing faces back to vertices.
#pragma once

#include "kernels/geometry/crossings_kernels.h"
#include "kernels/mesh/cells.h"

typedef struct {
  mp_cells faces;
  const mp_lid *triangle_to_face;
  const int32_t *has_moved;
  uint8_t *states;
} mp_ask_moved_faces_args;

MP_KERNEL(mp_ask_moved_faces, triangle) {
  const mp_lid face = a->triangle_to_face[triangle];
  int32_t has_moved = 0;
  for (int corner = 0; corner < mp_ragged_length(&a->faces.layout, face); corner++)
    has_moved |= a->has_moved[mp_cell_verts(&a->faces, face)[corner]];
  a->states[triangle] = (uint8_t)(MP_FACE_IS_THERE | (has_moved ? MP_FACE_ASKS : 0));
}

typedef struct {
  mp_cells faces;
  const mp_lid *triangle_to_face;
  const int32_t *crosses;
  int32_t *must_retreat;
} mp_blame_corners_args;

MP_KERNEL(mp_blame_corners, triangle) {
  if (!a->crosses[triangle])
    return;
  const mp_lid face = a->triangle_to_face[triangle];
  for (int corner = 0; corner < mp_ragged_length(&a->faces.layout, face); corner++)
    mp_atomic_raise(&a->must_retreat[mp_cell_verts(&a->faces, face)[corner]]);
}
